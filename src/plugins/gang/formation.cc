#include "plugins/gang/formation.h"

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

// The annotations of one scheduler. An empty key is one that it does not have.
struct Vocabulary {
  std::string_view required;
  std::string_view preferred;
  std::string_view slice_size;
  std::string_view slice_required;
  std::string_view slice_preferred;
  std::string_view nested_slices;

  bool marks(const Pod& pod) const {
    return std::ranges::any_of(
        std::array{required, preferred, slice_size, slice_required, slice_preferred, nested_slices},
        [&](std::string_view key) { return pod.annotations.contains(key); });
  }
};

constexpr Vocabulary kOwn = {marks::kRequiredTopology, marks::kPreferredTopology, marks::kSliceSize,
                             marks::kSliceRequiredTopology, marks::kSlicePreferredTopology};
constexpr Vocabulary kKueue = {"kueue.x-k8s.io/podset-required-topology",
                               "kueue.x-k8s.io/podset-preferred-topology",
                               "kueue.x-k8s.io/podset-slice-size",
                               "kueue.x-k8s.io/podset-slice-required-topology",
                               "",
                               "kueue.x-k8s.io/podset-slice-required-topology-constraints"};

constexpr Vocabulary kKai = {
    "kai.scheduler/topology-required-placement", "kai.scheduler/topology-preferred-placement",
    "kai.scheduler/segment-size", "kai.scheduler/segment-topology-required-placement",
    "kai.scheduler/segment-topology-preferred-placement"};

constexpr std::string_view kVolcanoTier = "volcano.sh/network-topology-highest-tier";

tl::unexpected<Error> bad(const Pod& pod, std::string_view key, std::string_view cause) {
  return fail(fmt::format("The annotation {} of pod {} {}", key, pod.name, cause));
}

bool is_size(int64_t size) { return size > 0 && size <= std::numeric_limits<int>::max(); }

Result<std::vector<SliceRule>> read_nested_slices(const Pod& pod, std::string_view key,
                                                  std::string_view text) {
  const auto list = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array()) return bad(pod, key, "is not a JSON list");
  std::vector<SliceRule> rules;
  for (const nlohmann::json& item : list) {
    if (!item.contains("topology") || !item["topology"].is_string() || !item.contains("size") ||
        !item["size"].is_number_integer() || !is_size(item["size"].get<int64_t>())) {
      return bad(pod, key, "needs a topology and a size above 0 in each entry");
    }
    const int size = item["size"].get<int>();
    if (!rules.empty() && rules.back().size % size != 0) {
      return bad(pod, key, "has a size that does not divide the one before");
    }
    rules.push_back({item["topology"].get<std::string>(), size});
  }
  return rules;
}

Result<std::vector<SliceRule>> read_slices(const Pod& pod, const Vocabulary& words) {
  if (const auto nested = pod.annotations.find(words.nested_slices)) {
    return read_nested_slices(pod, words.nested_slices, *nested);
  }
  const auto size_text = pod.annotations.find(words.slice_size);
  const int64_t size = parse_integer(size_text.value_or("")).value_or(0);
  if (size_text && !is_size(size)) return bad(pod, words.slice_size, "is not a number above 0");
  std::vector<SliceRule> rules;
  for (const std::string_view mark : {words.slice_required, words.slice_preferred}) {
    const auto key = pod.annotations.find(mark);
    if (!key) continue;
    if (!size_text) return bad(pod, mark, fmt::format("needs {} too", words.slice_size));
    if (key->empty()) return bad(pod, mark, "is empty");
    rules.push_back({std::string(*key), static_cast<int>(size), mark == words.slice_required});
  }
  if (size_text && rules.empty()) {
    return bad(pod, words.slice_size, fmt::format("needs {} too", words.slice_required));
  }
  return rules;
}

// The rules of all the pods hold for all of them.
Result<Formation> read(std::span<const Pod* const> pods, const Vocabulary& words) {
  Formation formation{.members = number_ranks(pods)};
  for (const Pod* pod : pods) {
    if (!words.marks(*pod)) continue;
    for (auto [mark, keys] : {std::pair(words.required, &formation.required),
                              std::pair(words.preferred, &formation.preferred)}) {
      const auto key = pod->annotations.find(mark);
      if (key && key->empty()) return bad(*pod, mark, "is empty");
      if (key && std::ranges::count(*keys, *key) == 0) keys->emplace_back(*key);
    }
    Result<std::vector<SliceRule>> slices = read_slices(*pod, words);
    if (!slices) return fail(slices.error());
    if (slices->empty() || *slices == formation.slices) continue;
    if (!formation.slices.empty()) return bad(*pod, words.slice_size, "differs from another pod's");
    formation.slices = *std::move(slices);
  }
  return formation;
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
  return !pod.annotations.empty() && (kOwn.marks(pod) || kKueue.marks(pod) || kKai.marks(pod) ||
                                      pod.annotations.contains(kVolcanoTier));
}

Result<void> read_formations(std::span<const Pod* const> pods, Admission& admission) {
  const bool speaks_kai =
      std::ranges::none_of(pods, [](const Pod* pod) { return kOwn.marks(*pod); }) &&
      std::ranges::any_of(pods, [](const Pod* pod) { return kKai.marks(*pod); });
  Result<Formation> own = read(pods, speaks_kai ? kKai : kOwn);
  if (!own) return fail(own.error());
  Formation& whole = admission.whole = *std::move(own);
  if (const auto tier = pods.empty() ? std::nullopt : pods[0]->annotations.find(kVolcanoTier)) {
    const bool is_soft = pods[0]->annotations.find("volcano.sh/network-topology-mode") == "soft";
    (is_soft ? whole.preferred : whole.required)
        .push_back(HyperNode::label_for(std::string(*tier)));
  }

  std::map<std::string, std::vector<const Pod*>> pod_sets;
  for (const Pod* pod : pods) {
    if (kKueue.marks(*pod) && !is_placed_by_kueue(*pod)) pod_sets[pod_set_of(*pod)].push_back(pod);
  }
  for (const auto& [name, members] : pod_sets) {
    Result<Formation> set = read(members, kKueue);
    if (!set) return fail(set.error());
    const bool is_whole = members.size() == pods.size();
    if (!whole.slices.empty() && (!is_whole || !set->slices.empty())) {
      return bad(*members.front(), marks::kSliceSize,
                 "cannot be combined with Kueue's pod sets or slices");
    }
    if (!is_whole) {
      whole.parts.push_back(*std::move(set));
      continue;
    }
    std::ranges::copy(set->required, std::back_inserter(whole.required));
    std::ranges::copy(set->preferred, std::back_inserter(whole.preferred));
    if (whole.slices.empty()) whole.slices = std::move(set->slices);
  }
  return {};
}

}  // namespace platoon
