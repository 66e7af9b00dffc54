#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "scheduler/engine_memory.h"
#include "scheduler/event.h"
#include "scheduler/gpu_usage.h"
#include "scheduler/plan.h"
#include "scheduler/profile.h"
#include "scheduler/stats.h"

namespace platoon {

// All that an engine knew at one moment. It never changes, and any thread may read it.
struct EngineSnapshot;

struct PodReport {
  PodRef pod;
  std::string user;
  double gpus = 0;
  bool is_own = false;
};

// The objects that an engine has, in no particular order. A pod whose bind is out is bound here.
struct Contents {
  std::vector<Node> nodes;
  std::vector<Pod> pods;
  std::vector<ObjectChange> objects;
};

// The engine: events and the time go in, plans come out. It does no I/O, and the same objects give
// the same plan in whatever order they arrive. Not thread-safe.
class Scheduler {
 public:
  explicit Scheduler(SchedulerOptions options);
  // Goes on from the snapshot, as if the writes that were under way had succeeded.
  Scheduler(SchedulerOptions options, const EngineSnapshot& snapshot);
  ~Scheduler();

  // Takes note of a change. Nothing is decided until the next cycle.
  void apply(Event event);

  // Places all that can be placed. The pods of the plan's binds use their nodes from now on.
  // `now` never goes back.
  Plan cycle(Time now);
  // A part of a cycle that takes some tens of milliseconds at most, for a driver that must answer
  // events in between. If its plan is unfinished, call it again. A long search then goes on in
  // turns with the groups behind it, which cannot take the room that it has chosen so far.
  Plan step(Time now);
  // All that it has done, in the units of work.h.
  int64_t work() const;

  // Brings the figures up to date with the events, as a cycle would, and decides nothing.
  void catch_up(Time now);
  // For a standby, which runs no cycles: frees what has come and gone.
  void idle();

  // Every pod that waits, by priority and age, with its message brought up to date.
  // Call it after a cycle.
  std::vector<Wait> waiting();
  // The names of the jobs that wait, in the order in which queues and users would get their turns.
  // Call it after a whole cycle.
  std::vector<std::string> line();
  std::vector<PodReport> pods() const;  // In no particular order.
  Contents contents() const;
  EngineMemory memory() const;
  std::vector<PastUse> past_use() const;

  // Call it after a cycle.
  std::shared_ptr<const EngineSnapshot> snapshot() const;

  struct Rating {
    std::string node;
    int64_t score;  // The weighted sum.
  };
  // The nodes that would take `pod` now, best first. It changes nothing.
  std::vector<Rating> rate(const Pod& pod);

  // The GPU time from the last call up to the last cycle.
  UsageReport take_usage();

  GpuUsage gpu_usage() const;
  // Its cost follows the number of waiting pods. Call it after a cycle.
  Stats stats() const;

  // Null if there is no such node. Valid until the next apply().
  const NodeState* find_node(std::string_view name) const;
  const Pod* find_pod(const std::string& uid) const;
  // The run time that a pod declares, or else its queue's default. Call it after a cycle.
  std::optional<Duration> runtime_of(const std::string& uid) const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace platoon
