#pragma once

#include <string>
#include <vector>

#include "replay/scenario.h"
#include "replay/traces/trace.h"

namespace platoon {

// Drops the jobs submitted outside [from, until), which count from the first submission.
void keep_window(Trace& trace, Duration from, Duration until);

// The jobs of `trace`, which has some, on the nodes and objects of `cluster`. A job given by its
// total becomes the fewest members that fit the largest node, as equal as can be. It fails,
// before any member is made, if the trace has too many of them in all or at one time.
Result<Scenario> scenario_of(Trace trace, Snapshot cluster, std::vector<std::string> gpu_resources);

}  // namespace platoon
