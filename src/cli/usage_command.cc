#include <CLI/CLI.hpp>

#include "cli/cluster_flags.h"
#include "explain/usage.h"
#include "inquiry/scheduler_state.h"
#include "live/state/usage_store.h"
#include "model/duration.h"
#include "model/text.h"

namespace platoon {
namespace {

using std::chrono::days;

struct UsageFlags {
  ClusterFlags cluster;
  std::vector<std::string> files;
  std::string since;
  std::string until;
  std::vector<std::string> by = {"queue"};
  std::string output = "table";
};

struct Span {
  Time since;
  Time until;
};

Result<Time> time_of_flag(const std::string& flag, const std::string& text, Time now,
                          Time if_empty) {
  if (text.empty()) return if_empty;
  for (const char* rest : {"", "T00:00:00Z", "-01T00:00:00Z"}) {
    if (const std::optional<Time> time = parse_timestamp(text + rest)) return *time;
  }
  const Duration ago = parse_duration(text).value_or(Duration::min());
  if (ago >= Duration::zero() && ago <= kLongestSetting) return now - ago;
  return fail(
      flag + ": " + quote_text(text) +
      " is not a time such as 2025-03, 2025-03-01 or 2025-03-01T12:00:00Z, or 30d for so long ago");
}

Result<Span> span_of(const UsageFlags& flags, Time now) {
  const Result<Time> since = time_of_flag("--since", flags.since, now, Time());
  const Result<Time> until = time_of_flag("--until", flags.until, now, Time::max());
  if (!since || !until) return fail(since ? until.error() : since.error());
  if (*since >= *until) return fail("--since must be before --until, which is not included");
  return Span{std::max(*since, Time()), std::max(*until, Time() + days(1))};
}

int print_usage(const UsageFlags& flags, const UsageReport& usage, Span span) {
  std::vector<std::string> columns;
  for (const std::string& column : flags.by) {
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  UsageTable table =
      sum_up(usage.days, std::move(columns), flags.cluster.all_namespaces ? "" : flags.cluster.ns);
  if (!usage.days.empty()) {
    table.since = std::max<Time>(span.since, usage.days.begin()->first);
    table.until = std::min(span.until, usage.until);
  }
  if (flags.output == "csv") return print(to_csv(table));
  return print(render(
      output_format(flags.output), [&] { return to_table(table); },
      [&] { return to_json(table); }));
}

int usage_of_files(const UsageFlags& flags, Config config) {
  Result<Recording> recording = load_recording(flags.files);
  if (!recording) return complain(kBadInput, recording.error().message);
  warn(recording->start.warnings);
  const Result<Span> span = span_of(flags, recording->end);
  if (!span) return complain(kBadInput, span.error().message);
  return print_usage(
      flags, usage_of(*std::move(recording), std::move(config.scheduler), span->since, span->until),
      *span);
}

int usage_of_cluster(const UsageFlags& flags, const Config& config) {
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const Result<Span> span = span_of(flags, now);
  if (!span) return complain(kBadInput, span.error().message);
  const auto client = connect(flags.cluster, config);
  if (!client) return complain(kBadInput, client.error().message);
  const auto scheduler =
      find_scheduler(**client, flags.cluster.named_scheduler(), config, kUsageTopic);
  if (!scheduler) return complain(kFailure, scheduler.error().message);
  if (!*scheduler) {
    warn({"no scheduler has stored any usage in this cluster yet"});
    return print_usage(flags, {}, *span);
  }
  const Day first = std::chrono::floor<days>(span->since);
  const Day end = std::chrono::ceil<days>(std::min(span->until, now + days(1)));
  if (first != span->since || (end != span->until && span->until < now))
    warn({"usage is stored by days in UTC, so the whole of the first and the last day counts"});
  const Result<UsageReport> usage = load_usage(**client, **scheduler, first, end - days(1));
  if (!usage) return complain(kFailure, usage.error().message);
  return print_usage(flags, *usage, {first, end});
}

}  // namespace

void add_usage_command(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<UsageFlags>();
  CLI::App* command = app.add_subcommand("usage", "Show GPU-hours, finished jobs included");
  command->add_option("FILE", flags->files, "A recording; without one, the live cluster");
  command->add_option("--since", flags->since, "A day or a time, or a span ago such as 30d")
      ->type_name("TIME");
  command->add_option("--until", flags->until, "Likewise; it is not included")->type_name("TIME");
  command->add_option("--by", flags->by, "Default: queue")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(kUsageColumns));
  command->add_option("-o,--output", flags->output)
      ->check(CLI::IsMember({"table", "json", "yaml", "csv"}));
  add_cluster_flags(*command, flags->cluster);
  command->callback([flags, &invocation] {
    Result<Config> config = load_config(flags->cluster.config, invocation.registry);
    if (config) warn(config->warnings);
    invocation.status = !config                ? complain(kBadInput, config.error().message)
                        : flags->files.empty() ? usage_of_cluster(*flags, *config)
                                               : usage_of_files(*flags, *std::move(config));
  });
}

}  // namespace platoon
