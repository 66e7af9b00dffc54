#pragma once

// From the command line's files and flags to a scenario.

#include <string>
#include <vector>

#include "replay/scenario.h"

namespace platoon {

struct ReplayInputs {
  std::vector<std::string> files;
  std::string trace;
  std::string nodes;  // The shorthand, or a node list.
  int nodes_per_rack = 0;
  int racks_per_block = 0;
  std::string from;
  std::string until;
  double runtime_factor = 0;
};

struct LoadedScenario {
  Scenario scenario;
  std::vector<std::string> warnings;
};

// Every error is bad input.
[[nodiscard]] Result<LoadedScenario> load_scenario(const ReplayInputs& inputs,
                                                   const std::vector<std::string>& gpu_resources);

}  // namespace platoon
