// Carries out what an action has decided for a group.

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/moves/new_seats.h"
#include "scheduler/diagnosis/locality.h"
#include "scheduler/engine/engine.h"

namespace platoon {
namespace {

Verdict ask_permit(Attempt& attempt, Time now) {
  Verdict verdict = Verdict::allow();
  std::vector<Seat> seats;
  for (const Assignment& seat : attempt.layout().seats()) {
    if (!seat.member.pod->is_placeholder)
      seats.push_back({seat.member.pod, &attempt.layout().cluster().state(seat.node)});
  }
  for (const PermitPlugin* plugin : attempt.group().profile->permits) {
    verdict = plugin->permit(seats, now);
    // Later ones may write what is wasted unless the earlier allow.
    if (verdict.kind != Verdict::Kind::kAllow) break;
  }
  return verdict;
}

// Those of a hold's placeholders that the members in `seats` do not stand for. The members may
// differ from them in shape, so placeholders go until they add up to as much, on the same nodes
// first.
std::vector<PodOnNode> still_expected(const Hold& hold, std::span<const Assignment> seats) {
  std::map<ResourceId, int64_t> taken;
  for (const Assignment& seat : seats) {
    if (!is_for(hold, seat.member.pod->created)) continue;
    for (const Amount& amount : seat.member.requests) {
      if (amount.id != ResourceId::kPods) taken[amount.id] += amount.value;
    }
  }
  std::vector<PodOnNode> held = hold.seats();
  const NodeSet nodes = nodes_of(seats);
  std::stable_partition(held.begin(), held.end(),
                        [&](const PodOnNode& one) { return nodes.contains(one.node); });
  std::vector<PodOnNode> rest;
  for (const PodOnNode& one : held) {
    const auto is_taken = [&](const Amount& amount) { return taken[amount.id] > 0; };
    if (std::ranges::none_of(one.pod->requests, is_taken)) rest.push_back(one);
    for (const Amount& amount : one.pod->requests) taken[amount.id] -= amount.value;
  }
  return rest;
}

}  // namespace

// Binds, keeps or gives up the seats of an attempt, as the permit plugins say. The group is Queued.
void Scheduler::Engine::start(Group& group, Attempt& attempt, const Start& decision) {
  const std::optional<Time> deadline = std::get<Queued>(group.state).permit_deadline;
  bool& has_timed_out = group.history.has_timed_out;
  state_.timers.set(&backlog_, &group, std::nullopt);
  for (const Assignment& seat : attempt.planned_extras())
    planned_extras_[&group][seat.member.pod] = seat.node;

  Verdict verdict = ask_permit(attempt, state_.now);
  const bool waits = verdict.kind == Verdict::Kind::kWait;
  if (waits) {
    has_timed_out =
        (has_timed_out && !verdict.needs_seats) || (deadline && *deadline <= state_.now);
    std::ranges::move(verdict.preparations, std::back_inserter(plan_.preparations));
  }
  if (verdict.kind == Verdict::Kind::kReject || (waits && has_timed_out)) {
    // A plugin that waits may have noted a write, which roll_back() would take for a trace.
    if (waits) {
      attempt.transaction().roll_back_to({});
      attempt.transaction().commit();
    }
    attempt.transaction().roll_back();
    give_up_plans(group);
    return back_off(group, {WaitReason::kWaitingForPermit,
                            waits ? Cause(cause::PermitTimeout{std::move(verdict.message)})
                                  : cause::Remark{std::move(verdict.message)}});
  }

  const size_t seated = attempt.layout().size();
  take_seats(group, attempt, decision, !waits);
  if (waits) {
    const Time until = deadline.value_or(
        state_.now + group.admission.permit_timeout.value_or(
                         verdict.timeout.value_or(group.profile->permit_timeout)));
    group.state = AtPermit{until, {WaitReason::kWaitingForPermit, std::move(verdict.message)}};
    at_permit_.insert(&group);
    return state_.timers.set(&backlog_, &group, until);
  }
  group.state = Running();
  has_timed_out = false;
  state_.pods.objects().announce(group, state_.pods.changes().groups);
  if (group.admission.is_evicted_at_a_cost && group.placed.empty()) {
    plan_.notices.push_back({Notice::Kind::kEvictionsCount, plan_.binds.back().pod, "",
                             "An eviction would count against the Job's backoffLimit: give it a "
                             "podFailurePolicy that ignores DisruptionTarget"});
  }
  // Nothing reads the admission of a gang that has started with exactly its minimum.
  const bool is_at_minimum = group.placed.empty() && seated == group.pods.size() &&
                             group.admission.missing == static_cast<int>(seated);
  if (!is_at_minimum || !group.expected.empty() || group.admission.spares > 0)
    state_.pods.note_start(group);
}

void Scheduler::Engine::take_seats(Group& group, Attempt& attempt, const Start& decision,
                                   bool binds) {
  const std::string locality = binds ? describe_locality(attempt) : "";
  std::vector<Assignment> seats = attempt.layout().commit();
  std::ranges::sort(seats, {}, [](const Assignment& seat) { return seat.member.order; });
  displace(decision.displaced);
  for (Hold* hold : state_.holds.of(group)) {
    if (hold->kind == &kExpectedHold) {
      if (const std::vector<PodOnNode> rest = still_expected(*hold, seats); !rest.empty())
        state_.holds.add(group, kExpectedHold, hold->span, rest);
    }
    let_go(*hold, pods_on_nodes(seats));
  }
  if (group.membership && group.placed.empty()) group.started_with = group.stated_minimum;
  std::vector<PodOnNode> expected;
  for (const Assignment& seat : seats) {
    TrackedPod& pod = *group.ready[seat.member.order];
    if (pod.is_placeholder) {
      state_.cluster.remove_pod(seat.node, pod, pod.requests);
      expected.push_back({&pod, seat.node});
      continue;
    }
    state_.pods.occupy(pod, seat.node);
    if (binds) bind(pod, locality);
  }
  if (expected.empty()) return;
  const bool is_short =
      group.admission.started + std::ssize(seats) - std::ssize(expected) < group.stated_minimum;
  const bool leaves_some = !is_short && seats.size() < group.ready.size();
  state_.holds.add(group, is_short ? kSeatsHold : kExpectedHold,
                   {leaves_some ? group.complete_since : Time::min(),
                    state_.now + group.profile->repair_timeout},
                   expected);
}

void Scheduler::Engine::bind(TrackedPod& pod, const std::string& locality) {
  pod.stage = Stage::kBinding;
  pod.was_bound_here = true;
  pod.started = state_.now;
  pod.started_with = pod.group->started_with;
  pod.last_report.reset();
  plan_.binds.push_back({ref_of(pod), state_.pods.node_name(pod), locality,
                         std::max(state_.now - pod.created, Duration::zero()),
                         pod.group->placed.empty(), pod.started_with});
}

void Scheduler::Engine::hold_room(Group& group, const HoldRoom& decision) {
  const std::vector<Hold*> before = state_.holds.of(group);
  Hold* hold = state_.holds.find(group, *decision.kind);
  // The others have planned around a hold that was there already, but not around new victims.
  const bool is_new = hold == nullptr || !hold->has_seats(decision.seats);
  if (is_new) hold = &state_.holds.add(group, *decision.kind, decision.span, decision.seats);
  if (is_new || !decision.victims.empty()) displace(decision.displaced);
  hold->span = decision.span;
  for (TrackedPod* pod : group.ready) pod->nominated_node.clear();
  if (decision.nominates) {
    for (const auto& [pod, node] : decision.seats) {
      if (TrackedPod* own = state_.pods.find(pod->uid))
        own->nominated_node = state_.cluster.state(node).node().name;
    }
  }
  for (Hold* old : before) {
    if (old != hold && old->kind != &kArrivalsHold) let_go(*old, hold->seats());
  }
  expire_holds(group);
  if (decision.victims.empty()) return;
  hold_new_seats(state_, decision.new_seats);
  plan_.evictions.push_back(state_.evictions.start(decision.victims, decision.eviction, hold));
  if (!decision.new_seats.empty()) note_moves(state_, decision.new_seats, plan_.evictions.back());
}

// For a hold whose owner now has other room. What it holds against a later loss stays, unless that
// room is on the same node.
void Scheduler::Engine::let_go(Hold& hold, std::span<const PodOnNode> seats) {
  if (hold.kind == &kMovedHold) return use_new_seats(state_.holds, hold, seats);
  if (hold.kind != &kSparesHold && hold.kind != &kStandbyHold) return state_.holds.drop(hold);
  NodeSet used;
  for (const PodOnNode& seat : seats) used.insert(seat.node);
  if (hold.kind == &kSparesHold || hold.owner->admission.missing > 0)
    state_.holds.drop_seats(hold, [&](const TrackedPod& seat) { return used.contains(seat.node); });
}

void Scheduler::Engine::give_up_plans(Group& group) {
  state_.holds.drop_plans(group);
  for (TrackedPod* pod : group.pods) pod->nominated_node.clear();
}

void Scheduler::Engine::displace(std::span<Hold* const> holds) {
  for (Hold* hold : holds) {
    Group& owner = *hold->owner;
    state_.holds.drop(*hold);
    if (owner.is<Unschedulable>()) backlog_.push(owner);
    if (owner.is_keeper || owner.admission.spares > 0) state_.pods.changes().groups.insert(&owner);
  }
}

void Scheduler::Engine::park(Group& group, std::span<const Member> members, Blocked blocked) {
  state_.timers.set(&backlog_, &group, blocked.wake.time);
  if (blocked.why.find<cause::SearchLimit>() != nullptr) ++given_up_["placement"];
  if (blocked.why.find<cause::VictimSearchLimit>() != nullptr) ++given_up_["victims"];
  const auto* no_move = blocked.why.find<cause::NoMove>();
  if (no_move != nullptr && no_move->kind == cause::NoMove::Kind::kSearchLimit)
    ++given_up_["moves"];
  const bool has_hold = !state_.holds.of(group).empty();
  const EquivalenceClass& waiting = backlog_.park(group, members, has_hold, std::move(blocked));
  if (!waiting.has_new_reason || !options_.tells_waits) return;
  for (Group* other : waiting.groups) reporter_.note(*other);
}

}  // namespace platoon
