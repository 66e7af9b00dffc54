#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "scheduler/actions/victim_search.h"

namespace platoon {

// Law 10: the waiting jobs of other queues, which might reclaim what a taker has preempted for.
class Rivals {
 public:
  // It can only rule out that a group reclaims for members that need this much.
  using MayReclaim = std::function<bool(const Group&, const Charges&)>;

  Rivals(const Context& context, const Clearing& taker, MayReclaim may_reclaim)
      : context_(context), taker_(taker), may_reclaim_(std::move(may_reclaim)) {}

  // One that could evict the taker once the plan has been carried out, or null.
  const Group* reclaimer_after(const Preemption& plan);

 private:
  std::vector<const Group*> find_waiting() const;
  bool could_reclaim(const Group& rival, const Lookahead& lookahead) const;

  const Context& context_;
  const Clearing& taker_;
  MayReclaim may_reclaim_;
  std::optional<std::vector<const Group*>> waiting_;
};

}  // namespace platoon
