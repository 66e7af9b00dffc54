#pragma once

#include <string>
#include <tl/expected.hpp>

#include "config/config.h"
#include "live/status_server.h"

namespace platoon {

// `platoon run`: watches in, the engine's plans out as API writes.

struct DaemonOptions {
  StatusServer::Options ports;
  bool dry_run = false;  // Write nothing; log what would be bound.
  bool evicts = true;
  std::string config_path;  // Read again when it changes.
};

struct DaemonError {
  bool bad_input = false;  // The user's files or flags are at fault.
  std::string message;
};

// Schedules until SIGTERM or SIGINT. Call it before the process has other threads, since it blocks
// those signals.
[[nodiscard]] tl::expected<void, DaemonError> run_daemon(const DaemonOptions& options,
                                                         Config config, const Registry& registry);

}  // namespace platoon
