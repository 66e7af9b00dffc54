#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/placement/attempt.h"
#include "scheduler/queue/queue_tree.h"

namespace platoon {

using Pods = std::vector<const TrackedPod*>;
using Seats = std::vector<Assignment>;

// Asks the real filters whether a group would fit if some pods were gone. It changes nothing.
class Clearing {
 public:
  // For the group's minimum or, if it has that, for exactly these members.
  Clearing(Attempt& attempt, const QueueTree& queues, std::vector<Member> extras = {});

  Attempt& attempt() const { return attempt_; }
  const Group& group() const { return attempt_.group(); }
  const Cluster& cluster() const { return attempt_.layout().cluster(); }
  const std::vector<Role>& roles() const { return roles_; }
  int count() const { return count_; }
  // What those members count for in their queue, on nodes of this GPU model.
  Charges need(std::string_view model = "") const;
  // Whether a member could use the node if it were empty.
  bool is_useful(NodeId node) const;
  // Whether a rule about other pods, volumes, devices or the queue applies to a member.
  bool has_constraints() const;

  std::optional<Seats> seats_without(std::span<const TrackedPod* const> pods) const;
  // The same, but only on these nodes.
  std::optional<Seats> seats_as_planned(std::span<const TrackedPod* const> pods,
                                        const Attempt::Nodes& nodes) const;

 private:
  Attempt& attempt_;
  const QueueTree& queues_;
  std::vector<Member> extras_;
  std::vector<Role> roles_;
  int count_;
  Charges need_;
};

// Whether the present nodes could hold what the group needs next, if no other job were on them.
bool fits_when_empty(ClusterState& state, Attempt& attempt);

// Law 7. Above its minimum a gang makes room for one more member at a time, of any role, or for
// one more subgroup, besides those that have `vacated` seats. An empty choice is the minimum.
std::vector<std::vector<Member>> choices_of_members(const Attempt& attempt, const Seats& vacated);

}  // namespace platoon
