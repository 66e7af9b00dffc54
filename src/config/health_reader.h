#pragma once

#include "config/fields.h"
#include "model/hardware/health.h"

namespace platoon {

// From the arguments of the plugin NodeHealth.
HealthPolicy read_health_policy(const Field& args);

}  // namespace platoon
