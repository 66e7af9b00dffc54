#pragma once

#include <span>
#include <string>

#include "replay/figures/figures_json.h"

namespace platoon {

ReplayJson replay_data(const Scenario& scenario, std::span<const ReplayRun> runs);

// The page of page/, with `data` in it. page/main.js describes the data.
std::string report_page(const ReplayJson& data);

}  // namespace platoon
