#pragma once

#include <functional>

#include "scheduler/actions/moves/move_trials.h"

namespace platoon {

struct MoveSearchResult {
  std::optional<Moves> plan;
  std::optional<Moves> too_dear;  // If there is no plan: the least loss that would have done.
  bool hit_limit = false;
};

// Finds the fewest moves, and of those the least lost work, among the plans that lose no more than
// `worth` returns. That is asked only if there is any. Among few jobs it tries every set.
MoveSearchResult search_moves(const Context& context, const Clearing& taker,
                              const Movables& movables, const std::function<double()>& worth);

}  // namespace platoon
