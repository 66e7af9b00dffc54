#pragma once

// A policy is an action. In its turn, a group is put to each action of actions/actions.cc in order,
// until one decides something.

#include <any>
#include <memory>
#include <variant>
#include <vector>

#include "scheduler/engine_memory.h"
#include "scheduler/placement/attempt.h"
#include "scheduler/queue/backlog.h"
#include "scheduler/queue/queue_tree.h"
#include "scheduler/state/cluster_state.h"
#include "scheduler/stats.h"

namespace platoon {

// What an action works with. It all outlives the action.
struct Context {
  ClusterState& state;
  QueueTree& queues;
  Index& index;
  Backlog& backlog;
  Plan& plan;  // Of the cycle under way.
};

// The members that have seats in the attempt start.
struct Start {
  std::vector<Hold*> displaced;  // Other groups' holds, which end.
};

// The group goes on waiting, for room that is held for it from now on.
struct HoldRoom {
  const HoldKind* kind = nullptr;
  std::vector<PodOnNode> seats;
  TimeSpan span;
  std::vector<Hold*> displaced;
  std::vector<const TrackedPod*> victims;
  std::vector<PodOnNode> new_seats;  // For the successors of victims that are moved.
  Eviction eviction;                 // Its cause and message, if there are victims.
  bool nominates = false;            // The pods are told their nodes.
  bool retries = false;  // A new hold gives it new rights, so it is tried again at once.
  Blocked meanwhile;
};

using ActionResult = std::variant<Start, HoldRoom, Blocked>;

class Action {
 public:
  virtual ~Action() = default;

  // The group's own holds are lifted, and `earlier` is what the actions before this one found.
  // Change the cluster only through the attempt's transaction: all but a Start is undone.
  virtual ActionResult attempt(Attempt& /*attempt*/, const Blocked& /*earlier*/) {
    return Blocked();
  }

  // For a group that has just been admitted, because it has changed or a timer of its is due.
  virtual void reconcile(Group& /*group*/) {}
  // The group has no pods left. Returns whether it must stay, for its holds. If not, it is
  // forgotten.
  virtual bool wind_up(Group& /*group*/) { return false; }
  virtual void forget(const Group& /*group*/) {}
  virtual void observe(const ObjectChange& /*change*/) {}
  // Before a node is stored. `before` is null if it is new.
  virtual void observe_node(const NodeState* /*before*/, const Node& /*after*/) {}
  // Before the backlog is woken, with the nodes that may have more room than they had.
  virtual void observe_relief(const NodeSet& /*nodes*/) {}

  // After the reviews that begin a step, and before its first turn.
  virtual void prepare_line() {}
  // After the last turn of a cycle.
  virtual void finish_cycle() {}

  // The kinds of hold that it makes.
  virtual std::vector<const HoldKind*> hold_kinds() const { return {}; }
  virtual void report(Stats& /*stats*/) const {}
  // What it remembers, for a snapshot: a value without pointers into the engine.
  virtual std::any save() const { return {}; }
  virtual void restore(const std::any& /*saved*/) {}
  // The part of that which another process needs.
  virtual void remember(EngineMemory& /*memory*/) const {}
  virtual void recall(const EngineMemory& /*memory*/) {}
};

// In the order in which they are asked.
std::vector<std::unique_ptr<Action>> make_actions(const Context& context);

}  // namespace platoon
