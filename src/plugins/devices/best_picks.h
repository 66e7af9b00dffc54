#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plugins/devices/problem.h"

namespace platoon {

class DeviceSearch;

struct DevicePick {
  size_t claim;
  const DeviceWish::Choice* choice;
  const PublishedDevice* published;
  Capacities share;
};
using DevicePicks = std::vector<DevicePick>;

// Of what is free of each GPU. Less is better.
using GpuWaste = std::function<int64_t(std::span<const GpuAmount> free)>;

// The GPUs first, and otherwise request by request.
DevicePicks picks_of(const DeviceSearch& search, const DeviceProblem& problem);

// For a search of one pod that is solved and kept to its options: the best-linked GPUs, then other
// devices on the GPUs' PCIe roots, then the least waste, then the fullest, then those that leave
// the best GPUs behind. Of as many as the meter allows.
DevicePicks best_picks(DeviceSearch& search, const DeviceProblem& problem, const NodeGpus& gpus,
                       const GpuWaste& waste, WorkMeter& meter);

// What is free of each GPU after these picks.
std::vector<GpuAmount> free_gpus_after(const DevicePicks& picks, const NodeGpus& gpus);
// Empty without links.
GpuSet linked_gpus(const DevicePicks& picks, const NodeGpus& gpus);

}  // namespace platoon
