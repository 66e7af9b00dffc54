#include "plugins/binpack/spare_gpus.h"

#include <algorithm>

namespace platoon {
namespace {

// How many of the node's free GPUs would keep their even share of a resource once `taken` is gone.
GpuAmount served(const NodeState& node, ResourceId id, int64_t taken) {
  const GpuAmount untouched = GpuAmount::whole(node.free_gpus().floor());
  const int64_t allocatable = node.allocatable(id);
  if (allocatable == 0) return untouched;
  const __int128_t left = std::max<__int128_t>(__int128_t{node.free(id)} - taken, 0);
  return GpuAmount::from_millis(static_cast<int64_t>(
      std::min<__int128_t>(left * node.gpu_capacity().millis() / allocatable, untouched.millis())));
}

GpuAmount usable_gpus(const NodeState& node, int64_t cpu, int64_t memory) {
  return std::min(served(node, ResourceId::kCpu, cpu), served(node, ResourceId::kMemory, memory));
}

}  // namespace

int SpareGpus::score(const Shape& shape, const NodeState& node) const {
  if (shape.gpu_amount > 0) return 0;
  if (node.gpu_capacity() == 0) return kMaxScore;
  if (node.free_gpus() < 1) return kMaxScore * 3 / 4;

  const Resources& requests = shape.demand.requests;
  const GpuAmount stranded = usable_gpus(node, 0, 0) - usable_gpus(node, amount_of(requests, kCpu),
                                                                   amount_of(requests, kMemory));
  return static_cast<int>(kMaxScore / 2 * (node.gpu_capacity() - stranded).millis() /
                          node.gpu_capacity().millis());
}

}  // namespace platoon
