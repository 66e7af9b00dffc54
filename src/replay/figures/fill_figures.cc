#include "replay/figures/fill_figures.h"

#include <cstdlib>

#include "replay/arrivals.h"

namespace platoon {
namespace {

struct FillLevel {
  int64_t load_percent;
  int64_t allocated_millis;
};

double allocated_millis_at(std::span<const FillLevel> levels, int load_percent) {
  for (const int slack : {0, 1}) {
    int64_t sum = 0;
    int64_t steps = 0;
    for (const FillLevel& level : levels) {
      if (std::abs(level.load_percent - load_percent) > slack) continue;
      sum += level.allocated_millis;
      ++steps;
    }
    if (steps > 0) return static_cast<double>(sum) / static_cast<double>(steps);
  }
  int64_t last = 0;
  for (const FillLevel& level : levels) {
    if (level.load_percent < load_percent) last = level.allocated_millis;
  }
  return static_cast<double>(last);
}

}  // namespace

std::vector<int> reported_loads(const FillSetup& setup) {
  std::vector<int> loads;
  for (int load = 10; load < setup.load_percent; load += 10) loads.push_back(load);
  loads.push_back(setup.load_percent);
  return loads;
}

FillFigures figures_of(const FillSetup& setup, uint64_t seed, std::span<const FillStep> steps) {
  const int64_t capacity = setup.gpus() * 1000;
  FillFigures figures{.seed = seed, .offered = std::ssize(steps)};
  std::vector<FillLevel> levels;
  int64_t arrived = 0;
  int64_t allocated = 0;
  for (const FillStep& step : steps) {
    const int64_t millis = gpu_millis_of(setup.pods[step.pod]);
    arrived += millis;
    allocated += step.node ? millis : 0;
    figures.placed += step.node ? 1 : 0;
    levels.push_back({(100 * arrived + capacity / 2) / capacity, allocated});
  }
  for (const int load : reported_loads(setup))
    figures.allocated.push_back(allocated_millis_at(levels, load) / static_cast<double>(capacity));
  return figures;
}

}  // namespace platoon
