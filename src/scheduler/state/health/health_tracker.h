#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "scheduler/state/cluster.h"
#include "scheduler/state/health/fault_log.h"
#include "scheduler/state/health/signal_table.h"
#include "scheduler/state/health/suspicions.h"
#include "scheduler/state/tracked_pod.h"
#include "scheduler/stats.h"

namespace platoon {

// Gives each node its NodeHealth, from its marks, its windows and its past.
class HealthTracker {
 public:
  // These take note of events, before the cluster or the pod cache hears of them.
  void observe(const Node* before, const Node& after);
  void observe_deletion(const std::string& node);
  void observe(const TrackedPod* before, const Pod& after);
  void observe_pod_deletion(const std::string& uid);
  void observe(std::shared_ptr<const FaultHistory> stored) { stored_ = std::move(stored); }
  // For a standby: the leader counts the faults that it sees.
  void forget_faults();

  // Returns the nodes whose health has changed.
  std::vector<std::string> update(const HealthPolicy& policy, const Cluster& cluster, Time now,
                                  Plan& plan);
  std::optional<Time> next_update() const;

  NodeHealth of(const std::string& node) const;
  const Suspicions& suspicions() const { return suspicions_; }
  void report(Stats& stats) const;

 private:
  // Only for a node that is not plainly sound.
  struct Record {
    SignalReading reading;
    std::optional<Time> wants_evacuation_since;
    std::optional<Time> due;
    NodeHealth health;
  };

  void note_device(const std::string& uid, const std::string& node);
  void read(const HealthPolicy& policy, const Node& node, Time now, Plan& plan);
  void apply_limit(const HealthPolicy& policy, const Cluster& cluster, Plan& plan);
  bool conclude(const HealthPolicy& policy, const Node* node, const std::string& name, Time now);

  std::map<std::string, Record> records_;
  std::set<std::pair<Time, std::string>> due_;
  std::set<std::string> changed_;
  std::set<std::string> went_down_;
  std::set<std::string> struck_;  // By a fault that is over as soon as it is seen.
  // The open nodes that a monitor wants excluded, and those of them that are.
  std::set<std::string> accused_;
  std::set<std::string> excluded_;
  bool is_at_limit_ = false;
  std::map<std::string, std::string> device_pods_;  // The node of each with an unhealthy device.
  std::multiset<std::string> device_nodes_;

  FaultLog log_;
  Suspicions suspicions_;
  std::shared_ptr<const FaultHistory> stored_;
  int64_t faults_ = 0;
};

}  // namespace platoon
