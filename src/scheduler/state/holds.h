#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "scheduler/placement/layout.h"
#include "scheduler/state/group.h"

namespace platoon {

// Room that is kept for a group, by placeholders on the nodes. They come on top of the pods that
// have yet to leave, so whatever those free is the group's.
struct Hold {
  enum class Kind { kSeats, kVictims, kReservation };

  Kind kind = Kind::kSeats;
  Group* owner = nullptr;
  std::deque<TrackedPod> placeholders;
  bool is_lifted = false;

  bool has_any_of(const absl::flat_hash_set<NodeId>& nodes) const;
};

// A group has at most one hold.
class Holds {
 public:
  // Takes some holds off the nodes for as long as it lives.
  class Lift {
   public:
    Lift(Holds& holds, std::vector<Group*> owners);
    ~Lift();
    Lift(const Lift&) = delete;
    Lift& operator=(const Lift&) = delete;

    const std::vector<Group*>& owners() const { return owners_; }

   private:
    Holds& holds_;
    std::vector<Group*> owners_;
  };

  // Nodes that a hold lets go of are added to `relieved`.
  Holds(Cluster& cluster, absl::flat_hash_set<NodeId>& relieved)
      : cluster_(cluster), relieved_(relieved) {}

  bool empty() const { return holds_.empty(); }
  const std::map<std::string, Hold>& all() const { return holds_; }
  const Hold* of(const Group& group) const;
  bool has(const Group& group, Hold::Kind kind) const {
    return of(group) != nullptr && of(group)->kind == kind;
  }

  // Adds to the group's hold, which must be of that kind if it has one.
  void add(Group& group, Hold::Kind kind, const TrackedPod& pod, NodeId node);
  // Replaces the group's hold, and returns false if it was the same.
  bool set(Group& group, Hold::Kind kind, std::span<const Assignment> seats);
  void drop(const Group& group);
  // Call it before the node is deleted.
  std::vector<Group*> drop_on(NodeId node);

  template <class Predicate>
  std::vector<Group*> owners_of(Predicate predicate) const {
    std::vector<Group*> owners;
    for (const auto& [key, hold] : holds_) {
      if (!hold.is_lifted && predicate(hold)) owners.push_back(hold.owner);
    }
    return owners;
  }

 private:
  void set_lifted(Hold& hold, bool is_lifted);

  Cluster& cluster_;
  absl::flat_hash_set<NodeId>& relieved_;
  std::map<std::string, Hold> holds_;  // By the owner's key.
};

absl::flat_hash_set<NodeId> nodes_of(std::span<const Assignment> seats);

}  // namespace platoon
