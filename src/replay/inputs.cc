#include "replay/inputs.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/duration.h"
#include "model/text.h"
#include "replay/outages.h"
#include "replay/racks.h"
#include "replay/recorded.h"
#include "replay/trace_scenario.h"
#include "replay/traces/node_list.h"
#include "sim/device_gpus.h"

namespace platoon {
namespace {

bool is_named_csv(const std::string& path) {
  std::string name = absl::AsciiStrToLower(path);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".csv") || name.ends_with(".tsv");
}

std::string first_rack_label(std::span<const Node> nodes,
                             std::span<const SchedulerOptions> configs) {
  for (const SchedulerOptions& config : configs) {
    if (std::string label = rack_label(nodes, config); !label.empty()) return label;
  }
  return "";
}

Result<LoadedScenario> load_traced(const ReplayInputs& inputs,
                                   std::span<const SchedulerOptions> configs) {
  const Result<Duration> from = parse_span_flag("--from", inputs.from, Duration::zero());
  const Result<Duration> until = parse_span_flag("--until", inputs.until, Duration::max());
  if (!from || !until) return fail(from ? until.error() : from.error());
  Result<Trace> trace = read_trace(inputs.trace);
  if (!trace) return fail(trace.error());
  keep_window(*trace, *from, *until);
  if (trace->jobs.empty()) return fail("no job is submitted between --from and --until");
  Result<Snapshot> cluster = load_trace_cluster(inputs);
  if (!cluster) return fail(cluster.error());
  state_device_gpus(*cluster, configs[0]);

  LoadedScenario loaded{.warnings = std::move(trace->warnings)};
  std::ranges::move(cluster->warnings, std::back_inserter(loaded.warnings));
  Result<Scenario> scenario =
      scenario_of(*std::move(trace), *std::move(cluster), configs[0].gpu_resources);
  if (!scenario) return fail(scenario.error());
  loaded.scenario = *std::move(scenario);
  loaded.scenario.rack_label = first_rack_label(loaded.scenario.nodes, configs);
  return loaded;
}

Result<LoadedScenario> load_recorded(const ReplayInputs& inputs,
                                     std::span<const SchedulerOptions> configs) {
  if (inputs.files.empty()) return fail("a replay needs a recording, or --trace and nodes");
  if (std::ranges::any_of(inputs.files, is_named_csv))
    return fail("a CSV file is no recording: name a list of jobs with --trace");
  Result<Recording> recording = load_recording(inputs.files);
  if (!recording) return fail(recording.error());
  std::vector<std::string> warnings = std::move(recording->start.warnings);
  if (recording->events.empty())
    warnings.emplace_back("the files hold no events, so no time passes: record with --duration");
  state_device_gpus(*recording, configs[0]);
  std::string racks = first_rack_label(recording->start.nodes, configs);
  auto [scenario, baseline] =
      scenario_of(*std::move(recording), configs[0].gpu_resources, std::move(racks));
  return LoadedScenario{std::move(scenario), std::move(baseline), std::move(warnings)};
}

Result<void> add_faults(const ReplayInputs& inputs, Scenario& scenario) {
  const Result<Duration> every = parse_span_flag("--checkpoint-every", inputs.checkpoint_every, {});
  const Result<Duration> takes = parse_span_flag("--restart-takes", inputs.restart_takes, {});
  if (!every || !takes) return fail(every ? takes.error() : every.error());
  scenario.checkpoint_every = std::min(*every, kLongestSetting);
  scenario.restart_takes = std::min(*takes, kLongestSetting);
  if (inputs.faults.empty()) return {};
  return read_fault_trace(inputs.faults).map([&](const FaultTrace& trace) {
    scenario.has_faults = true;
    scenario.outages = outages_in(scenario, trace, inputs.fault_nodes, inputs.fault_seed);
  });
}

}  // namespace

Result<Duration> parse_span_flag(std::string_view flag, std::string text, Duration fallback) {
  if (text.empty()) return fallback;
  const std::string shown = quote_text(text);
  if (absl::ascii_isdigit(text.back())) text += 's';
  const Duration span = parse_duration(text).value_or(Duration::min());
  if (span < Duration::zero())
    return fail(fmt::format("{}: {} is not a span such as 7d, 12h or 600", flag, shown));
  return span;
}

Result<Snapshot> load_trace_cluster(const ReplayInputs& inputs) {
  std::vector<std::string> snapshots;
  std::vector<Result<std::vector<Node>>> lists;
  for (const std::string& path : inputs.files) {
    if (is_named_csv(path)) {
      lists.push_back(read_node_list(path));
    } else {
      snapshots.push_back(path);
    }
  }
  if (is_named_csv(inputs.nodes)) {
    lists.push_back(read_node_list(inputs.nodes));
  } else if (!inputs.nodes.empty()) {
    lists.push_back(nodes_from_shorthand(inputs.nodes).map_error([](const Error& error) {
      return Error{"--nodes: " + error.message};
    }));
  }
  Result<Snapshot> cluster = snapshots.empty() ? Snapshot() : load_snapshot(snapshots);
  if (!cluster) return cluster;
  for (Result<std::vector<Node>>& list : lists) {
    if (!list) return fail(list.error());
    std::ranges::move(*list, std::back_inserter(cluster->nodes));
  }
  if (cluster->nodes.empty())
    return fail("the trace needs nodes: pass a snapshot, a node list, or --nodes such as 96x8");
  std::set<std::string_view> names;
  for (const Node& node : cluster->nodes) {
    if (!names.insert(node.name).second)
      return fail("the node " + quote_text(node.name) + " is given twice");
  }
  if (!cluster->pods.empty()) {
    cluster->warnings.push_back(
        fmt::format("a trace runs on empty nodes, so the snapshot's pods ({}) are left out",
                    cluster->pods.size()));
  }
  if (inputs.nodes_per_rack > 0)
    lay_racks(cluster->nodes, inputs.nodes_per_rack, inputs.racks_per_block);
  return cluster;
}

Result<LoadedScenario> load_scenario(const ReplayInputs& inputs,
                                     std::span<const SchedulerOptions> configs) {
  Result<LoadedScenario> loaded =
      inputs.trace.empty() ? load_recorded(inputs, configs) : load_traced(inputs, configs);
  if (!loaded) return loaded;
  if (inputs.runtime_factor > 0) declare_runtimes(loaded->scenario, inputs.runtime_factor);
  if (const Result<void> added = add_faults(inputs, loaded->scenario); !added)
    return fail(added.error());
  return loaded;
}

}  // namespace platoon
