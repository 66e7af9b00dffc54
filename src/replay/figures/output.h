#pragma once

#include <span>
#include <string>

#include "replay/figures/figures.h"

namespace platoon {

std::string to_json(const Scenario& scenario, std::span<const ReplayRun> runs);
std::string to_table(const Scenario& scenario, std::span<const ReplayRun> runs);

}  // namespace platoon
