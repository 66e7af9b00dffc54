#pragma once

// The rules that depend on one node alone, under upstream's names and in its words.

#include <optional>

#include "model/node_selector.h"
#include "plugins/noderules/node_preferences.h"

namespace platoon {

class NodeObjectFilter : public FilterPlugin {
 public:
  DependsOn filter_depends_on() const final { return DependsOn::kNodeObject; }
  bool reads_requests() const final { return false; }
};

class NodeUnschedulable final : public NodeObjectFilter {
 public:
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

class TaintToleration final : public NodeObjectFilter, public PreferencePlugin, public WatchPlugin {
 public:
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;
  void count_node(const Node& node, int sign) override;

 private:
  int64_t soft_taints_ = 0;
  RulePool<std::vector<Toleration>, SoftTaints> rules_;
};

class NodeAffinity final : public NodeObjectFilter, public PreferencePlugin {
 public:
  // These are added to every pod of the profile.
  NodeAffinity(std::optional<NodeSelector> added, std::vector<PreferredNodes> preferred)
      : added_(std::move(added)), preferred_(std::move(preferred)) {}

  std::optional<Hosts> only_hosts(const Shape& shape) const override;
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;

  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;

 private:
  bool passes_added(const Node& node) const;

  std::optional<NodeSelector> added_;
  std::vector<PreferredNodes> preferred_;
  RulePool<std::vector<PreferredNodes>, PreferredAffinity> rules_;
};

// Keeps a pod from a kubelet that would reject it. Upstream's does not look at the operating system
// or at supplementalGroupsPolicy.
class NodeDeclaredFeatures final : public NodeObjectFilter {
 public:
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

class NodePorts final : public FilterPlugin {
 public:
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
