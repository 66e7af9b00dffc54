#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/object.h"
#include "model/pod.h"
#include "model/workload.h"

namespace platoon {

// The PodDisruptionBudgets, less the evictions that their controller has yet to count.
class Budgets {
 public:
  struct Budget {
    std::string key;
    DisruptionBudget object;
  };

  bool observe(const ObjectChange& change) {
    if (!change.is<DisruptionBudget>()) return false;
    const std::string ns = change.key.substr(0, change.key.find('/'));
    auto& in_namespace = budgets_[ns];
    in_namespace.erase(change.key);
    if (const auto object = change.as<DisruptionBudget>())
      in_namespace[change.key] = {change.key, *object};
    if (in_namespace.empty()) budgets_.erase(ns);
    return true;
  }

  std::vector<Budget*> over(const Pod& pod) {
    std::vector<Budget*> found;
    const auto in_namespace = budgets_.find(pod.ns);
    if (in_namespace == budgets_.end()) return found;
    for (auto& [key, budget] : in_namespace->second) {
      if (budget.object.selector && budget.object.selector->matches(pod.labels))
        found.push_back(&budget);
    }
    return found;
  }

  void spend(const Pod& pod, int evictions) {
    for (Budget* budget : over(pod)) budget->object.allowed -= evictions;
  }

  uint64_t checksum() const {
    uint64_t sum = 0;
    for (const auto& [ns, in_namespace] : budgets_) {
      for (const auto& [key, budget] : in_namespace) sum = 31 * sum + budget.object.allowed;
    }
    return sum;
  }

 private:
  std::map<std::string, std::map<std::string, Budget>> budgets_;
};

}  // namespace platoon
