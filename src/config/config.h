#pragma once

// A KubeSchedulerConfiguration, as profiles for the engine and settings for the daemon.

#include <string>
#include <string_view>
#include <vector>

#include "config/registry.h"
#include "model/result.h"
#include "scheduler/profile.h"

namespace platoon {

struct LeaderElection {
  bool enabled = true;
  std::string ns = "kube-system";
  std::string name = "platoon";
  Duration lease_duration = std::chrono::seconds(15);
  Duration renew_deadline = std::chrono::seconds(10);
  Duration retry_period = std::chrono::seconds(2);
};

struct ClientConnection {
  std::string kubeconfig;
  double qps = 2000;  // Negative: no limit.
  int burst = 4000;
};

struct Config {
  SchedulerOptions scheduler;
  LeaderElection leader_election;
  ClientConnection client;
  std::vector<std::string> warnings;
  bool writes_volcano_status = false;
  std::string text;  // The same as JSON, without what could be a credential.
};

// Every error names the file, the line and the cause. An empty path gives the defaults.
[[nodiscard]] Result<Config> load_config(const std::string& path, const Registry& registry = {});
[[nodiscard]] Result<Config> parse_config(std::string_view text, const Registry& registry = {});

// A file that means the same as none.
std::string_view default_config_text();

}  // namespace platoon
