#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Keeps a pod off the nodes whose kubelet could not align it on NUMA nodes, and would reject it.
class NodeResourceTopologyMatch final : public FilterPlugin {
 public:
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
