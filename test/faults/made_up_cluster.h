#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "faults/made_up_claims.h"
#include "live/observation.h"
#include "live/write.h"
#include "support/dice.h"

namespace platoon::test {

// An API server, controllers and kubelets, in memory. Every change goes into a log for each kind,
// which watches read at their own pace.
class MadeUpCluster {
 public:
  enum Log { kPods, kNodes, kSlices, kClaims, kLogs };

  struct Job {
    std::vector<Pod> members;  // As its controller makes them.
    int minimum = 1;
    int gpus = 0;  // Of each.
  };

  std::map<std::string, Node> nodes;
  std::map<std::string, Pod> pods;  // By uid.
  std::map<std::string, Job> jobs;
  std::array<std::vector<Observation>, kLogs> logs;
  int evictions = 0;
  bool has_claims = false;  // Its GPUs come from slices and not from a device plugin.
  MadeUpClaims claims{logs[kClaims]};

  void add_node(Node node);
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
    int gpus = 0;
  };

  Observation observe(const Pod& pod) const;
  int bind(const Bind& bind, Time now);
  int evict(const EvictionWrite& write, Time now);
  void terminate(Pod pod, Time now);

  std::map<std::string, Status> statuses_;
  int made_ = 0;
};

}  // namespace platoon::test
