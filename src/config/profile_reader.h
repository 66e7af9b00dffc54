#pragma once

#include "config/registry.h"

namespace platoon {

// One entry of `profiles`, merged with the defaults by kube-scheduler's rules. Sets no name.
// What holds for all profiles goes into `options`.
Profile read_profile(const Field& entry, const Registry& registry, SchedulerOptions& options);

}  // namespace platoon
