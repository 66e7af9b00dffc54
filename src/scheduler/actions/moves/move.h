#pragma once

#include "scheduler/actions/action.h"

namespace platoon {

// The moves that would start the group without evicting these pods, unless they lose far more work.
std::optional<HoldRoom> moves_in_place_of(const Context& context, Attempt& attempt,
                                          std::span<const TrackedPod* const> victims);

}  // namespace platoon
