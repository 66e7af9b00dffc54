#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/object.h"
#include "model/pod.h"
#include "model/workload.h"

namespace platoon {

// The PodDisruptionBudgets, as the Eviction API applies them, less the evictions that their status
// does not count yet.
class Budgets {
 public:
  struct Budget {
    std::string key;
    DisruptionBudget object;
    // The uids of its victims, and whether the status has changed since each was chosen.
    std::map<std::string, bool> spent;
  };

  // Whether the eviction of the pod with this uid has yet to be seen.
  using IsPending = std::function<bool(const std::string& uid)>;

  explicit Budgets(IsPending is_pending) : is_pending_(std::move(is_pending)) {}

  bool observe(const ObjectChange& change);

  // Those that evicting the pod would spend. The API refuses a pod for which there are several.
  std::vector<Budget*> spent_by(const Pod& pod);
  int allowed(const Budget& budget) const;
  void spend(const Pod& pod);
  void refund(const Pod& pod);
  // The same for a pod that may be unknown by now.
  void refund(const std::string& uid);

  uint64_t checksum() const;

 private:
  IsPending is_pending_;
  std::map<std::string, std::map<std::string, Budget>> budgets_;  // By namespace and key.
};

}  // namespace platoon
