#include "scheduler/actions/held_room.h"

#include "scheduler/actions/reservation.h"
#include "scheduler/actions/victims.h"
#include "scheduler/placement/soundness.h"

namespace platoon {
namespace {

const Reservation* reservation_of(const ClusterState& state, const Group& group) {
  const auto found = state.reservations.find(group.key);
  return found == state.reservations.end() || !found->second.formed_at ? nullptr : &found->second;
}

bool may_be_evicted_anyway(const Context& context, const Group& holder, const Group& group) {
  if (holder.queue == group.queue) return group.priority() < holder.priority();
  return reservation_of(context.state, holder)->is_guaranteed &&
         context.queues.right_of(group, holder.queue) != Right::kGuarantee;
}

// A reservation may have formed on top of the room, or the quota, that a group has evicted for.
bool blocks_cleared_room(const Context& context, const Hold& hold, const Group& group) {
  const Hold* cleared = context.state.holds.find(group, kVictimsHold);
  return cleared != nullptr &&
         (hold.has_any_of(cleared->nodes()) || context.queues.why_not(group, group.need));
}

// Whether the seats have less of a GPU model that the group is guaranteed than the room for which
// its victims are already leaving. They could take those seats back, and it would evict them again.
bool gives_up_model(const Context& context, const Group& group, std::span<const Assignment> seats) {
  const Hold* cleared =
      group.queue == nullptr ? nullptr : context.state.holds.find(group, kVictimsHold);
  if (cleared == nullptr || context.state.evictions.depend_on(*cleared)) return false;
  const auto add = [&](Charges& charges, const Pod& pod, NodeId node) {
    context.queues.keys().add(charges, pod, context.state.cluster.state(node).node().gpu_model);
  };
  Charges held;
  Charges seated;
  for (const TrackedPod& pod : cleared->placeholders) add(held, pod, pod.node);
  for (const Assignment& seat : seats) add(seated, *seat.member.pod, seat.node);
  for (const Queue* queue = group.queue; queue->parent != nullptr; queue = queue->parent) {
    for (const QuotaKey part : queue->guaranteed_parts) {
      if (!context.queues.keys()[part].model.empty() &&
          amount_in(seated, part) < amount_in(held, part))
        return true;
    }
  }
  return false;
}

// Whether the group would have less right to the room than the owner, who has cleared it. The
// victims might then reclaim it, and the owner evict them again.
bool has_less_right(const QueueTree& queues, const Group& group, const Group& owner) {
  if (group.queue == nullptr) return false;
  QuotaTally use = group.queue->active;
  const Right of_owner =
      queues.right_of(*group.queue, queues.judged_keys(owner.need), use, owner.need);
  use.add(owner.need, -1);
  use.add(group.need);
  return queues.right_of(*group.queue, queues.judged_keys(group.need), use, group.need) < of_owner;
}

bool has_unconfirmed_victims(const Cluster& cluster, const Hold& hold) {
  return std::ranges::any_of(hold.placeholders, [&](const TrackedPod& seat) {
    return std::ranges::any_of(cluster.state(seat.node).pods(),
                               [](const Pod* pod) { return tracked(*pod).is_being_evicted; });
  });
}

// A job that has taken over a reservation of its own queue counts from that one's wait. Otherwise
// the two and a job of another queue could take the room from each other in a circle.
Time waiting_since(const ClusterState& state, const Group& group) {
  const auto found = state.reservations.find(group.key);
  return found == state.reservations.end()
             ? group.complete_since
             : std::min(group.complete_since, found->second.inherited_wait);
}

// Spares count as the last of their queue's use, so they make none of its jobs a borrower.
bool are_borrowed(const QueueTree& queues, const Hold& spares, const Group& group) {
  const Queue* queue = spares.owner->queue;
  if (queue == nullptr || group.queue == nullptr) return false;
  Charges need;
  for (const TrackedPod& seat : spares.placeholders) queues.keys().add(need, seat, "");
  QuotaTally use = queue->active;
  use.add(need);
  return queues.right_of(*queue, queues.judged_keys(need), use) != Right::kGuarantee &&
         queues.right_of(group, queue) != Right::kNone;
}

// A gang that has a loss needs the room more than one that only fears it.
bool spares_yield(const Context& context, const Hold& spares, const Group& group) {
  const Group& owner = *spares.owner;
  if (group.order.kind == QueueKey::Kind::kHalfBound ||
      context.state.holds.find(group, kKeptHold) != nullptr)
    return true;
  if (owner.queue != group.queue) return are_borrowed(context.queues, spares, group);
  return std::tie(group.order.negated_priority, group.order.created) <
         std::tie(owner.order.negated_priority, owner.order.created);
}

// A job without a request buys nodes too, by being unschedulable.
bool could_be_bought_for(const Group& group, const Group& holder) {
  if (group.awaited_nodes != nullptr || holder.grant == Group::Grant::kGiven) return false;
  return holder.grant == Group::Grant::kWithheld || group.complete_since < holder.complete_since;
}

// Only a lone pod, since the going of a member could cost a whole gang.
bool may_borrow_spares(const Context& context, const Group& owner, const Group& group) {
  const TrackedPod& pod = *group.ready.front();
  if (group.membership || !context.state.options.policy.evicts || owner.admission.never_preempts ||
      !is_evictable_by(owner, pod) || min_runtime(owner, pod) > Duration::zero() ||
      !context.state.budgets.spent_by(pod).empty())
    return false;
  const auto accepts = [](const TrackedPod* one) {
    return one->accepts_eviction || one->never_preempts;
  };
  if (owner.queue == group.queue && group.priority() < owner.priority())
    return std::ranges::none_of(owner.pods, &TrackedPod::never_preempts);
  if (!pod.accepts_eviction || std::ranges::any_of(owner.pods, accepts)) return false;
  return owner.queue == group.queue
             ? group.priority() == owner.priority()
             : context.queues.right_of(group, owner.queue) != Right::kGuarantee;
}

// Whether the room is the group's due, and the owner has yet to come within its share. If the owner
// took it, the group would evict for its own. A far larger owner would lose more by giving way, and
// one whose queue's later jobs keep using up the share would starve.
bool is_owed_the_room(const Context& context, const Group& group, const Group& owner) {
  const QueueTree& queues = context.queues;
  if (group.queue == nullptr || owner.queue == nullptr || group.queue == owner.queue ||
      group.gpus == 0 || 2 * group.gpus < owner.gpus ||
      reservation_of(context.state, owner)->formed_at <= context.state.now - kLongWait)
    return false;
  const auto exceeds_share = [&](QuotaKey key) {
    const double use = owner.queue->active[key] + static_cast<double>(amount_in(owner.need, key));
    return !is_at_most(use, queues.plain_share(*owner.queue, key));
  };
  return std::ranges::any_of(queues.keys().gpus_in(owner.need), exceeds_share) &&
         queues.right_of(owner, group.queue) == Right::kNone &&
         queues.right_of(group, owner.queue) != Right::kNone &&
         fits_share_alone(queues, owner, /*has_waited_long=*/false);
}

// After so many, a reservation goes by age alone, or other users could keep a gang out for ever.
constexpr size_t kMostPasses = 4;

bool precedes_in_queue(const ClusterState& state, const Group& group, const Group& owner) {
  const auto place_of = [&](const Group& one) {
    Place place{state.pods.users().turn_of(one.user), &one};
    const auto record = state.reservations.find(one.key);
    if (record == state.reservations.end()) return place;
    const auto& [of_others, of_own] = record->second.passed_by;
    if (of_others.size() >= kMostPasses) place.turn = {-1, -1};
    if (of_own.size() >= kMostPasses) place.turn.second = -1;
    return place;
  };
  return place_of(group) < place_of(owner);
}

}  // namespace

const Reservation* terms_of_guests(const ClusterState& state, const Group& group) {
  static const Reservation for_spares;
  const Reservation* own = reservation_of(state, group);
  const bool needs_spares = group.history.has_lent_spares && group.admission.missing > 0 &&
                            state.holds.find(group, kKeptHold) != nullptr;
  return own == nullptr && needs_spares ? &for_spares : own;
}

void note_pass(ClusterState& state, const Group& group, const Group& owner) {
  if (owner.queue != group.queue || !(owner.order < group.order)) return;
  std::set<std::string>& passed_by =
      state.reservations[owner.key].passed_by.at(group.ns == owner.ns ? 1 : 0);
  if (passed_by.size() < kMostPasses) passed_by.insert(group.key);
}

void inherit_wait(ClusterState& state, const Group& group, const Group& owner) {
  if (owner.queue != group.queue) return;
  note_pass(state, group, owner);
  state.reservations[group.key].inherited_wait =
      std::min(waiting_since(state, group), waiting_since(state, owner));
}

bool has_waited_long(const ClusterState& state, const Group& group) {
  return group.complete_since + kLongWait <= state.now;
}

// By age alone in the end, since other queues could otherwise always have a reservation in its way.
bool precedes(const Context& context, const Group& group, const Group& owner) {
  const ClusterState& state = context.state;
  if (group.queue == owner.queue) return precedes_in_queue(state, group, owner);
  if (context.queues.is_owed_before(group, owner)) return true;
  if (context.queues.is_owed_before(owner, group)) return false;
  // With a tie, two that have reserved the same room would keep each other out of it.
  const auto name_of = [](const Group& one) {
    return one.queue == nullptr ? "" : one.queue->spec.name;
  };
  const auto is_before = [&](const auto& own, const auto& other) {
    return own != other ? own < other : name_of(group) < name_of(owner);
  };
  if (has_waited_long(state, group) || has_waited_long(state, owner))
    return is_before(waiting_since(state, group), waiting_since(state, owner));
  const Reservation* own = reservation_of(state, group);
  return own != nullptr && is_before(own->formed_at, reservation_of(state, owner)->formed_at);
}

const Hold* reservation_crowded_by(const Context& context, const Group& group) {
  const ClusterState& state = context.state;
  if (group.queue == nullptr || state.holds.empty() ||
      state.holds.find(group, kVictimsHold) != nullptr)
    return nullptr;
  for (const Hold* hold : state.holds.all()) {
    if (hold->kind != &kReservationHold || hold->is_lifted || hold->owner->queue != group.queue ||
        !has_waited_long(state, *hold->owner) || yield_of(context, *hold, group) == Yield::kAtOnce)
      continue;
    QuotaTally use = group.queue->active;
    use.add(hold->owner->need);
    use.add(group.need);
    for (const std::string& uid : reservation_of(state, *hold->owner)->blockers) {
      const TrackedPod* pod = state.pods.find(uid);
      if (pod != nullptr && pod->charged_to == group.queue && !pod->terminating)
        use.add(context.queues.keys().charges_of(*pod), -1);
    }
    const auto crowds = [&](QuotaKey key) {
      const double room = context.queues.beside_guarantees(*group.queue, key);
      return room < context.queues.capacity(key) && !is_at_most(use[key], room);
    };
    if (std::ranges::any_of(context.queues.keys().gpus_in(group.need), crowds)) return hold;
  }
  return nullptr;
}

Yield yield_of(const Context& context, const Hold& hold, const Group& group) {
  const ClusterState& state = context.state;
  const Group& owner = *hold.owner;
  const bool shares_queue = owner.queue == group.queue;
  const bool outranks = shares_queue && owner.priority() < group.priority();
  // The job has given up its old room for it.
  if (hold.kind == &kMovedHold) return Yield::kNever;
  if (hold.kind == &kArrivalsHold && could_be_bought_for(group, owner)) return Yield::kAtOnce;
  if (hold.kind == &kSparesHold)
    return spares_yield(context, hold, group) ? Yield::kAtOnce : Yield::kNever;
  if (hold.kind == &kSearchHold || owner.is_keeper)
    return outranks ? Yield::kAtOnce : Yield::kNever;
  if (!outranks && hold.kind != &kReservationHold) return Yield::kNever;
  if (hold.kind == &kReservationHold && blocks_cleared_room(context, hold, group))
    return Yield::kAtOnce;
  // Otherwise a job that was evicted as overdue would take its room back at once.
  const RunTimes::Requeued* requeued = state.run_times.requeued(group);
  if (requeued != nullptr && requeued->replaced_by == job_identity(**owner.pods.begin()))
    return Yield::kNever;
  // Its evictions would be withdrawn, and the group might have no right to make them again.
  if (state.evictions.depend_on(hold)) return Yield::kNever;
  // The group could count on evictions that are withdrawn later, and the room be lost to both.
  if (hold.kind == &kVictimsHold && has_unconfirmed_victims(state.cluster, hold))
    return Yield::kNever;
  // Nobody gets through a lower priority's eviction what it may not evict for itself.
  const bool is_barred =
      outranks && hold.kind != &kReservationHold &&
      (group.spares_overdue || is_shielded(context.queues, group, owner) ||
       (hold.kind == &kVictimsHold && has_less_right(context.queues, group, owner)));
  if (outranks && !is_barred) return Yield::kAtOnce;
  if (hold.kind != &kReservationHold) return Yield::kNever;
  const Reservation& held = *reservation_of(state, owner);
  const bool is_in_line = shares_queue || reservation_of(state, group) != nullptr;
  if ((is_in_line ? precedes(context, group, owner)
                  : context.queues.is_owed_before(group, owner)) ||
      is_owed_the_room(context, group, owner) || group.order.kind == QueueKey::Kind::kHalfBound ||
      state.holds.find(group, kKeptHold) != nullptr)
    return Yield::kAtOnce;
  if (held.is_guaranteed || context.queues.right_of(group, owner.queue) != Right::kGuarantee)
    return Yield::kNever;
  // Otherwise a stream of short jobs within a guarantee could keep the holder waiting for ever.
  if (!has_waited_long(state, owner)) return Yield::kAtOnce;
  return shares_queue ? Yield::kNever : Yield::kIfNothingElseHelps;
}

std::vector<Hold*> lift_yielding_holds(const Context& context, Attempt& attempt, Yield yield) {
  std::vector<Hold*> holds = context.state.holds.all();
  std::erase_if(holds, [&](const Hold* hold) {
    return hold->is_lifted || yield_of(context, *hold, attempt.group()) != yield;
  });
  for (Hold* hold : holds) attempt.transaction().lift(*hold);
  return holds;
}

std::vector<Hold*> holds_under(std::vector<Hold*> holds, std::span<const Assignment> seats) {
  const NodeSet nodes = nodes_of(seats);
  std::erase_if(holds, [&](const Hold* hold) { return !hold->has_any_of(nodes); });
  return holds;
}

std::vector<Hold*> give_way(const Context& context, std::vector<Hold*> yielding,
                            std::span<const Assignment> seats) {
  std::vector<Hold*> ending;
  for (Hold* hold : holds_under(std::move(yielding), seats)) {
    if (hold->kind != &kReservationHold) {
      ending.push_back(hold);
      continue;
    }
    if (const Group* group = tracked(*seats.front().member.pod).group)
      note_pass(context.state, *group, *hold->owner);
    context.state.reservations[hold->owner->key].plan_again_at = Time::min();
    if (hold->owner->is<Unschedulable>()) context.backlog.push(*hold->owner);
  }
  return ending;
}

std::optional<Loan> loan_of(const Context& context, const Hold& hold, const Group& group) {
  if (hold.kind == &kSparesHold)
    return may_borrow_spares(context, *hold.owner, group)
               ? std::optional(Loan{context.state.now, true})
               : std::nullopt;
  if (hold.kind != &kReservationHold) return std::nullopt;
  const Time now = context.state.now;
  const Group& holder = *hold.owner;
  // A guest would be evicted at once, and if it is slow to go, so would the next.
  if (hold.span.from <= now) return std::nullopt;
  const std::optional<Duration> runtime = stated_runtime(group);
  // A job that could have taken the room agrees to nothing. If it were evicted, it would take it
  // back.
  if (runtime && *runtime <= hold.span.from - now)
    return Loan{now + *runtime, yield_of(context, hold, group) == Yield::kNever};

  const auto can_be_evicted_in_time = [&](const TrackedPod* pod) {
    return is_evictable_by(holder, *pod) && context.state.budgets.spent_by(*pod).empty() &&
           now + min_runtime(holder, *pod) <= hold.span.from;
  };
  if (!context.state.options.policy.evicts || !holder.may_preempt() ||
      !std::ranges::all_of(group.ready, can_be_evicted_in_time))
    return std::nullopt;
  // Evicting members of a running gang could end all of it.
  if (group.order.kind == QueueKey::Kind::kHalfBound) return std::nullopt;
  const bool accepts = std::ranges::all_of(group.ready, &TrackedPod::accepts_eviction) &&
                       yield_of(context, hold, group) == Yield::kNever;
  if (!accepts && !may_be_evicted_anyway(context, holder, group)) return std::nullopt;
  return Loan{now, accepts};
}

cause::AwaitingVictims awaiting(const ClusterState& state, std::span<const Assignment> seats,
                                std::span<const TrackedPod* const> victims) {
  if (!state.pods.has_pods_that_ask_notice()) return {};
  const auto has_notice = [&](const Pod* pod) {
    return tracked(*pod).is_being_evicted &&
           state.notices.notice_of(tracked(*pod)) > Duration::zero();
  };
  return {state.notices.longest_of(victims) > Duration::zero() ||
          std::ranges::any_of(seats, [&](const Assignment& seat) {
            return std::ranges::any_of(state.cluster.state(seat.node).pods(), has_notice);
          })};
}

Attempt::Nodes nominated_nodes(const Cluster& cluster, const Group& group) {
  Attempt::Nodes nodes;
  for (const TrackedPod* pod : group.ready) {
    const NodeId node = pod->nominated_node.empty() ? kNoNode : cluster.find(pod->nominated_node);
    if (node != kNoNode) nodes[pod] = node;
  }
  return nodes;
}

bool place_as_nominated(Attempt& attempt) {
  const Attempt::Nodes nodes = nominated_nodes(attempt.layout().cluster(), attempt.group());
  return !nodes.empty() && attempt.place_as_planned(nodes);
}

bool place_in_free_room(const Context& context, Attempt& attempt) {
  if (attempt.place_next()) {
    if (!attempt.transaction().is_trial()) move_to_sound_nodes(attempt);
    if (!gives_up_model(context, attempt.group(), attempt.layout().seats())) return true;
    attempt.layout().undo_to(0);
  }
  return place_as_nominated(attempt);
}

}  // namespace platoon
