#include <algorithm>

#include "scheduler/diagnosis/misfit.h"
#include "scheduler/engine.h"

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

}  // namespace

Plan Scheduler::Engine::cycle(Time now) {
  now_ = now;
  catch_up();
  absl::flat_hash_set<Group*>& changed = pod_cache_.changes().groups;
  changed.insert(at_permit_.begin(), at_permit_.end());
  for (auto alarm = alarms_.begin(); alarm != alarms_.end() && alarm->first <= now; ++alarm)
    changed.insert(alarm->second);
  review_changes();
  if (std::exchange(layout_version_, cluster_.layout_version()) != layout_version_)
    backlog_.wake([](const EquivalenceClass& /*line*/) { return true; });
  if (std::exchange(has_new_objects_, false)) backlog_.wake_constrained();
  wake();
  while (Group* group = backlog_.pop()) {
    index_.trim();
    serve(*group);
    reporter_.note(*group);
    review_changes();
    wake();
  }
  plans_for_extras_.clear();
  if (DeviceTracker* devices = cluster_.devices()) {
    std::ranges::move(devices->tidy([&](const std::string& uid) {
      const TrackedPod* pod = pod_cache_.find(uid);
      return pod != nullptr && pod->stage == Stage::kWaiting &&
             pod->evaluator->profile().devices != nullptr;
    }),
                      std::back_inserter(plan_.preparations));
  }
  queues_.take_stock();
  if (options_.tells_waits) plan_.wake_at = reporter_.report(now, plan_.waits);
  if (!alarms_.empty()) plan_.wake_at = earliest(plan_.wake_at, alarms_.begin()->first);
  plan_.wake_at = earliest(plan_.wake_at, quarantine_.next_release());
  return std::exchange(plan_, {});
}

void Scheduler::Engine::idle() {
  rejections_.clear();
  plan_ = {};
  for (Group* group : std::exchange(pod_cache_.changes().groups, {})) {
    // By the time that it leads, these would be long out of date.
    group->vacancies.clear();
    if (group->pods.empty()) {
      backlog_.remove(*group);
      review(*group);
    } else {
      pod_cache_.changes().groups.insert(group);
    }
  }
}

void Scheduler::Engine::review_changes() {
  // A review that evicts changes groups in turn.
  while (!pod_cache_.changes().groups.empty()) {
    std::vector<std::pair<std::string_view, Group*>> by_key;
    by_key.reserve(pod_cache_.changes().groups.size());
    for (Group* group : pod_cache_.changes().groups) by_key.emplace_back(group->key, group);
    pod_cache_.changes().groups.clear();
    std::sort(by_key.begin(), by_key.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [key, group] : by_key) backlog_.remove(*group);
    for (const auto& [key, group] : by_key) review(*group);
  }
}

void Scheduler::Engine::wake() {
  backlog_.wake_by_fingerprint();
  contention_.wake(pod_cache_.changes().relieved_nodes, now_);
  pod_cache_.changes().relieved_nodes.clear();
}

void Scheduler::Engine::set_alarm(Group& group, std::optional<Time> time) {
  if (group.alarm) alarms_.erase({*group.alarm, &group});
  group.alarm = time;
  if (time) alarms_.emplace(*time, &group);
}

// Brings a group that is not in the backlog up to date, and makes it due if it can be tried.
void Scheduler::Engine::review(Group& group) {
  set_alarm(group, std::nullopt);
  at_permit_.erase(&group);
  if (group.pods.empty()) {
    holds_.drop(group);
    reporter_.forget(group);
    healer_.forget(group);
    plans_for_extras_.erase(&group);
    return pod_cache_.erase(group);
  }
  if (std::exchange(group.has_new_failure, false) && !group.retry_at) back_off(group);
  if (group.retry_at && *group.retry_at <= now_) end_backoff(group);
  pod_cache_.admit(group);
  group.tend_at = healer_.tend(group, now_);
  if (pod_cache_.changes().groups.contains(&group)) return;
  set_alarm(group, earliest(group.tend_at, group.retry_at));
  // A refused member's seat is kept only for a gang that is half bound.
  if (group.turn.kind != QueueKey::Kind::kHalfBound) release(group, Stage::kRefused);
  reporter_.note(group);

  const bool can_try = !group.ready.empty() && !group.admission.wait && !group.retry_at;
  if (!can_try && !holds_.has(group, Hold::Kind::kSeats)) {
    holds_.drop(group);
    for (TrackedPod* pod : group.pods) pod->nominated_node.clear();
  }
  if (group.hold_until && can_try && resume_hold(group)) return;
  release(group, Stage::kHeld);
  if (!group.retry_at) {
    group.setback.reset();
    if (!can_try) group.hold_until.reset();
  }
  if (can_try) backlog_.push(group);
}

