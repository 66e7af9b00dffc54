#include "plugins/gang/owners.h"

#include <algorithm>
#include <array>

#include "model/integer.h"

namespace platoon {
namespace {

// Owners name their own, so a mistake can make a cycle.
constexpr size_t kMostOwners = 4;

constexpr auto kKubeflowKinds = std::to_array<std::string_view>(
    {"PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "JAXJob", "PaddleJob"});

}  // namespace

Owner find_owner(std::string kind, std::string_view name, const std::string& ns,
                 const ObjectLookup& objects) {
  const auto* workload = objects.find<Workload>((kind + ':' + ns + '/').append(name));
  return {std::move(kind), std::string(name), workload};
}

Owner controller_of(const Pod& pod, const ObjectLookup& objects) {
  if (!pod.controller || pod.controller->kind == "Pod") return {};
  if (const std::string deployment = deployment_of(pod); !deployment.empty())
    return find_owner("Deployment", deployment, pod.ns, objects);
  const bool is_volcano =
      pod.controller->kind == "Job" && pod.labels.contains("volcano.sh/job-name");
  return find_owner(is_volcano ? "VolcanoJob" : pod.controller->kind, pod.controller->name, pod.ns,
                    objects);
}

Owner operator_of(const Pod& pod, const ObjectLookup& objects) {
  if (const auto name = pod.labels.find(operator_keys::kLwsName))
    return find_owner("LeaderWorkerSet", *name, pod.ns, objects);
  if (const auto name = pod.labels.find("sparkoperator.k8s.io/app-name"))
    return find_owner("SparkApplication", *name, pod.ns, objects);
  // An orphan keeps its labels.
  if (!pod.controller) return {};
  const std::string& kind = pod.controller->kind;
  if (const auto name = pod.labels.find(operator_keys::kJobSetName))
    return find_owner("JobSet", *name, pod.ns, objects);
  if (kind == "RayCluster") return controller_of(pod, objects);
  const auto name = pod.labels.find("training.kubeflow.org/job-name");
  if (name && std::ranges::count(kKubeflowKinds, kind) > 0) return controller_of(pod, objects);
  // The MPI operator runs its launcher through a Job.
  if (name && kind == "Job" && role_of(pod) == "launcher")
    return find_owner("MPIJob", *name, pod.ns, objects);
  return {};
}

std::vector<const Lineage*> lineages_from(const Owner& owner, const std::string& ns,
                                          const ObjectLookup& objects) {
  std::vector<const Lineage*> found;
  for (const Workload* next = owner.workload; next != nullptr && found.size() < kMostOwners;) {
    const std::optional<Controller>& parent = found.emplace_back(&next->lineage)->parent;
    next = parent ? find_owner(parent->kind, parent->name, ns, objects).workload : nullptr;
  }
  return found;
}

bool is_marked_from(const Owner& owner, const std::string& ns, const ObjectLookup& objects,
                    bool (*is_wanted)(const Labels& annotations)) {
  return std::ranges::any_of(lineages_from(owner, ns, objects), is_wanted, &Lineage::annotations);
}

std::string role_of(const Pod& pod) {
  if (const auto index = pod.labels.find(operator_keys::kLwsWorkerIndex))
    return index == "0" ? "leader" : "worker";
  if (pod.labels.find("ray.io/node-type") == "head") return "head";
  if (const auto group = pod.labels.find("ray.io/group")) return "group " + std::string(*group);
  for (const std::string_view key :
       {"jobset.sigs.k8s.io/replicatedjob-name", "training.kubeflow.org/replica-type",
        "training.kubeflow.org/job-role", "volcano.sh/task-spec"}) {
    if (const auto role = pod.labels.find(key)) return std::string(*role);
  }
  return "";
}

int replica_size(const Pod& pod, const Owner& owner) {
  if (const auto size = pod.annotations.find("leaderworkerset.sigs.k8s.io/size")) {
    return static_cast<int>(
        std::clamp<int64_t>(parse_integer(*size).value_or(0), 0, std::numeric_limits<int>::max()));
  }
  const bool is_known = owner.kind == "LeaderWorkerSet" && owner.workload != nullptr;
  return is_known ? 1 + owner.workload->roles.back().pods : 0;
}

}  // namespace platoon
