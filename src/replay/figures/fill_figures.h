#pragma once

#include <span>
#include <string>
#include <vector>

#include "replay/fill.h"

namespace platoon {

// One fill.
struct FillFigures {
  uint64_t seed = 0;
  int64_t offered = 0;
  int64_t placed = 0;
  std::vector<double> allocated;  // The share of all GPUs, at each of reported_loads().
};

// The fills of one configuration.
struct FillRun {
  std::string config;
  std::vector<FillFigures> fills;
};

// In percent: every tenth, and the last.
std::vector<int> reported_loads(const FillSetup& setup);

// The figure at a load is the mean over the steps after which the pods offered so far ask for that
// percentage, rounded. Without any, those one percent off serve, or else the last step before.
FillFigures figures_of(const FillSetup& setup, uint64_t seed, std::span<const FillStep> steps);

std::string to_json(const FillSetup& setup, std::span<const FillRun> runs);
std::string to_table(const FillSetup& setup, std::span<const FillRun> runs);

}  // namespace platoon
