#pragma once

#include <functional>
#include <optional>

#include "scheduler/actions/room_estimate.h"

namespace platoon {

// A taker's rights can depend on the GPU models that it gets, which the placer knows nothing of.
// This seats it member by member on `nodes` instead, with the victims gone. `is_lawful` is also
// asked of the first seats alone, and must not accept more seats after refusing fewer.
std::optional<Seats> find_lawful_seats(const Clearing& taker, RoomEstimate room,
                                       const Pods& victims, std::span<const NodeId> nodes,
                                       const std::function<bool(const Seats&)>& is_lawful);

}  // namespace platoon
