#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "model/hardware/numa.h"

namespace platoon {

class GpuLinks;

// Bit i stands for the GPU of index i.
using GpuSet = uint32_t;

// What a node's annotations say about its GPUs.
struct GpuReport {
  // Null if unknown. Nodes with the same printout share one object.
  std::shared_ptr<const GpuLinks> links;
  // By "namespace/name" of the pod. Nothing if the node does not say.
  std::optional<std::map<std::string, GpuSet, std::less<>>> in_use;
  GpuSet unhealthy = 0;
  NumaPolicy numa_policy;  // Of its kubelet.

  GpuSet held_by(std::string_view pod) const {
    if (!in_use) return 0;
    const auto found = in_use->find(pod);
    return found == in_use->end() ? 0 : found->second;
  }
  bool operator==(const GpuReport&) const = default;
};

}  // namespace platoon
