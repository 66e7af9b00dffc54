#pragma once

// What `-o json` and the report's data share.

#include <nlohmann/json.hpp>

#include "replay/figures/figures.h"

namespace platoon {

using ReplayJson = nlohmann::ordered_json;

// A whole number where it is one.
ReplayJson seconds_json(Duration duration);
// All of a run but its jobs.
ReplayJson figures_json(const ReplayRun& run);
// On one line, with invalid UTF-8 replaced.
std::string compact_text(const ReplayJson& json);

}  // namespace platoon
