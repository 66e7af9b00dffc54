#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <iostream>

#include "cli/commands.h"
#include "cli/replay_flags.h"
#include "replay/capacity/plan_output.h"
#include "replay/page/report.h"
#include "replay/replay.h"

namespace platoon {
namespace {

constexpr int kMostPlannedNodes = 100'000;

struct CapacityFlags {
  ReplayInputs inputs;
  bool is_all_movable = false;
  std::string target;
  int most_nodes = 0;
  std::string config;
  OutputFormat output = OutputFormat::kPlain;
  std::string report;
};

// The search keeps no histories, so this replays the answer again, or else the largest size.
Result<void> save_capacity_report(const std::string& path, const CapacityResult& result,
                                  const CapacityQuestion& question) {
  const SizeTrial& trial = result.plan.trials[result.plan.answer.value_or(0)];
  if (trial.ending == History::Ending::kOverfull)
    return fail("there is no report: too many pods pile up on the largest size");
  Result<SchedulerOptions> options = question.make_options();
  if (!options) return fail(options.error());
  options->policy.queues = trial.queues;
  std::cerr << "replay for the report: " << trial_text(trial) << '\n';
  const Scenario scenario = result.fleet.resized(trial.nodes);
  ReplayRun run{replay(scenario, *std::move(options))};
  run.history.config = fmt::format("{} node{}", trial.nodes, trial.nodes == 1 ? "" : "s");
  run.figures = figures_of(scenario, run.history);
  return save_report(path, capacity_report(result, scenario, run));
}

int capacity_command(const CapacityFlags& flags, const Registry& registry) {
  const Result<Duration> target = parse_span_flag("--p95-wait", flags.target, Duration::min());
  if (!target) return complain(kBadInput, target.error().message);
  if (*target < Duration::zero()) return complain(kBadInput, "--p95-wait: the span is empty");
  const std::string path = flags.config == "default" ? "" : flags.config;
  const Result<Config> config = load_config(path, registry);
  if (!config) return complain(kBadInput, config.error().message);
  warn(config->warnings);
  const std::span<const SchedulerOptions> configs(&config->scheduler, 1);
  const Result<LoadedScenario> loaded = load_scenario(flags.inputs, configs);
  if (!loaded) return complain(kBadInput, loaded.error().message);
  warn(loaded->warnings);
  const Scenario& scenario = loaded->scenario;
  warn_of_queue_objects(scenario, configs);

  const Fleet fleet(scenario, config->scheduler, flags.inputs);
  const auto make_options = [&] {
    return load_config(path, registry).map([&](Config&& own) {
      own.scheduler.policy.is_all_movable = flags.is_all_movable;
      return std::move(own.scheduler);
    });
  };
  const auto show = [](size_t number, const SizeTrial& trial) {
    std::cerr << fmt::format("replay {}: {}\n", number, trial_text(trial));
  };
  const int most_nodes = flags.most_nodes > 0
                             ? flags.most_nodes
                             : std::clamp(4 * fleet.given(), 64, kMostPlannedNodes);
  const CapacityQuestion question{*target, most_nodes, make_options, show};
  Result<CapacityPlan> found = plan_capacity(scenario, fleet, question);
  if (!found) return complain(kBadInput, found.error().message);

  CapacityResult result{scenario, fleet, *std::move(found)};
  const CapacityPlan& plan = result.plan;
  if (plan.answer != plan.as_configured) {
    Result<std::string> snippet =
        queues_snippet(path, plan.trials[*plan.answer].queues, plan.gpu_resource);
    if (!snippet) return complain(kBadInput, snippet.error().message);
    result.snippet = *std::move(snippet);
  }
  // The answer comes first: it took long, and a report that cannot be written must not lose it.
  const int status = print(render(
      flags.output, [&] { return to_table(result); }, [&] { return to_json(result); }));
  if (!flags.report.empty()) {
    const Result<void> saved = save_capacity_report(flags.report, result, question);
    if (!saved) return complain(kFailure, saved.error().message);
  }
  return plan.answer ? status : kFailure;
}

}  // namespace

void add_capacity(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<CapacityFlags>();
  CLI::App* command =
      app.add_subcommand("capacity", "Find the nodes and guarantees that keep waits short");
  command->add_option("--p95-wait", flags->target, "The target for each queue, such as 2h")
      ->type_name("SPAN")
      ->required();
  command
      ->add_option("--max-nodes", flags->most_nodes,
                   "The largest size to try. Default: 4 times the given one, and at least 64")
      ->check(CLI::Range(1, kMostPlannedNodes));
  add_scenario_flags(*command, flags->inputs, flags->is_all_movable);
  add_config_flag(*command, flags->config);
  add_output_flag(*command, "table", flags->output);
  command->add_option("--report", flags->report, "Also write a page with waits against size")
      ->type_name("FILE.html");
  command->callback(
      [flags, &invocation] { invocation.status = capacity_command(*flags, invocation.registry); });
}

}  // namespace platoon
