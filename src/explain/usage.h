#pragma once

// GPU-hours for people: from a recording, and as a table, JSON or CSV.

#include <optional>
#include <string>
#include <vector>

#include "scheduler/profile.h"
#include "scheduler/usage.h"
#include "snapshot/recording.h"

namespace platoon {

// Counts as a leader would have that saw the same. Every pod is taken for platoon's.
UsageReport usage_of(Recording recording, SchedulerOptions options, Time since, Time until);

inline const std::vector<std::string> kUsageColumns = {"queue", "namespace", "user",
                                                       "model", "day",       "month"};

struct UsageTable {
  std::vector<std::string> columns;  // Of kUsageColumns.
  std::map<std::vector<std::string>, GpuSeconds> rows;
  std::optional<Time> since;  // Both are unset if nothing has been counted.
  std::optional<Time> until;
};

// An empty `ns` stands for all.
UsageTable sum_up(const DailyUsage& days, std::vector<std::string> columns, const std::string& ns);

std::string to_table(const UsageTable& table);
std::string to_json(const UsageTable& table);
std::string to_csv(const UsageTable& table);

}  // namespace platoon
