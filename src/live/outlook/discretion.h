#pragma once

// Whoever can read a pod must learn nothing from it about other namespaces' jobs.

#include <string>

#include "scheduler/plan.h"

namespace platoon {

void hide_other_namespaces(Wait& wait);
// For the message of an eviction, or of its notice.
std::string without_other_namespaces(const std::string& message, const std::string& ns);

}  // namespace platoon
