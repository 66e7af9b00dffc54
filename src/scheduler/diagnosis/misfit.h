#pragma once

#include <string>

#include "scheduler/placement/attempt.h"

namespace platoon {

// Why the ready members of a group do not fit, from the general to the particular. Looks at every
// node.
std::vector<Cause> diagnose_misfit(Attempt& attempt);

}  // namespace platoon
