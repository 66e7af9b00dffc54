#pragma once

#include <string>

#include "scheduler/usage.h"

namespace platoon {

// One line of JSON.
std::string record_of(const FinishedJob& job);

}  // namespace platoon
