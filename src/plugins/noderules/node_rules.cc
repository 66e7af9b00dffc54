#include "plugins/noderules/node_rules.h"

#include <algorithm>

namespace platoon {
namespace {

Fit fit_if(bool passes) { return passes ? Fit::yes() : Fit::no(); }

bool has_other_os(const Node& node, const Demand& demand) {
  return !demand.os.empty() && node.labels.find(kOsLabel).value_or(demand.os) != demand.os;
}

const std::string* missing_feature(const Node& node, const Demand& demand) {
  for (const std::string& feature : demand.node_features) {
    if (!std::ranges::binary_search(node.features, feature)) return &feature;
  }
  return nullptr;
}

}  // namespace

Fit NodeUnschedulable::filter(const Shape& shape, const NodeState& node) const {
  if (!node.node().unschedulable) return Fit::yes();
  const Taint cordon{.key = "node.kubernetes.io/unschedulable", .effect = "NoSchedule"};
  return fit_if(tolerates(shape.demand.tolerations, cordon));
}

std::string NodeUnschedulable::rejection(const Shape& /*shape*/, const NodeState& /*node*/) const {
  return "node(s) were unschedulable";
}

Fit TaintToleration::filter(const Shape& shape, const NodeState& node) const {
  return fit_if(first_untolerated(shape.demand.tolerations, node.node().taints) == nullptr);
}

// The taint's value is left out: it often differs from node to node, and whoever can read the pod
// may not be meant to read it.
std::string TaintToleration::rejection(const Shape& shape, const NodeState& node) const {
  return "node(s) had untolerated taint " +
         first_untolerated(shape.demand.tolerations, node.node().taints)->key;
}

Preferences TaintToleration::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  if (soft_taints_ == 0) return {};
  return for_each_pod<Preferences>(
      pods, [&](const Pod& pod) { return rules_.get(pod.demand.tolerations); });
}

void TaintToleration::count_node(const Node& node, int sign) {
  soft_taints_ += sign * std::ranges::count_if(node.taints, SoftTaints::is_soft);
}

bool NodeAffinity::passes_added(const Node& node) const {
  return !added_ || added_->matches(node.name, node.labels);
}

std::optional<Hosts> NodeAffinity::only_hosts(const Shape& shape) const {
  if (const auto host = shape.demand.node_selector.find(kHostname))
    return Hosts{std::string(*host)};
  const auto& required = shape.demand.required_node_affinity;
  return required ? required->only_hosts() : std::nullopt;
}

Fit NodeAffinity::filter(const Shape& shape, const NodeState& node) const {
  const Node& object = node.node();
  const auto& required = shape.demand.required_node_affinity;
  return fit_if(passes_added(object) && object.labels.contains_all(shape.demand.node_selector) &&
                (!required || required->matches(object.name, object.labels)));
}

std::string NodeAffinity::rejection(const Shape& /*shape*/, const NodeState& node) const {
  return passes_added(node.node()) ? "node(s) didn't match Pod's node affinity/selector"
                                   : "node(s) didn't match scheduler-enforced node affinity";
}

Preferences NodeAffinity::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  return for_each_pod<Preferences>(pods, [&](const Pod& pod) {
    std::vector<PreferredNodes> terms = pod.preferred_nodes;
    terms.insert(terms.end(), preferred_.begin(), preferred_.end());
    return terms.empty() ? nullptr : rules_.get(terms);
  });
}

Fit NodeDeclaredFeatures::filter(const Shape& shape, const NodeState& node) const {
  return fit_if(!has_other_os(node.node(), shape.demand) &&
                missing_feature(node.node(), shape.demand) == nullptr);
}

std::string NodeDeclaredFeatures::rejection(const Shape& shape, const NodeState& node) const {
  if (has_other_os(node.node(), shape.demand)) return "node(s) had another operating system";
  return "node(s) didn't match Pod's required features: " +
         *missing_feature(node.node(), shape.demand);
}

Fit NodePorts::filter(const Shape& shape, const NodeState& node) const {
  const std::vector<HostPort>& wanted = shape.demand.host_ports;
  if (wanted.empty()) return Fit::yes();
  for (const Pod* pod : node.pods()) {
    if (conflict(pod->demand.host_ports, wanted)) return Fit::no();
  }
  return {1};
}

std::string NodePorts::rejection(const Shape& /*shape*/, const NodeState& /*node*/) const {
  return "node(s) didn't have free ports for the requested pod ports";
}

}  // namespace platoon
