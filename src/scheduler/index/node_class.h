#pragma once

#include <string>
#include <string_view>

#include "scheduler/rule_plugin.h"
#include "scheduler/state/cluster.h"

namespace platoon {

// The nodes with one value of a label or, if the key is empty, with one GPU model.
struct NodeClass {
  std::string key;
  std::string value;

  static std::string_view value_of(const Cluster& cluster, NodeId node, std::string_view key) {
    return key.empty() ? cluster.state(node).node().gpu_model : cluster.domain_name(node, key);
  }
  auto operator<=>(const NodeClass&) const = default;
};

// Keeps pods on the nodes of one class.
class NodeClassRule final : public Constraint {
 public:
  NodeClassRule(NodeClass only, const Cluster& cluster)
      : only_(std::move(only)), cluster_(cluster) {}

  Fit filter(const NodeState& node) const override { return bars(node) ? Fit::no() : Fit::yes(); }
  bool bars(const NodeState& node) const override {
    return NodeClass::value_of(cluster_, node.id(), only_.key) != only_.value;
  }
  std::string rejection(const NodeState& /*node*/) const override {
    return "node(s) were not " + only_.value;
  }

 private:
  NodeClass only_;
  const Cluster& cluster_;
};

}  // namespace platoon
