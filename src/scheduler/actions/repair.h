#pragma once

#include <optional>

#include "scheduler/plan.h"
#include "scheduler/state/holds.h"
#include "scheduler/state/pod_cache.h"

namespace platoon {

// Looks after gangs that have started and are below their minimum: keeps the seats of the lost
// members, and evicts the rest if the gang cannot be made whole in time.
class Healer {
 public:
  Healer(const Cluster& cluster, PodCache& pod_cache, Holds& holds, Plan& plan)
      : cluster_(cluster), pod_cache_(pod_cache), holds_(holds), plan_(plan) {}

  // For a group that has just been admitted. Returns when to look at it again.
  std::optional<Time> tend(Group& group, Time now);
  // For a node that has stopped answering. Its pods are not lost yet.
  void warn_of(const NodeState& node);
  void forget(const Group& group) { broken_.erase(&group); }
  int broken_gangs() const { return static_cast<int>(broken_.size()); }

 private:
  std::optional<Time> keep_seats(Group& group, bool is_short, Time now);
  void roll_back(Group& group, Time now);
  void notify(Notice::Kind kind, const Group& group, std::string message);

  const Cluster& cluster_;
  PodCache& pod_cache_;
  Holds& holds_;
  Plan& plan_;
  absl::flat_hash_set<const Group*> broken_;
};

}  // namespace platoon
