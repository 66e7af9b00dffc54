#include <CLI/CLI.hpp>
#include <chrono>

#include "cli/commands.h"
#include "cli/queue_warnings.h"
#include "codec/timestamp.h"
#include "model/text.h"
#include "replay/page/report.h"
#include "replay/racks.h"
#include "sim/device_gpus.h"
#include "sim/output.h"

namespace platoon {
namespace {

struct SimulateFlags {
  std::vector<std::string> files;
  std::string config;
  OutputFormat output = OutputFormat::kPlain;
  std::string now;
  std::string report;
  bool timing = false;
};

CLI::App* add_flags(CLI::App& app, SimulateFlags& flags) {
  CLI::App* simulate = app.add_subcommand("simulate", "Schedule the pending pods of a snapshot");
  simulate->add_option("FILE", flags.files, "Files or folders of Kubernetes objects, or -")
      ->required();
  add_config_flag(*simulate, flags.config);
  add_output_flag(*simulate, "table", flags.output);
  simulate->add_option("--now", flags.now, "Default: the latest time in the snapshot")
      ->type_name("TIME");
  simulate->add_flag("--timing", flags.timing, "Say how long loading and deciding took");
  simulate->add_option("--report", flags.report, "Also write a page with a map of the GPUs")
      ->type_name("FILE.html");
  return simulate;
}

int simulate_command(const SimulateFlags& flags, const Registry& registry) {
  using Clock = std::chrono::steady_clock;
  const std::optional<Time> now = parse_timestamp(flags.now);
  if (!now && !flags.now.empty()) {
    return complain(kBadInput, "--now: " + quote_text(flags.now) +
                                   " is not a time such as 2025-03-01T12:00:00Z");
  }
  Result<Config> config = load_config(flags.config, registry);
  if (!config) return complain(kBadInput, config.error().message);
  warn(config->warnings);

  const Clock::time_point start = Clock::now();
  Result<Snapshot> snapshot = load_snapshot(flags.files, now);
  if (!snapshot) return complain(kBadInput, snapshot.error().message);
  warn(snapshot->warnings);
  warn(queue_warnings(config->scheduler, snapshot->objects, snapshot->nodes));
  // The simulation uses up the snapshot and the options, and a report needs them afterwards.
  Snapshot before = flags.report.empty() ? Snapshot() : *snapshot;
  state_device_gpus(before, config->scheduler);
  const std::string racks = rack_label(before.nodes, config->scheduler);
  const std::vector<std::string> gpu_resources = config->scheduler.gpu_resources;
  const Clock::time_point loaded = Clock::now();
  const Simulation result = simulate(*std::move(snapshot), std::move(config->scheduler));
  warn(result.warnings);

  std::optional<Timing> timing;
  if (flags.timing) {
    timing = {std::chrono::duration<double>(loaded - start).count(),
              std::chrono::duration<double>(Clock::now() - loaded).count()};
  }
  if (!flags.report.empty()) {
    const Result<void> saved =
        save_report(flags.report, simulation_report(before, result, gpu_resources, racks));
    if (!saved) return complain(kFailure, saved.error().message);
  }
  return print(render(
      flags.output, [&] { return to_table(result, timing); },
      [&] { return to_json(result, timing); }));
}

}  // namespace

void add_simulate(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<SimulateFlags>();
  add_flags(app, *flags)->callback([flags, &invocation] {
    invocation.status = simulate_command(*flags, invocation.registry);
  });
}

}  // namespace platoon
