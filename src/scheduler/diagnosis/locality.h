#pragma once

#include <string>

#include "scheduler/placement/attempt.h"

namespace platoon {

// What the members that are seated in the attempt got, together with those placed before:
// "1 block, 2 racks, 4 nodes; weakest link NV2".
std::string describe_locality(Attempt& attempt);

}  // namespace platoon
