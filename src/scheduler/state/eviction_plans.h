#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "scheduler/plan.h"
#include "scheduler/state/budgets.h"
#include "scheduler/state/pod_cache.h"

namespace platoon {

// The evictions that the engine has asked for. A plan is kept until all its victims are seen to go,
// or until it is withdrawn.
class EvictionPlans {
 public:
  EvictionPlans(PodCache& pods, Budgets& budgets) : pods_(pods), budgets_(budgets) {}

  // From now on the victims count as terminating. `beneficiary` is null if nobody waits for them.
  Eviction start(std::span<const TrackedPod* const> victims, Eviction eviction,
                 const Group* beneficiary);
  // For a victim that stays after all.
  void cancel(TrackedPod& victim);
  // The group no longer needs its victims.
  void withdraw(const Group& beneficiary);
  // Forgets the plans that are done, and returns those that have been withdrawn since.
  std::vector<uint64_t> take_withdrawn();

  // Returns the first broken invariant in words, if there is any.
  std::string audit() const;

 private:
  struct Pending {
    uint64_t id;
    std::vector<std::string> victims;  // The uids of those that may not have gone yet.
  };

  bool is_done(Pending& plan) const;

  PodCache& pods_;
  Budgets& budgets_;
  std::multimap<const Group*, Pending> plans_;
  std::vector<uint64_t> withdrawn_;
  uint64_t last_id_ = 0;
};

}  // namespace platoon
