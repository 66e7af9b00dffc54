#include "scheduler/actions/contention.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/actions/victim_search.h"
#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

std::string why_held(const Hold& hold) {
  const std::string name = hold.owner->title();
  switch (hold.kind) {
    case Hold::Kind::kSeats:
      return "The room is kept for the missing members of " + name;
    case Hold::Kind::kVictims:
      return "The room is being cleared for " + name;
    case Hold::Kind::kReservation:
      break;
  }
  return "The room is reserved for " + name + ", which has waited too long";
}

// Whether the node's resources would hold one such pod if those that `is_gone` names were.
template <class Predicate>
bool would_fit(const ShapeEvaluator& evaluator, const NodeState& node, Predicate is_gone) {
  return std::ranges::all_of(evaluator.needs(), [&](const Request& need) {
    __int128_t free = node.free(need.id);
    for (const Pod* pod : node.pods()) {
      if (free >= need.amount) break;
      if (is_gone(tracked(*pod))) free += tracked(*pod).request(need.id);
    }
    return free >= need.amount;
  });
}

}  // namespace

bool Contention::gives_way(const Hold& hold, const Group& group) const {
  const Group& owner = *hold.owner;
  if (owner.account == group.account && owner.priority() < group.priority()) return true;
  if (hold.kind != Hold::Kind::kReservation) return false;
  if (group.turn.kind == QueueKey::Kind::kHalfBound || holds_.has(group, Hold::Kind::kVictims))
    return true;
  return owner.account != group.account && group.admission.missing > 0 &&
         QueueTree::Claims(queues_, group).has_any() &&
         !QueueTree::Claims(queues_, owner).has_any();
}

void Contention::displace(const Holds::Lift& lifted, std::span<const Assignment> seats,
                          const Group* spared) {
  const absl::flat_hash_set<NodeId> nodes = nodes_of(seats);
  for (Group* owner : lifted.owners()) {
    if (owner == spared || !holds_.of(*owner)->has_any_of(nodes)) continue;
    holds_.drop(*owner);
    if (owner->line != nullptr) backlog_.push(*owner);
  }
}

bool Contention::use_held_room(Group& group, Attempt& attempt, const std::function<bool()>& seat,
                               Time now, Outcome& outcome) {
  // Lifting a hold voids what is known of its nodes, so first see whether it could matter.
  const auto could_matter = [&](const Hold& hold) {
    const ShapeEvaluator* last = nullptr;
    return std::ranges::any_of(group.ready, [&](const TrackedPod* pod) {
      if (std::exchange(last, pod->evaluator.get()) == last) return false;
      return std::ranges::any_of(hold.placeholders, [&](const TrackedPod& placeholder) {
        return would_fit(*last, cluster_.state(placeholder.node),
                         [](const TrackedPod& other) { return other.is_placeholder; });
      });
    });
  };
  if (holds_.owners_of(could_matter).empty()) return false;
  {
    const Holds::Lift all(holds_, holds_.owners_of([](const Hold& /*hold*/) { return true; }));
    if (!seat()) return false;
    const absl::flat_hash_set<NodeId> nodes = nodes_of(attempt.layout().undo_to(0));
    const auto in_the_way = std::ranges::find_if(
        all.owners(), [&](const Group* owner) { return holds_.of(*owner)->has_any_of(nodes); });
    outcome.standing.status = {
        WaitReason::kWaitingForTurn,
        why_held(*holds_.of(in_the_way == all.owners().end() ? *all.owners()[0] : **in_the_way))};
  }
  const Group* reserving = reserver_.owner();
  outcome.is_behind_reservation = reserving != nullptr;
  const Group* backfilled =
      reserving != nullptr && reserver_.can_backfill(group, now) ? reserving : nullptr;
  const Holds::Lift yielding(holds_, holds_.owners_of([&](const Hold& hold) {
    return hold.owner == backfilled || gives_way(hold, group);
  }));
  if (yielding.owners().empty() || !seat()) return false;
  displace(yielding, attempt.layout().seats(), backfilled);
  return true;
}

void Contention::offer_backfill(const EquivalenceClass& line, Group& after, Time now) {
  for (auto next = line.groups.upper_bound(&after); next != line.groups.end(); ++next) {
    if (reserver_.can_backfill(**next, now)) return backlog_.push(**next);
  }
}

bool Contention::may_find_victims(const Group& group) const {
  if (group.profile->preemption == nullptr || group.admission.missing == 0) return false;
  if (holds_.has(group, Hold::Kind::kVictims) || !group.ready.front()->nominated_node.empty())
    return true;
  if (!pod_cache_.policy().evicts) return false;
  if (holds_.has(group, Hold::Kind::kReservation) && pod_cache_.has_pods_that_accept_eviction())
    return true;
  return group.may_preempt() && (pod_cache_.lowest_priority() < group.priority() ||
                                 QueueTree::Claims(queues_, group).has_any());
}

