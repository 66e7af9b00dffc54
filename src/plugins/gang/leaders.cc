#include "plugins/gang/leaders.h"

#include <algorithm>
#include <array>

#include "model/marks.h"

namespace platoon {
namespace {

constexpr auto kLeaderRoles =
    std::to_array<std::string_view>({"master", "chief", "head", "launcher", "leader", "driver"});

constexpr auto kRoleMarks = std::to_array<std::string_view>(
    {"training.kubeflow.org/replica-type", "training.kubeflow.org/job-role", "ray.io/node-type",
     "volcano.sh/task-spec", "spark-role", "kueue.x-k8s.io/podset",
     "jobset.sigs.k8s.io/replicatedjob-name"});

}  // namespace

bool has_leader_role(const Pod& pod) {
  return std::ranges::any_of(kRoleMarks, [&](std::string_view key) {
    return is_leader_role(pod.labels.find(key).value_or(pod.annotations.find(key).value_or("")));
  });
}

bool is_leader_role(std::string_view role) { return std::ranges::count(kLeaderRoles, role) > 0; }

std::vector<const Pod*> leaders_among(std::span<const Pod* const> sorted, int minimum) {
  std::vector<const Pod*> leaders;
  for (int rank = 0; rank < std::ssize(sorted); ++rank) {
    const Pod& pod = *sorted[rank];
    // A stand-in has the labels of the pod that it was copied from.
    if (pod.is_placeholder) continue;
    // Each replica of a LeaderWorkerSet has a leader, and those above the minimum are optional.
    const bool leads_needed_replica =
        rank < minimum && pod.labels.find("leaderworkerset.sigs.k8s.io/worker-index") == "0";
    if (leads_needed_replica || has_leader_role(pod)) leaders.push_back(&pod);
  }
  // Where all have that role nobody follows, and the gang stays as elastic as it says.
  if (leaders.size() == sorted.size() && std::ssize(sorted) > minimum) leaders.clear();
  return leaders;
}

std::string_view promised_leader(const Pod& member, const Owner& owner, const PodGroup& group) {
  const std::string_view maker = group.annotations.find(marks::kGroupOwner).value_or("");
  if (maker == "RayCluster" || maker == "RayJob")
    return member.labels.find("ray.io/node-type") == "worker" ? "head" : "";
  // Volcano makes groups for the pods of one controller too, under other names.
  if (maker.empty() || owner.workload == nullptr || owner.name != group.name) return "";
  for (const Workload::Role& role : owner.workload->roles) {
    if (role.pods > 0 && is_leader_role(role.name)) return role.name;
  }
  return "";
}

}  // namespace platoon
