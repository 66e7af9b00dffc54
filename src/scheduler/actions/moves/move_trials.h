#pragma once

#include <map>

#include "scheduler/actions/moves/successors.h"

namespace platoon {

struct Moves {
  MovableSet movers;
  Seats seats;                       // The taker's.
  std::vector<PodOnNode> new_seats;  // Each pod that moves, with its successor's node.
  MoveCost cost;
};

// Asks the real filters whether the taker and all movers would have seats. It changes nothing.
class MoveTrials {
 public:
  MoveTrials(const Context& context, const Clearing& taker, const Movables& movables)
      : context_(context), taker_(taker), movables_(movables) {}

  // If they do not with the taker on its best nodes, it is tried on `known`, and the movers in the
  // given order.
  std::optional<Moves> try_out(const MovableSet& movers, const Seats& known = {});
  // For a draft. One with many movers is not laid out again, only checked against the taker's
  // rules.
  std::optional<Moves> confirm(Moves draft);
  static bool is_large(const Moves& moves) { return moves.cost.pods > 100; }
  // For movers that the transaction has removed. What it has placed stays, also after a failure.
  bool place_successors(const MovableSet& movers, std::vector<PodOnNode>& seats);

 private:
  std::optional<Moves> complete(MovableSet movers, const Seats& seats);
  size_t seat_in_order(const MovableSet& movers, Moves& moves);

  const Context& context_;
  const Clearing& taker_;
  const Movables& movables_;
  std::map<const Movable*, Successors> successors_;
};

// The order in which they are likeliest to fit.
MovableSet largest_first(MovableSet movers);

}  // namespace platoon
