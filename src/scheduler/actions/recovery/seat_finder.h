#pragma once

#include <optional>
#include <vector>

#include "scheduler/actions/action.h"

namespace platoon {

// Whether the node has failed, or is about to go.
bool has_failed(const Cluster& cluster, NodeId node);

// Finds free room for members that do not exist yet, beside those of their gang.
class SeatFinder {
 public:
  SeatFinder(const Context& context, Group& group);

  // Whether the gang should have no new member on the node.
  bool is_unfit(NodeId node) const;
  // A free seat that could stand in for one on `origin`: in the same required domains and with the
  // same GPUs. Of those, the soundest and then the nearest.
  std::optional<NodeId> find(const TrackedPod& like, NodeId origin) const;
  // The same, but first from the gang's standby seats and spares, which lose it.
  std::optional<NodeId> take(const TrackedPod& like, NodeId origin, bool from_standby);

 private:
  bool can_stand_in(NodeId node, NodeId origin) const;

  Context context_;
  const Cluster& cluster_;
  Group& group_;
  std::vector<std::string> keys_;  // The node labels whose value a replacement must share.
  NodeId shunned_ = kNoNode;
  NodeSet own_nodes_;
  bool is_large_ = false;
};

}  // namespace platoon
