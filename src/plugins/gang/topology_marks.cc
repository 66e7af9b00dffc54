#include "plugins/gang/topology_marks.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/integer.h"
#include "model/marks.h"
#include "plugins/gang/ranks.h"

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

  bool is_used_by(const Pod& pod) const {
    return std::ranges::any_of(
        std::array{required, preferred, slice_size, slice_required, slice_preferred, nested_slices},
        [&](std::string_view key) { return pod.annotations.contains(key); });
  }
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

constexpr AnnotationKeys kKai = {
    "kai.scheduler/topology-required-placement", "kai.scheduler/topology-preferred-placement",
    "kai.scheduler/segment-size", "kai.scheduler/segment-topology-required-placement",
    "kai.scheduler/segment-topology-preferred-placement"};

constexpr std::string_view kVolcanoTier = "volcano.sh/network-topology-highest-tier";
constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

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

Result<std::vector<SliceRule>> read_slices(const Pod& pod, const AnnotationKeys& keys) {
  if (const auto nested = pod.annotations.find(keys.nested_slices)) {
    return read_nested_slices(pod, keys.nested_slices, *nested);
  }
  const auto size_text = pod.annotations.find(keys.slice_size);
  const int64_t size = parse_integer(size_text.value_or("")).value_or(0);
  if (size_text && !is_size(size))
    return bad_annotation(pod, keys.slice_size, "is not a number above 0");
  std::vector<SliceRule> rules;
  for (const std::string_view mark : {keys.slice_required, keys.slice_preferred}) {
    const auto key = pod.annotations.find(mark);
    if (!key) continue;
    if (!size_text) return bad_annotation(pod, mark, fmt::format("needs {} too", keys.slice_size));
    if (key->empty()) return bad_annotation(pod, mark, "is empty");
    rules.push_back({std::string(*key), static_cast<int>(size), mark == keys.slice_required});
  }
  if (size_text && rules.empty()) {
    return bad_annotation(pod, keys.slice_size, fmt::format("needs {} too", keys.slice_required));
  }
  return rules;
}

// A rule on any of the pods holds for all of them.
Result<TopologySpec> read_rules(std::span<const Pod* const> pods, const AnnotationKeys& keys) {
  TopologySpec topology;
  for (const Pod* pod : pods) {
    if (!keys.is_used_by(*pod)) continue;
    for (auto [mark, label_keys] : {std::pair(keys.required, &topology.required),
                                    std::pair(keys.preferred, &topology.preferred)}) {
      const auto key = pod->annotations.find(mark);
      if (key && key->empty()) return bad_annotation(*pod, mark, "is empty");
      if (key && std::ranges::count(*label_keys, *key) == 0) label_keys->emplace_back(*key);
    }
    Result<std::vector<SliceRule>> slices = read_slices(*pod, keys);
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

}  // namespace

bool has_topology_marks(const Pod& pod) {
  return !pod.annotations.empty() &&
         (kOwn.is_used_by(pod) || kKueue.is_used_by(pod) || kKai.is_used_by(pod) ||
          pod.annotations.contains(kVolcanoTier));
}

Result<GangSpec> read_topology_marks(std::span<const Pod* const> pods) {
  const bool uses_kai =
      std::ranges::none_of(pods, [](const Pod* pod) { return kOwn.is_used_by(*pod); }) &&
      std::ranges::any_of(pods, [](const Pod* pod) { return kKai.is_used_by(*pod); });
  Result<TopologySpec> own = read_rules(pods, uses_kai ? kKai : kOwn);
  if (!own) return fail(own.error());
  GangSpec whole{.members = number_ranks(pods), .topology = *std::move(own)};
  TopologySpec& topology = whole.topology;
  if (const auto tier = pods.empty() ? std::nullopt : pods[0]->annotations.find(kVolcanoTier)) {
    const bool is_soft = pods[0]->annotations.find("volcano.sh/network-topology-mode") == "soft";
    (is_soft ? topology.preferred : topology.required)
        .push_back(HyperNode::label_for(std::string(*tier)));
  }

  std::map<std::string, std::vector<const Pod*>> pod_sets;
  for (const Pod* pod : pods) {
    if (kKueue.is_used_by(*pod) && !is_placed_by_kueue(*pod))
      pod_sets[pod_set_of(*pod)].push_back(pod);
  }
  for (const auto& [name, members] : pod_sets) {
    Result<TopologySpec> set = read_rules(members, kKueue);
    if (!set) return fail(set.error());
    const bool is_whole = members.size() == pods.size();
    if (!topology.slices.empty() && (!is_whole || !set->slices.empty())) {
      return bad_annotation(*members.front(), marks::kSliceSize,
                            "cannot be combined with Kueue's pod sets or slices");
    }
    if (!is_whole) {
      whole.children.push_back({.members = number_ranks(members),
                                .is_topology_only = true,
                                .topology = *std::move(set)});
      continue;
    }
    std::ranges::copy(set->required, std::back_inserter(topology.required));
    std::ranges::copy(set->preferred, std::back_inserter(topology.preferred));
    if (topology.slices.empty()) topology.slices = std::move(set->slices);
  }
  return whole;
}

void add_clique_rule(const Members& members, TopologySpec& topology) {
  const auto any_needs_clique = [](const std::vector<const Pod*>& pods) {
    return std::ranges::any_of(pods, &Pod::needs_clique);
  };
  const bool is_needed = any_needs_clique(members.ready) || any_needs_clique(members.blocked) ||
                         any_needs_clique(members.placed) || any_needs_clique(members.succeeded);
  if (is_needed && members.nodes_with(kCliqueLabel) > 0)
    topology.required.emplace_back(kCliqueLabel);
}

}  // namespace platoon
