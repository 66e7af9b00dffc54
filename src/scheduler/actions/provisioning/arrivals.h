#pragma once

#include <functional>

#include "scheduler/actions/action.h"

namespace platoon {

// What a node is to a gang that waits for nodes.
enum class Arrival { kNotForIt, kWasThere, kNew };

struct ArrivalsClaim {
  Group* gang;
  std::function<Arrival(const Node&)> kind_of;
  size_t seats = 0;  // That it has got.
};

// Divides the room anew. Each gang in turn gets as much of its minimum as fits on the nodes that
// are for it, within one of its required domains.
void hold_arrivals(const Context& context, std::span<ArrivalsClaim> claims);

}  // namespace platoon
