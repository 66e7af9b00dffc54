#pragma once

// Who has used the GPUs.

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "model/time.h"

namespace platoon {

using Day = std::chrono::sys_days;  // In UTC.

struct UsageAccount {
  // For the pods of other schedulers that name no queue.
  static constexpr std::string_view kNoQueue = "(none)";

  std::string queue;
  std::string ns;
  std::string user;
  std::string model;

  auto operator<=>(const UsageAccount&) const = default;
};

struct GpuSeconds {
  double used = 0;
  double lost = 0;  // Work that an eviction has thrown away, on the day of that eviction.

  GpuSeconds& operator+=(const GpuSeconds& more) {
    used += more.used;
    lost += more.lost;
    return *this;
  }
  bool operator==(const GpuSeconds&) const = default;
};

using DailyUsage = std::map<Day, std::map<UsageAccount, GpuSeconds>>;

inline void add_usage(DailyUsage& usage, const DailyUsage& more) {
  for (const auto& [day, accounts] : more) {
    for (const auto& [account, seconds] : accounts) usage[day][account] += seconds;
  }
}

// A decaying mean. For a user it is in GPUs. For a queue, which has no `ns`, it is the part of the
// cluster that it has borrowed.
struct PastUse {
  std::string queue;
  std::string ns;
  std::string user;
  double amount = 0;

  bool operator==(const PastUse&) const = default;
};

// An engine reports the days' use since its last report. To a new engine, the same says that all
// use before `until` is counted.
struct UsageReport {
  static constexpr std::string_view kKind = "UsageReport";

  Time until = Time::min();
  DailyUsage days;
  std::vector<PastUse> past;
};

// One run of a job, from its first bind to the end of its last pod.
struct FinishedJob {
  enum class Outcome { kSucceeded, kDeleted, kFailed, kEvicted };  // The last that applies counts.

  std::string name;
  std::string uid;  // Of its last pod.
  UsageAccount account;
  Outcome outcome = Outcome::kSucceeded;
  int pods = 0;
  GpuSeconds seconds;
  Time created = Time::max();
  Time started = Time::max();
  Time ended = Time::min();
};

}  // namespace platoon
