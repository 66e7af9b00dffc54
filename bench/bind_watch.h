#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "kubeclient/reflector.h"

namespace platoon::test {

// Sees binds as they happen, and checks that none puts a node over its 8 GPUs.
class BindWatch {
 public:
  using Clock = std::chrono::steady_clock;

  // Returns once it has listed the pods. Those that are bound by then do not count as binds.
  explicit BindWatch(kube::Client& client);

  // When the bind of that number was seen, counted from 1. Throws if it does not come, or if a node
  // has been overfilled.
  Clock::time_point await(size_t number);
  size_t binds();
  size_t nodes_in_use();

 private:
  struct Use {
    std::string node;
    int64_t gpus = 0;
  };

  void note(const kube::Identity& id, std::string_view bytes, bool protobuf);
  void forget(const kube::Identity& id);

  std::mutex mutex_;
  std::condition_variable seen_;
  bool is_synced_ = false;
  size_t awaited_ = 0;
  std::string overfilled_;
  std::map<std::string, Use> uses_;      // By uid.
  std::map<std::string, int64_t> gpus_;  // By node.
  std::vector<Clock::time_point> times_;
  kube::Reflector reflector_;
  std::jthread thread_;
};

inline double seconds_between(BindWatch::Clock::time_point from, BindWatch::Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

}  // namespace platoon::test
