#include "scheduler/state/eviction_plans.h"

#include <absl/container/flat_hash_map.h>

namespace platoon {

Eviction EvictionPlans::start(std::span<const TrackedPod* const> victims, Eviction eviction,
                              const Group* beneficiary) {
  eviction.id = ++last_id_;
  absl::flat_hash_map<const Group*, size_t> lost;
  for (const TrackedPod* victim : victims) ++lost[victim->group];
  Pending plan{eviction.id};
  for (const TrackedPod* victim : victims) {
    const bool ends_gang = victim->group != nullptr &&
                           std::cmp_greater(lost[victim->group], victim->group->progress.spare());
    eviction.victims.push_back({ref_of(*victim), pods_.node_name(*victim), ends_gang});
    plan.victims.push_back(victim->uid);
  }
  for (const std::string& uid : plan.victims) {
    TrackedPod& victim = *pods_.find(uid);
    victim.was_preempted = eviction.cause != Eviction::Cause::kRollback;
    if (victim.was_preempted) budgets_.spend(victim, 1);
    pods_.start_eviction(victim);
  }
  std::ranges::sort(eviction.victims, {}, [](const Victim& victim) { return victim.pod.key(); });
  plans_.emplace(beneficiary, std::move(plan));
  return eviction;
}

void EvictionPlans::cancel(TrackedPod& victim) {
  if (victim.was_preempted) budgets_.spend(victim, -1);
  pods_.cancel_eviction(victim);
}

bool EvictionPlans::is_done(Pending& plan) const {
  for (; !plan.victims.empty(); plan.victims.pop_back()) {
    const TrackedPod* victim = pods_.find(plan.victims.back());
    if (victim != nullptr && victim->is_being_evicted) return false;
  }
  return true;
}

void EvictionPlans::withdraw(const Group& beneficiary) {
  const auto [first, last] = plans_.equal_range(&beneficiary);
  for (auto plan = first; plan != last; ++plan) {
    if (!is_done(plan->second)) withdrawn_.push_back(plan->second.id);
  }
  plans_.erase(first, last);
}

std::vector<uint64_t> EvictionPlans::take_withdrawn() {
  for (auto plan = plans_.begin(); plan != plans_.end();)
    plan = is_done(plan->second) ? plans_.erase(plan) : std::next(plan);
  return std::exchange(withdrawn_, {});
}

std::string EvictionPlans::audit() const {
  for (const auto& pod : pods_.pods()) {
    if (pod->is_being_evicted && (!pod->terminating || pod->node == kNoNode))
      return "the victim " + pod->key() + " does not count as terminating";
  }
  for (const auto& [beneficiary, plan] : plans_) {
    if (beneficiary != nullptr && !beneficiary->is<Unschedulable>())
      return "pods are being evicted for " + beneficiary->key + ", which does not wait";
  }
  return "";
}

}  // namespace platoon
