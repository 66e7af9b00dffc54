#pragma once

#include <span>

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

bool has_topology_marks(const Pod& pod);

// A gang of `pods`, which are sorted by rank, with the rules from platoon's, Kueue's, KAI's and
// Volcano's annotations. Kueue's pod sets are its children. The error names the pod and the
// annotation that makes no sense.
Result<GangSpec> read_topology_marks(std::span<const Pod* const> pods);

// Keeps a gang in one NVLink clique if any member claims a ComputeDomain of NVIDIA's DRA driver,
// and the nodes are labelled with their cliques.
void add_clique_rule(const Members& members, TopologySpec& topology);

}  // namespace platoon
