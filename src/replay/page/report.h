#pragma once

// One HTML page that needs no network and no other file.

#include <span>
#include <string>

#include "replay/figures/figures.h"
#include "sim/simulation.h"

namespace platoon {

std::string replay_report(const Scenario& scenario, std::span<const ReplayRun> runs);

// `before` is the snapshot that was simulated. The map's slider steps through the decisions.
std::string simulation_report(const Snapshot& before, const Simulation& simulation,
                              const std::vector<std::string>& gpu_resources,
                              const std::string& rack_label);

// A file that is already there is replaced only once the new one is whole.
[[nodiscard]] Result<void> save_report(const std::string& path, std::string_view page);

}  // namespace platoon
