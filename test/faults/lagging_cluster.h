#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "live/observation.h"
#include "live/write.h"
#include "sim/api_server.h"
#include "support/dice.h"

namespace platoon::test {

// The virtual cluster's API server, with controllers and kubelets that act when the dice say so.
// Every change goes into a log for each kind, which watches read at their own pace.
class LaggingCluster {
 public:
  enum Log { kPods, kNodes, kSlices, kClaims, kBudgets, kLogs };

  struct Job {
    std::vector<Pod> members;  // As its controller makes them.
    int minimum = 1;
    int gpus = 0;                  // Of each.
    bool waits_for_exits = false;  // It replaces a pod only once that is gone.
  };

  // With claims, GPUs come from slices and not from a device plugin, and each pod has a claim.
  explicit LaggingCluster(bool has_claims);

  const bool has_claims;
  ApiServer server{[this](Event event) { log(std::move(event)); }};
  std::map<std::string, Job> jobs;
  std::set<std::string> dead_nodes;  // Their pods never finish terminating.
  std::array<std::vector<Observation>, kLogs> logs;
  int evictions = 0;

  void add_node(Node node);
  void lose_node(const std::string& name);
  // It is refilled up to what it allows at first.
  void add_budget(const ObjectChange& budget);
  void end_job(const std::string& name, Time now);

  // Returns the HTTP status.
  int carry_out(const Write& write, Time now);
  // Terminating pods go, and then their claims. Controllers make the pods that they lack.
  void tick(Dice& dice, Time now);
  // What a fresh list of everything gives.
  std::vector<Observation> list() const;

  const std::map<std::string, Node>& nodes() const { return server.nodes(); }
  const std::map<std::string, Pod>& pods() const { return server.pods(); }
  const ApiServer::Objects& claims() const { return server.objects_of(DeviceClaim::kKind); }
  const DeviceClaim& claim_of(const Pod& pod) const;
  int64_t gpus_on(const std::string& node) const;
  std::vector<const Pod*> members_of(const std::string& job, bool bound) const;

 private:
  // What the model of a pod leaves out.
  struct PodStatus {
    int version = 0;
    WaitStatus wait;
    bool has_condition = false;
    int gpus = 0;
  };

  void log(Event event);
  Observation observe(Event event) const;
  int evict(const EvictionWrite& write, Time now);
  int set_condition(const ConditionWrite& write);
  void delete_pod(const std::string& uid);
  void refill_budgets(Dice& dice);
  void collect_claims(Dice& dice);
  void create_pod(Pod pod, int gpus, Time now);

  std::map<std::string, PodStatus> statuses_;  // By uid.
  std::map<std::string, int> full_budgets_;    // By key.
  int made_ = 0;
};

}  // namespace platoon::test
