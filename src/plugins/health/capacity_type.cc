#include "plugins/health/capacity_type.h"

#include "model/marks.h"

namespace platoon {

std::vector<std::string> CapacityType::pod_annotations() const {
  return {std::string(marks::kCapacity)};
}

Fit CapacityType::filter(const Shape& shape, const NodeState& node) const {
  const std::string_view other = node.node().is_spot ? "on-demand" : "spot";
  return shape.annotations.find(marks::kCapacity) == other ? Fit::no() : Fit::yes();
}

std::string CapacityType::rejection(const Shape& /*shape*/, const NodeState& node) const {
  return node.node().is_spot ? "node(s) were spot capacity, and the pod asks for on-demand"
                             : "node(s) were not spot capacity, which the pod asks for";
}

int CapacityType::score(const Shape& shape, const NodeState& node) const {
  return node.node().is_spot && !shape.annotations.contains(marks::kCapacity) ? 0 : kMaxScore;
}

}  // namespace platoon
