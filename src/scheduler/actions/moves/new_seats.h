#pragma once

// The seats of moved pods, from the plan until their successors start.

#include "scheduler/actions/action.h"

namespace platoon {

// Call it before the pods are evicted, and then note_moves().
void hold_new_seats(ClusterState& state, std::span<const PodOnNode> seats);
void note_moves(ClusterState& state, std::span<const PodOnNode> seats, Eviction& eviction);
// The owner has this other room now, so as many of its new seats go.
void use_new_seats(Holds& holds, Hold& hold, std::span<const PodOnNode> used);

}  // namespace platoon
