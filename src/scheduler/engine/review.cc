// Brings the state of a group that has changed up to date.

#include "model/marks/reading.h"
#include "scheduler/engine/engine.h"
#include "scheduler/queue/admission.h"

namespace platoon {
namespace {

// So many refused binds may be a hiccup of the server, which should not cost a job its seats.
constexpr int kPassingFailures = 3;

}  // namespace

void Scheduler::Engine::review_changed_groups() {
  absl::flat_hash_set<Group*>& changed = state_.pods.changes().groups;
  // A review that evicts changes groups in turn.
  while (!changed.empty()) {
    std::vector<std::pair<std::string_view, Group*>> by_key;
    by_key.reserve(changed.size());
    for (Group* group : changed) by_key.emplace_back(group->key, group);
    changed.clear();
    std::sort(by_key.begin(), by_key.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [key, group] : by_key) backlog_.remove(*group);
    for (const auto& [key, group] : by_key) review(*group);
  }
}

// The group must not be in the backlog.
void Scheduler::Engine::review(Group& group) {
  state_.timers.cancel_all(group);
  at_permit_.erase(&group);
  if (group.pods.empty()) return forget(group);
  if (auto* pause = std::get_if<BackingOff>(&group.state)) {
    if (!pause->until) back_off(group, std::move(pause->why));
    if (std::get<BackingOff>(group.state).until <= state_.now) resend_binds(group);
  }
  admit(group, state_, queues_);
  check_marks(group);
  for (const auto& action : actions_) action->reconcile(group);
  // An action has changed its pods, so it is reviewed again.
  if (state_.pods.changes().groups.contains(&group)) return;

  expire_holds(group);
  if (group.order.kind != QueueKey::Kind::kHalfBound && group.history.failures > kPassingFailures)
    release(group, Stage::kRefused);
  // A claim ties its pod to the refusing node, and is freed only while the pod has no seat.
  for (TrackedPod* pod : group.ready) {
    if (pod->stage == Stage::kRefused &&
        (pod->asks_for_devices() || !pod->extended_claim.empty()) &&
        pod->evaluator->avoids(state_.cluster.state(pod->node)))
      state_.pods.release(*pod);
  }
  reporter_.note(group);
  const auto* pause = std::get_if<BackingOff>(&group.state);
  const bool is_pausing = pause != nullptr && pause->until > state_.now;
  if (group.ready.empty() || group.admission.wait || is_pausing) {
    give_up_plans(group);
    release(group, Stage::kAtPermit);
    if (is_pausing) {
      state_.timers.set(&backlog_, &group, pause->until);
    } else if (group.placed.empty()) {
      group.state = Incomplete();
    } else {
      group.state = group.admission.missing > 0 ? GroupState(Degraded()) : Running();
    }
    return;
  }
  if (const auto* waiting = std::get_if<AtPermit>(&group.state)) {
    group.state = Queued{waiting->deadline};
    if (resume_at_permit(group)) return;
  } else if (!group.is<Queued>()) {
    group.state = Queued();
    const auto has_seat = [](const TrackedPod* pod) { return pod->stage == Stage::kAtPermit; };
    if (std::ranges::any_of(group.ready, has_seat) && resume_at_permit(group)) return;
  }
  release(group, Stage::kAtPermit);
  backlog_.push(group);
}

void Scheduler::Engine::check_marks(Group& group) {
  if (group.ready.empty() || group.history.has_checked_marks) return;
  group.history.has_checked_marks = true;
  std::set<std::string> told;
  for (const TrackedPod* pod : group.ready) {
    for (std::string& warning :
         pod->is_placeholder ? std::vector<std::string>() : mark_warnings(*pod)) {
      if (told.insert(warning).second)
        plan_.notices.push_back({Notice::Kind::kMarkIgnored, ref_of(*pod), "", std::move(warning)});
    }
  }
}

void Scheduler::Engine::forget(Group& group) {
  state_.holds.drop_all(group);
  for (const auto& placeholder : group.expected) queues_.set_demanded(*placeholder, false);
  reporter_.forget(group);
  for (const auto& action : actions_) action->forget(group);
  planned_extras_.erase(&group);
  state_.pods.erase(group);
}

void Scheduler::Engine::back_off(Group& group, Diagnosis why) {
  const int doublings = std::min(group.history.failures++, 20);
  const Duration pause = options_.initial_backoff * (int64_t{1} << doublings);
  const Time until = state_.now + std::min(pause, options_.max_backoff);
  group.state = BackingOff{until, std::move(why)};
  state_.timers.set(&backlog_, &group, until);
}

// A bind in doubt may have taken effect, so its pod can go to no other node. The seat of a refused
// one is checked again, like one at permit.
void Scheduler::Engine::resend_binds(Group& group) {
  for (TrackedPod* pod : group.pods) {
    if (pod->stage == Stage::kRefused) pod->stage = Stage::kAtPermit;
    if (pod->stage != Stage::kInDoubt) continue;
    if (state_.cluster.exists(pod->node)) {
      bind(*pod, "");
    } else {
      state_.pods.release(*pod);
    }
  }
}

void Scheduler::Engine::release(Group& group, Stage stage) {
  for (TrackedPod* pod : group.pods) {
    if (pod->stage == stage) state_.pods.release(*pod);
  }
}

// Drops the holds whose time is over, and sets a timer for the next.
void Scheduler::Engine::expire_holds(Group& group) {
  std::optional<Time> next;
  for (Hold* hold : state_.holds.of(group)) {
    if (hold->span.until <= state_.now) {
      state_.holds.drop(*hold);
    } else if (hold->span.until != Time::max()) {
      next = earliest(next, hold->span.until);
    }
  }
  state_.timers.set(&state_.holds, &group, next);
}

// Checks the seats again and asks for the permit. False if they no longer do.
bool Scheduler::Engine::resume_at_permit(Group& group) {
  Attempt::Nodes seats;
  for (TrackedPod* pod : group.pods) {
    if (pod->stage != Stage::kAtPermit) continue;
    seats[pod] = pod->node;
    state_.pods.release(*pod);
  }
  Transaction transaction(state_);
  // It had the seats before any hold came on top.
  for (Hold* hold : state_.holds.all()) transaction.lift(*hold);
  Attempt attempt(transaction, index_, group);
  if (queues_.why_not(group, group.need) || !attempt.place_as_planned(seats)) return false;
  start(group, attempt, {});
  return true;
}

void Scheduler::Engine::idle() {
  state_.run_times = {};
  rejections_.clear();
  plan_ = {};
  PodCache::Changes& changes = state_.pods.changes();
  // By the time that it leads, these would be long out of date.
  changes.vacancies.clear();
  const std::vector<Group*> changed(changes.groups.begin(), changes.groups.end());
  for (Group* group : changed) {
    if (!group->pods.empty()) continue;
    backlog_.remove(*group);
    review(*group);
  }
}

}  // namespace platoon
