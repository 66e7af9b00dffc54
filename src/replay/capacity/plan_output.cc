#include "replay/capacity/plan_output.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "replay/figures/output.h"
#include "replay/page/report_page.h"

namespace platoon {
namespace {

constexpr size_t kMostJobsNamed = 5;

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string wait_text(Duration wait) { return wait == kEndlessWait ? "never" : span_text(wait); }

ReplayJson wait_json(Duration wait) {
  return wait == kEndlessWait ? ReplayJson() : seconds_json(wait);
}

const char* rule_name(GuaranteeRule rule) {
  constexpr const char* kNames[] = {"as configured", "queues alone", "small first", "proportional"};
  return kNames[static_cast<int>(rule)];
}

std::string result_text(const SizeTrial& trial) {
  if (trial.meets) return "meets";
  if (trial.ending == History::Ending::kOverfull) return "misses: too many pods pile up";
  if (trial.ending == History::Ending::kLivelock) return "misses: evictions do not end";
  if (trial.ending == History::Ending::kDeadlock) return "misses: a deadlock";
  return trial.shuts_out() ? "misses: too small for a job" : "misses";
}

// The answer, or the largest size if there is none.
const SizeTrial& shown_trial(const CapacityPlan& plan) {
  return plan.trials[plan.answer.value_or(0)];
}

// By rule, and then by size.
std::vector<const SizeTrial*> sorted_trials(const CapacityPlan& plan) {
  std::vector<const SizeTrial*> trials;
  trials.reserve(plan.trials.size());
  for (const SizeTrial& trial : plan.trials) trials.push_back(&trial);
  std::ranges::sort(trials, {},
                    [](const SizeTrial* trial) { return std::pair(trial->rule, trial->nodes); });
  return trials;
}

int64_t guarantee_in(const SizeTrial& trial, const std::string& queue,
                     const std::string& resource) {
  const auto spec = std::ranges::find(trial.queues, queue, &QueueSpec::name);
  if (spec == trial.queues.end() || !spec->guaranteed.contains(resource)) return 0;
  return spec->guaranteed.at(resource);
}

std::string mix_text(const std::vector<NodeKind>& mix) {
  std::vector<std::string> parts;
  for (const NodeKind& kind : mix) {
    parts.push_back(fmt::format("{}x{}", kind.nodes, kind.gpus));
    for (const auto& [key, value] : kind.labels) parts.back() += ' ' + printable(value);
  }
  return absl::StrJoin(parts, ", ");
}

std::string headline(const CapacityResult& result) {
  const CapacityPlan& plan = result.plan;
  const SizeTrial& trial = shown_trial(plan);
  const std::string goal =
      fmt::format("{} p95 wait within {}", trial.waits.size() > 1 ? "each queue's" : "the",
                  span_text(plan.target));
  if (!plan.answer) {
    return fmt::format("No size was found that keeps {}. The largest tried has {}.", goal,
                       counted(trial.nodes, "node"));
  }
  return fmt::format("It takes {} with {} to keep {}: {}.", counted(trial.nodes, "node"),
                     counted(trial.gpus, "GPU"), goal, mix_text(result.fleet.mix(trial.nodes)));
}

void add_what_was_verified(const CapacityResult& result, std::vector<std::string>& lines) {
  const SizeTrial& answer = shown_trial(result.plan);
  std::vector<int> larger;
  std::vector<int> lucky;
  const SizeTrial* below = nullptr;
  for (const SizeTrial* trial : sorted_trials(result.plan)) {
    if (trial->rule != answer.rule || trial == &answer) continue;
    if (trial->meets) (trial->nodes > answer.nodes ? larger : lucky).push_back(trial->nodes);
    if (trial->nodes < answer.nodes) below = trial;
  }
  if (!larger.empty())
    lines.push_back(
        fmt::format("These larger sizes meet it too: {}.", absl::StrJoin(larger, ", ")));
  if (below != nullptr && below->shuts_out()) {
    const ScenarioJob& job = result.scenario.jobs[below->unstarted[0].job];
    lines.push_back(fmt::format("On {}, the job {} of {} never starts.",
                                counted(below->nodes, "node"), quote_text(job.name),
                                counted(job.gpus, "GPU")));
  } else if (below != nullptr) {
    lines.push_back(fmt::format("On {} it is missed.", counted(below->nodes, "node")));
  } else if (answer.nodes == result.fleet.pinned()) {
    lines.emplace_back("No size is smaller: pods are pinned to each of these nodes.");
  }
  if (!lucky.empty()) {
    lines.push_back(fmt::format("These smaller sizes meet it, but a size above them does not: {}.",
                                absl::StrJoin(lucky, ", ")));
  }
  lines.emplace_back(
      "Nothing is known of sizes that were not tried: a node more can lengthen waits.");
}

std::string guarantee_finding(const CapacityPlan& plan) {
  if (!plan.why_no_guarantees.empty()) return plan.why_no_guarantees;
  const SizeTrial& trial = shown_trial(plan);
  if (trial.rule != GuaranteeRule::kAsConfigured) {
    const std::string before =
        plan.as_configured ? "it takes " + counted(plan.trials[*plan.as_configured].nodes, "node")
                           : "no size was found";
    return (trial.rule == GuaranteeRule::kQueuesAlone
                ? "This needs the queues below, but no guarantees. As configured, "
                : "This needs the guarantees below. As configured, ") +
           before + '.';
  }
  if (plan.trials.back().rule == GuaranteeRule::kAsConfigured) return "";
  if (!plan.answer) return "The guarantees that were tried do not help.";
  const bool has_own = std::ranges::any_of(
      trial.queues, [](const QueueSpec& queue) { return !queue.guaranteed.empty(); });
  return has_own ? "Keep the configured guarantees: the others that were tried save no node."
                 : "Guarantees are not needed, and those that were tried save no node.";
}

// Sentences, of which the first is the answer.
std::vector<std::string> findings(const CapacityResult& result) {
  const CapacityPlan& plan = result.plan;
  std::vector<std::string> lines = {headline(result)};
  if (std::string line = guarantee_finding(plan); !line.empty()) lines.push_back(std::move(line));
  if (const size_t count = shown_trial(plan).unstarted.size(); count > 0) {
    lines.push_back(
        fmt::format("Jobs that never start on it, and count as missing the target: {}.", count));
  }
  if (plan.answer) {
    add_what_was_verified(result, lines);
  } else {
    lines.emplace_back("If more nodes can help, raise --max-nodes.");
  }
  if (plan.is_cut_short) lines.emplace_back("The search has stopped at its limit of replays.");
  return lines;
}

std::string trials_table(const CapacityPlan& plan) {
  TextRows rows = {
      {"GUARANTEES", "RESULT", "WORST QUEUE", "NODES", "GPUS", "P95 WAIT", "NEVER RAN"}};
  for (const SizeTrial* trial : sorted_trials(plan)) {
    const bool is_answer = plan.answer && trial == &shown_trial(plan);
    rows.push_back({rule_name(trial->rule), is_answer ? "the answer" : result_text(*trial),
                    trial->waits.empty() ? "-" : printable(trial->waits[0].name),
                    std::to_string(trial->nodes), std::to_string(trial->gpus),
                    wait_text(trial->p95()), std::to_string(trial->unstarted.size())});
  }
  if (plan.trials[0].waits.size() > 1) return lay_out(rows, 3);
  for (auto& row : rows) row = {row[1], row[3], row[4], row[5], row[6]};
  return lay_out(rows, 1);
}

ReplayJson trial_json(const CapacityResult& result, const SizeTrial& trial) {
  ReplayJson json = {{"nodes", trial.nodes},
                     {"gpus", trial.gpus},
                     {"guarantees", rule_name(trial.rule)},
                     {"meets", trial.meets},
                     {"result", result_text(trial)},
                     {"p95", wait_json(trial.p95())},
                     {"neverStarted", trial.unstarted.size()}};
  ReplayJson& queues = json["queues"] = ReplayJson::array();
  for (const QueueWaits& queue : trial.waits) {
    queues.push_back({{"name", queue.name},
                      {"guaranteedGpus", guarantee_in(trial, queue.name, result.plan.gpu_resource)},
                      {"jobs", queue.jobs},
                      {"neverStarted", queue.never_started},
                      {"p95", wait_json(queue.p95)},
                      {"max", wait_json(queue.max)}});
  }
  return json;
}

ReplayJson result_json(const CapacityResult& result) {
  const CapacityPlan& plan = result.plan;
  const SizeTrial& shown = shown_trial(plan);
  ReplayJson json = {{"p95Target", seconds_json(plan.target)},
                     {"givenNodes", result.fleet.given()},
                     {"findings", findings(result)},
                     {"answer", nullptr}};
  if (plan.answer) {
    ReplayJson& answer = json["answer"] = trial_json(result, shown);
    for (const NodeKind& kind : result.fleet.mix(shown.nodes)) {
      answer["mix"].push_back(
          {{"nodes", kind.nodes}, {"gpusEach", kind.gpus}, {"labels", kind.labels}});
    }
    if (!result.snippet.empty()) answer["pluginConfig"] = result.snippet;
  }
  json["tried"] = ReplayJson::array();
  for (const SizeTrial* trial : sorted_trials(plan))
    json["tried"].push_back(trial_json(result, *trial));
  json["neverStarted"] = ReplayJson::array();
  for (const UnstartedJob& own : shown.unstarted) {
    const ScenarioJob& job = result.scenario.jobs[own.job];
    json["neverStarted"].push_back({{"name", job.name}, {"gpus", job.gpus}, {"why", own.why}});
  }
  return json;
}

}  // namespace

std::string trial_text(const SizeTrial& trial) {
  return fmt::format("{}, {}: p95 wait {}{}, {}", counted(trial.nodes, "node"),
                     rule_name(trial.rule), wait_text(trial.p95()),
                     trial.waits.size() > 1 ? " in " + printable(trial.waits[0].name) : "",
                     result_text(trial));
}

std::string to_table(const CapacityResult& result) {
  const CapacityPlan& plan = result.plan;
  const SizeTrial& shown = shown_trial(plan);
  std::string text = absl::StrJoin(findings(result), "\n") + '\n' + trials_table(plan);
  if (!shown.waits.empty()) {
    TextRows rows = {{"QUEUE", "GUARANTEED GPUS", "JOBS", "NEVER RAN", "P95 WAIT", "MAX"}};
    for (const QueueWaits& queue : shown.waits) {
      rows.push_back({printable(queue.name),
                      std::to_string(guarantee_in(shown, queue.name, plan.gpu_resource)),
                      std::to_string(queue.jobs), std::to_string(queue.never_started),
                      wait_text(queue.p95), wait_text(queue.max)});
    }
    text += fmt::format("\nOn {}:{}", counted(shown.nodes, "node"), lay_out(rows, 1));
  }
  if (!shown.unstarted.empty())
    text += fmt::format("\nNever started on {}:\n", counted(shown.nodes, "node"));
  for (size_t i = 0; i < std::min(shown.unstarted.size(), kMostJobsNamed); ++i) {
    const ScenarioJob& job = result.scenario.jobs[shown.unstarted[i].job];
    text += fmt::format("  {} ({}): {}\n", printable(job.name), counted(job.gpus, "GPU"),
                        printable(shown.unstarted[i].why));
  }
  if (shown.unstarted.size() > kMostJobsNamed) {
    text +=
        fmt::format("  and {} more; -o json lists them\n", shown.unstarted.size() - kMostJobsNamed);
  }
  if (!result.snippet.empty())
    text += "\nFor pluginConfig, in place of any entry Queues:\n\n" + result.snippet;
  return text;
}

std::string to_json(const CapacityResult& result) {
  return result_json(result).dump(2, ' ', false, ReplayJson::error_handler_t::replace) + '\n';
}

std::string capacity_report(const CapacityResult& result, const Scenario& replayed,
                            const ReplayRun& run) {
  ReplayJson data = replay_data(replayed, {&run, 1});
  data["search"] = result_json(result);
  return report_page(data);
}

}  // namespace platoon
