#include <cmath>

#include "replay/figures/figures_json.h"
#include "replay/figures/output.h"

namespace platoon {
namespace {

// Sums of doubles are off in the last places, and 0.75 should read as that.
ReplayJson rounded_json(std::optional<double> value) {
  return value ? ReplayJson(std::round(*value * 1e9) / 1e9) : ReplayJson();
}

ReplayJson waits_json(const WaitFigures& waits, const char* key = nullptr) {
  const auto time = [&](Duration wait) {
    return waits.never_started < waits.jobs ? seconds_json(wait) : ReplayJson();
  };
  ReplayJson json = ReplayJson::object();
  if (key != nullptr) json[key] = waits.name;
  json.update({{"jobs", waits.jobs},
               {"neverStarted", waits.never_started},
               {"median", time(waits.median)},
               {"p95", time(waits.p95)},
               {"max", time(waits.max)}});
  return json;
}

ReplayJson job_json(const Scenario& scenario, const History& history, size_t index) {
  const JobOutcome& outcome = history.jobs[index];
  const auto time = [&](std::optional<Time> at) {
    return at ? seconds_json(*at - scenario.epoch) : ReplayJson();
  };
  ReplayJson json;
  json["name"] = scenario.jobs[index].name;
  json["submit"] = time(scenario.jobs[index].submit);
  json["start"] = time(outcome.start);
  json["finish"] = time(outcome.finish);
  ReplayJson& nodes = json["nodes"];
  for (const int node : outcome.nodes) nodes.push_back(history.nodes[node].name);
  json["gpus"] = scenario.jobs[index].gpus;
  json["queue"] = outcome.queue;
  if (outcome.restarts > 0) json["restarts"] = outcome.restarts;
  if (outcome.interruptions > 0) json["interruptions"] = outcome.interruptions;
  if (outcome.moves > 0) json["moves"] = outcome.moves;
  if (outcome.is_half_started) json["halfStarted"] = true;
  if (outcome.is_waiting && !outcome.why_waiting.empty()) json["message"] = outcome.why_waiting;
  return json;
}

}  // namespace

ReplayJson seconds_json(Duration duration) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(duration);
  if (whole == duration) return whole.count();
  return std::chrono::duration<double>(duration).count();
}

std::string compact_text(const ReplayJson& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, ReplayJson::error_handler_t::replace);
}

ReplayJson figures_json(const ReplayRun& run) {
  constexpr std::array kEndings = {"done", "deadlock", "livelock"};
  const Figures& figures = run.figures;
  const bool is_recorded = run.history.is_recorded;
  const bool has_faults = run.history.has_faults;
  ReplayJson sizes = ReplayJson::array();
  for (const WaitFigures& waits : figures.by_size) sizes.push_back(waits_json(waits, "gpus"));
  ReplayJson queues = ReplayJson::array();
  for (const QueueFigures& queue : figures.by_queue) {
    queues.push_back({{"name", queue.waits.name},
                      {"gpuHours", rounded_json(queue.gpu_hours)},
                      {"shareGpuHours", rounded_json(queue.share_gpu_hours)},
                      {"owedGpuHours", rounded_json(queue.owed_gpu_hours)},
                      {"waits", waits_json(queue.waits)}});
  }
  return {{"config", run.history.config},
          {"utilization", rounded_json(figures.utilization)},
          {"usefulUtilization", rounded_json(figures.useful_utilization)},
          {"fragmentation", rounded_json(figures.fragmentation)},
          {"gpuHoursLost",
           {{"halfStartedGangs", rounded_json(figures.gpu_hours_half_started)},
            {"preemption", is_recorded ? ReplayJson() : rounded_json(figures.gpu_hours_preempted)},
            {"moves", is_recorded ? ReplayJson() : rounded_json(figures.gpu_hours_moved)},
            {"faults", has_faults ? rounded_json(figures.gpu_hours_failed) : ReplayJson()}}},
          {"interruptions", has_faults ? ReplayJson(figures.interruptions) : ReplayJson()},
          {"moves", is_recorded ? ReplayJson() : ReplayJson(figures.moves)},
          {"largeJobHoursBesideFreeGpus", rounded_json(figures.hours_beside_free_gpus)},
          {"goodput", is_recorded ? ReplayJson() : rounded_json(figures.goodput)},
          {"restarts", is_recorded ? ReplayJson() : ReplayJson(figures.restarts)},
          {"ending", kEndings[static_cast<size_t>(run.history.ending)]},
          {"leftWaiting", figures.left_waiting},
          {"waits",
           {{"all", waits_json(figures.all)},
            {"above8Gpus", waits_json(figures.large)},
            {"bySize", std::move(sizes)}}},
          {"queues", std::move(queues)},
          {"locality",
           {{"gangs", figures.locality.gangs},
            {"meanNodes", rounded_json(figures.locality.mean_nodes)},
            {"meanRacks", rounded_json(figures.locality.mean_racks)},
            {"inFewestRacks", rounded_json(figures.locality.in_fewest_racks)}}}};
}

// Job by job, one to a line: as a tree, a million of them would take gigabytes.
std::string to_json(const Scenario& scenario, std::span<const ReplayRun> runs) {
  std::string text = "{\"runs\": [";
  for (const ReplayRun& run : runs) {
    text += &run == runs.data() ? "\n  {" : ",\n  {";
    const ReplayJson figures = figures_json(run);
    for (const auto& [key, value] : figures.items())
      text += "\n    \"" + key + "\": " + compact_text(value) + ',';
    text += "\n    \"jobs\": [";
    for (size_t i = 0; i < scenario.jobs.size(); ++i)
      text +=
          (i == 0 ? "\n      " : ",\n      ") + compact_text(job_json(scenario, run.history, i));
    text += "\n    ]\n  }";
  }
  text += "\n]}\n";
  return text;
}

}  // namespace platoon