void Scheduler::Engine::back_off(Group& group) {
  const Duration pause = options_.initial_backoff * (int64_t{1} << std::min(group.failures++, 20));
  group.retry_at = now_ + std::min(pause, options_.max_backoff);
  group.hold_until.reset();
  set_alarm(group, earliest(group.tend_at, group.retry_at));
}

void Scheduler::Engine::end_backoff(Group& group) {
  group.retry_at.reset();
  release(group, Stage::kRefused);
  for (TrackedPod* pod : group.pods) {
    if (pod->stage != Stage::kInDoubt) continue;
    if (cluster_.exists(pod->node)) {
      bind(*pod, "");
    } else {
      pod_cache_.release(*pod);
    }
  }
}

void Scheduler::Engine::release(Group& group, Stage stage) {
  for (TrackedPod* pod : group.pods) {
    if (pod->stage == stage) pod_cache_.release(*pod);
  }
}

// Checks the held seats again and asks for the permit. False if they no longer do.
bool Scheduler::Engine::resume_hold(Group& group) {
  SeatMap seats;
  for (TrackedPod* pod : group.pods) {
    if (pod->stage != Stage::kHeld) continue;
    seats[pod] = pod->node;
    pod_cache_.release(*pod);
  }
  // It had the seats before any other hold came on top.
  const Holds::Lift all(holds_, holds_.owners_of([](const Hold& /*hold*/) { return true; }));
  Attempt attempt(cluster_, index_, group);
  if (!attempt.place_as_planned(seats)) return false;
  settle(group, attempt);
  return true;
}

bool Scheduler::Engine::seat(Group& group, Attempt& attempt) {
  if (group.admission.missing > 0) return attempt.place_minimum(group.admission.missing);
  const auto planned = plans_for_extras_.extract(&group);
  if (!planned || !attempt.place_as_planned(planned.mapped())) attempt.place_most();
  return attempt.layout().size() > 0;
}

void Scheduler::Engine::serve(Group& group) {
  Contention::Outcome outcome;
  if (backlog_.ahead_of(group) != nullptr) {
    if (!holds_.has(group, Hold::Kind::kSeats)) holds_.drop(group);
    outcome.standing.status = {
        WaitReason::kWaitingForTurn,
        "An earlier job is first in the strict queue " + group.account->spec.name};
    return park(group, {}, outcome);
  }
  const Holds::Lift own(holds_,
                        holds_.of(group) == nullptr ? std::vector<Group*>() : std::vector{&group});
  Attempt attempt(cluster_, index_, group);
  outcome.standing.status = queues_.why_not(group);
  const auto try_seats = [&] { return seat(group, attempt); };
  const bool is_seated =
      !outcome.standing.status &&
      (try_seats() || contention_.use_held_room(group, attempt, try_seats, now_, outcome));
  group.hit_search_limit = attempt.hit_search_limit();
  if (!is_seated) {
    group.hold_until.reset();
    contention_.press(group, attempt, now_, outcome);
    return park(group, attempt.members(), outcome);
  }
  backlog_.remove(group);
  for (const Assignment& seat : attempt.planned_extras())
    plans_for_extras_[&group][seat.member.pod] = seat.node;
  settle(group, attempt);
}

