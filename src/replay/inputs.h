#pragma once

// From the command line's files and flags to a scenario.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replay/history.h"
#include "replay/scenario.h"
#include "scheduler/profile.h"
#include "snapshot/snapshot.h"

namespace platoon {

struct ReplayInputs {
  std::vector<std::string> files;
  std::string trace;
  std::string nodes;  // The shorthand, or a node list.
  int nodes_per_rack = 0;
  int racks_per_block = 0;
  std::string from;
  std::string until;
  double runtime_factor = 0;
  std::string faults;
  int fault_nodes = 0;  // How many the trace has watched, if that is more than the cluster has.
  uint64_t fault_seed = 42;
  std::string checkpoint_every;
  std::string restart_takes;
};

struct LoadedScenario {
  Scenario scenario;
  std::optional<History> baseline;  // Of a recording.
  std::vector<std::string> warnings;
};

// A span such as 7d, or seconds. Empty text gives `fallback`.
[[nodiscard]] Result<Duration> parse_span_flag(std::string_view flag, std::string text,
                                               Duration fallback);

// The nodes for a trace: those of the files and of `nodes`, in their racks.
[[nodiscard]] Result<Snapshot> load_trace_cluster(const ReplayInputs& inputs);

// The first of `configs` says what a GPU is, and the first that knows any, what a rack is.
// Every error is bad input.
[[nodiscard]] Result<LoadedScenario> load_scenario(const ReplayInputs& inputs,
                                                   std::span<const SchedulerOptions> configs);

}  // namespace platoon
