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
  // By node: whether a member could use it if it were empty.
  std::vector<bool> useful_nodes() const;
  // Whether a rule about other pods, volumes, devices or the queue applies to a member.
  bool has_constraints() const;

  std::optional<Seats> seats_without(std::span<const TrackedPod* const> pods) const;
  // The same, but only on these nodes.
  std::optional<Seats> seats_as_planned(std::span<const TrackedPod* const> pods,
                                        const Attempt::Nodes& nodes) const;
  // Whether these seats would lack resources or ports even without the pods.
  bool lacks_room(const Seats& seats, std::span<const TrackedPod* const> pods) const;

 private:
  Attempt& attempt_;
  const QueueTree& queues_;
  std::vector<Member> extras_;
  std::vector<Role> roles_;
  int count_;
  Charges need_;
};

// A quick test that can only say so if it is true: the nodes' resources, or those of any domain
// that the group must stay in, are too small for what it needs next even without any other pod.
bool can_never_fit(Attempt& attempt);
// Whether the present nodes could hold what the group needs next, if no other job were on them.
bool fits_when_empty(ClusterState& state, Attempt& attempt);

// Law 7. Above its minimum a gang makes room for one more member at a time, of any role, or for
// one more subgroup, besides those that have `vacated` seats. Once those are many, it first tries
// several that have the same rights. An empty choice is the minimum.
std::vector<std::vector<Member>> choices_of_members(const Attempt& attempt, const QueueTree& queues,
                                                    const Seats& vacated);

}  // namespace platoon
