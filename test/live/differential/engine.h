#pragma once

#include <gtest/gtest.h>

#include <list>

#include "cluster/objects.h"
#include "harness/process.h"
#include "live/mailbox.h"
#include "live/watcher.h"
#include "scheduler/scheduler.h"

namespace platoon::test {

// One engine for all clusters, fed by the daemon's watches. It only rates pods.
class Engine {
 public:
  Engine(kube::Client& client, const std::string& config)
      : scheduler(options_from(config)), discovery_(client) {
    for (Source& source : sources(discovery_)) {
      watchers_.emplace_back(
          client, std::move(source), [this](Observation seen) { inbox_.post(std::move(seen)); },
          [this, index = watchers_.size()](int round) { inbox_.post(std::pair(index, round)); });
    }
  }

  void catch_up() {
    std::set<std::pair<size_t, int>> lists;
    for (Watcher& watcher : watchers_) lists.emplace(lists.size(), watcher.relist());
    while (!lists.empty()) {
      auto message = std::move(inbox_.take(1, std::chrono::minutes(5)).at(0));
      if (const auto* list = std::get_if<1>(&message)) {
        lists.erase(*list);
      } else {
        apply(std::get<0>(std::move(message)));
      }
    }
    scheduler.catch_up(Time());
  }

  // Until kube-scheduler has bound the pod, or said why not.
  void await_verdict(const std::string& uid) {
    ASSERT_TRUE(eventually([&] {
      for (auto& message : inbox_.take(SIZE_MAX, {})) {
        if (message.index() == 0) apply(std::get<0>(std::move(message)));
      }
      return verdicts.contains(uid);
    }));
  }

  std::set<std::string> feasible(const std::string& uid) {
    std::set<std::string> nodes;
    for (const Scheduler::Rating& rating : scheduler.rate(pods.at(uid))) nodes.insert(rating.node);
    return nodes;
  }

  Scheduler scheduler;
  std::map<std::string, Pod> pods;
  std::map<std::string, std::string> verdicts;
  // Seen bound, and kept from the engine until it has rated them.
  std::map<std::string, Pod> chosen;

 private:
  void apply(Observation seen) {
    if (const Pod* pod = std::get_if<Pod>(&seen.event)) {
      if (pod->node_name.empty()) pods[pod->uid] = *pod;
      if (!pod->node_name.empty() || !seen.wait_reason.empty())
        verdicts[pod->uid] = pod->node_name + seen.wait_message;
      if (pod->name.starts_with("chooser")) return void(chosen[pod->uid] = *pod);
    }
    scheduler.apply(std::move(seen.event));
  }

  kube::Discovery discovery_;
  Mailbox<std::variant<Observation, std::pair<size_t, int>>> inbox_;
  std::list<Watcher> watchers_;
};

}  // namespace platoon::test
