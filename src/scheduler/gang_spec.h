#pragma once

// A gang's structure, as one tree: which pods it has, how many of them must run, and how close
// together. A GroupPlugin states it, and the engine works out the rest.

#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace platoon {

struct RankedPod {
  const Pod* pod;
  int rank;
};

// Each `size` consecutive ranks share one value of the node label `key`.
struct SliceRule {
  std::string key;
  int size = 1;
  bool required = true;

  bool operator==(const SliceRule&) const = default;
};

// Where some pods go in the network. The keys are node labels, of which the pods must, or should,
// share one value.
struct TopologySpec {
  std::vector<std::string> required;
  std::vector<std::string> preferred;
  std::vector<SliceRule> slices;  // Largest first; each size divides the one before.

  bool empty() const { return required.empty() && preferred.empty() && slices.empty(); }
};

// A gang, or a subgroup of one. It can start once `min_pods` of its members and `min_children` of
// its subgroups can.
struct GangSpec {
  std::vector<RankedPod> members;   // By rising rank, including those of the children.
  std::string name;                 // For messages, such as "role worker".
  int min_pods = 0;                 // At the root, the engine sets it to Admission::minimum.
  std::optional<int> min_children;  // All subgroups, if not set.
  // Marks a child that is no subgroup: it has no minimum, and does not count for `min_children`.
  bool is_topology_only = false;
  // Marks a child of the root that may run on another GPU model than equal pods outside it do.
  bool has_own_model = false;
  TopologySpec topology;
  // Those with topology rules share no pod.
  std::vector<GangSpec> children;
  // At the root: the members that the others depend on, such as a master or a launcher. They are
  // part of every minimum, and never spare.
  std::vector<const Pod*> leaders;
  // At the root: the members with GPUs wait to share one value of this node label, unless no such
  // domain could hold them even if it were empty.
  std::string clique_key;

  bool has_subgroups() const;
  // Whether this child is placed as a unit, because rules cover it or some of its members.
  bool has_own_topology() const;
  bool has_child_with_topology() const;

  // These look at the whole tree. The keys are sorted and unique.
  std::vector<std::string> topology_keys() const;
  std::vector<std::string> required_keys() const;
  std::vector<std::string> preferred_keys() const;
  bool has_preferred_slices() const;
};

}  // namespace platoon
