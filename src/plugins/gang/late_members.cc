#include "plugins/gang/late_members.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/integer.h"

namespace platoon {
namespace {

constexpr std::string_view kSubgroupKey = "leaderworkerset.sigs.k8s.io/subgroup-key";
constexpr int64_t kMostPieces = 1000;

// A Job's other pods are refused until its first is bound.
bool waits_for_first_pod(const Pod& pod) {
  return pod.annotations.contains("alpha.jobset.sigs.k8s.io/exclusive-topology") &&
         !pod.annotations.contains("alpha.jobset.sigs.k8s.io/node-selector");
}

Pod placeholder_like(const Pod& like, size_t number) {
  Pod pod = like;
  pod.name = pod.uid = fmt::format("{}+{}", like.name, number);
  pod.node_name.clear();
  pod.nominated_node.clear();
  pod.claims.clear();
  pod.device_claims.clear();
  pod.class_requests.clear();
  pod.extended_requests.clear();
  pod.started_with = 0;
  pod.phase = PodPhase::kActive;
  return pod;
}

// The requirement by which LeaderWorkerSet's exclusive placement ties a term to a label, or null.
Requirement* exclusive_part(PodAffinityTerm& term) {
  if (!term.selector || term.selector->requirements.empty()) return nullptr;
  Requirement& last = term.selector->requirements.back();
  return last.key == operator_keys::kLwsGroupKey || last.key == kSubgroupKey ? &last : nullptr;
}

// Makes a copy of a leader its replica's worker of this index.
void number_worker(Pod& pod, int index) {
  pod.labels = pod.labels.with(operator_keys::kLwsWorkerIndex, std::to_string(index));
  const auto number = [&](std::string_view key) {
    return parse_integer(pod.annotations.find(key).value_or("")).value_or(0);
  };
  const int64_t size = number("leaderworkerset.sigs.k8s.io/subgroup-size");
  if (size <= 0 || !pod.labels.contains(kSubgroupKey)) return;
  const bool has_extra_leader = (number("leaderworkerset.sigs.k8s.io/size") - 1) % size == 0;
  const int64_t subgroup = (index - (has_extra_leader ? 1 : 0)) / size;
  if (subgroup == 0) return;
  const std::string key =
      fmt::format("{}-{}", pod.labels.find(kSubgroupKey).value_or(""), subgroup);
  pod.labels = pod.labels.with(kSubgroupKey, key);
  for (auto* terms : {&pod.affinity, &pod.anti_affinity}) {
    for (PodAffinityTerm& term : *terms) {
      Requirement* part = exclusive_part(term);
      if (part != nullptr && part->key == kSubgroupKey) part->values = {key};
    }
  }
}

// Turns a copy of a pod of another role into one of this role.
void take_on_role(Pod& pod, const Workload::Role& role) {
  const Pod& pattern = role.pattern;
  pod.demand = pattern.demand;
  // An admission plugin may add these to the real pods.
  for (const Resource& request : pod.demand.requests) {
    if (is_extended_resource(request.name))
      pod.demand.tolerations.push_back({request.name, "Exists"});
  }
  for (auto [own, stated] : {std::pair(&pod.affinity, &pattern.affinity),
                             {&pod.anti_affinity, &pattern.anti_affinity}}) {
    std::erase_if(*own, [](PodAffinityTerm& term) { return exclusive_part(term) == nullptr; });
    own->insert(own->end(), stated->begin(), stated->end());
  }
  pod.spread = pattern.spread;
  pod.preferred_nodes = pattern.preferred_nodes;
  pod.preferred_pods = pattern.preferred_pods;
  pod.device_claims = pattern.device_claims;
  pod.class_requests = pattern.class_requests;
  if (pod.labels.contains(operator_keys::kLwsWorkerIndex)) {
    for (const auto& [key, value] : pattern.labels.entries())
      pod.labels = pod.labels.with(key, value);
    return;
  }
  // It will have a controller of its own, whose rules do not reach the other role.
  pod.controller = {"", role.name, role.name};
  pod.annotations = pattern.annotations;
  for (const std::string_view key : {"jobset.sigs.k8s.io/replicatedjob-name",
                                     "training.kubeflow.org/job-role", "volcano.sh/task-spec"}) {
    if (!pod.labels.contains(key)) continue;
    pod.labels = pattern.labels.with(key, role.name);
    break;
  }
}

}  // namespace

bool is_staged(const Pod& pod, const Owner& owner) {
  return waits_for_first_pod(pod) ||
         pod.annotations.contains("leaderworkerset.sigs.k8s.io/exclusive-topology") ||
         pod.annotations.find("kueue.x-k8s.io/pod-group-fast-admission") == "true" ||
         (owner.workload != nullptr && owner.workload->is_staged);
}

int count_late_members(std::span<const Pod* const> pods, const Owner& owner, const Roles& roles) {
  if (const int size = replica_size(*pods.front(), owner); size > 0) {
    const bool is_alone = pods.size() == 1 && role_of(*pods.front()) == "leader";
    return is_alone && is_staged(*pods.front(), owner) ? size - 1 : 0;
  }
  std::map<std::string, std::map<std::string_view, std::vector<const Pod*>>> jobs_by_role;
  for (const Pod* pod : pods)
    jobs_by_role[role_of(*pod)][pod->controller ? std::string_view(pod->controller->uid) : ""]
        .push_back(pod);
  int64_t late = 0;
  for (const Workload::Role* role : roles) {
    const auto& jobs = jobs_by_role[role->name];
    if (jobs.empty() && role->is_late) late += role->minimum;
    for (const auto& [uid, members] : jobs) {
      if (members.size() == 1 && waits_for_first_pod(*members[0])) late += role->batch - 1;
    }
  }
  return static_cast<int>(std::min<int64_t>(late, std::numeric_limits<int>::max()));
}

std::vector<Pod> expected_members(std::span<const Pod* const> existing, const Roles& roles,
                                  int count) {
  std::vector<Pod> pods;
  const auto add = [&](const Pod& like) -> Pod& {
    Pod& pod = pods.emplace_back(placeholder_like(like, pods.size() + 1));
    if (like.labels.find(operator_keys::kLwsWorkerIndex) == "0")
      number_worker(pod, static_cast<int>(pods.size()));
    return pod;
  };
  // Each Job of a JobSet has a leader of its own, whose affinity its followers share.
  std::map<std::string, std::vector<const Pod*>> leaders;
  std::map<std::string, int> present;
  std::set<std::string_view> controllers;
  for (const Pod* pod : existing) {
    ++present[role_of(*pod)];
    const std::string_view controller =
        pod->controller ? std::string_view(pod->controller->uid) : "";
    const bool is_first_of_controller = controllers.insert(controller).second;
    if (is_first_of_controller) leaders[role_of(*pod)].push_back(pod);
  }
  // Roles that are surely late come first, since `count` may leave no room for the others.
  Roles in_order = roles;
  std::stable_partition(in_order.begin(), in_order.end(),
                        [](const Workload::Role* role) { return role->is_late; });
  for (const Workload::Role* role : in_order) {
    const std::vector<const Pod*>& alike = leaders[role->name];
    for (int n = present[role->name]; n < role->pods && std::ssize(pods) < count; ++n) {
      if (alike.empty()) {
        take_on_role(add(*existing.back()), *role);
      } else {
        add(*alike[n % alike.size()]);
      }
    }
  }
  const std::vector<const Pod*>& alike = leaders[role_of(*existing.back())];
  while (std::ssize(pods) < count)
    add(alike.empty() ? *existing.back() : *alike[pods.size() % alike.size()]);
  return pods;
}

std::vector<Pod> expected_resources(std::span<const Pod* const> existing, const Resources& all) {
  const Pod& first = *existing.front();
  Resources left;
  int64_t devices = 0;
  int64_t like_first = 1;
  for (const Resource& resource : all) {
    // Volcano adds the names that a ResourceQuota has.
    if (resource.name == kPods || resource.name.starts_with("count/") ||
        resource.name.starts_with("requests.") || resource.name.starts_with("limits."))
      continue;
    int64_t amount = resource.amount;
    for (const Pod* pod : existing)
      amount = std::max<int64_t>(amount - amount_of(pod->demand.requests, resource.name), 0);
    if (amount == 0) continue;
    set_amount(left, resource.name, amount);
    if (is_extended_resource(resource.name)) devices = std::max(devices, amount);
    if (const int64_t own = amount_of(first.demand.requests, resource.name); own > 0)
      like_first = std::max(like_first, (amount - 1) / own + 1);
  }
  std::vector<Pod> pods;
  const int64_t pieces =
      left.empty() ? 0 : std::min(devices > 0 ? devices : like_first, kMostPieces);
  for (int64_t i = 0; i < pieces; ++i) {
    Pod& pod = pods.emplace_back(Pod{.ns = first.ns,
                                     .created = first.created,
                                     .scheduler_name = first.scheduler_name,
                                     .priority = first.priority,
                                     .queue = first.queue,
                                     .demand = {.tolerations = {{"", "Exists"}}}});
    pod.name = pod.uid = fmt::format("{}+{}", first.name, i + 1);
    for (const Resource& resource : left) {
      // Only devices are too few to round down.
      const bool takes_rest = is_extended_resource(resource.name) && i < resource.amount % pieces;
      const int64_t share = resource.amount / pieces + (takes_rest ? 1 : 0);
      if (share > 0) set_amount(pod.demand.requests, resource.name, share);
    }
  }
  return pods;
}

}  // namespace platoon
