#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/state/claim_users.h"
#include "scheduler/state/group.h"
#include "scheduler/state/group_objects.h"
#include "scheduler/state/keyed_set.h"

namespace platoon {

class QueueTree;

// The pods that matter, their groups, and the node that each uses.
class PodCache {
 public:
  // What has changed since it was last taken.
  struct Changes {
    absl::flat_hash_set<Group*> groups;
    absl::flat_hash_set<NodeId> relieved_nodes;  // They may now take a pod that they did not.
  };

  PodCache(Cluster& cluster, const SchedulerOptions& options, QueueTree& queues);

  void set_pod(Pod&& pod);
  void delete_pod(const std::string& uid);
  void observe(const ObjectChange& change) { objects_.observe(change, changes_.groups); }

  std::shared_ptr<const ShapeEvaluator> evaluator_for(const Pod& pod) {
    return evaluators_[profile_of(pod).value_or(0)].evaluator_for(pod);
  }
  TrackedPod* find(const std::string& uid) const;
  const Policy& policy() const { return options_->policy; }

  // For a pod that a trial has left on the node.
  void occupy(TrackedPod& pod, NodeId node);
  // Takes a pod that is not bound off its node.
  void release(TrackedPod& pod);
  // From now on they count as terminating, unless they are pardoned.
  Eviction evict(std::span<const TrackedPod* const> victims, Eviction eviction);
  void pardon(TrackedPod& pod);

  // Of the pods on nodes.
  const absl::flat_hash_set<TrackedPod*>& terminating() const { return terminating_; }
  int32_t lowest_priority() const;
  bool has_pods_that_accept_eviction() const { return accepting_ > 0; }

  // Works out from its pods whether and in which turn a group is tried.
  void admit(Group& group);
  // Frees a group that has no pods.
  void erase(Group& group);
  void touch_all_groups();
  // Describes anew the pods that use these claims.
  void refresh_claims(DeviceTracker::Changes changes);
  // After the queues have changed.
  void reassign_accounts();

  Changes& changes() { return changes_; }

 private:
  // The index of the profile that schedules the pod, if any.
  std::optional<size_t> profile_of(const Pod& pod) const;
  bool names_profile(const Pod& pod) const;
  void confirm(TrackedPod& pod, const Pod& bound);
  void enter(TrackedPod& pod, Stage stage, NodeId node, std::optional<Membership> membership);
  void count(TrackedPod& pod, int sign);
  void note_arrival(NodeId node);
  void note_vacancy(const TrackedPod& pod);
  void leave(TrackedPod& pod);
  Queue* account_of(const TrackedPod& pod, const std::string& queue) const;
  Members members_of(Group& group);
  void expect_members(Group& group, Members& members);

  Cluster* cluster_;
  const SchedulerOptions* options_;
  QueueTree* queues_;
  std::vector<EvaluatorPool> evaluators_;  // By profile.
  std::vector<WorkloadPlugin*> followers_;
  KeyedSet<TrackedPod, &TrackedPod::uid> pods_;
  KeyedSet<Group, &Group::key> groups_;
  GroupObjects objects_;
  ClaimUsers claim_users_;
  absl::flat_hash_set<TrackedPod*> terminating_;
  std::map<int32_t, int> priorities_;  // Of the pods that some profile might evict.
  bool evicts_any_pod_ = false;
  int accepting_ = 0;
  Changes changes_;
};

}  // namespace platoon
