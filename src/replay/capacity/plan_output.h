#pragma once

#include <string>

#include "replay/capacity/planner.h"
#include "replay/figures/figures.h"

namespace platoon {

struct CapacityResult {
  const Scenario& scenario;
  const Fleet& fleet;
  CapacityPlan plan;
  std::string snippet;  // Of the configuration, if the answer changes that.
};

// One line of progress, without its end.
std::string trial_text(const SizeTrial& trial);

std::string to_table(const CapacityResult& result);
std::string to_json(const CapacityResult& result);
// The search, above the report of one of its replays.
std::string capacity_report(const CapacityResult& result, const Scenario& replayed,
                            const ReplayRun& run);

}  // namespace platoon
