#pragma once

#include <functional>

#include "replay/history.h"
#include "replay/scenario.h"
#include "scheduler/profile.h"

namespace platoon {

// Hears how many jobs are over, once for each.
using ReplayProgress = std::function<void(size_t jobs_over)>;

// Runs the engine through simulated time, until nothing more can happen. Binds succeed at once.
// Victims leave at once, are made anew, and go on from their last checkpoint. So does the whole of
// a job that has a member on a node that fails.
History replay(const Scenario& scenario, SchedulerOptions options,
               const ReplayProgress& progress = {});

}  // namespace platoon
