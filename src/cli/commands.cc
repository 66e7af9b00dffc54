#include "cli/commands.h"

#include <spdlog/spdlog.h>

#include <cstring>
#include <iostream>

#include <algorithm>
#include "codec/timestamp.h"
#include "model/text.h"
#include "sim/output.h"

namespace platoon {
namespace {

int complain(int status, std::string_view message) {
  std::cerr << "platoon: " << message << '\n';
  return status;
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) std::cerr << "warning: " << warning << '\n';
}

int print(std::string_view result) {
  if (std::cout << result << std::flush) return 0;
  return complain(kFailure, std::string("cannot write the output: ") + std::strerror(errno));
}

}  // namespace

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

  const auto ended = run_daemon(flags.daemon, *std::move(config));
  if (ended) return 0;
  spdlog::error("{}", ended.error().message);
  return ended.error().bad_input ? kBadInput : kFailure;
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
  const Clock::time_point loaded = Clock::now();
  const Simulation result = simulate(*std::move(snapshot), std::move(config->scheduler));

  std::optional<Timing> timing;
  if (flags.timing) {
    timing = {std::chrono::duration<double>(loaded - start).count(),
              std::chrono::duration<double>(Clock::now() - loaded).count()};
  }
  return print(flags.output == "json" ? to_json(result, timing) : to_table(result, timing));
}

int default_config_command() { return print(default_config_text()); }

int check_config_command(const std::string& path, const Registry& registry) {
  if (path.empty()) return complain(kBadInput, "the file's name is empty");
  const Result<Config> config = load_config(path, registry);
  if (!config) return complain(kBadInput, config.error().message);
  warn(config->warnings);
  std::string names;
  for (const Profile& profile : config->scheduler.profiles) {
    names += (names.empty() ? "" : ", ") + printable(profile.scheduler_name);
  }
  return print(printable(path) + " is valid. Profiles: " + names + '\n');
}

}  // namespace platoon
