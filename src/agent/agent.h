#pragma once

#include <chrono>
#include <future>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "agent/annotations.h"
#include "kubeclient/client.h"

namespace platoon::agent {

struct Options {
  std::string node;
  std::string socket = "/var/lib/kubelet/pod-resources/kubelet.sock";
  std::string kubelet_config;  // Without it, the NUMA policy is not reported.
  Tools tools;
  std::chrono::milliseconds interval = std::chrono::seconds(1);
};

// Keeps one node's annotations in line with its GPUs.
class Agent {
 public:
  Agent(kube::Client& client, Options options) : client_(client), options_(std::move(options)) {}

  void run(const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  // Runs the GPU tool on another thread, so that a hung tool does not delay polls of the kubelet.
  void refresh_inventory(const std::stop_token& stop);
  Annotations survey();
  void read_numa_policy();
  Result<void> read_node(const std::stop_token& stop);
  Result<void> publish(const Annotations& wanted, const std::stop_token& stop);
  // Logs a problem once, and its end.
  void note(const std::string& topic, const std::string& problem);

  kube::Client& client_;
  Options options_;
  std::optional<Inventory> inventory_;
  std::future<Result<Inventory>> next_inventory_;
  Clock::time_point inventory_due_;
  bool has_looked_ = false;
  bool has_reported_ = false;
  int kubelet_failures_ = 0;
  std::map<std::string, std::string> on_node_;
  Annotations numa_policy_;
  Clock::time_point read_due_;
  std::map<std::string, std::string> problems_;
};

}  // namespace platoon::agent
