#pragma once

// The scores of NodeHealth. The engine works out each node's health, and keeps pods off the
// excluded ones.

#include "scheduler/plugin.h"

namespace platoon {

class HealthyFirst final : public ScorePlugin {
 public:
  // Below a pod's own preferences, and above all others.
  static constexpr int kDefaultWeight = 150;

  int score(const Shape& shape, const NodeState& node) const override;
};

// Breaks ties towards the nodes that have failed of late, which leaves the sound ones to gangs.
class RiskyFirst final : public ScorePlugin {
 public:
  int score(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
