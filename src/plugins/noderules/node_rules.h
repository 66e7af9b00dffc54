#pragma once

// The hard rules that depend on one node alone, under upstream's names and in its words.

#include <optional>

#include "model/node_selector.h"
#include "scheduler/plugin.h"

namespace platoon {

class NodeUnschedulable final : public FilterPlugin {
 public:
  DependsOn filter_depends_on() const override { return DependsOn::kNodeObject; }
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

class TaintToleration final : public FilterPlugin {
 public:
  DependsOn filter_depends_on() const override { return DependsOn::kNodeObject; }
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

class NodeAffinity final : public FilterPlugin {
 public:
  // `added` must hold for every pod of the profile.
  explicit NodeAffinity(std::optional<NodeSelector> added = std::nullopt)
      : added_(std::move(added)) {}

  DependsOn filter_depends_on() const override { return DependsOn::kNodeObject; }
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;

 private:
  bool passes_added(const Node& node) const;

  std::optional<NodeSelector> added_;
};

class NodePorts final : public FilterPlugin {
 public:
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
