#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/node.h"
#include "scheduler/profile.h"

namespace platoon {

// Labels the nodes, in their order, with keys that the Topology plugin knows without a setting.
// With no `racks_per_block` there are no blocks.
void lay_racks(std::span<Node> nodes, int nodes_per_rack, int racks_per_block);

// The labels of the network's levels, from the narrowest.
std::vector<std::string> network_labels(std::span<const Node> nodes,
                                        const SchedulerOptions& options);

// The label that stands for a rack in figures and maps: the narrowest network level that groups
// any nodes. Empty if there is none.
std::string rack_label(std::span<const Node> nodes, const SchedulerOptions& options);

}  // namespace platoon
