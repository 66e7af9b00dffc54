#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/actions/clearing.h"
#include "scheduler/state/budgets.h"

namespace platoon {

struct VictimSearch {
  Cluster& cluster;
  const QueueTree& queues;
  Budgets& budgets;
  const Group& group;
  bool has_reservation;  // Then it may also evict the pods that accept it.
  Time now;
};

// Who may be evicted for a group, in the order in which they should be: lowest priority first,
// then least work lost for each member that gains room. Any first few of the batches keep all
// disruption budgets, and leave each gang whole, at its minimum, or gone.
struct VictimOrder {
  std::vector<Batch> batches;
  std::set<std::string> blocking_budgets;
  std::optional<Time> more_at;  // When a pod that is too young now will not be.
};

VictimOrder order_victims(const VictimSearch& search, const Clearing& clearing);

int32_t priority_of(const TrackedPod& pod);
// In GPU-seconds. A pod without GPUs counts for a little, and each restart costs some minutes.
int64_t lost_work(const TrackedPod& pod, const Cluster& cluster, Time now);

}  // namespace platoon
