#pragma once

// How a command finds a live cluster, and the scheduler in it.

#include <memory>
#include <optional>
#include <string>

#include "cli/commands.h"
#include "live/state/config_maps.h"

namespace platoon {

struct ClusterFlags {
  std::string config;
  std::string kubeconfig;
  std::string context;
  std::string scheduler;
  std::string ns;
  bool all_namespaces = false;

  std::optional<SchedulerName> named_scheduler() const {
    const size_t slash = scheduler.find('/');
    if (slash == std::string::npos) return std::nullopt;
    return SchedulerName{scheduler.substr(0, slash), scheduler.substr(slash + 1)};
  }
};

// --kubeconfig and --context.
void add_connection_flags(CLI::App& command, ClusterFlags& flags);
// Those, --config, --scheduler, -n and -A.
void add_cluster_flags(CLI::App& command, ClusterFlags& flags);

// Every error is bad input.
[[nodiscard]] Result<std::unique_ptr<kube::Client>> connect(const ClusterFlags& flags,
                                                            const Config& config = {});

}  // namespace platoon
