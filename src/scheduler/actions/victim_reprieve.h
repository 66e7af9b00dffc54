#pragma once

#include <functional>
#include <optional>

#include "scheduler/actions/victim_places.h"

namespace platoon {

using SeatsWithout = std::function<std::optional<Seats>(const Candidates&)>;

// Law 1. Drops the victims that the taker fits without, on other seats if need be. A large gang
// soon stops looking for other seats, and then spares all that the seats it has can do without.
// `victims` are the dearest first, and `room` counts no pod as gone.
void spare_needless(const Clearing& taker, const VictimPlaces& places, RoomEstimate& room,
                    const SeatsWithout& seats_without, Candidates& victims, Seats& seats);

}  // namespace platoon
