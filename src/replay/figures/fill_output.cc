#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/text.h"
#include "replay/figures/figures_json.h"
#include "replay/figures/fill_figures.h"

namespace platoon {
namespace {

struct OverSeeds {
  double mean = 0;
  std::optional<double> deviation;  // Of the sample, so it takes two seeds.
};

OverSeeds over_seeds(const FillRun& run, size_t point) {
  const auto count = static_cast<double>(run.fills.size());
  OverSeeds result;
  for (const FillFigures& fill : run.fills) result.mean += fill.allocated[point] / count;
  double squares = 0;
  for (const FillFigures& fill : run.fills)
    squares += std::pow(fill.allocated[point] - result.mean, 2);
  if (count > 1) result.deviation = std::sqrt(squares / (count - 1));
  return result;
}

ReplayJson share_json(std::optional<double> share) {
  return share ? ReplayJson(std::round(*share * 1e6) / 1e6) : ReplayJson();
}

ReplayJson fill_run_json(const FillRun& run, std::span<const int> loads) {
  ReplayJson json = {{"config", run.config}};
  for (size_t i = 0; i < loads.size(); ++i) {
    const auto [mean, deviation] = over_seeds(run, i);
    json["allocation"].push_back(
        {{"load", loads[i]}, {"mean", share_json(mean)}, {"deviation", share_json(deviation)}});
  }
  for (const FillFigures& fill : run.fills) {
    json["seeds"].push_back({{"seed", fill.seed},
                             {"offered", fill.offered},
                             {"placed", fill.placed},
                             {"allocation", share_json(fill.allocated.back())}});
  }
  return json;
}

}  // namespace

std::string to_json(const FillSetup& setup, std::span<const FillRun> runs) {
  ReplayJson json = {
      {"nodes", setup.nodes.size()}, {"gpus", setup.gpus()}, {"load", setup.load_percent}};
  for (const FillRun& run : runs) json["runs"].push_back(fill_run_json(run, reported_loads(setup)));
  return json.dump(2, ' ', false, ReplayJson::error_handler_t::replace) + '\n';
}

std::string to_table(const FillSetup& setup, std::span<const FillRun> runs) {
  const size_t seeds = runs.front().fills.size();
  std::string text = fmt::format(
      "GPUs allocated, of {} on {} nodes{}\n\nLoad ", setup.gpus(), setup.nodes.size(),
      seeds > 1 ? fmt::format(": mean and standard deviation over {} seeds", seeds) : "");
  const auto add_cell = [&](const FillRun& run, const std::string& cell) {
    constexpr size_t kLeastWidth = std::string_view("100.00% +-0.00").size();
    text += fmt::format("  {:>{}}", cell, std::max(printable(run.config).size(), kLeastWidth));
  };
  for (const FillRun& run : runs) add_cell(run, printable(run.config));
  const std::vector<int> loads = reported_loads(setup);
  for (size_t i = 0; i < loads.size(); ++i) {
    text += fmt::format("\n{:>3}% ", loads[i]);
    for (const FillRun& run : runs) {
      const auto [mean, deviation] = over_seeds(run, i);
      add_cell(run, fmt::format("{:.2f}%", 100 * mean) +
                        (deviation ? fmt::format(" +-{:.2f}", 100 * *deviation) : ""));
    }
  }
  return text + '\n';
}

}  // namespace platoon
