#pragma once

// How many nodes, and which guarantees, keep each queue's p95 wait within a target.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "replay/capacity/fleet.h"
#include "replay/capacity/guarantees.h"

namespace platoon {

// For the size under the configuration as it is, and as many again for guarantees.
inline constexpr size_t kMostReplaysOfSearch = 24;
// The wait of a job that never starts.
inline constexpr Duration kEndlessWait = Duration::max();

struct QueueWaits {
  std::string name;
  int jobs = 0;
  int never_started = 0;
  Duration p95{};  // Among all its jobs.
  Duration max{};
};

struct UnstartedJob {
  size_t job;  // In the scenario.
  std::string why;
  // The size is too small for it, however long it waits: the largest size starts it.
  bool is_shut_out = false;
};

// One replay.
struct SizeTrial {
  int nodes = 0;
  int64_t gpus = 0;
  GuaranteeRule rule = GuaranteeRule::kAsConfigured;
  std::vector<QueueSpec> queues;  // As they were replayed.
  History::Ending ending = History::Ending::kDone;
  std::vector<QueueWaits> waits;        // The worst first. Empty if the replay was broken off.
  std::vector<UnstartedJob> unstarted;  // Those that are shut out first, then the largest.
  bool meets = false;

  Duration p95() const { return waits.empty() ? kEndlessWait : waits[0].p95; }
  bool shuts_out() const { return !unstarted.empty() && unstarted[0].is_shut_out; }
};

struct CapacityPlan {
  Duration target{};
  std::vector<SizeTrial> trials;  // In the order of their replays. The first is the largest.
  // Into `trials`. The second is the best under the configuration as it is.
  std::optional<size_t> answer;
  std::optional<size_t> as_configured;
  bool is_cut_short = false;      // The replays ran out.
  std::string gpu_resource;       // That of the guarantees.
  std::string why_no_guarantees;  // A sentence, if there are several queues and none were tried.
};

struct CapacityQuestion {
  Duration target{};
  int most_nodes = 0;
  // Plugins keep state, so each replay needs its own.
  std::function<Result<SchedulerOptions>()> make_options;
  std::function<void(size_t number, const SizeTrial&)> on_trial;
};

// A size meets the target if each queue's p95 wait does, and it shuts out no job.
[[nodiscard]] Result<CapacityPlan> plan_capacity(const Scenario& scenario, const Fleet& fleet,
                                                 const CapacityQuestion& question);

}  // namespace platoon
