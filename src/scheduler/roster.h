#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "scheduler/cluster.h"
#include "scheduler/group.h"
#include "scheduler/profile.h"

namespace platoon {

// The pods that matter, their groups, and the node that each uses.
class Roster {
 public:
  // What has changed since it was last taken.
  struct Changes {
    absl::flat_hash_set<Group*> groups;
    absl::flat_hash_set<NodeId> relieved_nodes;  // They may now take a pod that they did not.
  };

  Roster(Cluster& cluster, const SchedulerOptions& options);

  void set_pod(Pod pod);
  void delete_pod(const std::string& uid);
  void set_pod_group(PodGroup pod_group);
  void delete_pod_group(const std::string& ns, const std::string& name);

  std::shared_ptr<const Judge> judge_for(const Pod& pod) {
    return judges_[profile_of(pod).value_or(0)].judge_for(pod);
  }

  TrackedPod* find(const std::string& uid) const;
  TrackedPod& tracked(const Pod& pod) const { return *find(pod.uid); }

  // Takes a pod that is not bound off its node.
  void release(TrackedPod& pod);

  // Works out from its pods whether and in which turn a group is tried.
  void admit(Group& group) const;
  // Frees a group that has no pods.
  void erase(Group& group);

  Changes& changes() { return changes_; }

 private:
  struct PodGroupEntry {
    std::optional<PodGroup> object;
    absl::flat_hash_set<Group*> groups;
  };

  // The index of the profile that schedules the pod, if any.
  std::optional<size_t> profile_of(const Pod& pod) const;
  void enter(TrackedPod& pod, Stage stage, NodeId node, std::optional<Membership> membership);
  void note_arrival(NodeId node);
  void leave(TrackedPod& pod);
  Members members_of(const Group& group) const;

  Cluster* cluster_;
  const SchedulerOptions* options_;
  std::vector<JudgePool> judges_;  // By profile.
  absl::flat_hash_map<std::string, std::unique_ptr<TrackedPod>> pods_;
  absl::flat_hash_map<std::string, std::unique_ptr<Group>> groups_;
  absl::flat_hash_map<std::string, PodGroupEntry> pod_groups_;
  Changes changes_;
};

}  // namespace platoon
