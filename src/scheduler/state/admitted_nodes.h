#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/state/cluster.h"

namespace platoon {

// A longer list is no quicker than following the changes of all nodes.
inline constexpr size_t kMostHosts = 64;

// The nodes that the filters which read only the Node object let some pods onto. Shapes that differ
// only in their requests share one. It catches up with the cluster when it is asked.
class AdmittedNodes {
 public:
  // `avoided` has the sorted names of nodes that these pods must not use.
  AdmittedNodes(const Cluster& cluster, Shape shape, const Profile& profile,
                std::vector<std::string> avoided);

  const Shape& shape() const { return shape_; }
  const std::vector<std::string>& avoided() const { return avoided_; }
  bool avoids(const NodeState& node) const;

  // These two ask the filters, and cache nothing. The words are empty if all say yes.
  bool admits(const NodeState& node) const;
  std::string rejection(const NodeState& node) const;

  // Whether the pods name their few hosts, so that no answer needs a look at the other nodes.
  bool is_pinned() const { return pin_ != nullptr; }
  bool contains(NodeId node) const;
  // By id.
  std::span<const NodeId> nodes() const;
  // How many of the other nodes there are for each rejection.
  const std::map<std::string, int>& rejections() const;

 private:
  bool is_too_sick(const Node& node) const;
  void catch_up() const;

  const Cluster& cluster_;
  Shape shape_;
  std::vector<std::string> avoided_;
  std::vector<const FilterPlugin*> filters_;
  const FilterPlugin* pin_ = nullptr;
  Hosts hosts_;

  mutable Cluster::Version version_ = 0;
  mutable std::vector<bool> is_admitted_;  // By node, unless it is pinned.
  mutable std::optional<std::vector<NodeId>> nodes_;
  mutable std::optional<std::map<std::string, int>> rejections_;
};

}  // namespace platoon
