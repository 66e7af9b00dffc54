#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "scheduler/state/claim_users.h"
#include "scheduler/state/group.h"
#include "scheduler/state/group_objects.h"
#include "scheduler/state/keyed_set.h"
#include "scheduler/state/usage/users.h"

namespace platoon {

// Where a lost member was.
struct Vacancy {
  TrackedPod pod;
  std::string node;
  bool has_failed = false;
};

// The pods that matter, their groups, and the node that each uses.
class PodCache {
 public:
  // What has changed since it was last taken.
  struct Changes {
    absl::flat_hash_set<Group*> groups;
    // Large gangs in which pods have only started, succeeded or left, with those that have left.
    absl::flat_hash_map<Group*, std::vector<const Pod*>> resized;
    absl::flat_hash_set<NodeId> relieved_nodes;  // They may now take a pod that they did not.
    absl::flat_hash_map<const Group*, std::vector<Vacancy>> vacancies;
    // The bound pods that are new or have changed, if the engine keeps usage.
    absl::flat_hash_set<const TrackedPod*> bound;

    bool has(Group& group) const { return groups.contains(&group) || resized.contains(&group); }
  };

  // Where a pod is charged, by its own marks.
  using QueueFor = std::function<Queue*(const TrackedPod&)>;
  using Pods = KeyedSet<TrackedPod, &TrackedPod::uid>;
  using PodSet = absl::flat_hash_set<const TrackedPod*>;
  using Groups = KeyedSet<Group, &Group::key>;

  PodCache(Cluster& cluster, const SchedulerOptions& options, QueueFor queue_for);

  // `is_own` says of a new pod that the engine has placed it, whichever scheduler it names.
  void set_pod(Pod&& pod, bool is_own = false);
  void delete_pod(const std::string& uid, bool has_failed = false);
  // For an object that a GroupPlugin may look up.
  void observe(const ObjectChange& change);
  // Describes anew the pods that use these claims.
  void refresh_claims(DeviceTracker::Changes changes);

  // Both in no particular order.
  const Pods& pods() const { return pods_; }
  const Groups& groups() const { return groups_; }
  TrackedPod* find(const std::string& uid) const;
  const std::string& node_name(const TrackedPod& pod) const {
    return cluster_->state(pod.node).node().name;
  }
  // The first profile, for a pod that names none.
  const Profile& profile_for(const Pod& pod) const {
    return options_->profiles[profile_of(pod).value_or(0)];
  }
  bool schedules(const Pod& pod) const { return profile_of(pod).has_value(); }
  bool is_marked_protected(const Pod& pod) const;
  std::shared_ptr<const ShapeEvaluator> evaluator_for(
      const Pod& pod, const std::vector<std::string>& avoided = {}) {
    return evaluators_[profile_of(pod).value_or(0)].evaluator_for(pod, avoided);
  }

  // Fills in a pod that has ended and is not tracked: its owners' marks, its job and its queue.
  std::optional<Membership> describe(TrackedPod& pod);
  // For a pod on a node that has moved to another queue.
  void recharge(TrackedPod& pod);
  // What a pod counts for in its user's turn, in thousandths of a GPU.
  int64_t weight_of(const Pod& pod) const;
  Users& users() { return users_; }
  const Users& users() const { return users_; }

  // For a pod that a committed transaction has left on the node.
  void occupy(TrackedPod& pod, NodeId node);
  // Takes a pod that is not bound off its node.
  void release(TrackedPod& pod);
  // In between, the pod counts as terminating.
  void start_eviction(TrackedPod& pod);
  void cancel_eviction(TrackedPod& pod);

  // Of the pods on nodes.
  // How many are terminating on each node that has any.
  const absl::flat_hash_map<NodeId, int>& vacating() const { return vacating_; }
  // Those that are terminating, and were in the gang until then.
  std::vector<const TrackedPod*> leavers_of(const Group& group) const;
  int32_t lowest_priority() const;
  bool has_pods_that_accept_eviction() const { return accepting_ > 0; }
  bool has_movable_pods() const { return movable_ > 0; }
  bool has_pods_that_ask_notice() const { return asking_notice_ > 0; }
  // Those that state a checkpoint, and those that have an `evict-at`.
  const PodSet& reporters() const { return reporters_; }
  const PodSet& warned() const { return warned_; }
  // Recounts those. Returns the first difference in words, if there is any.
  std::string audit() const;

  // Both by job_name(). A new keeper counts as changed.
  Group& keeper_for(const std::string& job);
  Group* find_keeper(const std::string& job) const;
  // That of the pod's job, with its profile, queue and priority.
  Group& keeper_like(const TrackedPod& pod);
  // Frees a group that has no pods.
  void erase(Group& group);
  void touch_all_groups();
  // Marks a group as changed because some of its pods have started.
  void note_start(Group& group);
  // Frees the names of the resources that are not `in_use`, and that no pod or node has.
  void forget_resources(absl::flat_hash_set<ResourceId> in_use);
  void forget_idle_users();
  GroupObjects& objects() { return objects_; }
  Changes& changes() { return changes_; }

 private:
  // The index of the profile that schedules the pod, if any.
  std::optional<size_t> profile_of(const Pod& pod) const;
  bool names_profile(const Pod& pod) const;
  // The gang that a pod is in, or was in before it began to terminate.
  std::optional<Membership> membership_of(Pod& pod, GroupObjects::Lookups& lookups);
  // Returns the pod if it is tracked from now on.
  TrackedPod* store(Pod&& pod, bool is_own, std::optional<Membership> membership);
  void refresh(TrackedPod& pod);
  void confirm(TrackedPod& pod, const Pod& bound);
  void enter(TrackedPod& pod, Stage stage, NodeId node, std::optional<Membership> membership);
  void count(TrackedPod& pod, int sign);
  void count_use(TrackedPod& pod, int sign);
  void list_times(const TrackedPod& pod, int sign);
  void note_arrival(NodeId node);
  void note_vacancy(const TrackedPod& pod, bool has_failed = false);
  void leave(TrackedPod& pod);

  Cluster* cluster_;
  const SchedulerOptions* options_;
  QueueFor queue_for_;
  std::vector<EvaluatorPool> evaluators_;  // By profile.
  std::vector<WorkloadPlugin*> followers_;
  Pods pods_;
  Groups groups_;
  GroupObjects objects_;
  ClaimUsers claim_users_;
  absl::flat_hash_map<NodeId, int> vacating_;
  std::set<std::pair<size_t, const TrackedPod*>> leavers_;  // By their former gang.
  std::map<int32_t, int> priorities_;  // Of the pods that some profile might evict.
  bool evicts_any_pod_ = false;
  int accepting_ = 0;
  int movable_ = 0;
  int asking_notice_ = 0;
  PodSet reporters_;
  PodSet warned_;
  Users users_;
  Changes changes_;
};

}  // namespace platoon
