#include "plugins/gang/inference.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "model/integer.h"
#include "model/marks.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/ranks.h"

namespace platoon {
namespace {

std::string_view scheduler_of(const Workload::Role& role) {
  const std::string& name = role.pattern.scheduler_name;
  return name.empty() ? "default-scheduler" : std::string_view(name);
}

bool stands_apart(const Workload::Role& role) {
  Pod pod = role.pattern;
  // The operator adds this label, on which the meaning of KAI's minimum depends.
  pod.labels = pod.labels.with(operator_keys::kJobSetName, "");
  return named_group(pod) || has_minimum_mark(pod) ||
         pod.annotations.find(marks::kAutoGroup) == "false";
}

// KAI starts a PyTorchJob's workers in whole segments.
int64_t in_whole_segments(int64_t minimum, const Roles& roles) {
  const auto workers = std::ranges::find(roles, "worker", &Workload::Role::name);
  if (workers == roles.end()) return minimum;
  const auto size = parse_integer(
      (*workers)->pattern.annotations.find("kai.scheduler/segment-size").value_or(""));
  int64_t others = 0;
  for (const Workload::Role* role : roles) others += role == *workers ? 0 : role->pods;
  if (size <= 0 || size > (*workers)->pods || minimum <= others) return minimum;
  const int64_t rounded = (minimum - others + *size - 1) / *size * *size;
  return std::max(minimum, others + std::min<int64_t>(rounded, (*workers)->pods));
}

std::optional<std::string_view> batch_of(const Pod& pod) {
  for (const std::string_view key :
       {"jobset.sigs.k8s.io/job-index", "ray.io/worker-group-replica-index",
        "ray.io/worker-group-replica-name"}) {
    if (const auto batch = pod.labels.find(key)) return batch;
  }
  return std::nullopt;
}

GangSpec spec_of_role(const Workload::Role& role, const std::vector<const Pod*>& pods) {
  GangSpec spec{
      .members = number_ranks(pods), .name = "role " + role.name, .min_pods = role.minimum};
  if (role.batch <= 1 ||
      !std::ranges::all_of(pods, [](const Pod* pod) { return batch_of(*pod).has_value(); }))
    return spec;
  std::map<std::pair<size_t, std::string_view>, std::vector<const Pod*>> batches;
  for (const Pod* pod : pods) {
    const std::string_view index = batch_of(*pod).value_or("");
    batches[{index.size(), index}].push_back(pod);
  }
  spec.min_children = role.minimum / role.batch_minimum;
  for (const auto& [index, members] : batches) {
    spec.children.push_back({.members = number_ranks(members),
                             .name = fmt::format("replica {} of {}", index.second, role.name),
                             .min_pods = role.batch_minimum});
  }
  return spec;
}

}  // namespace

Roles roles_in_gang(const Owner& owner, std::span<const Pod* const> pods) {
  if (owner.workload == nullptr) return {};
  std::set<std::string> present;
  for (const Pod* pod : pods) present.insert(role_of(*pod));
  // A webhook may have set the pods' scheduler, so templates are compared with each other.
  std::set<std::pair<std::string_view, std::string_view>> kinds;
  for (const Workload::Role& role : owner.workload->roles) {
    if (present.contains(role.name)) kinds.emplace(role.stage, scheduler_of(role));
  }
  Roles roles;
  for (const Workload::Role& role : owner.workload->roles) {
    const bool is_alike = kinds.contains({role.stage, scheduler_of(role)}) ||
                          (!kinds.empty() && role.stage == kinds.begin()->first &&
                           role.pattern.scheduler_name == pods.front()->scheduler_name);
    if (present.contains(role.name) || (is_alike && !stands_apart(role))) roles.push_back(&role);
  }
  return roles;
}

std::optional<int> inferred_minimum(const Owner& owner, const Roles& roles,
                                    std::span<const Pod* const> pods) {
  if (pods.front()->labels.contains("spark-app-selector")) return 1;
  const int size = replica_size(*pods.front(), owner);
  if (owner.workload == nullptr) return size > 0 ? std::optional(size) : std::nullopt;
  // The size on the pods is that of their revision.
  if (size > 0) return roles.size() == 2 ? size : role_of(*pods.front()) == "leader" ? 1 : size - 1;

  std::vector<int64_t> minimums;
  int64_t left_out = owner.workload->most_pods;
  for (const Workload::Role* role : roles) {
    minimums.push_back(role->minimum);
    left_out -= role->pods;
  }
  std::ranges::sort(minimums);
  minimums.resize(
      std::min<size_t>(minimums.size(), owner.workload->min_roles.value_or(std::ssize(minimums))));
  int64_t minimum = std::accumulate(minimums.begin(), minimums.end(), int64_t{0});
  if (owner.workload->minimum > 0)
    minimum = in_whole_segments(owner.workload->minimum - std::max<int64_t>(left_out, 0), roles);
  return static_cast<int>(std::clamp<int64_t>(minimum, 1, std::numeric_limits<int>::max()));
}

void add_elastic_roles(const Owner& owner, const Roles& roles, GangSpec& whole) {
  const auto is_elastic = [](const Workload::Role* role) { return role->minimum != role->pods; };
  if (roles.empty() || (!owner.workload->min_roles && std::ranges::none_of(roles, is_elastic)))
    return;
  std::map<std::string, std::vector<const Pod*>> by_role;
  for (const RankedPod& member : whole.members) by_role[role_of(*member.pod)].push_back(member.pod);
  for (const Workload::Role* role : roles)
    whole.children.push_back(spec_of_role(*role, by_role[role->name]));
  if (owner.workload->min_roles)
    whole.min_children = std::min(*owner.workload->min_roles, static_cast<int>(roles.size()));
}

}  // namespace platoon
