#include "plugins/gang/serving.h"

#include <fmt/core.h>

#include <algorithm>

#include "plugins/gang/owners.h"

namespace platoon {
namespace {

constexpr std::string_view kSetName = "disaggregatedset.x-k8s.io/name";
constexpr std::string_view kComponent = "app.kubernetes.io/component";

std::string_view value_on(const Pod& pod, std::string_view key) {
  return pod.labels.find(key).value_or("");
}

// The start of the names of a slice's LeaderWorkerSets, less the revision.
std::string slice_name(const Pod& pod) {
  return fmt::format("{}-{}", value_on(pod, kSetName),
                     value_on(pod, "disaggregatedset.x-k8s.io/slice"));
}

std::string_view set_revision(const Pod& pod) {
  return value_on(pod, "disaggregatedset.x-k8s.io/revision");
}

// KServe merges other objects into a service's spec, so only the workloads that it makes tell.
const Workload* kserve_workload(const Pod& pod, bool is_prefill, const ObjectLookup& objects) {
  const std::string name = fmt::format("{}-kserve", value_on(pod, "app.kubernetes.io/name"));
  const std::string end = is_prefill ? "-prefill" : "";
  const Workload* single = find_owner("Deployment", name + end, pod.ns, objects).workload;
  return single != nullptr
             ? single
             : find_owner("LeaderWorkerSet", name + "-mn" + end, pod.ns, objects).workload;
}

bool has_pods(const Workload* workload) { return workload != nullptr && workload->most_pods > 0; }

}  // namespace

std::optional<Membership> serving_gang(const Pod& pod, const ObjectLookup& objects) {
  if (pod.labels.contains(kSetName)) {
    const std::string name = slice_name(pod);
    return Membership{fmt::format("service/{}/{}", name, set_revision(pod)), name};
  }
  if (!value_on(pod, kComponent).starts_with("llminferenceservice-workload") ||
      kserve_workload(pod, true, objects) == nullptr)
    return std::nullopt;
  const std::string name(value_on(pod, "app.kubernetes.io/name"));
  return Membership{"service/" + name, name};
}

bool is_first_replica(const Pod& pod) {
  return pod.labels.find(operator_keys::kLwsGroupIndex).value_or("0") == "0";
}

std::string serving_role_of(const Pod& pod) {
  if (const auto role = pod.labels.find("disaggregatedset.x-k8s.io/role"))
    return std::string(*role);
  return value_on(pod, kComponent).ends_with("-prefill") ? "prefill" : "decode";
}

std::vector<std::string> serving_roles(const Pod& pod, const ObjectLookup& objects) {
  std::vector<std::string> roles;
  if (!pod.labels.contains(kSetName)) {
    for (const bool is_prefill : {false, true}) {
      if (has_pods(kserve_workload(pod, is_prefill, objects)))
        roles.emplace_back(is_prefill ? "prefill" : "decode");
    }
    return roles;
  }
  const Workload* set =
      find_owner("DisaggregatedSet", value_on(pod, kSetName), pod.ns, objects).workload;
  for (size_t i = 0; set != nullptr && i < set->roles.size(); ++i) {
    const Workload::Role& role = set->roles[i];
    const std::string name = fmt::format("{}-{}-{}", slice_name(pod), set_revision(pod), role.name);
    if (role.minimum > 0 || has_pods(find_owner("LeaderWorkerSet", name, pod.ns, objects).workload))
      roles.push_back(role.name);
  }
  return roles;
}

}  // namespace platoon
