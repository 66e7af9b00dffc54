#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <chrono>
#include <filesystem>
#include <iostream>
#include <set>

#include "cli/commands.h"
#include "cli/queue_warnings.h"
#include "cli/replay_flags.h"
#include "codec/input_limits.h"
#include "model/text.h"
#include "replay/arrivals.h"
#include "replay/figures/fill_figures.h"
#include "replay/figures/output.h"
#include "replay/inputs.h"
#include "replay/page/report.h"
#include "replay/replay.h"

namespace platoon {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

struct ReplayFlags {
  ReplayInputs inputs;
  std::vector<std::string> configs = {"default"};
  OutputFormat output = OutputFormat::kPlain;
  std::string report;
  bool is_all_movable = false;
  int load_percent = 0;  // Set by --load, which ignores time.
  std::string seeds = "42";
};

CLI::App* add_replay_flags(CLI::App& app, ReplayFlags& flags) {
  CLI::App* replay =
      app.add_subcommand("replay", "Run a recording or a job trace through simulated time");
  add_scenario_flags(*replay, flags.inputs, flags.is_all_movable);
  replay->add_option("--config", flags.configs, "One run for each; 'default' is the built-in one")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_output_flag(*replay, "table", flags.output);
  replay->add_option("--report", flags.report, "Also write a page with charts and a map")
      ->type_name("FILE.html");
  CLI::Option* load =
      replay
          ->add_option("--load", flags.load_percent,
                       "Ignore time, and offer openb pods until they ask for this much of the GPUs")
          ->type_name("PERCENT")
          ->check(CLI::Range(1, 999))
          ->needs("--trace")
          ->excludes("--from", "--until", "--declare-runtimes", "--report", "--faults",
                     "--checkpoint-every", "--restart-takes", "--all-movable");
  replay->add_option("--seeds", flags.seeds, "One order of the pods for each, such as 42-51")
      ->type_name("LIST")
      ->capture_default_str()
      ->needs(load);
  return replay;
}

// The file's name without its extension, or the whole path if two files share that name.
std::string run_name(const std::string& path, const std::vector<std::string>& paths) {
  const auto stem = [](const std::string& file) {
    return std::filesystem::path(file).stem().string();
  };
  return std::ranges::count(paths, stem(path), stem) == 1 ? stem(path) : path;
}

History replay_with_progress(const Scenario& scenario, SchedulerOptions options, std::string name) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point shown_at = Clock::now();
  const auto show = [&](size_t jobs_over) {
    if (Clock::now() - shown_at < std::chrono::milliseconds(250)) return;
    shown_at = Clock::now();
    std::cerr << fmt::format("{}{}: {} of {} jobs", kClearLine, printable(name), jobs_over,
                             scenario.jobs.size());
  };
  const bool is_watched = isatty(STDERR_FILENO) != 0;
  History history = replay(scenario, std::move(options), is_watched ? show : ReplayProgress());
  if (is_watched) std::cerr << kClearLine;
  history.config = std::move(name);
  return history;
}

Result<FillRun> fill_with_progress(const FillSetup& setup, std::span<const uint64_t> seeds,
                                   const std::string& path, std::string name,
                                   const Registry& registry) {
  const bool is_watched = isatty(STDERR_FILENO) != 0;
  FillRun run{std::move(name)};
  for (const uint64_t seed : seeds) {
    // Plugins keep state, so each engine needs its own.
    Result<Config> config = load_config(path == "default" ? "" : path, registry);
    if (!config) return fail(config.error());
    if (is_watched) std::cerr << fmt::format("{}: seed {}", printable(run.config), seed);
    run.fills.push_back(
        figures_of(setup, seed, run_fill(setup, seed, std::move(config->scheduler))));
    if (is_watched) std::cerr << kClearLine;
  }
  return run;
}

int fill_command(const ReplayFlags& flags, const Registry& registry) {
  const Result<std::vector<uint64_t>> seeds = parse_seeds(flags.seeds);
  if (!seeds) return complain(kBadInput, "--seeds: " + seeds.error().message);
  const Result<FillSetup> setup = load_fill(flags.inputs, flags.load_percent);
  if (!setup) return complain(kBadInput, setup.error().message);
  warn(setup->warnings);
  std::vector<FillRun> runs;
  for (const std::string& path : flags.configs) {
    Result<FillRun> run =
        fill_with_progress(*setup, *seeds, path, run_name(path, flags.configs), registry);
    if (!run) return complain(kBadInput, run.error().message);
    runs.push_back(*std::move(run));
  }
  return print(render(
      flags.output, [&] { return to_table(*setup, runs); }, [&] { return to_json(*setup, runs); }));
}

