#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/object.h"
#include "scheduler/profile.h"

namespace platoon {

// The faults that queue objects and nodes add to those of the configuration, which has warned of
// its own. Of several changes to one object, the last counts.
std::vector<std::string> queue_warnings(const SchedulerOptions& options,
                                        std::span<const ObjectChange> changes,
                                        std::span<const Node> nodes);

}  // namespace platoon
