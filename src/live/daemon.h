#pragma once

// `platoon run`: watches in, the engine's plans out as API writes.

#include <string>

#include <tl/expected.hpp>

#include "scheduler/profile.h"

namespace platoon {

struct DaemonOptions {
  // Empty: KUBECONFIG, ~/.kube/config or the pod's service account.
  std::string kubeconfig;
  // HOST:PORT of the health routes; port 0 takes a free one. Empty: port 10261, on every interface
  // inside a cluster and on loopback outside.
  std::string listen;
  double qps = 2000;  // Negative: no limit.
  int burst = 4000;
  bool dry_run = false;  // Write nothing; log what would be bound.
};

struct DaemonError {
  bool bad_input = false;  // The user's files or flags are at fault.
  std::string message;
};

// Schedules until SIGTERM or SIGINT, and logs to standard error. Call it before the process has
// other threads, since it blocks those signals.
[[nodiscard]] tl::expected<void, DaemonError> run_daemon(const DaemonOptions& options,
                                                         SchedulerOptions scheduler);

}  // namespace platoon
