#pragma once

#include <string>

#include "scheduler/placement/attempt.h"

namespace platoon {

// Why the ready members of a group do not fit, in a few sentences. Looks at every node.
std::string explain_misfit(Attempt& attempt);

// What the members that are seated in the attempt got, together with those placed before:
// "1 block, 2 racks, 4 nodes; weakest link NV2".
std::string describe_locality(Attempt& attempt);

}  // namespace platoon
