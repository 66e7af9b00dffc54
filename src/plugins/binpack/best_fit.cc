#include "plugins/binpack/best_fit.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr int64_t kYardstickCpuMillis = 128'000;
constexpr int64_t kYardstickGpuMillis = 8'000;

}  // namespace

int BestFit::score(const Shape& shape, const NodeState& node) const {
  const Resources& requests = shape.demand.requests;
  // The node and the shape both round a part of a GPU up to a whole one.
  const int64_t free_part = std::max<int64_t>(node.free(ResourceId::kDeviceGpus), 0) % 1000;
  const int64_t unasked_part = (1000 - amount_of(requests, kDeviceGpus) % 1000) % 1000;
  const int64_t gpu_millis = std::clamp<int64_t>(
      (node.gpus() - node.gpus_in_use() - shape.gpus) * 1000 + free_part + unasked_part, 0,
      kYardstickGpuMillis);
  const int64_t cpu_millis = std::clamp<int64_t>(
      node.free(ResourceId::kCpu) - amount_of(requests, kCpu), 0, kYardstickCpuMillis);

  constexpr int64_t kAll = 2 * kYardstickCpuMillis * kYardstickGpuMillis;
  const int64_t left = cpu_millis * kYardstickGpuMillis + gpu_millis * kYardstickCpuMillis;
  return static_cast<int>(kMaxScore * (kAll - left) / kAll);
}

}  // namespace platoon
