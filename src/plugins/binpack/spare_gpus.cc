#include "plugins/binpack/spare_gpus.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr int64_t kParts = 1000;  // GPUs are counted in thousandths.

// How many of the node's free GPUs would keep their even share of a resource once `taken` is gone.
int64_t served(const NodeState& node, ResourceId id, int64_t taken) {
  const int64_t free_gpus = (node.gpus() - node.gpus_in_use()) * kParts;
  const int64_t allocatable = node.allocatable(id);
  if (allocatable == 0) return free_gpus;
  const __int128_t left = std::max<__int128_t>(__int128_t{node.free(id)} - taken, 0);
  return static_cast<int64_t>(
      std::min<__int128_t>(left * node.gpus() * kParts / allocatable, free_gpus));
}

int64_t usable_gpus(const NodeState& node, int64_t cpu, int64_t memory) {
  return std::min(served(node, ResourceId::kCpu, cpu), served(node, ResourceId::kMemory, memory));
}

}  // namespace

int SpareGpus::score(const Shape& shape, const NodeState& node) const {
  if (shape.gpus > 0) return 0;
  if (node.gpus() == 0) return kMaxScore;
  if (node.gpus_in_use() == node.gpus()) return kMaxScore * 3 / 4;

  const Resources& requests = shape.demand.requests;
  const int64_t stranded = usable_gpus(node, 0, 0) - usable_gpus(node, amount_of(requests, kCpu),
                                                                 amount_of(requests, kMemory));
  const int64_t all = node.gpus() * kParts;
  return static_cast<int>(kMaxScore / 2 * (all - stranded) / all);
}

}  // namespace platoon
