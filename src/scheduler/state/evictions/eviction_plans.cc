#include "scheduler/state/evictions/eviction_plans.h"

#include <absl/container/flat_hash_map.h>

namespace platoon {

Eviction EvictionPlans::start(std::span<const TrackedPod* const> victims, Eviction eviction,
                              const Hold* hold) {
  eviction.id = ++last_id_;
  absl::flat_hash_map<const Group*, size_t> lost;
  for (const TrackedPod* victim : victims) ++lost[victim->group];
  Pending plan{eviction.id};
  NodeSet held;
  if (hold != nullptr) {
    plan.beneficiary = hold->owner->key;
    plan.kind = hold->kind;
    held = hold->nodes();
  }
  for (const TrackedPod* victim : victims) {
    const bool ends_gang = victim->group != nullptr &&
                           std::cmp_greater(lost[victim->group], victim->group->progress.spare());
    eviction.victims.push_back({ref_of(*victim), pods_.node_name(*victim), ends_gang});
    plan.victims.push_back(victim->uid);
    if (held.erase(victim->node) > 0) plan.nodes.push_back(victim->node);
  }
  for (const std::string& uid : plan.victims) {
    TrackedPod& victim = *pods_.find(uid);
    budgets_.spend(victim);
    pods_.start_eviction(victim);
  }
  std::ranges::sort(eviction.victims, {}, [](const Victim& victim) { return victim.pod.key(); });
  if (hold != nullptr) plans_.push_back(std::move(plan));
  return eviction;
}

void EvictionPlans::cancel(TrackedPod& victim) {
  budgets_.refund(victim.uid);
  pods_.cancel_eviction(victim);
}

bool EvictionPlans::depend_on(const Hold& hold) const {
  const auto could_stay = [&](const std::string& uid) {
    const TrackedPod* victim = pods_.find(uid);
    return victim != nullptr && victim->is_being_evicted;
  };
  return std::ranges::any_of(plans_, [&](const Pending& plan) {
    return plan.kind == hold.kind && plan.beneficiary == hold.owner->key &&
           std::ranges::any_of(plan.victims, could_stay);
  });
}

bool EvictionPlans::is_done(Pending& plan) const {
  for (; !plan.victims.empty(); plan.victims.pop_back()) {
    const TrackedPod* victim = pods_.find(plan.victims.back());
    if (victim != nullptr && victim->is_being_evicted) return false;
  }
  return true;
}

bool EvictionPlans::is_wanted(const Pending& plan, const Holds& holds) {
  return std::ranges::any_of(holds.of(plan.beneficiary), [&](const Hold* hold) {
    if (hold->kind != plan.kind) return false;
    const NodeSet held = hold->nodes();
    return std::ranges::all_of(plan.nodes, [&](NodeId node) { return held.contains(node); });
  });
}

std::vector<uint64_t> EvictionPlans::take_withdrawn(const Holds& holds) {
  std::vector<uint64_t> withdrawn;
  std::vector<Pending> kept;
  for (Pending& plan : plans_) {
    if (is_done(plan)) continue;
    if (is_wanted(plan, holds)) {
      kept.push_back(std::move(plan));
    } else {
      withdrawn.push_back(plan.id);
    }
  }
  plans_ = std::move(kept);
  return withdrawn;
}

std::string EvictionPlans::audit() const {
  for (const auto& pod : pods_.pods()) {
    if (pod->is_being_evicted && (!pod->terminating || pod->node == kNoNode))
      return "the victim " + pod->key() + " does not count as terminating";
  }
  return "";
}

}  // namespace platoon
