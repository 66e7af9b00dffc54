#include "plugins/gang/topology_marks.h"

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/integer.h"
#include "model/marks.h"
#include "plugins/gang/leaders.h"
#include "plugins/gang/membership.h"
#include "plugins/gang/nesting.h"
#include "plugins/gang/owners.h"
#include "plugins/gang/ranks.h"
#include "plugins/gang/subgroups.h"

namespace platoon {
namespace {

// One scheduler's topology annotations. A key is empty if the scheduler has no such annotation.
struct AnnotationKeys {
  std::string_view required;
  std::string_view preferred;
  std::string_view slice_size;
  std::string_view slice_required;
  std::string_view slice_preferred;
  std::string_view nested_slices;

  bool is_used_in(const Labels& annotations) const {
    return std::ranges::any_of(
        std::array{required, preferred, slice_size, slice_required, slice_preferred, nested_slices},
        [&](std::string_view key) { return annotations.contains(key); });
  }
  bool is_used_by(const Pod& pod) const { return is_used_in(pod.annotations); }
};

constexpr AnnotationKeys kOwn = {marks::kRequiredTopology, marks::kPreferredTopology,
                                 marks::kSliceSize, marks::kSliceRequiredTopology,
                                 marks::kSlicePreferredTopology};
constexpr AnnotationKeys kKueue = {"kueue.x-k8s.io/podset-required-topology",
                                   "kueue.x-k8s.io/podset-preferred-topology",
                                   "kueue.x-k8s.io/podset-slice-size",
                                   "kueue.x-k8s.io/podset-slice-required-topology",
                                   "",
                                   "kueue.x-k8s.io/podset-slice-required-topology-constraints"};

constexpr AnnotationKeys kKai = {"kai.scheduler/topology-required-placement",
                                 "kai.scheduler/topology-preferred-placement"};
// The size is read apart, since it may be elsewhere, and is no error without a level.
constexpr AnnotationKeys kKaiSegments = {"kai.scheduler/segment-topology-required-placement",
                                         "kai.scheduler/segment-topology-preferred-placement"};
constexpr std::string_view kSegmentSize = "kai.scheduler/segment-size";

constexpr std::string_view kVolcanoTier = "volcano.sh/network-topology-highest-tier";

tl::unexpected<Error> bad_annotation(const Pod& pod, std::string_view key, std::string_view cause) {
  return fail(fmt::format("The annotation {} of pod {} {}", key, pod.name, cause));
}

bool is_size(int64_t size) { return size > 0 && size <= std::numeric_limits<int>::max(); }

Result<std::vector<SliceRule>> read_nested_slices(const Pod& pod, std::string_view key,
                                                  std::string_view text) {
  const auto list = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array()) return bad_annotation(pod, key, "is not a JSON list");
  std::vector<SliceRule> rules;
  for (const nlohmann::json& item : list) {
    if (!item.contains("topology") || !item["topology"].is_string() || !item.contains("size") ||
        !item["size"].is_number_integer() || !is_size(item["size"].get<int64_t>())) {
      return bad_annotation(pod, key, "needs a topology and a size above 0 in each entry");
    }
    const int size = item["size"].get<int>();
    if (!rules.empty() && rules.back().size % size != 0) {
      return bad_annotation(pod, key, "has a size that does not divide the one before");
    }
    rules.push_back({item["topology"].get<std::string>(), size});
  }
  return rules;
}

// 0 unless the pod is of a JobSet that is known.
int size_of_job(const Pod& pod, const Members& members) {
  const Owner set = operator_of(pod, members.objects);
  if (set.kind != "JobSet" || set.workload == nullptr) return 0;
  const auto role = std::ranges::find(set.workload->roles, role_of(pod), &Workload::Role::name);
  return role == set.workload->roles.end() ? 0 : role->batch;
}

Result<std::vector<SliceRule>> read_slices(const Pod& pod, const AnnotationKeys& keys,
                                           const Members& members) {
  if (const auto nested = pod.annotations.find(keys.nested_slices)) {
    return read_nested_slices(pod, keys.nested_slices, *nested);
  }
  const auto size_text = pod.annotations.find(keys.slice_size);
  int64_t size = parse_integer(size_text.value_or("")).value_or(0);
  // In a JobSet, Kueue takes each Job for a slice.
  if (!size_text && &keys == &kKueue && pod.annotations.contains(keys.slice_required))
    size = size_of_job(pod, members);
  if (size_text && !is_size(size))
    return bad_annotation(pod, keys.slice_size, "is not a number above 0");
  std::vector<SliceRule> rules;
  for (const std::string_view mark : {keys.slice_required, keys.slice_preferred}) {
    const auto key = pod.annotations.find(mark);
    if (!key) continue;
    if (size == 0) return bad_annotation(pod, mark, fmt::format("needs {} too", keys.slice_size));
    if (key->empty()) return bad_annotation(pod, mark, "is empty");
    rules.push_back({std::string(*key), static_cast<int>(size), mark == keys.slice_required});
  }
  if (size_text && rules.empty()) {
    return bad_annotation(pod, keys.slice_size, fmt::format("needs {} too", keys.slice_required));
  }
  return rules;
}

// A rule on any of the pods holds for all of them.
Result<TopologySpec> read_rules(std::span<const Pod* const> pods, const AnnotationKeys& keys,
                                const Members& members) {
  TopologySpec topology;
  for (const Pod* pod : pods) {
    if (!keys.is_used_by(*pod)) continue;
    for (auto [mark, label_keys] : {std::pair(keys.required, &topology.required),
                                    std::pair(keys.preferred, &topology.preferred)}) {
      const auto key = pod->annotations.find(mark);
      if (key && key->empty()) return bad_annotation(*pod, mark, "is empty");
      if (key && std::ranges::count(*label_keys, *key) == 0) label_keys->emplace_back(*key);
    }
    Result<std::vector<SliceRule>> slices = read_slices(*pod, keys, members);
    if (!slices) return fail(slices.error());
    if (slices->empty() || *slices == topology.slices) continue;
    if (!topology.slices.empty())
      return bad_annotation(*pod, keys.slice_size, "differs from another pod's");
    topology.slices = *std::move(slices);
  }
  return topology;
}

// Kueue's own topology-aware scheduling has placed the pod already, by a node selector.
bool is_placed_by_kueue(const Pod& pod) {
  return pod.annotations.contains("kueue.x-k8s.io/workload") &&
         pod.demand.node_selector.contains("kubernetes.io/hostname");
}

// A Kueue rule covers the pods of one template, or of the templates that share a group name.
std::string pod_set_of(const Pod& pod) {
  if (const auto name = pod.annotations.find("kueue.x-k8s.io/podset-group-name")) {
    return fmt::format("group {}", *name);
  }
  for (const std::string_view key :
       {"kueue.x-k8s.io/podset", "jobset.sigs.k8s.io/replicatedjob-name",
        "training.kubeflow.org/replica-type", "training.kubeflow.org/job-role", "ray.io/group"}) {
    if (const auto name = pod.labels.find(key)) return std::string(*name);
  }
  return fmt::format("{} {}", pod.annotations.find(kKueue.required).value_or(""),
                     pod.annotations.find(kKueue.preferred).value_or(""));
}

std::string replica_of(const Pod& pod) {
  return std::string(pod.labels.find(operator_keys::kLwsGroupKey).value_or(""));
}

std::string template_of(const Pod& pod) {
  if (std::string replica = replica_of(pod); !replica.empty()) return replica;
  const std::string deployment = deployment_of(pod);
  return deployment.empty() && pod.controller ? pod.controller->uid : deployment;
}

// Reads one scheduler's rules for each set of pods that `set_of` gives a name.
template <class SetOf>
Result<void> read_sets(const Members& members, const GangSpec& whole, const AnnotationKeys& keys,
                       SetOf set_of, std::vector<CoveredPods>& sets) {
  std::map<std::string, std::vector<const Pod*>> by_name;
  for (const RankedPod& member : whole.members) {
    if (const std::optional<std::string> name = set_of(*member.pod))
      by_name[*name].push_back(member.pod);
  }
  for (const auto& [name, pods] : by_name) {
    Result<TopologySpec> rules = read_rules(pods, keys, members);
    if (!rules) return fail(rules.error());
    if (!rules->empty()) sets.push_back({number_ranks(pods), *std::move(rules)});
  }
  return {};
}

// A head or launcher without GPUs has no rank, and would shift every slice by one.
void leave_leaders_out_of_slices(std::vector<CoveredPods>& sets) {
  for (size_t i = 0, count = sets.size(); i < count; ++i) {
    std::vector<const Pod*> ranked;
    for (const RankedPod& member : sets[i].members) {
      const Pod& pod = *member.pod;
      const bool has_gpus =
          pod.asks_for_devices() ||
          std::ranges::any_of(pod.demand.requests, is_extended_resource, &Resource::name);
      if (has_gpus || !has_leader_role(pod)) ranked.push_back(&pod);
    }
    if (sets[i].topology.slices.empty() || ranked.empty() ||
        ranked.size() == sets[i].members.size())
      continue;
    TopologySpec sliced{.slices = std::exchange(sets[i].topology.slices, {})};
    sets.push_back({number_ranks(ranked), std::move(sliced)});
  }
}

void resolve_aliases(const Members& members, CoveredPods& set) {
  std::string_view topology;
  for (const RankedPod& member : set.members)
    topology = member.pod->annotations.find("kai.scheduler/topology").value_or(topology);
  for (auto* levels : {&set.topology.required, &set.topology.preferred}) {
    for (std::string& level : *levels) level = label_key_of(level, topology, members);
  }
}

// Makes slices of the levels that `set` has from KAI's segment annotations.
Result<void> cut_into_segments(CoveredPods& set) {
  const Pod& last = *set.members.back().pod;
  const auto number = [&](std::string_view key) {
    return parse_integer(last.annotations.find(key).value_or("")).value_or(0);
  };
  const int64_t subgroup_size = number("leaderworkerset.sigs.k8s.io/subgroup-size");
  const int64_t size = subgroup_size > 0 ? subgroup_size : number(kSegmentSize);
  if (!is_size(size)) return bad_annotation(last, kSegmentSize, "is not a number above 0");
  TopologySpec segments;
  for (const std::string& key : set.topology.required)
    segments.slices.push_back({key, static_cast<int>(size)});
  for (const std::string& key : set.topology.preferred)
    segments.slices.push_back({key, static_cast<int>(size), false});
  set.topology = std::move(segments);
  // Where the workers fill whole segments, their leader is an extra member of the first.
  if (replica_of(last).empty() || (number("leaderworkerset.sigs.k8s.io/size") - 1) % size != 0)
    return {};
  for (RankedPod& member : set.members) {
    const auto index =
        parse_integer(member.pod->labels.find(operator_keys::kLwsWorkerIndex).value_or(""));
    member.rank = static_cast<int>(
        std::clamp<int64_t>(index.value_or(0) - 1, 0, std::numeric_limits<int>::max()));
  }
  return {};
}

std::optional<std::string> segmented_set_of(const Pod& pod, RuleScope scope) {
  if (pod.labels.find("training.kubeflow.org/replica-type") == "master") return std::nullopt;
  if (pod.labels.find(operator_keys::kLwsWorkerIndex) == "0" &&
      pod.annotations.find("leaderworkerset.sigs.k8s.io/subgroup-policy-type") == "LeaderExcluded")
    return std::nullopt;
  return scope == RuleScope::kGang ? replica_of(pod) : template_of(pod);
}

Result<void> read_kai_sets(const Members& members, RuleScope scope, const GangSpec& whole,
                           std::vector<CoveredPods>& sets) {
  const size_t first = sets.size();
  const auto placed_set_of = [&](const Pod& pod) -> std::optional<std::string> {
    if (scope == RuleScope::kGang) return "";
    if (!kKai.is_used_by(pod)) return std::nullopt;
    return template_of(pod).append(pod.labels.find("ray.io/group").value_or(""));
  };
  Result<void> read = read_sets(members, whole, kKai, placed_set_of, sets);
  const size_t first_segmented = sets.size();
  if (read)
    read = read_sets(
        members, whole, kKaiSegments, [&](const Pod& pod) { return segmented_set_of(pod, scope); },
        sets);
  for (size_t i = first; read && i < sets.size(); ++i) {
    resolve_aliases(members, sets[i]);
    if (i >= first_segmented) read = cut_into_segments(sets[i]);
  }
  return read;
}

}  // namespace

