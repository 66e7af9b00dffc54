#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/index/domain_tree.h"

namespace platoon {

// The domains that a group's members occupy.
class Footprint {
 public:
  explicit Footprint(const DomainTree& tree) : tree_(&tree), spans_(tree.node_level() + 1) {
    members_.reserve(spans_.size());
  }

  // Both ignore a node that does not exist.
  void add(NodeId node) { count(node, 1); }
  void remove(NodeId node) { count(node, -1); }

  bool empty() const { return members_.empty(); }
  bool contains(DomainId id) const { return members_.contains(id); }
  // The narrowest domain that holds all members, of which there is at least one.
  DomainId common() const;

  // How many domains of each level are occupied; fewer is more compact. Where a label is missing,
  // each domain or node of the next level down counts as one.
  const std::vector<int>& spans() const { return spans_; }

 private:
  void count(NodeId node, int sign);

  const DomainTree* tree_;
  absl::flat_hash_map<DomainId, int> members_;
  std::vector<int> spans_;
};

}  // namespace platoon
