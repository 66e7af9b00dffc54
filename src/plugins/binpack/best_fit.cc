#include "plugins/binpack/best_fit.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr int64_t kYardstickCpuMillis = 128'000;
constexpr int64_t kYardstickGpuMillis = GpuAmount::whole(8).millis();

}  // namespace

int BestFit::score(const Shape& shape, const NodeState& node) const {
  const Resources& requests = shape.demand.requests;
  const int64_t gpu_millis =
      std::clamp<int64_t>((node.free_gpus() - shape.gpu_amount).millis(), 0, kYardstickGpuMillis);
  const int64_t cpu_millis = std::clamp<int64_t>(
      node.free(ResourceId::kCpu) - amount_of(requests, kCpu), 0, kYardstickCpuMillis);

  constexpr int64_t kAll = 2 * kYardstickCpuMillis * kYardstickGpuMillis;
  const int64_t left = cpu_millis * kYardstickGpuMillis + gpu_millis * kYardstickCpuMillis;
  return static_cast<int>(kMaxScore * (kAll - left) / kAll);
}

}  // namespace platoon
