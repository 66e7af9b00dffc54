#pragma once

#include <span>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// Orders pods as their operator numbers them: leaders first, then by the rank labels, and without
// any by name, with train-2 before train-10.
void sort_by_rank(std::vector<const Pod*>& pods);

// Numbers sorted pods. Labelled ranks are kept where they are unique, so that a missing member
// leaves a gap and the slices after it stay as they are.
std::vector<RankedPod> number_ranks(std::span<const Pod* const> sorted);

}  // namespace platoon
