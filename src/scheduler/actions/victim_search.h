#pragma once

#include <functional>
#include <optional>

#include "scheduler/actions/victim_set.h"

namespace platoon {

// Where a taker goes, and who leaves for it.
struct Preemption {
  Seats seats;
  Pods victims;
  Pods overdue;  // Of those, the ones that go for having run too long.
  Harm harm;
  bool outranks = false;  // Some go for their lower priority.
  bool reclaims = false;  // Some go because their queue has borrowed.
  bool takes_starting = false;
  double gpus_of_others = 0;
};

struct VictimSearch {
  const Context& context;
  const Clearing& taker;
  // In thousandths of a GPU. It is asked only if a plan may be outsized.
  std::function<double()> outsized_above;
  // A further test of each plan that is legal and the best so far.
  std::function<bool(const Preemption&)> accepts;
  // If set, the search ends at the first plan that takes a foreseen candidate.
  const Lookahead* lookahead = nullptr;
  bool spares_starting = false;
  // The plan is for the time when its victims have had their minimum run time.
  bool takes_young = false;
};

struct VictimSearchResult {
  std::optional<Preemption> plan;
  Obstacles obstacles;
  // How many members would fit with all candidates gone, if there are any.
  std::optional<int64_t> most_members;
  size_t candidates = 0;   // How many it has weighed.
  bool hit_limit = false;  // A legal plan may have been missed.
};

// Finds the legal plan that does the least harm. Among few candidates the search is exhaustive.
// Among many it takes the cheapest room first, node by node. No victim is needless. If the best
// plan has to wait for binds, there is none, and the obstacles say when to ask again.
VictimSearchResult search_victims(const VictimSearch& search);

}  // namespace platoon
