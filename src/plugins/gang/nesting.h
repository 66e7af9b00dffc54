#pragma once

#include <vector>

#include "model/result.h"
#include "scheduler/gang_spec.h"

namespace platoon {

// Some pods, and the rules that cover them.
struct CoveredPods {
  std::vector<RankedPod> members;
  TopologySpec topology;
};

// Puts each set into the tree, below the innermost part with a topology that has all its pods.
// The error names a pod whose rules make no tree.
Result<void> nest_sets(std::vector<CoveredPods> sets, GangSpec& whole);

}  // namespace platoon
