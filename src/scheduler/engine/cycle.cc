// A gang's way from an event to its binds. events.cc has marked the groups that changed.

#include "model/check.h"
#include "scheduler/engine/engine.h"

namespace platoon {

Plan Scheduler::Engine::cycle(Time now) {
  catch_up(now);
  absl::flat_hash_set<Group*>& changed = state_.pods.changes().groups;
  changed.insert(at_permit_.begin(), at_permit_.end());
  for (Group* group : state_.timers.take_due(now)) changed.insert(group);
  review_changed_groups();
  if (queues_.take_shift()) backlog_.wake_for_shares();
  wake_backlog(false);

  while (Group* group = next_group()) {
    index_.trim();
    serve(*group);
    reporter_.note(*group);
  }
  finish_cycle();
  return std::exchange(plan_, {});
}

Group* Scheduler::Engine::next_group() {
  review_changed_groups();  // Admits each again, and queues it if it can be tried.
  wake_backlog(true);       // Queues the waiting groups that the changes could help.
  if (Group* group = backlog_.pop()) return group;
  backlog_.wake_deferred();
  // What has started may have made its queue a borrower.
  if (queues_.take_shift()) backlog_.wake_for_shares();
  return backlog_.pop();
}

// One turn of a group: the first action that can do something for it decides.
void Scheduler::Engine::serve(Group& group) {
  const auto keeps_turn = [](const Hold* hold) { return hold->kind->keeps_turn; };
  if (backlog_.ahead_of(group) != nullptr &&
      std::ranges::none_of(state_.holds.of(group), keeps_turn)) {
    give_up_plans(group);
    return park(group, {},
                {{WaitReason::kWaitingForTurn, cause::StrictOrder{group.queue->spec.name}}});
  }
  Transaction transaction(state_);
  for (Hold* own : state_.holds.of(group)) {
    if (is_for(*own, group.complete_since)) transaction.lift(*own);
  }
  Attempt attempt(transaction, index_, group);
  if (auto planned = planned_extras_.extract(&group)) attempt.prefer(std::move(planned.mapped()));

  Blocked blocked;
  for (const auto& action : actions_) {
    const Transaction::Savepoint before = transaction.savepoint();
    ActionResult result = action->attempt(attempt, blocked);
    if (const auto* decision = std::get_if<Start>(&result)) {
      backlog_.remove(group);
      return start(group, attempt, *decision);  // Asks the permit plugins, commits and binds.
    }
    if (auto* decision = std::get_if<HoldRoom>(&result)) {
      transaction.roll_back();
      if (!state_.refusals.justify_taking_room(group, state_.now) && retries_refusing_nodes(group))
        return;
      hold_room(group, *decision);  // Places the hold, and evicts the victims.
      blocked.add(std::move(decision->meanwhile));
      park(group, attempt.members(), std::move(blocked));
      if (decision->retries) backlog_.push(group);
      return;
    }
    transaction.roll_back_to(before);
    blocked.add(std::get<Blocked>(std::move(result)));
  }
  transaction.roll_back();
  if (retries_refusing_nodes(group)) return;
  give_up_plans(group);
  park(group, attempt.members(), std::move(blocked));
}

// A job that has nowhere else to go keeps trying.
bool Scheduler::Engine::retries_refusing_nodes(Group& group) {
  if (!state_.refusals.relent(group)) return false;
  state_.pods.changes().groups.insert(&group);
  return true;
}

void Scheduler::Engine::wake_backlog(bool has_begun) {
  if (layout_version_ != state_.cluster.layout_version()) backlog_.wake_all();
  if (has_new_objects_) backlog_.wake_constrained();
  NodeSet& relieved = state_.pods.changes().relieved_nodes;
  if (!relieved.empty()) {
    for (const auto& action : actions_) action->observe_relief(relieved);
  }
  backlog_.wake({relieved, has_new_budgets_, state_.holds.take_has_dropped(), has_begun});
  relieved.clear();
  layout_version_ = state_.cluster.layout_version();
  has_new_objects_ = false;
  has_new_budgets_ = false;
}

void Scheduler::Engine::finish_cycle() {
  planned_extras_.clear();
  if (DeviceTracker* devices = state_.cluster.devices()) {
    const auto waits = [&](const std::string& uid) {
      const TrackedPod* pod = state_.pods.find(uid);
      return pod != nullptr && pod->stage == Stage::kWaiting &&
             pod->evaluator->profile().devices != nullptr;
    };
    std::ranges::move(devices->tidy(waits), std::back_inserter(plan_.preparations));
  }
  queues_.take_stock();
  for (const auto& action : actions_) action->finish_cycle();
  if (options_.tells_waits) reporter_.report(plan_.waits);
  plan_.owner_checks = state_.pods.objects().take_checks();
  plan_.withdrawals = state_.evictions.take_withdrawn(state_.holds);
  plan_.wake_at = state_.timers.next();
  if (!options_.checks_invariants) return;
  if (const std::string broken = audit(); !broken.empty())
    check_failed(broken.c_str(), __FILE__, __LINE__);
}

}  // namespace platoon
