#pragma once

#include <optional>
#include <string>

#include "sim/simulation.h"

namespace platoon {

struct Timing {
  double load_seconds = 0;
  double decide_seconds = 0;
};

std::string to_json(const Simulation& simulation, const std::optional<Timing>& timing);
std::string to_table(const Simulation& simulation, const std::optional<Timing>& timing);

}  // namespace platoon
