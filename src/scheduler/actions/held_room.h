#pragma once

// The kinds of hold that wait for other pods to go, and to whom a hold gives way.

#include "scheduler/actions/action.h"

namespace platoon {

inline constexpr HoldKind kVictimsHold{.name = "victims"};
inline constexpr HoldKind kReservationHold{.name = "reservation", .counts_for_queue = false};

// Lifts the holds that end if the group takes their room, and returns them.
std::vector<Hold*> lift_yielding_holds(const Context& context, Attempt& attempt);

// Those of `holds` that have any of the seats' nodes.
std::vector<Hold*> holds_under(std::vector<Hold*> holds, std::span<const Assignment> seats);

// Whether the group can use the reserved room without delaying its owner.
bool can_backfill(const ClusterState& state, const Hold& reservation, const Group& group);

// Null if there is none.
Hold* the_reservation(Holds& holds);

}  // namespace platoon
