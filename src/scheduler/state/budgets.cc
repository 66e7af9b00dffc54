#include "scheduler/state/budgets.h"

#include <algorithm>

namespace platoon {

bool Budgets::observe(const ObjectChange& change) {
  if (!change.is<DisruptionBudget>()) return false;
  const std::string ns = change.key.substr(0, change.key.find('/'));
  auto& [by_key, index] = namespaces_[ns];
  Budget& budget = by_key[change.key];
  const std::optional<LabelSelector> old = budget.object.selector;
  const auto object = change.as<DisruptionBudget>();
  if (old) index.remove(&budget, anchors_of(*old));
  forget_victims(budget, !object);
  if (!object || old != object->selector) ++epoch_;
  if (!object) {
    by_key.erase(change.key);
    if (by_key.empty()) namespaces_.erase(ns);
    return true;
  }
  const bool has_other_rules =
      old && (old != object->selector || budget.object.lets_unready_go != object->lets_unready_go);
  budget.key = change.key;
  budget.object = *object;
  if (object->selector) index.add(&budget, anchors_of(*object->selector));
  for (auto& [uid, has_changed] : budget.spent) has_changed = true;
  if (!has_other_rules && left_of(budget) <= budget.least_told) return false;
  budget.least_told = std::numeric_limits<int>::max();
  return true;
}

void Budgets::forget_victims(Budget& budget, bool even_pending) {
  std::erase_if(budget.spent, [&](const auto& entry) {
    if (!even_pending && is_pending_(entry.first)) return false;
    spenders_.erase({entry.first, &budget});
    return true;
  });
}

std::vector<Budget*> Budgets::spent_by(const TrackedPod& pod) {
  std::vector<Budget*> found;
  if (namespaces_.empty() || pod.health == PodHealth::kPending) return found;
  if (pod.budgets_epoch == epoch_) {
    if (pod.budget != nullptr) found.push_back(pod.budget);
  } else if (const auto own = namespaces_.find(pod.ns); own != namespaces_.end()) {
    own->second.index.for_each_candidate(pod.labels, [&](Budget* budget) {
      if (budget->object.selector && budget->object.selector->matches(pod.labels))
        found.push_back(budget);
    });
  }
  pod.budget = found.empty() ? nullptr : found[0];
  pod.budgets_epoch = found.size() <= 1 ? epoch_ : 0;
  if (found.size() == 1 && pod.health == PodHealth::kUnready && found[0]->object.lets_unready_go)
    found.clear();
  return found;
}

// An eviction lowers the status before the pod changes, so a newer status has counted those seen.
int Budgets::left_of(const Budget& budget) const {
  const auto is_uncounted = [&](const auto& entry) {
    return !entry.second || is_pending_(entry.first);
  };
  return budget.object.allowed -
         static_cast<int>(std::ranges::count_if(budget.spent, is_uncounted));
}

int Budgets::allowed(const Budget& budget) const {
  const int left = left_of(budget);
  budget.least_told = std::min(budget.least_told, left);
  return left;
}

bool Budgets::lets_go(const TrackedPod& pod) {
  const std::vector<Budget*> budgets = spent_by(pod);
  return budgets.empty() || (budgets.size() == 1 && allowed(*budgets[0]) > 0);
}

bool Budgets::lets_all_go(std::span<const TrackedPod* const> pods) {
  std::map<const Budget*, int> spent;
  return std::ranges::all_of(pods, [&](const TrackedPod* pod) {
    const std::vector<Budget*> budgets = spent_by(*pod);
    return budgets.empty() || (budgets.size() == 1 && ++spent[budgets[0]] <= allowed(*budgets[0]));
  });
}

void Budgets::spend(const TrackedPod& pod) {
  for (Budget* budget : spent_by(pod)) {
    budget->spent[pod.uid] = false;
    spenders_.emplace(pod.uid, budget);
  }
}

void Budgets::refund(const std::string& uid) {
  auto spender = spenders_.lower_bound({uid, nullptr});
  for (; spender != spenders_.end() && spender->first == uid; spender = spenders_.erase(spender))
    spender->second->spent.erase(uid);
}

uint64_t Budgets::checksum() const {
  uint64_t sum = 0;
  for (const auto& [ns, in_namespace] : namespaces_) {
    for (const auto& [key, budget] : in_namespace.by_key) sum = 31 * sum + left_of(budget);
  }
  return sum;
}

}  // namespace platoon
