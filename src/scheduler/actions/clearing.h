#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>
#include <vector>

#include "scheduler/placement/attempt.h"

namespace platoon {

class QueueTree;

// Pods that leave together.
using Batch = std::vector<const TrackedPod*>;

// Asks whether a group's minimum would fit if some pods were gone. It puts them back in the end.
class Clearing {
 public:
  Clearing(Attempt& attempt, const QueueTree& queues);
  Clearing(const Clearing&) = delete;
  Clearing& operator=(const Clearing&) = delete;

  const std::vector<Role>& roles() const { return roles_; }
  // The nodes that a member could use if they were empty.
  bool is_useful(const NodeState& node) const;

  void take(std::span<const TrackedPod* const> pods);
  void put_back(std::span<const TrackedPod* const> pods);
  // Takes the fewest batches, counted from the first, after which the group fits. If it never
  // does, all are taken and the answer is nothing. No pod is in two.
  std::optional<size_t> take_until_it_fits(std::span<const Batch> batches);

  bool fits();
  // Those of the last fits() that said yes.
  const std::vector<Assignment>& seats() const { return seats_; }
  // False if they are certain to be valid with these pods back.
  bool may_disturb_seats(std::span<const TrackedPod* const> pods) const;

 private:
  Transaction::Scope scope_;
  Transaction::Savepoint start_;
  Attempt& attempt_;
  const QueueTree& queues_;
  std::vector<Role> roles_;
  absl::flat_hash_set<const TrackedPod*> taken_;
  std::vector<Assignment> seats_;
  absl::flat_hash_set<NodeId> seat_nodes_;
};

}  // namespace platoon
