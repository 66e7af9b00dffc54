#pragma once

// Plays the disruption controller, for a budget that comes without a status.

#include <span>

#include "model/pod.h"
#include "model/result.h"
#include "proto/controllers.pb.h"

namespace platoon {

// Also true of the zeros that `kubectl create --dry-run` prints. `is_new`: no server has seen it.
bool lacks_status(const api::PodDisruptionBudget& budget, bool is_new);

// What the API server would not accept: "PATH: cause".
Result<void> validate(const api::PodDisruptionBudget::Spec& spec);

// Sets the status of a valid budget. The error says why the controller could not; the budget then
// allows no eviction. `pods` holds at least those that it covers.
Result<void> work_out_status(api::PodDisruptionBudget& budget, std::span<const Pod* const> pods);

}  // namespace platoon
