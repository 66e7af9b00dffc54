#include "plugins/gang/owners.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace platoon {
namespace {

std::string_view role_of(const Pod& pod) {
  if (const auto job = pod.labels.find("jobset.sigs.k8s.io/replicatedjob-name")) return *job;
  if (const auto index = pod.labels.find("leaderworkerset.sigs.k8s.io/worker-index"))
    return index == "0" ? "leader" : "worker";
  return pod.labels.find("training.kubeflow.org/job-role").value_or("");
}

}  // namespace

Owner owner_of(const Pod& pod, const Members& members) {
  const auto find = [&](std::string_view kind, std::string_view name) {
    return Owner{members.find<Workload>(fmt::format("{}:{}/{}", kind, pod.ns, name)),
                 fmt::format("{} {}", kind, name)};
  };
  // Pods that are grouped by their controller belong to that Job or StatefulSet, even if a JobSet
  // or LeaderWorkerSet owns it.
  if (!members.membership->id.starts_with("owner/")) {
    if (const auto name = pod.labels.find("jobset.sigs.k8s.io/jobset-name"))
      return find("JobSet", *name);
    if (const auto name = pod.labels.find("leaderworkerset.sigs.k8s.io/name"))
      return find("LeaderWorkerSet", *name);
  }
  if (const std::string deployment = deployment_of(pod); !deployment.empty())
    return find("Deployment", deployment);
  return pod.controller ? find(pod.controller->kind, pod.controller->name) : Owner();
}

bool is_staged(const Pod& pod, const Owner& owner) {
  const bool waits_for_leader =
      pod.annotations.contains("alpha.jobset.sigs.k8s.io/exclusive-topology") &&
      !pod.annotations.contains("alpha.jobset.sigs.k8s.io/node-selector");
  return waits_for_leader ||
         pod.annotations.contains("leaderworkerset.sigs.k8s.io/exclusive-topology") ||
         pod.annotations.find("kueue.x-k8s.io/pod-group-fast-admission") == "true" ||
         (owner.workload != nullptr && owner.workload->is_staged);
}

std::vector<Pod> expected_members(std::span<const Pod* const> existing, const Owner& owner,
                                  int count) {
  std::vector<Pod> pods;
  const auto add = [&](const Pod& like) -> Pod& {
    Pod& pod = pods.emplace_back(like);
    pod.name = pod.uid = fmt::format("{}+{}", like.name, pods.size());
    pod.node_name.clear();
    pod.nominated_node.clear();
    pod.claims.clear();
    pod.device_claims.clear();
    pod.extended_requests.clear();
    pod.phase = PodPhase::kActive;
    return pod;
  };
  // Each Job of a JobSet has a leader of its own, whose affinity its followers share.
  std::map<std::string_view, std::vector<const Pod*>> leaders;
  std::map<std::string_view, int> present;
  std::set<std::string_view> controllers;
  for (const Pod* pod : existing) {
    ++present[role_of(*pod)];
    const std::string_view controller =
        pod->controller ? std::string_view(pod->controller->uid) : "";
    const bool is_first_of_controller = controllers.insert(controller).second;
    if (is_first_of_controller) leaders[role_of(*pod)].push_back(pod);
  }
  for (size_t i = 0; owner.workload != nullptr && i < owner.workload->roles.size(); ++i) {
    const Workload::Role& role = owner.workload->roles[i];
    const std::vector<const Pod*>& alike = leaders[role.name];
    for (int n = present[role.name]; n < role.pods && std::ssize(pods) < count; ++n) {
      if (!alike.empty()) {
        add(*alike[n % alike.size()]);
      } else {
        add(*existing.back()).demand = role.demand;
      }
    }
  }
  const std::vector<const Pod*>& alike = leaders[role_of(*existing.back())];
  while (std::ssize(pods) < count)
    add(alike.empty() ? *existing.back() : *alike[pods.size() % alike.size()]);
  return pods;
}

}  // namespace platoon
