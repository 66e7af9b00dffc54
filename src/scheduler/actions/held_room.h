#pragma once

// The kinds of hold that wait for other pods to go, and to whom a hold gives way or lends its room.

#include "scheduler/actions/action.h"

namespace platoon {

inline constexpr HoldKind kVictimsHold{.name = "victims"};
inline constexpr HoldKind kReservationHold{.name = "reservation", .is_reservation = true};

// After this wait a job may reserve beyond its fair share, and its reservation is firmer.
inline constexpr Duration kLongWait = std::chrono::days(1);

// When a hold ends if a group wants its room.
enum class Yield { kAtOnce, kIfNothingElseHelps, kNever };

Yield yield_of(const Context& context, const Hold& hold, const Group& group);
// Lifts the holds that yield so, and returns them.
std::vector<Hold*> lift_yielding_holds(const Context& context, Attempt& attempt, Yield yield);

// Those of `holds` that have any of the seats' nodes.
std::vector<Hold*> holds_under(std::vector<Hold*> holds, std::span<const Assignment> seats);

// From when the holder may evict the group if it lends it the room; nothing if it does not lend.
std::optional<Time> loan_end(const Context& context, const Hold& hold, const Group& group);

// The nodes on which room is being made for the group's pods.
Attempt::Nodes nominated_nodes(const Cluster& cluster, const Group& group);
// The search for a layout can miss one that was found with fewer pods on the nodes.
bool place_as_nominated(Attempt& attempt);

}  // namespace platoon
