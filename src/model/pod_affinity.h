#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "model/labels.h"
#include "model/node_selector.h"

namespace platoon {

// Matches labels that hold all of `labels` and meet all of `requirements`, so an empty selector
// matches everything. A malformed requirement matches nothing.
struct LabelSelector {
  Labels labels;
  std::vector<Requirement> requirements;

  bool empty() const { return labels.empty() && requirements.empty(); }
  bool matches(const Labels& candidate) const;
  auto operator<=>(const LabelSelector&) const = default;
};

// Names some pods, and the node label whose value makes a domain around each of them.
struct PodAffinityTerm {
  std::optional<LabelSelector> selector;  // Without one the term names no pod.
  // The pods are in one of `namespaces` or in one whose labels `namespace_selector` matches. If the
  // term gives neither, `namespaces` holds that of the pod that has the term.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  std::string topology_key;

  auto operator<=>(const PodAffinityTerm&) const = default;
};

struct WeightedTerm {
  PodAffinityTerm term;
  int weight = 0;  // Negative for anti-affinity.

  auto operator<=>(const WeightedTerm&) const = default;
};

struct SpreadConstraint {
  std::string topology_key;
  std::optional<LabelSelector> selector;  // With the pod's values of matchLabelKeys.
  int max_skew = 1;
  int min_domains = 1;
  bool is_hard = true;
  bool honors_affinity = true;
  bool honors_taints = false;

  auto operator<=>(const SpreadConstraint&) const = default;
};

}  // namespace platoon
