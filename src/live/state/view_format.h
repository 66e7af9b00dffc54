#pragma once

// What a leader publishes, so that the commands answer as it would and the next one goes on.

#include <string>
#include <string_view>

#include "config/config.h"
#include "scheduler/engine_memory.h"

namespace platoon {

inline constexpr const char* kViewTopic = "view";

// A running scheduler's configuration, as the JSON of Config::text.
struct RunningConfig {
  std::string at_start;
  std::string reloaded;   // Empty if the file has not changed. Only its queues and evictions count.
  bool may_evict = true;  // By the command line.

  // Each engine needs plugins of its own.
  [[nodiscard]] Result<Config> parse(const Registry& registry) const;
  bool operator==(const RunningConfig&) const = default;
};

struct SchedulerView {
  RunningConfig config;
  EngineMemory memory;

  bool operator==(const SchedulerView&) const = default;
};

// Small enough for a ConfigMap: if need be it leaves out the memory, part by part.
std::string write_view(SchedulerView view);
[[nodiscard]] Result<SchedulerView> read_view(std::string_view text);

}  // namespace platoon
