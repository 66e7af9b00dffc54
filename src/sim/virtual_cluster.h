#pragma once

#include <functional>
#include <optional>
#include <string>

#include "scheduler/scheduler.h"
#include "sim/api_server.h"
#include "sim/controllers.h"
#include "sim/event_queue.h"
#include "sim/gate_controller.h"
#include "sim/node_agents.h"
#include "snapshot/snapshot.h"

namespace platoon {

// The pod that a controller makes in place of an evicted one.
Pod successor_of(Pod pod, Time now);

// A cluster in simulated time, with an engine as its scheduler. Each write succeeds at once, and
// the engine hears of each change at once.
//
//   scheduled events --> ApiServer --> controllers, node agents --> engine
//                            ^------------- carry_out() <--- Plan ----'
//
// What a cluster does by itself belongs here: a new kind of decision in carry_out(), a reaction to
// a change in on_change(), and what takes time in schedule(). A driver only brings the workload.
class VirtualCluster {
 public:
  struct Options {
    Time start;
    // For victims. With none they go at once, and otherwise they stay until they are deleted.
    Duration grace_period{};
    bool has_node_agents = true;
    // The server keeps its own copy of each pod and node, which restart_scheduler() needs.
    bool stores_pods = false;
    // The engine works in bounded steps, as the daemon's does, and not in whole cycles.
    bool takes_steps = false;

    // `gpus` is empty unless the node's links are known.
    std::function<void(const Bind& bind, GpuSet gpus)> on_bind;
    std::function<void(const Victim& victim)> on_evict;
    std::function<void(const Event& event)> on_change;
  };

  // With no event left, the engine's timers get this long after the last event or bind.
  static constexpr Duration kPatience = std::chrono::hours(24 * 30);

  VirtualCluster(SchedulerOptions scheduler, Options options);
  VirtualCluster(const VirtualCluster&) = delete;
  VirtualCluster& operator=(const VirtualCluster&) = delete;

  // A change from outside. A pod gets its claims from the templates that are there by then.
  void apply(Event event);
  void load(Snapshot snapshot);
  // The pod succeeds, and stays. Deleting a member would leave its gang broken.
  void complete_pod(const std::string& uid);
  // A new engine that knows only the objects.
  void restart_scheduler(SchedulerOptions options);

  // A cycle of the engine, whose plan is left to the caller.
  Plan decide() { return options_.takes_steps ? scheduler_->step(now_) : scheduler_->cycle(now_); }
  void carry_out(const Plan& plan);
  // Both of these.
  Plan cycle();
  // Whether the last plan changed nothing, so that only time can bring more.
  bool is_settled() const { return is_settled_; }

  Time now() const { return now_; }
  // When an event was last played, or a pod bound.
  Time last_progress() const { return last_progress_; }
  // An event whose time has passed is due now.
  void schedule(ScheduledEvent event);
  // Plays the events up to `time`, with no cycle between them.
  void advance_to(Time time);
  // Advances to when the next cycle is due: for an event, for a timer of the engine, or now if the
  // cluster is not settled. Returns false, and stays, if none is due by `limit`.
  bool advance(Time limit = Time::max());

  Scheduler& scheduler() { return *scheduler_; }
  ApiServer& server() { return server_; }
  const ApiServer& server() const { return server_; }
  const ClaimController& claims() const { return claims_; }

 private:
  void start_scheduler(SchedulerOptions options);
  void on_change(Event event);
  void on_pod_end(const std::string& uid);
  void nominate(const Wait& wait);

  Options options_;
  ApiServer server_;
  ClaimController claims_{server_};
  GateController gates_;
  std::optional<Scheduler> scheduler_;
  std::optional<NodeAgents> agents_;

  EventQueue events_;
  Time now_;
  Time last_progress_;
  std::optional<Time> wake_at_;
  bool is_settled_ = false;
};

}  // namespace platoon
