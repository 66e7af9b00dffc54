#include "plugins/health/node_health.h"

namespace platoon {

int HealthyFirst::score(const Shape& /*shape*/, const NodeState& node) const {
  return node.node().health.action == HealthAction::kNone ? kMaxScore : 0;
}

int RiskyFirst::score(const Shape& /*shape*/, const NodeState& node) const {
  return kMaxScore * node.node().health.risk / NodeHealth::kMostRisk;
}

}  // namespace platoon
