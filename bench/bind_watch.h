#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "codec/objects.h"
#include "harness/live_cluster.h"
#include "kubeclient/reflector.h"

namespace platoon::test {

// Sees the binds of a namespace's pods as they happen.
class BindWatch {
 public:
  using Clock = std::chrono::steady_clock;

  explicit BindWatch(LiveCluster& cluster)
      : reflector_(cluster.plane().client(), {cluster.pods_path()},
                   {[this](const kube::Identity& id, std::string_view bytes, bool protobuf) {
                      if (!decode_pod({bytes, protobuf}).value().value.node_name.empty())
                        note(id.uid);
                    },
                    [](const kube::Identity& /*id*/) {}, [](int /*round*/) {}}),
        thread_([this](const std::stop_token& stop) { reflector_.run(stop); }) {}

  // When the bind of that number was seen, counted from 1. Throws if it does not come.
  Clock::time_point await(size_t number) {
    std::unique_lock lock(mutex_);
    seen_.wait_for(lock, std::chrono::minutes(15), [&] { return times_.size() >= number; });
    return times_.at(number - 1);
  }

 private:
  void note(const std::string& uid) {
    const std::lock_guard lock(mutex_);
    if (uids_.insert(uid).second) times_.push_back(Clock::now());
    seen_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable seen_;
  std::set<std::string> uids_;
  std::vector<Clock::time_point> times_;
  kube::Reflector reflector_;
  std::jthread thread_;
};

}  // namespace platoon::test
