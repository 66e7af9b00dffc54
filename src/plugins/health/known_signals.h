#pragma once

#include <vector>

#include "model/hardware/health.h"

namespace platoon {

// What the common monitors and the clouds write on nodes. docs/health.md lists them.
std::vector<HealthSignal> known_signals();

}  // namespace platoon