bool has_topology_marks(const Labels& annotations) {
  return !annotations.empty() &&
         (kOwn.is_used_in(annotations) || kKueue.is_used_in(annotations) ||
          kKai.is_used_in(annotations) || kKaiSegments.is_used_in(annotations) ||
          annotations.contains(kVolcanoTier));
}

Result<void> add_topology_marks(const Members& members, RuleScope scope, GangSpec& whole) {
  const auto any_pod = [&](auto predicate) {
    return std::ranges::any_of(whole.members,
                               [&](const RankedPod& member) { return predicate(*member.pod); });
  };
  if (!any_pod([](const Pod& pod) { return has_topology_marks(pod.annotations); })) return {};
  // KAI's pod-grouper has turned its annotations into the PodGroup's rules.
  const bool skips_kai = any_pod([](const Pod& pod) { return kOwn.is_used_by(pod); }) ||
                         (members.membership->pod_group.starts_with(key_prefix(Dialect::kKai)) &&
                          whole.has_own_topology());
  const Labels& first = whole.members.front().pod->annotations;
  if (const auto tier = first.find(kVolcanoTier)) {
    const bool is_soft = absl::EqualsIgnoreCase(
        std::string(first.find("volcano.sh/network-topology-mode").value_or("")), "soft");
    (is_soft ? whole.topology.preferred : whole.topology.required)
        .push_back(HyperNode::label_for(std::string(*tier)));
  }

  const auto own_set_of = [&](const Pod& pod) -> std::optional<std::string> {
    if (scope == RuleScope::kGang) return "";
    return kOwn.is_used_by(pod) ? std::optional(template_of(pod)) : std::nullopt;
  };
  const auto kueue_set_of = [](const Pod& pod) -> std::optional<std::string> {
    if (!kKueue.is_used_by(pod) || is_placed_by_kueue(pod)) return std::nullopt;
    return replica_of(pod) + pod_set_of(pod);
  };
  std::vector<CoveredPods> sets;
  return read_sets(members, whole, kOwn, own_set_of, sets)
      .map([&] {
        if (is_whole_job(*members.membership)) leave_leaders_out_of_slices(sets);
      })
      .and_then(
          [&] { return skips_kai ? Result<void>() : read_kai_sets(members, scope, whole, sets); })
      .and_then([&] { return read_sets(members, whole, kKueue, kueue_set_of, sets); })
      .and_then([&] { return nest_sets(std::move(sets), whole); });
}

}  // namespace platoon
