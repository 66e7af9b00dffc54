#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/node_selector.h"
#include "model/time.h"

namespace platoon {

// By resource. "nvidia.com/gpu@NVIDIA-H100" is that resource on the nodes of that GPU model.
using Quota = std::map<std::string, int64_t, std::less<>>;

struct QueueSpec {
  static constexpr std::string_view kKind = "Queue";
  static constexpr std::string_view kDefault = "default";
  static constexpr std::string_view kJobs = "jobs";

  std::string name;
  std::string parent;
  double weight = 1;  // Divides what is left after guarantees among siblings.
  Quota guaranteed;
  Quota limit;
  std::vector<std::string> namespaces;  // If set, it is their default queue and takes no others.
  bool is_strict = false;               // No job passes an earlier one.
  bool is_reclaimable = true;
  bool is_open = true;
  // Queues above it that are defined nowhere else, from the top, with their weights.
  std::vector<std::pair<std::string, double>> ancestors;
  int32_t priority = 0;  // Among siblings, a higher one gets the surplus first.
  bool is_shortest_first = false;
  // For each user, over the queues below it too. kJobs counts the jobs that run.
  Quota user_limit;

  // The rest holds for the queues below it too.
  std::optional<NodeSelector> nodes;  // Its pods go only there.
  // How long its jobs are safe from those of their own queue, and from those of others.
  std::optional<Duration> min_runtime;
  std::optional<Duration> min_runtime_before_reclaim;
  std::optional<Duration> default_runtime;  // For jobs that declare none.
  std::optional<Duration> max_runtime;      // After this, a waiting job may evict them.
  std::optional<Duration> max_notice;       // Before an eviction.
  std::optional<bool> is_movable;           // For jobs that do not say.

  bool operator==(const QueueSpec&) const = default;
};

// The settings that may change while the scheduler runs.
struct Policy {
  std::vector<QueueSpec> queues;
  Duration half_life = std::chrono::days(7);  // How fast past use decays.
  bool evicts = true;
  int evictions_per_minute = 600;
  Duration reclaim_patience = std::chrono::hours(1);  // How long an outsized plan waits.
  double idle_budget = 0.015;  // The part of the GPU time that reservations may leave idle.
  Duration max_notice = std::chrono::minutes(5);  // For the queues that state none.
  int moves_per_day = 3;                          // Of one job.
  // These two are for the offline commands, to ask what would be.
  bool is_all_movable = false;
  bool moves_at_any_cost = false;

  bool operator==(const Policy&) const = default;
};

}  // namespace platoon
