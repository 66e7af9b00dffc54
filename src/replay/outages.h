#pragma once

#include <cstdint>
#include <vector>

#include "replay/scenario.h"
#include "replay/traces/fault_trace.h"

namespace platoon {

// Deals the `watched` nodes of the trace, of which only some have failed, to those of the scenario
// by a seeded shuffle. The trace begins with the scenario.
std::vector<NodeOutage> outages_in(const Scenario& scenario, const FaultTrace& trace, int watched,
                                   uint64_t seed);

}  // namespace platoon
