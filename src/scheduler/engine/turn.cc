// One turn of a group, which may take several slices.

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/patience.h"
#include "scheduler/engine/engine.h"

namespace platoon {
namespace {

// Searches that have stood in each other's way try again after this. The first then runs free.
constexpr Duration kHinderedPause = std::chrono::seconds(10);
// What a search has missed may have been the others' answer to its own hold, which would recur.
constexpr Duration kNewSearchPause = std::chrono::seconds(1);
// No event tells that the job has been deleted for which another leaves room under a user's limit.
constexpr Duration kUserLimitPause = std::chrono::minutes(10);

// A user's small jobs would take each GPU of the limit as it comes free. So they leave room for the
// user's first job, if that has a higher priority or has waited long.
std::optional<Blocked> why_not_for_user(ClusterState& state, const QueueTree& queues,
                                        Backlog& backlog, const Group& group) {
  if (std::optional<Diagnosis> capped = queues.why_not_for_user(group, group.need))
    return Blocked{*std::move(capped), {.any_departure = true, .holds = true}};
  const Queue* limiting = group.queue;
  while (limiting != nullptr && limiting->user_limits.empty()) limiting = limiting->parent;
  if (limiting == nullptr || !group.placed.empty()) return std::nullopt;
  for (const Group* earlier : backlog.waiting_in(*group.queue)) {
    state.cluster.work().add(1);
    if (!(earlier->order < group.order)) break;
    if (earlier->user != group.user || earlier->admission.missing == 0 ||
        (earlier->priority() == group.priority() && !has_waited_long(state, *earlier)))
      continue;
    const std::optional<Diagnosis> alone = queues.why_not_for_user(*earlier, earlier->need);
    const auto* limit = alone ? alone->find<cause::QueueLimit>() : nullptr;
    if ((limit != nullptr && limit->needed > limit->limit) ||
        !could_ever_start(state.cluster, *earlier))
      continue;
    Charges both = group.need;
    for (Charge& charge : both) charge.amount += amount_in(earlier->need, charge.key);
    if (!queues.why_not_for_user(group, both)) break;
    return Blocked{{WaitReason::kWaitingForQuota,
                    cause::Obstacle{earlier->title(),
                                    "this earlier job of the same user is next under the "
                                    "queue's limit for each user"}},
                   {.any_departure = true, .holds = true, .time = state.now + kUserLimitPause}};
  }
  return std::nullopt;
}

}  // namespace

void Scheduler::Engine::serve(Turn turn) {
  Group& group = *turn.group;
  const bool is_new = turn.work == 0;
  if (!is_new) backlog_.resume(group);
  const bool had_hold = withdraw_search_hold(group);
  index_.set_has_searches(!is_new || !paused_.empty());
  index_.trim();
  turn.was_hindered =
      turn.was_hindered || std::ranges::any_of(paused_.all(), [&](const Turn& other) {
        return other.number < turn.number && state_.holds.find(*other.group, kSearchHold);
      });

  Work& work = state_.cluster.work();
  const int64_t before = work.done();
  const int64_t allowance = options_.thresholds.allowance * (1 + std::ssize(group.ready) / 1000);
  work.add(100);
  try {
    const Work::Limit limit(work, slice_, allowance, turn.work);
    take_turn(group, turn);
  } catch (const Pause& pause) {
    turn.work += work.done() - before;
    ++yields_;
    if (!pause.chosen.empty()) state_.holds.add(group, kSearchHold, {}, pause.chosen);
    news_of_turns_.searches = news_of_turns_.searches || (had_hold && pause.chosen.empty());
    backlog_.suspend(group);
    index_.set_has_searches(true);
    return paused_.put_aside(std::move(turn), is_new);
  }
  news_of_turns_.searches = news_of_turns_.searches || had_hold;
  reporter_.note(group);
  if (is_new || !group.is<Unschedulable>() || !backlog_.could_have_helped(group, turn.missed))
    return;
  if (const Time next = retried_at_ + kNewSearchPause; next > state_.now)
    return state_.timers.set(&paused_, &group, next);
  retried_at_ = state_.now;
  backlog_.push(group);
}

bool Scheduler::Engine::withdraw_search_hold(const Group& group) {
  Hold* hold = state_.holds.find(group, kSearchHold);
  if (hold != nullptr) state_.holds.withdraw(*hold);
  return hold != nullptr;
}

// The first action that can do something for the group decides.
void Scheduler::Engine::take_turn(Group& group, Turn& turn) {
  const auto keeps_turn = [](const Hold* hold) { return hold->kind->keeps_turn; };
  if (backlog_.ahead_of(group) != nullptr &&
      std::ranges::none_of(state_.holds.of(group), keeps_turn)) {
    give_up_plans(group);
    return park(group, {},
                {{WaitReason::kWaitingForTurn, cause::StrictOrder{group.queue->spec.name}}});
  }
  Transaction transaction(state_);
  for (Hold* own : state_.holds.of(group)) {
    if (own->kind == &kStandbyHold ? group.admission.missing > 0
                                   : is_for(*own, group.complete_since))
      transaction.lift(*own);
  }
  for (const Turn& other : paused_.all()) {
    Hold* later =
        other.number > turn.number ? state_.holds.find(*other.group, kSearchHold) : nullptr;
    if (later != nullptr) transaction.lift(*later);
  }
  Attempt attempt(transaction, index_, group, &turn.progress);
  if (auto planned = planned_extras_.extract(&group)) attempt.prefer(std::move(planned.mapped()));

  // No action helps against a user's limit, and such a job must take no room while it waits.
  if (std::optional<Blocked> capped = why_not_for_user(state_, queues_, backlog_, group)) {
    transaction.roll_back();
    give_up_plans(group);
    backlog_.step_aside(group);
    return park(group, attempt.members(), *std::move(capped));
  }

  Blocked blocked;
  if (turn.was_hindered && turn.work == 0) blocked.wake.searches = true;
  if (turn.was_hindered && turn.work > 0) blocked.wake.time = state_.now + kHinderedPause;
  for (const auto& action : actions_) {
    const Transaction::Savepoint before = transaction.savepoint();
    ActionResult result = action->attempt(attempt, blocked);
    if (const auto* decision = std::get_if<Start>(&result)) {
      backlog_.remove(group);
      news_of_turns_.has_changes = true;
      return start(group, attempt, *decision);  // Asks the permit plugins, commits and binds.
    }
    if (auto* decision = std::get_if<HoldRoom>(&result)) {
      transaction.roll_back();
      if (!state_.refusals.justify_taking_room(group, state_.now) && retries_refusing_nodes(group))
        return;
      hold_room(group, *decision);  // Places the hold, and evicts the victims.
      news_of_turns_.has_changes = true;
      blocked.add(std::move(decision->meanwhile));
      park(group, attempt.members(), std::move(blocked));
      if (decision->retries) backlog_.push(group);
      return;
    }
    transaction.roll_back_to(before);
    blocked.add(std::get<Blocked>(std::move(result)));
    if (blocked.wake.is_hopeless) break;
  }
  transaction.roll_back();
  if (retries_refusing_nodes(group)) return;
  // The end of its hold would be news to the search in its way, which would then start over.
  if (!turn.was_hindered || turn.work > 0) give_up_plans(group);
  park(group, attempt.members(), std::move(blocked));
}

// A job that has nowhere else to go keeps trying.
bool Scheduler::Engine::retries_refusing_nodes(Group& group) {
  if (!state_.refusals.relent(group)) return false;
  state_.pods.changes().groups.insert(&group);
  return true;
}

}  // namespace platoon
