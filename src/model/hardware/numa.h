#pragma once

// What a kubelet's Topology Manager goes by.

#include <optional>
#include <string_view>
#include <vector>

#include "model/resources.h"

namespace platoon {

struct NumaPolicy {
  // The kubelet's `none` and `best-effort` reject no pod.
  enum class Kind { kLenient, kRestricted, kSingleNode };

  Kind kind = Kind::kLenient;
  bool is_pod_scope = false;

  // From the kubelet's words. Nothing if either is unknown; an empty one is the default.
  static std::optional<NumaPolicy> parse(std::string_view policy, std::string_view scope) {
    const bool is_pod_scope = scope == "pod";
    if (!is_pod_scope && scope != "container" && !scope.empty()) return std::nullopt;
    if (policy == "restricted") return NumaPolicy{Kind::kRestricted, is_pod_scope};
    if (policy == "single-numa-node") return NumaPolicy{Kind::kSingleNode, is_pod_scope};
    if (policy.empty() || policy == "none" || policy == "best-effort") return NumaPolicy();
    return std::nullopt;
  }
  auto operator<=>(const NumaPolicy&) const = default;
};

struct NumaZone {
  Resources capacity;
  Resources allocatable;
  Resources available;

  auto operator<=>(const NumaZone&) const = default;
};

// Its key is the name of its node.
struct NumaTopology {
  static constexpr std::string_view kKind = "NodeResourceTopology";

  NumaPolicy policy;
  std::vector<NumaZone> zones;  // By their number.

  auto operator<=>(const NumaTopology&) const = default;
};

// What a kubelet may align for one container: its devices and, in a Guaranteed pod, its whole CPUs
// and its memory.
struct AlignedRequests {
  Resources requests;
  bool is_init = false;  // It ends before the next starts, which may then reuse what it had.

  auto operator<=>(const AlignedRequests&) const = default;
};

}  // namespace platoon
