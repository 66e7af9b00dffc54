#pragma once

// Makes an engine on the user's machine answer as the running scheduler would.

#include <optional>
#include <string>
#include <vector>

#include "explain/explain.h"
#include "live/state/config_maps.h"
#include "live/state/view_format.h"

namespace platoon {

// The scheduler that has stored the topic. That is `named` if it is set. Otherwise it is that of
// the configuration's Lease, the chart's usual one, or the only one. Nothing if there is none.
[[nodiscard]] Result<std::optional<SchedulerName>> find_scheduler(
    kube::Client& client, const std::optional<SchedulerName>& named, const Config& config,
    const std::string& topic);

struct SchedulerState {
  RunningConfig config;
  std::vector<ObjectChange> history;  // Holds, past use, moves and the nodes' faults.
  std::vector<std::string> warnings;  // What could not be read, and what is assumed instead.

  // The registry must outlast the result.
  OptionsFactory options(const Registry& registry) const;
  // Adds the history, and takes out the waiting pods of other schedulers, which must take no room
  // in the answer. Those that `target` names stay, with a warning.
  void complete(Snapshot& snapshot, const Registry& registry, const std::string& target = "") const;
};

// It never fails: `config` stands in for what cannot be read. With `is_chosen` it wins anyway.
SchedulerState read_scheduler_state(kube::Client& client, const std::optional<SchedulerName>& named,
                                    const Config& config, bool is_chosen, const Registry& registry);

}  // namespace platoon
