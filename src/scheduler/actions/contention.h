#pragma once

#include <functional>
#include <optional>

#include "scheduler/actions/reserve.h"
#include "scheduler/plan.h"
#include "scheduler/queue/backlog.h"
#include "scheduler/state/budgets.h"

namespace platoon {

// What a group that does not fit the free room can still do: use room that is held for another,
// evict, or reserve.
class Contention {
 public:
  struct Outcome {
    LastFailure standing;
    std::optional<Time> retry_at;
    bool is_behind_reservation = false;
  };

  Contention(Cluster& cluster, PodCache& pod_cache, Holds& holds, const QueueTree& queues,
             Backlog& backlog, Plan& plan)
      : cluster_(cluster),
        pod_cache_(pod_cache),
        holds_(holds),
        queues_(queues),
        backlog_(backlog),
        plan_(plan),
        reserver_(cluster, pod_cache, holds, queues) {}

  // Calls `seat` with the holds lifted that give way to the group, and returns whether it did seat
  // it. Otherwise `outcome` says whose hold is in the way, if any is.
  bool use_held_room(Group& group, Attempt& attempt, const std::function<bool()>& seat, Time now,
                     Outcome& outcome);
  // For a group that has not started, whose own hold is lifted.
  void press(Group& group, Attempt& attempt, Time now, Outcome& outcome);
  // Makes due the next of the line that can use the reserved nodes.
  void offer_backfill(const EquivalenceClass& line, Group& after, Time now);

  // Makes due the lines that could gain from a change on these nodes.
  void wake(const absl::flat_hash_set<NodeId>& nodes, Time now);
  void observe(const ObjectChange& change);
  Budgets& budgets() { return budgets_; }

 private:
  bool gives_way(const Hold& hold, const Group& group) const;
  void displace(const Holds::Lift& lifted, std::span<const Assignment> seats, const Group* spared);
  bool may_find_victims(const Group& group) const;
  bool preempt(Group& group, Attempt& attempt, Time now, Outcome& outcome);
  bool could_gain(const EquivalenceClass& line, const absl::flat_hash_set<NodeId>& nodes) const;

  Cluster& cluster_;
  PodCache& pod_cache_;
  Holds& holds_;
  const QueueTree& queues_;
  Backlog& backlog_;
  Plan& plan_;
  Reserver reserver_;
  Budgets budgets_;
  bool has_new_budgets_ = false;
  bool had_reservation_ = false;
};

}  // namespace platoon
