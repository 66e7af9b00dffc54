#pragma once

// Nodes for a trace, where there is no snapshot.

#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"
#include "model/result.h"
#include "replay/traces/openb.h"

namespace platoon {

inline constexpr std::string_view kGpuModelLabel = "nvidia.com/gpu.product";

// "96x8" is 96 nodes of 8 GPUs, and "64x8,32x4" mixes sizes. They have so much cpu and memory
// that only GPUs run out.
[[nodiscard]] Result<std::vector<Node>> nodes_from_shorthand(std::string_view text);

// Philly's machine list or an openb node list.
[[nodiscard]] Result<std::vector<Node>> read_node_list(const std::string& path);

Node node_of(const OpenbNode& listed);

}  // namespace platoon
