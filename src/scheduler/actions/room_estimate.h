#pragma once

#include <span>
#include <vector>

#include "scheduler/actions/clearing.h"

namespace platoon {

// How many of a group's members the nodes' resources would hold with some pods gone. It is far
// quicker than the real filters, and never lower than what they allow.
class RoomEstimate {
 public:
  explicit RoomEstimate(const Clearing& clearing);

  // Says that the node takes at most so many members of a role, whatever goes.
  void cap(size_t role, NodeId node, int members);
  // From now on only these nodes count. No pod may be counted as gone.
  void restrict_to(std::span<const NodeId> nodes);

  // Counts a pod as gone (1), or as back (-1).
  void release(const TrackedPod& pod, int sign = 1);
  void release(std::span<const TrackedPod* const> pods, int sign = 1) {
    for (const TrackedPod* pod : pods) release(*pod, sign);
  }

  // For each role at most as many as it has.
  int64_t members() const;
  // The same without that bound, in all and on one node.
  int64_t room() const;
  int64_t room(NodeId node) const;
  int room_for(size_t role, NodeId node) const { return rooms_[node * sizes_.size() + role]; }
  bool is_enough() const { return members() >= wanted_; }
  // Whether any role may use the node.
  bool is_open(NodeId node) const;

 private:
  void recount(NodeId node);

  std::vector<ResourceId> resources_;
  std::vector<int> sizes_;  // By role.
  int wanted_;
  std::vector<int64_t> needs_;   // By role, then resource.
  std::vector<int64_t> free_;    // By node, then resource.
  std::vector<int> caps_;        // By node, then role.
  std::vector<int> rooms_;       // By node, then role; 0 for a node that does not count.
  std::vector<int64_t> totals_;  // By role.
  std::vector<NodeId> nodes_;
  std::vector<bool> counts_;  // By node.
};

}  // namespace platoon
