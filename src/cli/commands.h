#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/registry.h"
#include "kubeclient/logging.h"
#include "live/daemon.h"

namespace platoon {

// What each command does once its flags are read. Each returns the exit status.

inline constexpr int kFailure = 1;
inline constexpr int kBadInput = 2;

struct RunFlags {
  std::string config;
  std::string kubeconfig;
  std::optional<bool> leader_elect;
  bool allow_default_scheduler = false;
  DaemonOptions daemon;
  LogOptions log;
};
int run_command(const RunFlags& flags, const Registry& registry);

struct SimulateFlags {
  std::vector<std::string> files;
  std::string config;
  std::string output = "table";
  std::string now;
  bool timing = false;
};
int simulate_command(const SimulateFlags& flags, const Registry& registry);

int default_config_command();
int check_config_command(const std::string& path, const Registry& registry);

}  // namespace platoon
