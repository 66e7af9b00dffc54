#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "live/observation.h"
#include "live/write.h"
#include "support/dice.h"

namespace platoon::test {

// An API server, controllers and kubelets, in memory. Every change goes into a log for each kind,
// which watches read at their own pace.
class MadeUpCluster {
 public:
  enum Log { kPods, kNodes, kOthers, kLogs };

  struct Job {
    std::vector<Pod> members;  // As its controller makes them.
    int minimum = 1;
  };

  std::map<std::string, Node> nodes;
  std::map<std::string, Pod> pods;  // By uid.
  std::map<std::string, Job> jobs;
  std::array<std::vector<Observation>, kLogs> logs;
  int evictions = 0;

  void set_node(const Node& node);
  void lose_node(const std::string& name);
  void set_pod(const Pod& pod);
  void delete_pod(const std::string& uid);
  void end_job(const std::string& name, Time now);

  // Returns the HTTP status.
  int carry_out(const Write& write, Time now);
  // Terminating pods go, and controllers make the pods that they lack.
  void tick(Dice& dice, Time now);
  // What a fresh list of everything gives.
  std::vector<Observation> list() const;

  int64_t gpus_on(const std::string& node) const;
  std::vector<const Pod*> members_of(const std::string& job, bool bound) const;

 private:
  struct Status {
    int version = 0;
    WaitStatus wait;
    bool has_condition = false;
  };

  Observation observe(const Pod& pod) const;
  int bind(const Bind& bind, Time now);
  int evict(const EvictionWrite& write, Time now);
  void terminate(Pod pod, Time now);

  std::map<std::string, Status> statuses_;
  int made_ = 0;
};

}  // namespace platoon::test
