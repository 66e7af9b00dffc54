// Past use: what the engine takes over from the last leader, and what it hands to the next.

#include "scheduler/engine/engine.h"

namespace platoon {
namespace {

// How soon waiting jobs hear that their queue's past use has faded.
constexpr Duration kReweighPause = std::chrono::hours(1);

}  // namespace

// The queues are known only now.
void Scheduler::Engine::restore_past_use() {
  if (!stored_usage_) return;
  const std::shared_ptr<const UsageReport> stored = std::move(stored_usage_);
  if (stored->past.empty()) return;
  std::map<std::string, QueueTree::History> of_queues;
  for (const PastUse& one : stored->past) {
    if (one.ns.empty()) of_queues[one.queue].past_use = one.amount;
  }
  queues_.restore(of_queues, stored->until);
  state_.pods.users().restore(stored->past, stored->until);
}

void Scheduler::Engine::settle_accounts() {
  queues_.take_stock();
  state_.pods.users().advance(state_.now);
  std::optional<Time> reweigh_at;
  if (queues_.is_weighed() && !reporter_.waiting().empty())
    reweigh_at = Time(kReweighPause * (state_.now.time_since_epoch() / kReweighPause + 1));
  state_.timers.set(&queues_, nullptr, reweigh_at);
  if (options_.keeps_usage)
    std::ranges::move(meter_.settle(state_.now), std::back_inserter(plan_.finished));
}

std::vector<PastUse> Scheduler::Engine::past_use() const {
  std::vector<PastUse> past;
  for (const auto& [name, history] : queues_.history()) {
    if (history.past_use > 0) past.push_back({.queue = name, .amount = history.past_use});
  }
  std::ranges::move(state_.pods.users().history(), std::back_inserter(past));
  return past;
}

}  // namespace platoon
