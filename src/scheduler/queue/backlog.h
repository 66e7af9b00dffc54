#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "scheduler/placement/layout.h"
#include "scheduler/queue/blocked.h"
#include "scheduler/queue/lineup.h"

namespace platoon {

// Groups that did not start and need the same. While the first does not start, none does.
struct EquivalenceClass {
  struct Need {
    std::vector<std::shared_ptr<const ShapeEvaluator>> evaluators;
    int pods = 0;
    std::vector<std::string> required;
    std::string clique_key;
    Constraints constraints;
    const Queue* queue = nullptr;
    const User* user = nullptr;  // Each user's first job is tried, in the order of their turns.
    int32_t priority = 0;
    bool preempts = false;
    bool is_protected = false;
    bool is_extra = false;
    bool spares_overdue = false;
    bool mixes_models = false;
    bool is_behind = false;        // Another is first in its strict queue.
    const Group* alone = nullptr;  // Set if no other group can be known to need the same.

    auto operator<=>(const Need&) const = default;
  };

  Group& first() const { return **groups.begin(); }

  uint64_t sum_of(uint64_t (Constraint::*print)() const) const {
    uint64_t sum = 0;
    for (const auto& constraint : need->constraints) sum += ((*constraint).*print)();
    return sum;
  }

  const Need* need = nullptr;
  uint64_t fingerprint = 0;  // Of the constraints, when a group last failed.
  uint64_t repellers = 0;    // Of the constraints, when the backlog last looked.
  std::vector<std::string> topology_keys;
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
    NodeSet relieved_nodes;    // They may take a pod that they did not.
    NodeSet changed_nodes;     // Those of them whose Node object is new or has changed.
    NodeSet relabelled_nodes;  // Only their labels or annotations have changed.
    bool has_changes = false;  // A pod may have come onto a node.
    bool objects = false;      // Those that constraints read.
    // These are as in WakeOn.
    bool layout = false;
    bool checkpoints = false;
    bool budgets = false;
    bool holds = false;
    bool searches = false;
    bool shares = false;

    void add(const News& more);
  };

  Backlog(ClusterState& state, QueueTree& queues)
      : cluster_(state.cluster), budgets_(state.budgets), due_(queues, state.pods.users()) {}

  // backlog.cc: the line.

  void push(Group& group);
  // The first of the groups that are due, or null. Follow with park(), remove() or suspend().
  Group* pop();
  // In between, the group keeps its place in line, and is not handed out.
  void suspend(Group& group);
  void resume(Group& group);
  bool is_suspended(const Group& group) const { return suspended_.contains(&group); }
  // `members` are those of the attempt that failed; without any, it is behind another group.
  EquivalenceClass& park(Group& group, std::span<const Member> members, bool is_alone,
                         Blocked blocked);
  void remove(Group& group);
  // Until it is due again, it holds up nobody in a strict queue.
  void step_aside(Group& group);

  // The groups of a queue that are due or have failed, in the order of the line.
  const Ordered& waiting_in(const Queue& queue) { return waiting_[&queue]; }

  // The class of an earlier group that needs the same and has failed, or null.
  const EquivalenceClass* class_ahead_of(const Group& group, std::span<const Member> members) const;
  // The group that must start before this one may, if its queue is strict.
  const Group* ahead_of(const Group& group) const;

  // backlog_wake.cc: who is tried again.

  // Makes due the first group of each class that the news, or a change among the pods that its
  // constraints count, could help. `is_within_cycle`: some groups have had their turn.
  void wake(const News& news, bool is_within_cycle);
  // For a group that has just been parked after several slices.
  bool could_have_helped(Group& group, const News& missed);
  // Each eviction might help most of a long backlog to evict too, and asking costs a search. So
  // within a cycle only room that needs no victim wakes a class at once, and the rest waits for
  // this.
  void wake_deferred();
  void wake_for_shares();
  // For a node of which only labels or annotations change: call the first before, and the second
  // after, with the keys of the labels that differ.
  std::vector<int> answers_on(const NodeState& node) const;
  void wake_for_labels(const NodeState& node, std::span<const int> answers_before,
                       std::span<const std::string> keys, bool moves_in_network);

 private:
  void leave_class(Group& group, bool was_due);
  void wake_constrained(const News& news);
  bool could_help(EquivalenceClass& waiting, const News& news);
  bool has_room(EquivalenceClass& waiting, const NodeSet& nodes, bool with_victims);

  const Cluster& cluster_;
  Budgets& budgets_;
  Lineup due_;
  std::map<const Queue*, Ordered> waiting_;
  std::map<const Queue*, Ordered> strict_;
  std::map<EquivalenceClass::Need, EquivalenceClass> classes_;
  std::set<EquivalenceClass*> constrained_;
  absl::flat_hash_set<const Group*> suspended_;
  Group* popped_ = nullptr;
  bool has_deferred_ = false;
};

}  // namespace platoon
