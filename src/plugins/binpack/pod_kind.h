#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugins/binpack/gpu_yield.h"
#include "plugins/devices/device_ledger.h"

namespace platoon {

// The nodes that a pod could use if they were empty and large enough.
struct Reach {
  std::vector<std::string> resources;  // The extended ones that it asks for.
  // The class and selectors of its first request for GPUs in a claim, in any of its alternatives.
  std::vector<DeviceWish::Choice> gpu_choices;
  Labels node_selector;
  std::optional<NodeSelector> affinity;
  std::vector<Toleration> tolerations;

  bool includes(const Node& node, Inventory& inventory) const;
  auto operator<=>(const Reach&) const = default;
};

// What tells pods apart in a mix.
struct PodKind {
  PodSize size;
  Reach reach;

  auto operator<=>(const PodKind&) const = default;
};

// Claims for GPUs in several sizes count as if all had the mean.
PodSize size_of(const Pod& pod, std::span<const std::string> gpu_resources, DeviceLedger& ledger);
Reach reach_of(const Pod& pod, DeviceLedger& ledger);

}  // namespace platoon
