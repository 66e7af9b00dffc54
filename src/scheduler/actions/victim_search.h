#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/actions/victim_order.h"

namespace platoon {

struct Preemption {
  // Where the group's minimum goes once the victims and the terminating pods are gone. Empty if
  // there is no such plan, and then there are no victims either.
  std::vector<Assignment> seats;
  Batch victims;
  std::vector<Cause> causes;  // Why there is none, if there were pods to consider.
  bool is_blocked_by_budget = false;
  std::optional<Time> retry_at;
};

// A plan is derived afresh each time, and needs no victim while those of the last are on their way
// out. So nothing is evicted twice, and a restart loses nothing. `planned` has the earlier seats.
Preemption plan_preemption(const VictimSearch& search, Attempt& attempt,
                           const absl::flat_hash_set<TrackedPod*>& terminating,
                           const absl::flat_hash_map<const Pod*, NodeId>& planned);

}  // namespace platoon
