#pragma once

#include <string>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// Upstream's NodeResourcesBalancedAllocation as of 1.34: prefers the node whose resources end up
// most evenly used. It favours empty nodes, so it is off by default.
class BalancedAllocation final : public ScorePlugin {
 public:
  explicit BalancedAllocation(std::vector<std::string> resources)
      : resources_(std::move(resources)) {}

  int score(const Shape& shape, const NodeState& node) const override;

 private:
  std::vector<std::string> resources_;
};

}  // namespace platoon
