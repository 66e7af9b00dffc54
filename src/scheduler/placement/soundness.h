#pragma once

// Compactness is not all: one member on a node that fails or is taken away stops its whole gang.

#include "scheduler/placement/attempt.h"

namespace platoon {

// From so many GPUs on, a gang's nodes are reliable first and close together second.
inline constexpr int kLargeGangGpus = 32;

// Moves the members that have seats, as far as their rules and own preferences allow: back onto the
// seats that were kept for them, off or else all onto spot nodes, and to the soundest nodes.
void move_to_sound_nodes(Attempt& attempt);

}  // namespace platoon
