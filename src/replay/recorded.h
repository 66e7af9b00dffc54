#pragma once

#include <string>
#include <vector>

#include "replay/history.h"
#include "replay/scenario.h"

namespace platoon {

struct RecordedScenario {
  Scenario scenario;
  History baseline;  // What really happened.
};

// Turns the recording's pods into jobs that arrive when they did and work as long as they did.
// One that still ran at the end never ends, and one deleted before it ran goes at that same time.
// Pods that run at the start begin where they are. Nodes, DaemonSets' pods and all other objects
// but resource claims change as recorded.
RecordedScenario scenario_of(Recording recording, std::vector<std::string> gpu_resources,
                             std::string rack_label);

}  // namespace platoon
