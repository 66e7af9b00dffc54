#pragma once

#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// Decides which members the gang must have room for although they do not exist yet.
std::vector<Pod> foresee_members(const Members& members);

}  // namespace platoon
