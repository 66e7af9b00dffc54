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

  // No label has this key.
  static constexpr std::string_view kIsSpot = "is spot";

  static NodeClass of_capacity(bool is_spot) {
    return {std::string(kIsSpot), is_spot ? "spot" : "on demand"};
  }
  static std::string_view value_of(const Cluster& cluster, NodeId node, std::string_view key) {
    if (key == kIsSpot) return cluster.state(node).node().is_spot ? "spot" : "on demand";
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
