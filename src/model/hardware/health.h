#pragma once

// What is known of a node's health, and of the faults that it has had.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/shared.h"
#include "model/time.h"

namespace platoon {

struct NodeCondition {
  std::string type;
  std::string status;

  auto operator<=>(const NodeCondition&) const = default;
};

// When a node will be out of service. An end of life has no end, and a mark that cannot be read no
// start.
struct MaintenanceWindow {
  Time start = Time::max();
  Time end = Time::max();

  auto operator<=>(const MaintenanceWindow&) const = default;
};

// What to do about a node, mildest first. From kExclude on it takes no pods.
enum class HealthAction : uint8_t {
  kNone,
  kAvoid,
  kExclude,
  kReplace,   // It is about to go, so seats are held elsewhere for the gangs' members on it.
  kEvacuate,  // Its jobs are evicted, each once it has such seats.
};

// One row of the table that says what the marks of monitors and platforms mean.
struct HealthSignal {
  enum class Source { kCondition, kLabel, kTaint, kDevice };

  Source source = Source::kCondition;
  std::string name;
  std::vector<std::string> values;  // Of the status, label or taint. None stands for any.
  HealthAction action = HealthAction::kExclude;
  bool is_planned = false;  // It tells of no fault, and of no opinion that could be wrong.
};

struct HealthPolicy {
  std::vector<HealthSignal> signals;  // For each mark of a node, the first that matches counts.
  int most_excluded_percent = 20;
  Duration evacuate_after = std::chrono::minutes(2);
};

// What the engine makes of a node.
struct NodeHealth {
  static constexpr int kMostRisk = 10;
  static constexpr const char* kMaintenance = "maintenance";  // The signal of a window.

  HealthAction action = HealthAction::kNone;
  SharedText signal;  // Why, such as "the condition GpuMemWatch".
  // By its past faults. Each level is about twice as likely to fail as the one below.
  int risk = 0;
  std::optional<Time> closes_at;  // The start of its next window.
  bool closes_soon = false;       // Soon enough for a job without a known end to mind.

  bool is_excluded() const { return action >= HealthAction::kExclude; }
  bool operator==(const NodeHealth&) const = default;
};

struct FaultRecord {
  double faults = 0;  // As of the last of them. Older ones count for less.
  Time last_fault;
  std::optional<Time> returned;  // Nothing while the fault lasts.

  bool operator==(const FaultRecord&) const = default;
};

// No object: what a leader has stored, for the next.
struct FaultHistory {
  static constexpr std::string_view kKind = "FaultHistory";

  std::map<std::string, FaultRecord> nodes;

  bool operator==(const FaultHistory&) const = default;
};

}  // namespace platoon
