#pragma once

// What the commands that replay have in common.

#include <span>

#include "replay/inputs.h"

namespace CLI {
class App;
}

namespace platoon {

// The flags that say which jobs run on which nodes, and how they fare.
void add_scenario_flags(CLI::App& command, ReplayInputs& inputs, bool& is_all_movable);

// Once each, though it may hold for several configurations.
void warn_of_queue_objects(const Scenario& scenario, std::span<const SchedulerOptions> configs);

}  // namespace platoon
