#pragma once

#include <span>
#include <string>
#include <vector>

#include "replay/figures/figures.h"

namespace platoon {

using TextRows = std::vector<std::vector<std::string>>;

// After an empty line. The first `names` columns are aligned left, and the others right.
std::string lay_out(const TextRows& rows, size_t names);
std::string span_text(Duration span);

std::string to_json(const Scenario& scenario, std::span<const ReplayRun> runs);
std::string to_table(const Scenario& scenario, std::span<const ReplayRun> runs);

}  // namespace platoon
