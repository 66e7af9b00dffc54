#pragma once

#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/label_index.h"
#include "model/object.h"
#include "model/workload.h"
#include "scheduler/state/tracked_pod.h"

namespace platoon {

struct Budget {
  std::string key;
  DisruptionBudget object;
  // The uids of its victims, and whether the status has changed since each was chosen.
  std::map<std::string, bool> spent;
  mutable int least_told = std::numeric_limits<int>::max();  // Since it last allowed more.
};

// The PodDisruptionBudgets, as the Eviction API applies them, less the evictions that their status
// does not count yet.
class Budgets {
 public:
  // Whether the eviction of the pod with this uid has yet to be seen.
  using IsPending = std::function<bool(const std::string& uid)>;

  explicit Budgets(IsPending is_pending) : is_pending_(std::move(is_pending)) {}

  // Returns whether an eviction that was forbidden may now be allowed.
  bool observe(const ObjectChange& change);

  // Those that evicting the pod would spend. The API refuses a pod for which there are several.
  std::vector<Budget*> spent_by(const TrackedPod& pod);
  bool empty() const { return namespaces_.empty(); }
  int allowed(const Budget& budget) const;
  bool lets_go(const TrackedPod& pod);
  // Dry runs spend no budget, so they would all pass where only some evictions do.
  bool lets_all_go(std::span<const TrackedPod* const> pods);
  void spend(const TrackedPod& pod);
  void refund(const std::string& uid);

  uint64_t checksum() const;

 private:
  struct InNamespace {
    std::map<std::string, Budget> by_key;
    LabelIndex<Budget*> index;
  };

  int left_of(const Budget& budget) const;
  void forget_victims(Budget& budget, bool even_pending);

  IsPending is_pending_;
  uint32_t epoch_ = 1;  // Rises when a budget selects other pods.
  std::map<std::string, InNamespace> namespaces_;
  std::set<std::pair<std::string, Budget*>> spenders_;  // By uid.
};

}  // namespace platoon
