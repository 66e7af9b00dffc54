#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "scheduler/state/group.h"

namespace platoon {

using NodeSet = absl::flat_hash_set<NodeId>;

// What a hold is for. The action that makes a kind of hold defines it.
struct HoldKind {
  std::string_view name;        // As in metrics.
  bool is_reservation = false;  // It counts against its queue's limits, and not as its use.
  // A plan stands or falls as a whole, and ends unless an action renews it in its owner's turn.
  bool is_plan = true;
  // Its owner goes on in a strict queue even if a job has since come to stand before it.
  bool keeps_turn = false;
};

// The seats of a gang's members that are lost, or have yet to be made.
inline constexpr HoldKind kSeatsHold{.name = "seats", .is_plan = false};
// The same for members that a gang runs without, such as a driver's executors.
inline constexpr HoldKind kExpectedHold{.name = "expected", .is_plan = false};

// The same after a failure, also while the whole gang is made anew.
inline constexpr HoldKind kKeptHold{.name = "seats", .is_plan = false, .keeps_turn = true};
// For the successors of members whose node is about to go.
inline constexpr HoldKind kStandbyHold{.name = "standby", .is_reservation = true, .is_plan = false};
// Room that a gang has at hand in case a node fails.
inline constexpr HoldKind kSparesHold{.name = "spares", .is_reservation = true, .is_plan = false};

// What a search has chosen so far, until its next slice.
inline constexpr HoldKind kSearchHold{.name = "search", .is_reservation = true};

struct TimeSpan {
  Time from = Time::min();   // When the owner is expected to need the room.
  Time until = Time::max();  // When the hold ends, if the owner has not used it.

  bool operator==(const TimeSpan&) const = default;
};

struct PodOnNode {
  const TrackedPod* pod;
  NodeId node;
};

// Room that is kept for a group, by placeholder pods on the nodes. They come on top of the pods
// that have yet to leave, so whatever those free is the group's.
struct Hold {
  const HoldKind* kind = nullptr;
  Group* owner = nullptr;
  TimeSpan span;
  std::deque<TrackedPod> placeholders;
  bool is_lifted = false;  // By a transaction.

  std::vector<PodOnNode> seats() const;
  NodeSet nodes() const;
  bool has_any_of(const NodeSet& nodes) const;
  bool has_seats(std::span<const PodOnNode> seats) const;
};

// Every hold. None may be added or dropped while a transaction has changes.
class Holds {
 public:
  // Nodes that a hold lets go of are added to `relieved`.
  Holds(Cluster& cluster, NodeSet& relieved) : cluster_(cluster), relieved_(relieved) {}

  bool empty() const { return by_owner_.empty(); }
  // In the order of their owners' keys.
  std::vector<Hold*> all() const;
  std::vector<Hold*> of(const Group& group) const { return of(group.key); }
  std::vector<Hold*> of(const std::string& group_key) const;
  // Whether any hold has been dropped since the last call.
  bool take_has_dropped() { return std::exchange(has_dropped_, false); }
  // The group's first hold of a kind, or null.
  Hold* find(const Group& group, const HoldKind& kind) const;

  Hold& add(Group& group, const HoldKind& kind, TimeSpan span, std::span<const PodOnNode> seats);
  void extend(Hold& hold, std::span<const PodOnNode> seats);
  void drop(Hold& hold);
  // The whole hold goes with its last seat.
  void drop_seats(Hold& hold, const std::function<bool(const TrackedPod&)>& goes);
  // The same as drop(), but it is news to nobody.
  void withdraw(Hold& hold);
  void drop_all(const Group& group);
  void drop_plans(const Group& group);
  // For a node that is about to be deleted. Returns the owners that lost something.
  std::vector<Group*> drop_on(NodeId node);

 private:
  Cluster& cluster_;
  NodeSet& relieved_;

  std::map<std::string, std::vector<std::unique_ptr<Hold>>> by_owner_;
  bool has_dropped_ = false;
};

}  // namespace platoon
