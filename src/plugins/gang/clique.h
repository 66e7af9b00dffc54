#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// For a gang that claims a ComputeDomain of NVIDIA's DRA driver, on nodes that are labelled with
// their NVLink cliques. It takes the fewest cliques. Each of its slices stays within one, and a
// gang without slices waits for one if that could hold it. Call it once the tree is complete.
void add_clique_rule(const Members& members, GangSpec& whole);

}  // namespace platoon
