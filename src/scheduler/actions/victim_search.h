#pragma once

#include <functional>
#include <optional>

#include "scheduler/actions/victim_set.h"
#include "scheduler/actions/victim_terms.h"

namespace platoon {

// Where a taker goes, and who leaves for it.
struct Preemption {
  Seats seats;
  Pods victims;
  Pods overdue;  // Of those, the ones that go for having run too long.
  std::vector<Standings::Job> jobs;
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
  // How many members are lacking even if all holds ended too. Only a shortlist knows that.
  int64_t short_by = 0;
  size_t candidates = 0;   // How many it has weighed.
  bool hit_limit = false;  // A legal plan may have been missed.
  // For the next round.
  bool was_refused = false;  // The resources would have done, and the real filters said no.
  NodeSet nodes_with_candidates;
};

// Finds the legal plan that does the least harm. Among few candidates the search is exhaustive.
// Among many it takes the cheapest room first, node by node. No victim is needless. If the best
// plan has to wait for binds, there is none, and the obstacles say when to ask again.
VictimSearchResult search_victims(const VictimSearch& search);

// Whether that goes by a shortlist of nodes, round by round, and may pause in between.
bool is_large(const ClusterState& state);
// One round, which takes victims on these nodes, or on all if that is null. What stands in the way
// goes to the screen.
VictimSearchResult search_victims_on(const VictimSearch& search, const VictimTerms& terms,
                                     VictimScreen& screen, const std::vector<NodeId>* nodes);

}  // namespace platoon
