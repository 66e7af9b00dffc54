#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "scheduler/placement/layout.h"
#include "scheduler/queue/blocked.h"

namespace platoon {

class QueueTree;

// Groups that did not start and need the same. While the first does not start, none does.
struct EquivalenceClass {
  struct Need {
    std::vector<std::shared_ptr<const ShapeEvaluator>> evaluators;
    int pods = 0;
    std::vector<std::string> required;
    std::string clique_key;
    Constraints constraints;
    const Queue* queue = nullptr;
    int32_t priority = 0;
    bool preempts = false;
    bool is_protected = false;
    bool is_extra = false;
    bool mixes_models = false;
    bool is_behind = false;        // Another is first in its strict queue.
    const Group* alone = nullptr;  // Set if no other group can be known to need the same.

    auto operator<=>(const Need&) const = default;
  };

  Group& first() const { return **groups.begin(); }

  const Need* need = nullptr;
  uint64_t fingerprint = 0;  // Of the constraints, when a group last failed.
  Blocked last_failure;
  bool has_new_reason = false;  // The failure before that had another.
  bool is_deferred = false;     // It is due again once all others have had their turn.
  // Whether it would fit the empty nodes, and as of which layout of the cluster.
  mutable std::optional<std::pair<bool, uint64_t>> fits_empty;
  std::set<Group*, ByQueueKey> groups;
  std::map<Group*, Duration, ByQueueKey> loans;  // Those that could backfill, and for how long.
};

// The groups that are to be tried, and those that wait for an event that could help them.
// A group's order and queue may change only while it is not in here.
class Backlog {
 public:
  using Ordered = std::set<Group*, ByQueueKey>;

  // What has happened since the last wake().
  struct News {
    const NodeSet& relieved_nodes;
    bool budgets = false;
    bool holds = false;
    bool is_of_this_cycle = false;  // It comes from the turns of other groups.
  };

  Backlog(const Cluster& cluster, const QueueTree& queues) : cluster_(cluster), queues_(queues) {}

  void push(Group& group);
  // The first of the groups that are due, or null. Follow with park() or remove().
  Group* pop();
  // `members` are those of the attempt that failed; without any, it is behind another group.
  EquivalenceClass& park(Group& group, std::span<const Member> members, bool is_alone,
                         Blocked blocked);
  void remove(Group& group);

  // The groups of a queue that are due or have failed, in the order of the line.
  const Ordered& waiting_in(const Queue& queue) { return waiting_[&queue]; }
  // The first group of each class that has failed, in the order of the line.
  std::vector<Group*> first_of_each_class() const;

  // The class of an earlier group that needs the same and has failed, or null.
  const EquivalenceClass* class_ahead_of(const Group& group, std::span<const Member> members) const;
  // The group that must start before this one may, if its queue is strict.
  const Group* ahead_of(const Group& group) const;

  // Makes due the first group of each class that the news, or a change among the pods that its
  // constraints count, could help.
  void wake(const News& news);
  // Each eviction might help most of a long backlog to evict too, and asking costs a search. So
  // within a cycle only room that needs no victim wakes a class at once, and the rest waits for
  // this.
  void wake_deferred();
  void wake_all();
  void wake_for_shares();
  // Makes due every group that waits under a constraint, which may now be another.
  void wake_constrained();

 private:
  void leave_class(Group& group, bool was_due);
  bool has_room(const EquivalenceClass& waiting, const NodeSet& nodes, bool with_victims) const;

  const Cluster& cluster_;
  const QueueTree& queues_;
  std::map<const Queue*, Ordered> due_;
  std::map<const Queue*, Ordered> waiting_;
  std::map<const Queue*, Ordered> strict_;
  std::map<EquivalenceClass::Need, EquivalenceClass> classes_;
  std::set<EquivalenceClass*> constrained_;
  Group* popped_ = nullptr;
};

}  // namespace platoon
