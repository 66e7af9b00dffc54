#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

bool yields_to(const Context& context, const Hold& hold, const Group& group) {
  const Group& owner = *hold.owner;
  if (owner.queue == group.queue && owner.priority() < group.priority()) return true;
  if (hold.kind != &kReservationHold) return false;
  if (group.order.kind == QueueKey::Kind::kHalfBound ||
      context.state.holds.find(group, kVictimsHold) != nullptr)
    return true;
  return owner.queue != group.queue && group.admission.missing > 0 &&
         QueueTree::Entitlement(context.queues, group).has_any() &&
         !QueueTree::Entitlement(context.queues, owner).has_any();
}

}  // namespace

std::vector<Hold*> lift_yielding_holds(const Context& context, Attempt& attempt) {
  std::vector<Hold*> holds = context.state.holds.all();
  std::erase_if(holds, [&](const Hold* hold) {
    return hold->is_lifted || !yields_to(context, *hold, attempt.group());
  });
  for (Hold* hold : holds) attempt.transaction().lift(*hold);
  return holds;
}

std::vector<Hold*> holds_under(std::vector<Hold*> holds, std::span<const Assignment> seats) {
  const NodeSet nodes = nodes_of(seats);
  std::erase_if(holds, [&](const Hold* hold) { return !hold->has_any_of(nodes); });
  return holds;
}

bool can_backfill(const ClusterState& state, const Hold& reservation, const Group& group) {
  // The owner must be able to evict a pod that accepts it.
  const PreemptionPlugin* preemption = reservation.owner->profile->preemption;
  const bool can_evict = preemption != nullptr && state.options.policy.evicts;
  return std::ranges::all_of(group.ready, [&](const TrackedPod* pod) {
    return (pod->accepts_eviction && can_evict && preemption->may_evict(*pod, true)) ||
           (pod->runtime && state.now + *pod->runtime <= reservation.span.from);
  });
}

Hold* the_reservation(Holds& holds) {
  for (Hold* hold : holds.all()) {
    if (hold->kind == &kReservationHold) return hold;
  }
  return nullptr;
}

}  // namespace platoon
