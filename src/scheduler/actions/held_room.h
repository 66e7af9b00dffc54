#pragma once

// The kinds of hold that wait for other pods to go, and to whom a hold gives way or lends its room.

#include "scheduler/actions/action.h"

namespace platoon {

inline constexpr HoldKind kVictimsHold{.name = "victims", .keeps_turn = true};
inline constexpr HoldKind kReservationHold{.name = "reservation", .is_reservation = true};
// For the successors of pods that are moved.
inline constexpr HoldKind kMovedHold{.name = "moved", .is_plan = false, .keeps_turn = true};
// The nodes that have come so far, of those that were requested for a gang.
inline constexpr HoldKind kArrivalsHold{
    .name = "arrivals", .is_reservation = true, .is_plan = false};

// A pod that is still there this long after its grace period may never go: its node may be dead.
inline constexpr Duration kLeavingMargin = std::chrono::seconds(60);
inline bool is_stuck(const TrackedPod& pod, Time now) {
  return pod.leaves_by && *pod.leaves_by + kLeavingMargin <= now;
}

// After this wait a job may reserve beyond its fair share, and its reservation is firmer.
inline constexpr Duration kLongWait = std::chrono::days(1);

// Set if the pods that accept eviction give way to the group: it has a reservation, or needs the
// spares that it has lent.
const Reservation* terms_of_guests(const ClusterState& state, const Group& group);

bool has_waited_long(const ClusterState& state, const Group& group);
// Reservation law 5: whether the group comes before the owner of a reservation.
bool precedes(const Context& context, const Group& group, const Group& owner);
// Call it when the group has room that the owner, of its queue, holds or would reserve.
void note_pass(ClusterState& state, const Group& group, const Group& owner);
// Call it when the group's reservation takes the room of the owner's.
void inherit_wait(ClusterState& state, const Group& group, const Group& owner);

// A reservation that keeps the group from starting on any node, or null. The group would take the
// room that other queues are guaranteed beside it, and so drive their jobs into the reserved room.
const Hold* reservation_crowded_by(const Context& context, const Group& group);

// When a hold ends if a group wants its room.
enum class Yield { kAtOnce, kIfNothingElseHelps, kNever };

Yield yield_of(const Context& context, const Hold& hold, const Group& group);
// Lifts the holds that yield so, and returns them.
std::vector<Hold*> lift_yielding_holds(const Context& context, Attempt& attempt, Yield yield);

// Those of `holds` that have any of the seats' nodes.
std::vector<Hold*> holds_under(std::vector<Hold*> holds, std::span<const Assignment> seats);

// The yielding holds that end when a group takes the seats. A reservation is only planned again,
// so that its room is not open to all in the meantime.
std::vector<Hold*> give_way(const Context& context, std::vector<Hold*> yielding,
                            std::span<const Assignment> seats);

// Nothing if the hold does not lend its room to the group.
std::optional<Loan> loan_of(const Context& context, const Hold& hold, const Group& group);

// For a group that has these seats once `victims`, and those of earlier plans, have gone.
cause::AwaitingVictims awaiting(const ClusterState& state, std::span<const Assignment> seats,
                                std::span<const TrackedPod* const> victims);

// The nodes on which room is being made for the group's pods.
Attempt::Nodes nominated_nodes(const Cluster& cluster, const Group& group);
// The search for a layout can miss one that was found with fewer pods on the nodes.
bool place_as_nominated(Attempt& attempt);
// Places what the group needs next, on the best nodes or else on those that it has cleared.
bool place_in_free_room(const Context& context, Attempt& attempt);

}  // namespace platoon
