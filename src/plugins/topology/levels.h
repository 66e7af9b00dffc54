#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// The levels that the nodes' labels show: those of the provider that labels the most nodes, and the
// NVLink domain, which may lie above or below a rack.
Levels detect_levels(const std::function<int(std::string_view)>& nodes_with);

}  // namespace platoon
