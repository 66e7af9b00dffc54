#pragma once

#include <string>
#include <vector>

#include "cluster/objects.h"

namespace platoon::test {

inline constexpr const char* kZone = "topology.kubernetes.io/zone";
inline constexpr const char* kHost = "kubernetes.io/hostname";

// The pods of one job of make_gang().
inline PodAffinityTerm term(const std::string& job, const std::string& key) {
  return {LabelSelector{{{"job", job}}}, {"ml"}, {}, key};
}

inline SpreadConstraint spread(const std::string& job, const std::string& key,
                               bool is_hard = true) {
  return {.topology_key = key, .selector = LabelSelector{{{"job", job}}}, .is_hard = is_hard};
}

// Adds `rule` to that list of each pod.
template <class Rule>
std::vector<Pod> with(std::vector<Pod> pods, SharedList<Rule> Pod::*list, const Rule& rule) {
  for (Pod& pod : pods) (pod.*list).push_back(rule);
  return pods;
}

}  // namespace platoon::test
