#pragma once

#include <span>
#include <string>
#include <vector>

#include "scheduler/plan.h"
#include "scheduler/state/budgets.h"
#include "scheduler/state/holds.h"
#include "scheduler/state/pod_cache.h"

namespace platoon {

// The evictions that the engine has asked for. A plan is kept until all its victims are seen to go,
// or until it is withdrawn.
class EvictionPlans {
 public:
  EvictionPlans(PodCache& pods, Budgets& budgets) : pods_(pods), budgets_(budgets) {}

  // From now on the victims count as terminating. `hold` keeps the room that they make, and is null
  // if nobody waits for them.
  Eviction start(std::span<const TrackedPod* const> victims, Eviction eviction, const Hold* hold);
  // For a victim that stays after all.
  void cancel(TrackedPod& victim);
  // Whether the end of the hold would spare a victim.
  bool depend_on(const Hold& hold) const;
  // Forgets the plans that are done, and withdraws those whose room is no longer held.
  std::vector<uint64_t> take_withdrawn(const Holds& holds);

  // Returns the first broken invariant in words, if there is any.
  std::string audit() const;

 private:
  struct Pending {
    uint64_t id;
    std::string beneficiary;  // A group's key.
    const HoldKind* kind = nullptr;
    std::vector<NodeId> nodes;         // Those that it clears for the beneficiary.
    std::vector<std::string> victims;  // The uids of those that may not have gone yet.
  };

  bool is_done(Pending& plan) const;
  static bool is_wanted(const Pending& plan, const Holds& holds);

  PodCache& pods_;
  Budgets& budgets_;
  std::vector<Pending> plans_;
  uint64_t last_id_ = 0;
};

}  // namespace platoon
