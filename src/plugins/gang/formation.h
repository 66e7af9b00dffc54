#pragma once

#include <span>

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

bool has_topology_marks(const Pod& pod);

// Fills in `whole` from platoon's, Kueue's, KAI's and Volcano's annotations on `pods`, which are
// sorted by rank. The error names the pod and the annotation that makes no sense.
Result<void> read_formations(std::span<const Pod* const> pods, Admission& admission);

}  // namespace platoon
