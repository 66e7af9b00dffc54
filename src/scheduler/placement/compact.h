#pragma once

// The most compact way to place pods of one shape: the fewest domains at the widest level, then at
// the next, down to nodes. Domains that the group already occupies are free. Among equals the
// tightest domains win, and within one the best-ranked nodes.

#include <vector>

#include "scheduler/index/ranking.h"
#include "scheduler/placement/footprint.h"

namespace platoon {

// Every domain of `level` takes a multiple of `size` pods, and nodes outside them none.
struct Slicing {
  int level;
  int size;
};

struct CompactRequest {
  int pods = 0;  // A multiple of each slice size.
  DomainId within = kWholeCluster;
  LevelSet required = 0;  // The pods share one domain of each of these levels.
  std::vector<Slicing> slices;
};

struct Share {
  DomainId node;
  int pods;
};

// Empty if the pods do not fit.
std::vector<Share> plan_compact(const Ranking& ranking, const Footprint& occupied,
                                const CompactRequest& request);

}  // namespace platoon
