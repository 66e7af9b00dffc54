#pragma once

// Backtracks over the domains of a request's parts and the nodes of their members. It tries only
// one of the domains that look alike, and no state twice, so equal parts and equal nodes are cheap.

#include <cstdint>
#include <vector>

#include "scheduler/placement/request.h"

namespace platoon {

struct TreeGoal {
  DomainId within = kWholeCluster;
  bool with_preferred = false;    // The preferred rules of the parts count as required.
  bool wants_tightest = false;    // It goes on after the first layout.
  std::vector<int> tighter_than;  // Spans of the footprint; may be empty.
};

enum class TreeResult { kFound, kNone, kUnknown };

// Adds the members to `layout` if it finds one before `steps` run out.
TreeResult search_tree(Layout& layout, const PlacementRequest& request, const TreeGoal& goal,
                       int64_t& steps);

}  // namespace platoon