bool Contention::preempt(Group& group, Attempt& attempt, Time now, Outcome& outcome) {
  absl::flat_hash_map<const Pod*, NodeId> planned;
  for (const TrackedPod* pod : group.ready) {
    const NodeId node = pod->nominated_node.empty() ? kNoNode : cluster_.find(pod->nominated_node);
    if (node != kNoNode) planned[pod] = node;
  }
  const Holds::Lift yielding(
      holds_, holds_.owners_of([&](const Hold& hold) { return gives_way(hold, group); }));
  const VictimSearch search{
      cluster_, queues_, budgets_, group, holds_.has(group, Hold::Kind::kReservation), now};
  const Preemption plan = plan_preemption(search, attempt, pod_cache_.terminating(), planned);
  outcome.retry_at = plan.retry_at;
  outcome.standing.remark = plan.remark;
  outcome.standing.is_blocked_by_budget = plan.is_blocked_by_budget;
  if (plan.seats.empty() || (!plan.victims.empty() && !pod_cache_.policy().evicts)) return false;

  // The others have planned around a hold that was there already.
  if (holds_.set(group, Hold::Kind::kVictims, plan.seats)) displace(yielding, plan.seats, nullptr);
  for (TrackedPod* pod : group.ready) pod->nominated_node.clear();
  for (const Assignment& seat : plan.seats)
    group.ready[seat.member.order]->nominated_node = cluster_.state(seat.node).node().name;
  outcome.standing.status = {WaitReason::kWaitingForPermit,
                             "Room is being vacated for it by terminating pods"};
  if (plan.victims.empty()) return true;
  const bool reclaims = std::ranges::any_of(plan.victims, [&](const TrackedPod* pod) {
    return pod->account != nullptr && pod->account != group.account;
  });
  for (const TrackedPod* victim : plan.victims) budgets_.spend(*victim, 1);
  const std::string cause =
      reclaims ? fmt::format("Preempted by {} to reclaim the share of the queue {}", group.title(),
                             group.account->spec.name)
               : fmt::format("Preempted by {} of priority {}", group.title(), group.priority());
  plan_.evictions.push_back(pod_cache_.evict(
      plan.victims,
      {reclaims ? Eviction::Cause::kReclaim : Eviction::Cause::kPreemption, group.title(), cause}));
  return true;
}

void Contention::press(Group& group, Attempt& attempt, Time now, Outcome& outcome) {
  if (may_find_victims(group) && preempt(group, attempt, now, outcome)) return;
  for (TrackedPod* pod : group.ready) pod->nominated_node.clear();
  const bool is_over_quota =
      outcome.standing.status && outcome.standing.status->reason == WaitReason::kWaitingForQuota;
  if (holds_.has(group, Hold::Kind::kVictims) ||
      (is_over_quota && holds_.has(group, Hold::Kind::kReservation)))
    holds_.drop(group);
  if (is_over_quota) return;

  const bool had_it = reserver_.owner() == &group;
  outcome.retry_at = earliest(outcome.retry_at, reserver_.consider(group, attempt, now));
  const Group* owner = reserver_.owner();
  had_reservation_ = had_reservation_ || owner != nullptr;
  outcome.standing.wants_reservation =
      owner != nullptr && owner != &group && Reserver::is_entitled(group, now);
  if (owner != &group) return;
  if (!had_it && pod_cache_.has_pods_that_accept_eviction() && may_find_victims(group) &&
      preempt(group, attempt, now, outcome))
    return;
  std::string& remark = outcome.standing.remark;
  remark += std::string(remark.empty() ? "" : ". ") +
            "It has reserved the nodes that will be free soonest";
}

void Contention::observe(const ObjectChange& change) {
  has_new_budgets_ = budgets_.observe(change) || has_new_budgets_;
}

bool Contention::could_gain(const EquivalenceClass& line,
                            const absl::flat_hash_set<NodeId>& nodes) const {
  const EquivalenceClass::Need& need = *line.need;
  if (need.account != nullptr && (line.standing.status || !need.constraints.empty())) return true;
  const bool outranks = need.preempts && pod_cache_.lowest_priority() < need.priority;
  const bool reclaims =
      need.preempts && !need.is_extra && QueueTree::Claims(queues_, line.first()).has_any();
  const bool has_hold = holds_.of(line.first()) != nullptr;
  const auto is_gone = [&](const TrackedPod& pod) {
    return pod.is_placeholder || (has_hold && (pod.terminating || pod.accepts_eviction)) ||
           (outranks && pod.priority < need.priority) || (reclaims && pod.account != need.account);
  };

  return std::ranges::any_of(need.evaluators, [&](const auto& evaluator) {
    return std::any_of(nodes.begin(), nodes.end(), [&](NodeId id) {
      if (!cluster_.exists(id)) return false;
      const NodeState& node = cluster_.state(id);
      if (holds_.empty() && !outranks && !reclaims) return evaluator->room(node) > 0;
      return would_fit(*evaluator, node, is_gone) && evaluator->room_by_object(node) > 0;
    });
  });
}

void Contention::wake(const absl::flat_hash_set<NodeId>& nodes, Time now) {
  const bool has_new_budgets = std::exchange(has_new_budgets_, false);
  const bool is_free = had_reservation_ && reserver_.owner() == nullptr;
  if (nodes.empty() && !has_new_budgets && !is_free) return;
  had_reservation_ = had_reservation_ && !is_free;
  reserver_.note_departures(nodes, now);
  const Group* mover = !nodes.empty() && reserver_.may_move(now) ? reserver_.owner() : nullptr;
  backlog_.wake([&](const EquivalenceClass& line) {
    return &line.first() == mover || (has_new_budgets && line.standing.is_blocked_by_budget) ||
           (is_free &&
            (line.standing.wants_reservation || Reserver::is_entitled(line.first(), now))) ||
           (!nodes.empty() && could_gain(line, nodes));
  });
}

}  // namespace platoon
