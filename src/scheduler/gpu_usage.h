#pragma once

#include <cstdint>

#include "model/gpu_amount.h"

namespace platoon {

// Sums over the nodes. Room that is only held counts as free.
struct GpuUsage {
  GpuAmount gpus;
  GpuAmount allocated;
  GpuAmount on_used_nodes;  // The GPUs of the nodes that have any in use.
  int64_t free_nodes = 0;   // GPU nodes with none in use.
  int64_t nodes = 0;        // GPU nodes.

  // Adds (+1) or takes back (-1) one node.
  void count_node(GpuAmount node_gpus, GpuAmount node_allocated, int sign) {
    if (node_gpus == 0) return;
    nodes += sign;
    gpus += node_gpus * sign;
    allocated += node_allocated * sign;
    if (node_allocated > 0) {
      on_used_nodes += node_gpus * sign;
    } else {
      free_nodes += sign;
    }
  }

  double utilization() const { return share(allocated, gpus); }
  double fragmentation() const { return share(on_used_nodes - allocated, on_used_nodes); }

  bool operator==(const GpuUsage&) const = default;

 private:
  static double share(GpuAmount part, GpuAmount all) {
    return all == 0 ? 0 : static_cast<double>(part.millis()) / static_cast<double>(all.millis());
  }
};

}  // namespace platoon
