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
// Each subgroup has affinity terms of its own. If they would take more, no member is foreseen.
constexpr int64_t kMostSubgroupBytes = int64_t{64} << 20;

// A Job's other pods are refused until its first is bound.
bool waits_for_first_pod(const Pod& pod) {
  return pod.annotations.contains("alpha.jobset.sigs.k8s.io/exclusive-topology") &&
         !pod.annotations.contains("alpha.jobset.sigs.k8s.io/node-selector");
}

Pod placeholder_like(const Pod& like) {
  Pod pod = like;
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

// Whether its last requirement is the one by which LeaderWorkerSet's exclusive placement ties a
// term to this label.
bool is_tied_to(const PodAffinityTerm& term, std::string_view key) {
  return term.selector && !term.selector->requirements.empty() &&
         term.selector->requirements.back().key == key;
}

int64_t number_in(const Pod& pod, std::string_view annotation) {
  return parse_integer(pod.annotations.find(annotation).value_or("")).value_or(0);
}

// 0 if its replica has no subgroups.
int64_t subgroup_size(const Pod& leader) {
  if (!leader.labels.contains(kSubgroupKey)) return 0;
  return std::max<int64_t>(number_in(leader, "leaderworkerset.sigs.k8s.io/subgroup-size"), 0);
}

// Roughly what a copy of the terms takes.
int64_t bytes_of(const std::vector<PodAffinityTerm>& terms) {
  size_t bytes = 0;
  const auto add = [&](const std::string& text) { bytes += sizeof(std::string) + text.size(); };
  for (const PodAffinityTerm& term : terms) {
    bytes += sizeof(PodAffinityTerm) + term.topology_key.size();
    std::ranges::for_each(term.namespaces, add);
    for (const auto* selector : {&term.selector, &term.namespace_selector}) {
      if (!*selector) continue;
      for (const Requirement& requirement : (*selector)->requirements) {
        bytes += sizeof(Requirement) + requirement.key.size();
        std::ranges::for_each(requirement.values, add);
      }
    }
  }
  return static_cast<int64_t>(bytes);
}

// Makes a copy of a leader its replica's worker of this index. `before` is the last one made.
void number_worker(Pod& pod, int index, const Pod* before) {
  pod.labels = pod.labels.with(operator_keys::kLwsWorkerIndex, std::to_string(index));
  const int64_t size = subgroup_size(pod);
  if (size == 0) return;
  const bool has_extra_leader =
      (number_in(pod, "leaderworkerset.sigs.k8s.io/size") - 1) % size == 0;
  const int64_t subgroup = (index - (has_extra_leader ? 1 : 0)) / size;
  if (subgroup == 0) return;
  const std::string key =
      fmt::format("{}-{}", pod.labels.find(kSubgroupKey).value_or(""), subgroup);
  pod.labels = pod.labels.with(kSubgroupKey, key);
  const auto is_tied = [](const PodAffinityTerm& term) { return is_tied_to(term, kSubgroupKey); };
  for (const auto list : {&Pod::affinity, &Pod::anti_affinity}) {
    if (before != nullptr && before->labels.find(kSubgroupKey) == key) {
      pod.*list = before->*list;
    } else if (std::ranges::any_of(pod.*list, is_tied)) {
      (pod.*list).edit([&](std::vector<PodAffinityTerm>& terms) {
        for (PodAffinityTerm& term : terms) {
          if (is_tied(term)) term.selector->requirements.back().values = {key};
        }
      });
    }
  }
}

// Turns a copy of a pod of another role into one of this role.
void take_on_role(Pod& pod, const Workload::Role& role) {
  const Pod& pattern = role.pattern;
  pod.demand = pattern.demand;
  // An admission plugin may add these to the real pods.
  pod.demand.tolerations.edit([&](std::vector<Toleration>& tolerations) {
    for (const Resource& request : pod.demand.requests) {
      if (is_extended_resource(request.name)) tolerations.push_back({request.name, "Exists"});
    }
  });
  for (const auto list : {&Pod::affinity, &Pod::anti_affinity}) {
    (pod.*list).edit([&](std::vector<PodAffinityTerm>& terms) {
      std::erase_if(terms, [](const PodAffinityTerm& term) {
        return !is_tied_to(term, operator_keys::kLwsGroupKey) && !is_tied_to(term, kSubgroupKey);
      });
      terms.insert(terms.end(), (pattern.*list).begin(), (pattern.*list).end());
    });
  }
  pod.spread = pattern.spread;
  pod.preferred_nodes = pattern.preferred_nodes;
  pod.preferred_pods = pattern.preferred_pods;
  pod.device_claims = pattern.device_claims;
  pod.class_requests = pattern.class_requests;
  if (pod.labels.contains(operator_keys::kLwsWorkerIndex)) {
    std::vector<Labels::Entry> labels = pod.labels.entries();
    std::ranges::copy(pattern.labels.entries(), std::back_inserter(labels));
    pod.labels = Labels(std::move(labels));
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
  pods.reserve(std::max(count, 0));
  const Pod* last_pattern = nullptr;
  bool is_too_large = false;
  // Adds a copy of `pattern`, or else of `like`, after which it is named.
  const auto add = [&](const Pod& like, const Pod* pattern = nullptr) {
    const Pod& model = pattern != nullptr ? *pattern : like;
    const bool repeats = std::exchange(last_pattern, &model) == &model;
    Pod pod = pattern != nullptr ? *pattern : placeholder_like(like);
    pod.name = pod.uid = fmt::format("{}+{}", like.name, pods.size() + 1);
    if (like.labels.find(operator_keys::kLwsWorkerIndex) == "0") {
      if (const int64_t size = subgroup_size(pod); size > 0 && !repeats) {
        is_too_large =
            is_too_large || count / size * (bytes_of(pod.affinity) + bytes_of(pod.anti_affinity)) >
                                kMostSubgroupBytes;
      }
      if (!is_too_large)
        number_worker(pod, static_cast<int>(pods.size()) + 1, repeats ? &pods.back() : nullptr);
    }
    pods.push_back(std::move(pod));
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
    Pod pattern = placeholder_like(*existing.back());
    if (alike.empty()) take_on_role(pattern, *role);
    last_pattern = nullptr;
    for (int n = present[role->name]; n < role->pods && std::ssize(pods) < count; ++n) {
      if (alike.empty()) {
        add(*existing.back(), &pattern);
      } else {
        add(*alike[n % alike.size()]);
      }
    }
  }
  const std::vector<const Pod*>& alike = leaders[role_of(*existing.back())];
  while (std::ssize(pods) < count)
    add(alike.empty() ? *existing.back() : *alike[pods.size() % alike.size()]);
  if (is_too_large) pods.clear();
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
    Resources requests;
    for (const Resource& resource : left) {
      // Only devices are too few to round down.
      const bool takes_rest = is_extended_resource(resource.name) && i < resource.amount % pieces;
      const int64_t share = resource.amount / pieces + (takes_rest ? 1 : 0);
      if (share > 0) requests.push_back({resource.name, share});
    }
    pod.demand.requests = std::move(requests);
  }
  return pods;
}

}  // namespace platoon
