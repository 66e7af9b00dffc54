#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/scheduler.h"
#include "sim/controllers.h"
#include "snapshot/snapshot.h"

namespace platoon {

struct Placement {
  Bind bind;
  std::vector<int> gpus;  // Empty unless the node's links are known.
  std::vector<ClaimedDevice> devices;
  GpuAmount claimed_gpus;
};

// A pod whose successor runs on another node.
struct PodMove {
  PodRef pod;
  std::string from;
  std::string to;
  std::string beneficiary;
  Duration notice{};
};

struct Simulation {
  std::vector<Placement> placements;  // In the order of the decisions.
  std::vector<Wait> pending;          // By priority and age.
  std::vector<std::string> line;      // As Scheduler::line().
  std::vector<Eviction> preemptions;
  std::vector<PodMove> moves;
  std::vector<ObjectChange> claims;  // The resource claims that end up allocated.
  std::vector<std::string> warnings;
  GpuUsage before;
  GpuUsage after;
};

// Schedules every pending pod until nothing more can move. Binds succeed, and a node whose GPUs
// are known reports them after each cycle, as its agent would. A pod that is moved is made again.
Simulation simulate(Snapshot snapshot, SchedulerOptions options);

}  // namespace platoon
