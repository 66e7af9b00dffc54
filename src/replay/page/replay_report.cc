#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "replay/page/report.h"
#include "replay/page/report_page.h"

namespace platoon {
namespace {

constexpr int kChartSlices = 400;

// The mean number of GPUs in each of equal slices of time.
class SlicedMeans {
 public:
  SlicedMeans(Time begin, Time end) : begin_(begin), end_(end) {}

  void add_from(Time time, int gpus) {
    const double at = std::chrono::duration<double>(time - begin_) / (end_ - begin_) * kChartSlices;
    if (at >= kChartSlices) return;
    const auto slice = static_cast<size_t>(at);
    const double before = at - std::floor(at);
    steps_[slice] += gpus * (1 - before);
    steps_[slice + 1] += gpus * before;
  }

  ReplayJson json() const {
    ReplayJson means = ReplayJson::array();
    double level = 0;
    for (int slice = 0; slice < kChartSlices; ++slice) {
      level += steps_[slice];
      means.push_back(std::max(std::round(level * 100) / 100, 0.0));
    }
    return means;
  }

 private:
  Time begin_;
  Time end_;
  std::array<double, kChartSlices + 1> steps_{};
};

// `ids` gives the page's number for each of the run's nodes.
ReplayJson run_data(const Scenario& scenario, const ReplayRun& run, const std::vector<int>& ids,
                    Time end) {
  const auto seconds = [&](Time time) { return seconds_json(time - scenario.begin); };
  SlicedMeans total(scenario.begin, end);
  SlicedMeans allocated = total;
  SlicedMeans waiting = total;
  ReplayJson capacity = ReplayJson::array();
  std::vector<int> sizes(ids.size());
  for (const auto& [time, node, gpus] : run.history.capacity) {
    if (sizes[node] == gpus) continue;
    total.add_from(time, gpus - std::exchange(sizes[node], gpus));
    capacity.insert(capacity.end(), {seconds(time), ids[node], gpus});
  }
  ReplayJson stays = ReplayJson::array();
  for (const Spell& spell : run.history.spells) {
    const JobMember& member = scenario.members[spell.member];
    const bool is_waiting = spell.use == Spell::Use::kWaiting;
    (is_waiting ? waiting : allocated).add_from(spell.from, member.gpus);
    (is_waiting ? waiting : allocated).add_from(spell.to, -member.gpus);
    if (is_waiting || member.gpus == 0) continue;
    for (ReplayJson value : {seconds(spell.from), seconds(spell.to)})
      stays.push_back(std::move(value));
    for (const int value : {member.job, ids[spell.node], member.gpus, static_cast<int>(spell.use)})
      stays.push_back(value);
  }
  ReplayJson data = figures_json(run);
  data["timeline"] = {
      {"total", total.json()}, {"allocated", allocated.json()}, {"waiting", waiting.json()}};
  data["capacity"] = std::move(capacity);
  data["stays"] = std::move(stays);
  ReplayJson& pending = data["pending"] = ReplayJson::array();
  for (size_t i = 0; i < scenario.jobs.size(); ++i) {
    const JobOutcome& job = run.history.jobs[i];
    if (job.is_waiting && !job.why_waiting.empty()) pending.push_back({i, job.why_waiting});
  }
  return data;
}

}  // namespace

ReplayJson replay_data(const Scenario& scenario, std::span<const ReplayRun> runs) {
  Time end = scenario.end;
  for (const ReplayRun& run : runs) end = std::max(end, run.history.end);
  ReplayJson nodes = ReplayJson::array();
  ReplayJson run_list = ReplayJson::array();
  std::map<std::string_view, int> node_ids;
  for (const ReplayRun& run : runs) {
    std::vector<int> ids;
    for (const NodeHistory& node : run.history.nodes) {
      const auto [entry, is_new] = node_ids.try_emplace(node.name, node_ids.size());
      if (is_new) nodes.push_back({node.name, node.rack, node.gpus});
      ids.push_back(entry->second);
    }
    run_list.push_back(run_data(scenario, run, ids, end));
  }
  ReplayJson jobs = ReplayJson::array();
  for (const ScenarioJob& job : scenario.jobs) jobs.push_back({job.name, job.gpus});
  ReplayJson data = {{"kind", "replay"},
                     {"end", seconds_json(end - scenario.begin)},
                     {"measuredEnd", seconds_json(scenario.end - scenario.begin)}};
  data["nodes"] = std::move(nodes);
  data["jobs"] = std::move(jobs);
  data["runs"] = std::move(run_list);
  return data;
}

std::string replay_report(const Scenario& scenario, std::span<const ReplayRun> runs) {
  return report_page(replay_data(scenario, runs));
}

}  // namespace platoon
