#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Holds a pod to the kind of capacity that its mark names. One without the mark prefers nodes that
// are not spot.
class CapacityType final : public FilterPlugin, public ScorePlugin {
 public:
  // Above packing and links, and below a queue's guarantee.
  static constexpr int kDefaultWeight = 30;

  std::vector<std::string> pod_annotations() const override;
  DependsOn filter_depends_on() const override { return DependsOn::kNodeObject; }
  bool reads_requests() const override { return false; }
  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
  int score(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
