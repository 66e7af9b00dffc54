#pragma once

#include <span>
#include <vector>

#include "scheduler/actions/clearing.h"

namespace platoon {

// How many of a group's members the resources of some nodes would hold with some pods gone. It is
// far quicker than the real filters, and never lower than what they allow. Where roles are many,
// those that differ only in cpu, memory and storage count as one that needs the least of each.
class RoomEstimate {
 public:
  // A node that a role may use.
  struct Entry {
    NodeId node;
    uint32_t role;  // The first of those that count as one.
    int cap = kMaxRoom;
    int room = 0;  // Also 0 while the node does not count.
  };

  explicit RoomEstimate(const Clearing& clearing);
  // No node may be listed twice.
  RoomEstimate(const Clearing& clearing, std::span<const NodeId> nodes);

  const std::vector<Entry>& entries() const { return entries_; }
  // Says that an entry's node takes at most so many members of its role, whatever goes.
  void cap(size_t entry, int members);
  // From now on only these nodes count. No pod may be counted as gone.
  void restrict_to(std::span<const NodeId> nodes);

  // Counts a pod as gone (1), or as back (-1).
  void release(const TrackedPod& pod, int sign = 1);
  void release(std::span<const TrackedPod* const> pods, int sign = 1) {
    for (const TrackedPod* pod : pods) release(*pod, sign);
  }

  // For each role at most as many as it has.
  int64_t members() const { return members_; }
  // The same without that bound, in all and on one node.
  int64_t room() const { return room_; }
  int64_t room(NodeId node) const;
  int room_for(size_t role, NodeId node) const;
  bool is_enough() const { return members_ >= wanted_; }
  // Whether any role may use the node.
  bool is_open(NodeId node) const;

 private:
  struct Slot {
    uint32_t first = 0;  // Of its entries.
    uint32_t end = 0;
    bool counts = false;
  };

  void read_needs(std::span<const Role> roles);
  void merge_roles(std::span<const Role> roles);
  std::span<const Entry> entries_of(NodeId node) const;
  void recount(uint32_t slot);

  std::vector<ResourceId> resources_;
  std::vector<uint32_t> firsts_;  // By role, as are the sizes.
  std::vector<int> sizes_;
  int wanted_;
  std::vector<int64_t> needs_;     // By role, then resource.
  std::vector<uint32_t> slot_of_;  // By node. The first slot is for all that are not listed.
  std::vector<Slot> slots_;
  std::vector<int64_t> free_;  // By slot, then resource.
  std::vector<Entry> entries_;
  std::vector<int64_t> totals_;  // By role.
  int64_t members_ = 0;
  int64_t room_ = 0;
  std::vector<NodeId> nodes_;
};

}  // namespace platoon