int replay_command(const ReplayFlags& flags, const Registry& registry) {
  std::vector<SchedulerOptions> configs;
  for (const std::string& path : flags.configs) {
    Result<Config> config = load_config(path == "default" ? "" : path, registry);
    if (!config) return complain(kBadInput, config.error().message);
    warn(config->warnings);
    if (flags.load_percent > 0 && config->scheduler.profiles[0].devices == nullptr)
      return complain(kBadInput, printable(path) + ": --load needs the plugin DynamicResources");
    config->scheduler.policy.is_all_movable = flags.is_all_movable;
    configs.push_back(std::move(config->scheduler));
  }
  if (flags.load_percent > 0) return fill_command(flags, registry);
  Result<LoadedScenario> loaded = load_scenario(flags.inputs, configs);
  if (!loaded) return complain(kBadInput, loaded.error().message);
  warn(loaded->warnings);
  const Scenario& scenario = loaded->scenario;
  warn_of_queue_objects(scenario, configs);

  std::vector<ReplayRun> runs;
  if (loaded->baseline) runs.push_back({*std::move(loaded->baseline)});
  for (size_t i = 0; i < configs.size(); ++i) {
    runs.push_back({replay_with_progress(scenario, std::move(configs[i]),
                                         run_name(flags.configs[i], flags.configs))});
    if (const History& history = runs.back().history;
        history.ending == History::Ending::kOverfull) {
      return complain(
          kBadInput,
          fmt::format("{}: at second {}, more than the limit of {} pods wait or run at one time. "
                      "Give it more nodes, or take a part with --until",
                      printable(flags.inputs.trace),
                      (history.end - scenario.epoch) / std::chrono::seconds(1), limits::kPods));
    }
  }
  for (ReplayRun& run : runs) run.figures = figures_of(scenario, run.history);
  if (!flags.report.empty()) {
    const Result<void> saved = save_report(flags.report, replay_report(scenario, runs));
    if (!saved) return complain(kFailure, saved.error().message);
  }
  return print(render(
      flags.output, [&] { return to_table(scenario, runs); },
      [&] { return to_json(scenario, runs); }));
}

}  // namespace

void add_scenario_flags(CLI::App& command, ReplayInputs& inputs, bool& is_all_movable) {
  command.add_option("FILE", inputs.files, "A recording; with --trace, a snapshot or a node list");
  CLI::Option* trace =
      command.add_option("--trace", inputs.trace, "Jobs as CSV: platoon's, ITP, Philly or openb")
          ->type_name("FILE");
  command.add_option("--nodes", inputs.nodes, "Nodes and their GPUs, such as 96x8 or 64x8,32x4")
      ->type_name("NxG")
      ->needs(trace);
  CLI::Option* racks =
      command.add_option("--rack-size", inputs.nodes_per_rack, "Lay racks of so many nodes")
          ->check(CLI::Range(1, 100'000))
          ->needs(trace);
  command.add_option("--block-size", inputs.racks_per_block, "Lay blocks of so many racks")
      ->check(CLI::Range(1, 100'000))
      ->needs(racks);
  command.add_option("--from", inputs.from, "Start so far into the trace, such as 7d or 12h")
      ->type_name("SPAN")
      ->needs(trace);
  command.add_option("--until", inputs.until, "Take no jobs from so far into the trace on")
      ->type_name("SPAN")
      ->needs(trace);
  command
      .add_option("--declare-runtimes", inputs.runtime_factor,
                  "Have each job declare this multiple of its true run time")
      ->check(CLI::Range(0.01, 100.0));
  CLI::Option* faults =
      command
          .add_option("--faults", inputs.faults, "Fail and return nodes as in InfiniteHBD's JSON")
          ->type_name("FILE");
  command.add_option("--fault-nodes", inputs.fault_nodes, "How many nodes that trace has watched")
      ->check(CLI::Range(1, 1'000'000))
      ->needs(faults);
  command
      .add_option("--fault-seed", inputs.fault_seed,
                  "Of the shuffle that maps its nodes to the cluster's")
      ->capture_default_str()
      ->needs(faults);
  command
      .add_option("--checkpoint-every", inputs.checkpoint_every,
                  "A job that is stopped goes on from its last checkpoint")
      ->type_name("SPAN");
  command
      .add_option("--restart-takes", inputs.restart_takes, "How long it then runs before it works")
      ->type_name("SPAN");
  command.add_flag("--all-movable", is_all_movable, "Every job may be moved");
}

void warn_of_queue_objects(const Scenario& scenario, std::span<const SchedulerOptions> configs) {
  std::vector<ObjectChange> objects;
  for (const TimedEvent& change : scenario.changes) {
    const auto* object = std::get_if<ObjectChange>(&change.event);
    if (object != nullptr && object->is<QueueSpec>()) objects.push_back(*object);
  }
  std::set<std::string> warnings;
  for (const SchedulerOptions& config : configs) {
    for (std::string& warning : queue_warnings(config, objects, scenario.nodes))
      warnings.insert(std::move(warning));
  }
  warn({warnings.begin(), warnings.end()});
}

void add_replay(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<ReplayFlags>();
  add_replay_flags(app, *flags)->callback([flags, &invocation] {
    invocation.status = replay_command(*flags, invocation.registry);
  });
}

}  // namespace platoon
