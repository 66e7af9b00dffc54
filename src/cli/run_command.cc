#include <spdlog/spdlog.h>
#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "kubeclient/logging.h"
#include "live/daemon.h"
#include "model/text.h"

namespace platoon {
namespace {

struct RunFlags {
  std::string config;
  std::string kubeconfig;
  std::optional<bool> leader_elect;
  bool allow_default_scheduler = false;
  DaemonOptions daemon;
  LogOptions log;
};

void add_port_flags(CLI::App& run, StatusServer::Options& ports) {
  run.add_option("--listen", ports.listen,
                 "For health checks, and on loopback for metrics; default port 10261")
      ->type_name("HOST:PORT");
  CLI::Option* secure = run.add_option("--secure-listen", ports.secure_listen,
                                       "For metrics, over TLS and with authorization");
  CLI::Option* certificate = run.add_option("--tls-cert-file", ports.tls_cert_file,
                                            "Its certificate; self-signed by default");
  CLI::Option* key =
      run.add_option("--tls-private-key-file", ports.tls_private_key_file, "The certificate's key");
  secure->type_name("HOST:PORT");
  certificate->type_name("FILE")->needs(secure, key);
  key->type_name("FILE")->needs(certificate);
}

CLI::App* add_run_flags(CLI::App& app, RunFlags& flags) {
  CLI::App* run = app.add_subcommand("run", "Schedule a live cluster");
  add_config_flag(*run, flags.config);
  add_kubeconfig_flag(*run, flags.kubeconfig);
  add_port_flags(*run, flags.daemon.ports);
  run->add_flag_function(
      "--leader-elect", [&flags](int64_t count) { flags.leader_elect = count > 0; },
      "On by default; --leader-elect=false turns it off");
  run->add_flag("--dry-run", flags.daemon.dry_run, "Write nothing, and log what would be bound");
  run->add_flag("--evictions", flags.daemon.evicts,
                "On by default; --evictions=false stops preemption and rollbacks");
  run->add_flag("--allow-default-scheduler", flags.allow_default_scheduler,
                "Accept a profile named default-scheduler");
  run->add_option("--log-level", flags.log.level)
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  run->add_option("--log-format", flags.log.format)->check(CLI::IsMember({"text", "json"}));
  return run;
}

int run_command(const RunFlags& flags, const Registry& registry) {
  set_up_logging(flags.log);
  Result<Config> config = load_config(flags.config, registry);
  if (!config) return complain(kBadInput, config.error().message);
  for (const std::string& warning : config->warnings) spdlog::warn("{}", warning);
  if (!flags.allow_default_scheduler && !flags.daemon.dry_run &&
      std::ranges::count(config->scheduler.profiles, "default-scheduler",
                         &Profile::scheduler_name) > 0) {
    return complain(kBadInput, printable(flags.config) +
                                   ": a profile named default-scheduler would race kube-scheduler. "
                                   "Rename it, or pass --allow-default-scheduler");
  }
  if (!flags.kubeconfig.empty()) config->client.kubeconfig = flags.kubeconfig;
  if (flags.leader_elect) config->leader_election.enabled = *flags.leader_elect;

  DaemonOptions options = flags.daemon;
  options.config_path = flags.config;
  const auto ended = run_daemon(options, *std::move(config), registry);
  if (ended) return 0;
  spdlog::error("{}", ended.error().message);
  return ended.error().bad_input ? kBadInput : kFailure;
}

}  // namespace

void add_run(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<RunFlags>();
  add_run_flags(app, *flags)->callback([flags, &invocation] {
    invocation.status = run_command(*flags, invocation.registry);
  });
}

}  // namespace platoon
