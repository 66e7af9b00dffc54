#include "cli/cli.h"

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace platoon {
namespace {

void add_config_flag(CLI::App& command, std::string& path) {
  command.add_option("--config", path, "A KubeSchedulerConfiguration")->type_name("FILE");
}

CLI::App* add_run(CLI::App& app, RunFlags& flags) {
  CLI::App* run = app.add_subcommand("run", "Schedule a live cluster");
  add_config_flag(*run, flags.config);
  run->add_option("--kubeconfig", flags.kubeconfig,
                  "Default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
  run->add_option("--listen", flags.daemon.listen, "For health and metrics; default port 10261")
      ->type_name("HOST:PORT");
  run->add_flag_function(
      "--leader-elect", [&flags](int64_t count) { flags.leader_elect = count > 0; },
      "On by default; --leader-elect=false turns it off");
  run->add_flag("--dry-run", flags.daemon.dry_run, "Write nothing, and log what would be bound");
  run->add_flag("--allow-default-scheduler", flags.allow_default_scheduler,
                "Accept a profile named default-scheduler");
  run->add_option("--log-level", flags.log.level)
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  run->add_option("--log-format", flags.log.format)->check(CLI::IsMember({"text", "json"}));
  return run;
}

CLI::App* add_simulate(CLI::App& app, SimulateFlags& flags) {
  CLI::App* simulate = app.add_subcommand("simulate", "Schedule the pending pods of a snapshot");
  simulate->add_option("FILE", flags.files, "Files or folders of Kubernetes objects, or -")
      ->required();
  add_config_flag(*simulate, flags.config);
  simulate->add_option("-o,--output", flags.output)->check(CLI::IsMember({"table", "json"}));
  simulate->add_option("--now", flags.now, "Default: the latest time in the snapshot")
      ->type_name("TIME");
  simulate->add_flag("--timing", flags.timing, "Say how long loading and deciding took");
  return simulate;
}

}  // namespace

int cli_main(int argc, char** argv, const Registry& registry) {
  CLI::App app("A Kubernetes scheduler for GPU jobs.", "platoon");
  app.set_version_flag("--version", "platoon " PLATOON_VERSION);
  app.require_subcommand(0, 1);

  RunFlags run_flags;
  const CLI::App* run = add_run(app, run_flags);
  SimulateFlags simulate_flags;
  const CLI::App* simulate = add_simulate(app, simulate_flags);
  CLI::App* config = app.add_subcommand("config", "Print or check a configuration");
  config->require_subcommand(1);
  const CLI::App* print = config->add_subcommand("default", "Print the default configuration");
  std::string checked;
  CLI::App* check = config->add_subcommand("check", "Validate a configuration");
  check->add_option("FILE", checked)->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (run->parsed()) return run_command(run_flags, registry);
  if (simulate->parsed()) return simulate_command(simulate_flags, registry);
  if (print->parsed()) return default_config_command();
  if (check->parsed()) return check_config_command(checked, registry);
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace platoon
