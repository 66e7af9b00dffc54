#pragma once

// The kubelet's Topology Manager the long way: each resource lists a hint for every set of NUMA
// nodes, and every combination of hints is merged. It shares no code with the plugin.

#include <array>
#include <vector>

namespace platoon::test {

struct Kubelet {
  static constexpr int kResources = 3;
  using Amounts = std::array<int, kResources>;

  struct Container {
    Amounts wants{};
    bool is_init = false;
  };

  bool is_single_node = false;  // Or else `restricted`.
  bool is_pod_scope = false;
  std::vector<Amounts> total;  // By NUMA node.
  std::vector<Amounts> free;

  // If it is admitted, the pod takes its resources.
  bool admit(const std::vector<Container>& pod);
};

}  // namespace platoon::test
