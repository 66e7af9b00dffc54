#include "scheduler/actions/clearing.h"

#include <algorithm>

#include "scheduler/queue/queue_tree.h"
#include "scheduler/state/holds.h"

namespace platoon {

Clearing::Clearing(Attempt& attempt, const QueueTree& queues)
    : scope_(attempt.transaction()),
      attempt_(attempt),
      queues_(queues),
      roles_(roles_of(attempt.members())) {
  attempt.transaction().free_unused_claims();
  start_ = attempt.transaction().savepoint();
}

bool Clearing::is_useful(const NodeState& node) const {
  return std::ranges::any_of(roles_,
                             [&](const Role& role) { return role.ranking->admits(node.id()); });
}

void Clearing::take(std::span<const TrackedPod* const> pods) {
  for (const TrackedPod* pod : pods) {
    if (attempt_.layout().cluster().exists(pod->node) && taken_.insert(pod).second)
      attempt_.transaction().remove(*pod);
  }
}

void Clearing::put_back(std::span<const TrackedPod* const> pods) {
  for (const TrackedPod* pod : pods) taken_.erase(pod);
  attempt_.transaction().roll_back_to(start_);
  for (const TrackedPod* pod : taken_) attempt_.transaction().remove(*pod);
}

std::optional<size_t> Clearing::take_until_it_fits(std::span<const Batch> batches) {
  size_t taken = 0;
  const auto move_to = [&](size_t count) {
    for (; taken < count; ++taken) take(batches[taken]);
    while (taken > count) put_back(batches[--taken]);
  };
  // Doubling first keeps the cost in step with the answer.
  size_t too_few = 0;
  for (move_to(std::min<size_t>(batches.size(), 1)); !fits();
       move_to(std::min(batches.size(), 2 * taken))) {
    if (taken == batches.size()) return std::nullopt;
    too_few = taken;
  }
  size_t enough = taken;
  while (enough - too_few > 1) {
    move_to((too_few + enough) / 2);
    (fits() ? enough : too_few) = taken;
  }
  move_to(enough);
  return enough;
}

bool Clearing::fits() {
  const int missing = attempt_.group().admission.missing;
  int64_t room = 0;
  for (const Role& role : roles_) {
    role.bound->update();
    room += std::min<int64_t>(role.size(), role.bound->room(kWholeCluster));
  }
  if (room < missing || queues_.why_not(attempt_.group()) || !attempt_.place_minimum(missing))
    return false;
  seats_ = attempt_.layout().undo_to(0);
  seat_nodes_ = nodes_of(seats_);
  return true;
}

bool Clearing::may_disturb_seats(std::span<const TrackedPod* const> pods) const {
  return std::ranges::any_of(
             pods, [&](const TrackedPod* pod) { return seat_nodes_.contains(pod->node); }) ||
         std::ranges::any_of(
             roles_, [](const Role& role) { return !role.ranking->rules().constraints.empty(); });
}

}  // namespace platoon
