// Brings the state of a group that has changed up to date.

#include "model/marks/reading.h"
#include "scheduler/engine/engine.h"
#include "scheduler/queue/admission.h"

namespace platoon {
namespace {

// So many refused binds may be a hiccup of the server, which should not cost a job its seats.
constexpr int kPassingFailures = 3;

// What keeps a whole gang from being evicted. When it weakens, no event says so of the nodes that
// the gang still has.
struct Shelter {
  bool is_marked;
  int32_t priority;
  size_t placed;
  int spare;
};

Shelter shelter_of(const Group& group) {
  return {group.history.has_marked_member, group.priority(), group.placed.size(),
          group.progress.spare()};
}

bool is_weaker(const Shelter& now, const Shelter& before, bool has_budgets) {
  return before.placed > 0 &&
         ((before.is_marked && !now.is_marked) || now.priority < before.priority ||
          (now.placed < before.placed && has_budgets) || (before.spare == 0 && now.spare > 0));
}

}  // namespace

// In the order of their keys, until the work reaches `end`. Returns whether none is left.
bool Scheduler::Engine::review_changed_groups(int64_t end) {
  PodCache::Changes& changes = state_.pods.changes();
  // A review that evicts changes groups in turn.
  while (!to_review_.empty() || !changes.groups.empty() || !changes.resized.empty()) {
    if (to_review_.empty()) {
      std::vector<std::pair<std::string_view, Group*>> by_key;
      by_key.reserve(changes.groups.size());
      for (Group* group : changes.groups) by_key.emplace_back(group->key, group);
      for (const auto& [group, left] : changes.resized) {
        if (!changes.groups.contains(group)) by_key.emplace_back(group->key, group);
      }
      std::sort(by_key.begin(), by_key.end(),
                [](const auto& a, const auto& b) { return a.first < b.first; });
      state_.cluster.work().add(10 * std::ssize(by_key));
      for (const auto& [key, group] : by_key) backlog_.remove(*group);
      for (size_t i = by_key.size(); i-- > 0;) to_review_.push_back(by_key[i].second);
    }
    Group& group = *to_review_.back();
    to_review_.pop_back();
    review(group);
    if (state_.cluster.work().done() >= end) break;
  }
  return to_review_.empty() && changes.groups.empty() && changes.resized.empty();
}

void Scheduler::Engine::review(Group& group) {
  PodCache::Changes& changes = state_.pods.changes();
  const bool is_only_resized = changes.groups.erase(&group) == 0;
  auto left = changes.resized.extract(&group);
  backlog_.remove(group);
  if (!paused_.empty() && paused_.cancel(group) && withdraw_search_hold(group))
    news_of_turns_.searches = true;
  state_.timers.cancel_all(group);
  at_permit_.erase(&group);
  if (group.pods.empty()) return wind_up(group);
  if (auto* pause = std::get_if<BackingOff>(&group.state)) {
    if (!pause->until) back_off(group, std::move(pause->why));
    if (std::get<BackingOff>(group.state).until <= state_.now) resend_binds(group);
  }
  const Shelter before = shelter_of(group);
  const bool is_resized =
      is_only_resized && left && resize(group, std::move(left.mapped()), state_, queues_);
  if (!is_resized) admit(group, state_, queues_);
  if (!is_resized || before.is_marked)
    group.history.has_marked_member = std::ranges::any_of(group.placed, &TrackedPod::is_protected);
  if (is_weaker(shelter_of(group), before, !is_resized && !state_.budgets.empty())) {
    for (const TrackedPod* pod : group.placed) changes.relieved_nodes.insert(pod->node);
  }
  check_marks(group);
  for (const auto& action : actions_) action->reconcile(group);
  // An action has changed its pods, so it is reviewed again.
  if (changes.has(group)) return;

  expire_holds(group);
  if (group.order.kind != QueueKey::Kind::kHalfBound && group.history.failures > kPassingFailures)
    release(group, Stage::kRefused);
  // A claim ties its pod to the refusing node, and is freed only while the pod has no seat.
  for (TrackedPod* pod : group.ready) {
    if (pod->stage == Stage::kRefused &&
        (pod->asks_for_devices() || !pod->extended_claim.empty()) &&
        pod->evaluator->admitted().avoids(state_.cluster.state(pod->node)))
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

void Scheduler::Engine::wind_up(Group& group) {
  expire_holds(group);
  bool stays = false;
  for (const auto& action : actions_) stays = action->wind_up(group) || stays;
  if (stays) return;
  state_.timers.cancel_all(group);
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
  if (!recalled_) state_.run_times = {};
  state_.health.forget_faults();
  rejections_.clear();
  plan_ = {};
  PodCache::Changes& changes = state_.pods.changes();
  // By the time that it leads, these would be long out of date.
  changes.vacancies.clear();
  for (const auto& [group, left] : std::exchange(changes.resized, {})) changes.groups.insert(group);
  to_review_.clear();
  std::vector<Group*> emptied;
  std::copy_if(changes.groups.begin(), changes.groups.end(), std::back_inserter(emptied),
               [](const Group* group) { return group->pods.empty(); });
  for (Group* group : emptied) review(*group);
  forget_names();
  // Any node may have changed by then, and every group is tried.
  news_ = {};
}

}  // namespace platoon
