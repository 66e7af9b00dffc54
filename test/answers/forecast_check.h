#pragma once

// Holds forecasts against what the cluster goes on to do.

#include <optional>
#include <string>
#include <vector>

#include "explain/explain.h"
#include "replay/scenario.h"

namespace platoon::test {

struct CheckedStart {
  std::string job;
  Time asked;
  std::optional<Time> told;
  std::optional<Time> real;
};

// Asks about every waiting job, at each of `times`. The answer comes from another engine,
// which gets only the objects and what a leader would store.
std::vector<CheckedStart> check_forecasts(const Scenario& scenario, const OptionsFactory& options,
                                          const std::vector<Time>& times);

}  // namespace platoon::test