void Scheduler::Engine::park(Group& group, std::span<const Member> members,
                             const Contention::Outcome& outcome) {
  EquivalenceClass& line = backlog_.park(group, members, holds_.of(group) != nullptr);
  const bool has_new_words =
      line.standing.status.has_value() != outcome.standing.status.has_value() ||
      (line.standing.status && line.standing.status->reason != outcome.standing.status->reason);
  line.standing = outcome.standing;
  if (has_new_words && options_.tells_waits) {
    for (Group* other : line.groups) reporter_.note(*other);
  }
  set_alarm(group, earliest(group.tend_at, outcome.retry_at));
  if (outcome.is_behind_reservation) contention_.offer_backfill(line, group, now_);
}

// Binds, holds or gives up the seats of an attempt, as the permit plugins say.
void Scheduler::Engine::settle(Group& group, Attempt& attempt) {
  Verdict verdict = ask_permit(attempt, now_);
  if (verdict.kind == Verdict::Kind::kWait) {
    group.has_timed_out = (group.has_timed_out && !verdict.needs_seats) ||
                          (group.hold_until && *group.hold_until <= now_);
    std::ranges::move(verdict.preparations, std::back_inserter(plan_.preparations));
    if (group.has_timed_out) verdict = Verdict::reject("The wait timed out: " + verdict.message);
  }
  if (verdict.kind != Verdict::Kind::kAllow)
    group.setback = {WaitReason::kWaitingForPermit, std::move(verdict.message)};
  if (verdict.kind == Verdict::Kind::kReject) {
    attempt.layout().undo_to(0);
    if (!holds_.has(group, Hold::Kind::kSeats)) holds_.drop(group);
    return back_off(group);
  }
  const size_t seated = attempt.layout().size();
  start(group, attempt, verdict.kind == Verdict::Kind::kAllow);
  if (verdict.kind == Verdict::Kind::kWait) {
    if (!group.hold_until)
      group.hold_until = now_ + group.admission.permit_timeout.value_or(
                                    verdict.timeout.value_or(group.profile->permit_timeout));
    at_permit_.insert(&group);
    return set_alarm(group, earliest(group.tend_at, group.hold_until));
  }
  group.hold_until.reset();
  group.setback.reset();
  group.has_timed_out = false;
  set_alarm(group, group.tend_at);
  if (group.admission.is_evicted_at_a_cost && group.placed.empty()) {
    plan_.notices.push_back({Notice::Kind::kEvictionsCount, plan_.binds.back().pod, "",
                             "An eviction would count against the Job's backoffLimit: give it a "
                             "podFailurePolicy that ignores DisruptionTarget"});
  }
  // Nothing reads the admission of a gang that is exactly at its minimum.
  const bool is_at_minimum =
      seated == group.ready.size() && group.admission.missing == static_cast<int>(seated);
  if (!is_at_minimum || !group.expected.empty()) pod_cache_.changes().groups.insert(&group);
}

void Scheduler::Engine::start(Group& group, Attempt& attempt, bool is_allowed) {
  const std::string locality = is_allowed ? describe_locality(attempt) : "";
  std::vector<Assignment> seats = attempt.layout().keep();
  std::ranges::sort(seats, {}, [](const Assignment& seat) { return seat.member.order; });
  holds_.drop(group);
  for (const Assignment& seat : seats) {
    TrackedPod& pod = *group.ready[seat.member.order];
    if (pod.is_placeholder) {
      cluster_.remove_pod(seat.node, pod, pod.requests);
      holds_.add(group, Hold::Kind::kSeats, pod, seat.node);
      group.seats_until = now_ + group.profile->repair_timeout;
      continue;
    }
    pod_cache_.occupy(pod, seat.node);
    if (is_allowed) bind(pod, locality);
  }
}

void Scheduler::Engine::bind(TrackedPod& pod, const std::string& locality) {
  pod.stage = Stage::kBinding;
  pod.started = now_;
  pod.told.reset();
  plan_.binds.push_back({ref_of(pod), cluster_.state(pod.node).node().name, locality,
                         std::max(now_ - pod.created, Duration::zero()),
                         pod.group->placed.empty()});
}

}  // namespace platoon
