#pragma once

// For figures that are kept outside the engine: these state on nodes and pods, as the engine would,
// the GPUs that slices offer and claims take.

#include "scheduler/profile.h"
#include "snapshot/recording.h"

namespace platoon {

void state_device_gpus(Snapshot& snapshot, const SchedulerOptions& options);
// By each slice as it last was, and each claim as it was last allocated.
void state_device_gpus(Recording& recording, const SchedulerOptions& options);

}  // namespace platoon
