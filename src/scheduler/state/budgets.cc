#include "scheduler/state/budgets.h"

#include <algorithm>

namespace platoon {

bool Budgets::observe(const ObjectChange& change) {
  if (!change.is<DisruptionBudget>()) return false;
  const std::string ns = change.key.substr(0, change.key.find('/'));
  auto& in_namespace = budgets_[ns];
  if (const auto object = change.as<DisruptionBudget>()) {
    Budget& budget = in_namespace[change.key];
    budget.key = change.key;
    budget.object = *object;
    std::erase_if(budget.spent, [&](const auto& entry) { return !is_pending_(entry.first); });
    for (auto& [uid, has_changed] : budget.spent) has_changed = true;
  } else {
    in_namespace.erase(change.key);
  }
  if (in_namespace.empty()) budgets_.erase(ns);
  return true;
}

std::vector<Budgets::Budget*> Budgets::spent_by(const Pod& pod) {
  std::vector<Budget*> found;
  const auto in_namespace = budgets_.find(pod.ns);
  if (in_namespace == budgets_.end() || pod.health == PodHealth::kPending) return found;
  for (auto& [key, budget] : in_namespace->second) {
    if (budget.object.selector && budget.object.selector->matches(pod.labels))
      found.push_back(&budget);
  }
  if (found.size() == 1 && pod.health == PodHealth::kUnready && found[0]->object.lets_unready_go)
    found.clear();
  return found;
}

// An eviction lowers the status before the pod changes, so a newer status has counted those seen.
int Budgets::allowed(const Budget& budget) const {
  const auto is_uncounted = [&](const auto& entry) {
    return !entry.second || is_pending_(entry.first);
  };
  return budget.object.allowed -
         static_cast<int>(std::ranges::count_if(budget.spent, is_uncounted));
}

void Budgets::spend(const Pod& pod) {
  for (Budget* budget : spent_by(pod)) budget->spent[pod.uid] = false;
}

// The pod's labels or health may have changed since, so every budget is asked.
void Budgets::refund(const Pod& pod) {
  const auto in_namespace = budgets_.find(pod.ns);
  if (in_namespace == budgets_.end()) return;
  for (auto& [key, budget] : in_namespace->second) budget.spent.erase(pod.uid);
}

void Budgets::refund(const std::string& uid) {
  for (auto& [ns, in_namespace] : budgets_) {
    for (auto& [key, budget] : in_namespace) budget.spent.erase(uid);
  }
}

uint64_t Budgets::checksum() const {
  uint64_t sum = 0;
  for (const auto& [ns, in_namespace] : budgets_) {
    for (const auto& [key, budget] : in_namespace) sum = 31 * sum + allowed(budget);
  }
  return sum;
}

}  // namespace platoon
