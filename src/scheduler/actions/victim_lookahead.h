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

  // One that could evict the taker once the plan has been carried out, or null. On a large cluster
  // the budget runs out. One that could undo an earlier plan is then taken to undo all, and if
  // there is none, only jobs of one pod are asked, whose search is short.
  const Group* reclaimer_after(const Preemption& plan);

 private:
  std::vector<const Group*> find_waiting() const;
  bool could_reclaim(const Group& rival, const Lookahead& lookahead);

  const Context& context_;
  const Clearing& taker_;
  MayReclaim may_reclaim_;
  std::optional<std::vector<const Group*>> waiting_;  // The likeliest first.
  const Group* reclaimer_ = nullptr;
  size_t work_ = 0;
};

}  // namespace platoon
