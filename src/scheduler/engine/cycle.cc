// A gang's way from an event to its binds. events.cc has marked the groups that changed.

#include "model/check.h"
#include "scheduler/engine/engine.h"

namespace platoon {

Plan Scheduler::Engine::cycle(Time now, int64_t slice) {
  Work& work = state_.cluster.work();
  slice_ = slice;
  has_cycled_ = true;
  catch_up(now);
  absl::flat_hash_set<Group*>& changed = state_.pods.changes().groups;
  if (!is_reviewing_) changed.insert(at_permit_.begin(), at_permit_.end());
  for (Group* group : state_.timers.take_due(now)) changed.insert(group);
  // Until then a group may point to pods that are gone, and the line is not in order.
  is_reviewing_ = !review_changed_groups(work.done() + slice);
  if (is_reviewing_) return take_plan(false);
  recall_holds();

  if (!was_cut_short_ && note_shift()) backlog_.wake_for_shares();
  collect_news(news_);
  news_.has_changes = true;
  wake_backlog(news_, was_cut_short_);
  for (const auto& action : actions_) action->prepare_line();
  // The line and the searches that have yielded take turns, so that neither holds up the other.
  const bool searches_go_first = !paused_.empty() && !has_resumed_;
  was_cut_short_ = searches_go_first || !serve_line(work.done() + slice);
  has_resumed_ = searches_go_first;
  if (has_resumed_) serve(paused_.take_next());
  finish_step();
  return take_plan(!was_cut_short_ && paused_.empty() && reporter_.is_done());
}

// Returns whether no group is due any more.
bool Scheduler::Engine::serve_line(int64_t end) {
  const Work& work = state_.cluster.work();
  // Admits each changed group again, and queues it if it can be tried.
  while (work.done() < end && review_changed_groups(end)) {
    Group* group = next_group();
    if (group == nullptr) return true;
    serve(paused_.begin(*group));
  }
  return false;
}

Group* Scheduler::Engine::next_group() {
  collect_news(news_of_turns_);
  wake_backlog(news_of_turns_, true);  // Queues the waiting groups that the changes could help.
  if (Group* group = backlog_.pop()) return group;
  backlog_.wake_deferred();
  // What has started may have made its queue a borrower.
  if (note_shift()) backlog_.wake_for_shares();
  return backlog_.pop();
}

bool Scheduler::Engine::note_shift() {
  const bool has_shifted = queues_.take_shift();
  for (Turn& turn : paused_.all()) turn.missed.shares = turn.missed.shares || has_shifted;
  return has_shifted;
}

void Scheduler::Engine::collect_news(Backlog::News& news) {
  NodeSet& relieved = state_.pods.changes().relieved_nodes;
  news.relieved_nodes.insert(relieved.begin(), relieved.end());
  relieved.clear();
  news.holds = state_.holds.take_has_dropped() || news.holds;
}

void Scheduler::Engine::wake_backlog(Backlog::News& news, bool is_within_cycle) {
  if (!news.relieved_nodes.empty()) {
    for (const auto& action : actions_) action->observe_relief(news.relieved_nodes);
  }
  backlog_.wake(news, is_within_cycle);
  for (Turn& turn : paused_.all()) turn.missed.add(news);
  news = {};
}

void Scheduler::Engine::finish_step() {
  collect_news(news_of_turns_);
  if (!was_cut_short_) planned_extras_.clear();
  if (DeviceTracker* devices = state_.cluster.devices()) {
    const auto waits = [&](const std::string& uid) {
      const TrackedPod* pod = state_.pods.find(uid);
      return pod != nullptr && pod->stage == Stage::kWaiting && !pod->group->is<Queued>() &&
             pod->evaluator->profile().devices != nullptr;
    };
    std::ranges::move(devices->tidy(waits), std::back_inserter(plan_.preparations));
  }
  settle_accounts();
  for (const auto& action : actions_) action->finish_cycle();
  if (options_.tells_waits) reporter_.report(plan_.waits, slice_ / 2);
  if (!was_cut_short_) forget_names();
}

Plan Scheduler::Engine::take_plan(bool is_done) {
  plan_.owner_checks = state_.pods.objects().take_checks();
  std::ranges::copy(state_.evictions.take_withdrawn(state_.holds),
                    std::back_inserter(plan_.withdrawals));
  for (const std::string& uid : state_.notices.delay(plan_, state_.now)) {
    apply(EvictionFailed{uid});
    is_done = false;
  }
  // Until all have had their turn, a plan may yet be made for a notice that the last leader gave.
  state_.notices.write(plan_, state_.now, is_done);
  state_.timers.set(&state_.notices, nullptr, state_.notices.next());
  plan_.is_unfinished = !is_done;
  plan_.wake_at = is_done ? state_.timers.next() : state_.now;
  if (options_.checks_invariants) {
    if (const std::string broken = audit(is_done); !broken.empty())
      check_failed(broken.c_str(), __FILE__, __LINE__);
  }
  return std::exchange(plan_, {});
}

// Names of resources come and go with the pods that ask for them.
void Scheduler::Engine::forget_names() {
  state_.pods.forget_idle_users();
  if (!state_.cluster.has_many_resources()) return;
  absl::flat_hash_set<ResourceId> in_use;
  nominations_.list_resources(in_use);
  state_.pods.forget_resources(std::move(in_use));
}

}  // namespace platoon
