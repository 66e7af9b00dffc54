#include "replay/figures/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "replay/figures/occupancy.h"

namespace platoon {
namespace {

// Nothing stands for a job that never started.
using WaitSample = std::vector<std::optional<Duration>>;

WaitFigures summarize_waits(std::string name, WaitSample waits) {
  WaitFigures figures{std::move(name), static_cast<int>(waits.size())};
  figures.never_started = static_cast<int>(std::erase(waits, std::nullopt));
  if (waits.empty()) return figures;
  std::ranges::sort(waits);
  const auto at = [&](size_t percent) { return *waits[(waits.size() * percent + 99) / 100 - 1]; };
  figures.median = at(50);
  figures.p95 = at(95);
  figures.max = at(100);
  return figures;
}

void measure_waits(const Scenario& scenario, const History& history, Figures& figures) {
  WaitSample all;
  WaitSample large;
  std::map<uint64_t, WaitSample> by_size;  // Up to each power of two.
  std::map<std::string, WaitSample> by_queue;
  for (const auto& [queue, share] : history.share_gpus) {
    if (queue != QueueSpec::kDefault) by_queue[queue];
  }
  for (size_t i = 0; i < scenario.jobs.size(); ++i) {
    const ScenarioJob& job = scenario.jobs[i];
    const JobOutcome& outcome = history.jobs[i];
    figures.restarts += outcome.restarts;
    figures.interruptions += outcome.interruptions;
    figures.moves += outcome.moves;
    figures.left_waiting += outcome.is_waiting ? 1 : 0;
    figures.left_half_started += outcome.is_half_started ? 1 : 0;
    WaitSample& of_queue = by_queue[outcome.queue];
    if (job.was_running) continue;
    const auto wait = outcome.start ? std::optional(*outcome.start - job.submit) : std::nullopt;
    all.push_back(wait);
    of_queue.push_back(wait);
    by_size[job.gpus == 0 ? 0 : std::bit_ceil<uint64_t>(job.gpus)].push_back(wait);
    if (job.gpus > kMostGpusOfSmallJob) large.push_back(wait);
  }
  figures.all = summarize_waits("all", std::move(all));
  figures.large = summarize_waits("above 8", std::move(large));
  for (auto& [most, waits] : by_size) {
    figures.by_size.push_back(
        summarize_waits(most <= 2 ? std::to_string(most) : fmt::format("{}-{}", most / 2 + 1, most),
                        std::move(waits)));
  }
  for (auto& [queue, waits] : by_queue)
    figures.by_queue.push_back({summarize_waits(queue, std::move(waits))});
}

// The GPUs of the largest rack, of the largest two, and so on.
std::vector<int64_t> rack_totals(const History& history) {
  std::map<std::string_view, int64_t> racks;
  for (const NodeHistory& node : history.nodes) racks[node.rack] += node.gpus;
  std::vector<int64_t> totals;
  totals.reserve(racks.size());
  for (const auto& [rack, gpus] : racks) totals.push_back(gpus);
  std::ranges::sort(totals, std::greater());
  for (size_t i = 1; i < totals.size(); ++i) totals[i] += totals[i - 1];
  return totals;
}

LocalityFigures measure_locality(const Scenario& scenario, const History& history) {
  const std::vector<int64_t> totals = rack_totals(history);
  LocalityFigures locality;
  double racks_sum = 0;
  double in_fewest = 0;
  for (size_t i = 0; i < scenario.jobs.size(); ++i) {
    const std::vector<int>& nodes = history.jobs[i].nodes;
    if (nodes.size() < 2 || scenario.jobs[i].was_running) continue;
    std::set<std::string_view> racks;
    for (const int node : nodes) racks.insert(history.nodes[node].rack);
    const auto fewest =
        std::ranges::lower_bound(totals, scenario.jobs[i].gpus) - totals.begin() + 1;
    ++locality.gangs;
    locality.mean_nodes += static_cast<double>(std::set(nodes.begin(), nodes.end()).size());
    racks_sum += static_cast<double>(racks.size());
    in_fewest += std::ssize(racks) <= fewest ? 1 : 0;
  }
  if (locality.gangs == 0) return locality;
  locality.mean_nodes /= locality.gangs;
  if (scenario.rack_label.empty()) return locality;
  locality.mean_racks = racks_sum / locality.gangs;
  locality.in_fewest_racks = in_fewest / locality.gangs;
  return locality;
}

}  // namespace

Figures figures_of(const Scenario& scenario, const History& history) {
  Figures figures{.locality = measure_locality(scenario, history)};
  measure_waits(scenario, history, figures);
  measure_occupancy(scenario, history, figures);
  return figures;
}

}  // namespace platoon
