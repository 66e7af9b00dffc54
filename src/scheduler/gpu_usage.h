#pragma once

#include <cstdint>

namespace platoon {

struct GpuUsage {
  int64_t gpus = 0;
  int64_t allocated = 0;      // Rounded down.
  int64_t on_used_nodes = 0;  // The GPUs of the nodes that have any in use.
  int64_t free_nodes = 0;     // GPU nodes with none in use.
  int64_t allocated_millis = 0;

  double utilization() const { return share(allocated_millis, 1000 * gpus); }
  double fragmentation() const {
    return share(1000 * on_used_nodes - allocated_millis, 1000 * on_used_nodes);
  }

  bool operator==(const GpuUsage&) const = default;

 private:
  static double share(int64_t part, int64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  }
};

}  // namespace platoon
