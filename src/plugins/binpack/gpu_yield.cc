#include "plugins/binpack/gpu_yield.h"

#include <algorithm>

namespace platoon {
namespace {

// A gap waits for about so many pods. Without a limit, one rare small share would make every
// sliver look useful.
constexpr int64_t kPodsAwaited = 100;
// GPUs that are too few for a large pod still serve the smaller ones, so they lose only this part
// of the large pod's share of the mix.
constexpr int64_t kOddGpuDiscount = 16;

}  // namespace

void Leftovers::set_gpus(std::span<const GpuAmount> free) {
  whole_gpus = 0;
  gpu_parts.clear();
  for (const GpuAmount left : free) {
    if (left == kOneGpu) {
      ++whole_gpus;
    } else if (left > 0) {
      gpu_parts.push_back(static_cast<int>(left.millis()));
    }
  }
}

GpuYield::GpuYield(std::span<const Part> mix) {
  std::map<int, int64_t> shares;
  for (const auto& [size, pods] : mix) {
    shares[size.millis_each] += pods * size.gpus;
    if (size.gpus > 1) millis_by_gpu_count_[size.gpus] += pods * size.gpu_millis();
    gpu_millis_ += pods * size.gpu_millis();
    cpu_millis_ += __int128_t{pods} * size.cpu_millis;
    memory_bytes_ += __int128_t{pods} * size.memory_bytes;
    least_cpu_millis_ = std::min(least_cpu_millis_, size.cpu_millis);
    least_memory_bytes_ = std::min(least_memory_bytes_, size.memory_bytes);
  }
  if (!shares.empty()) tabulate(shares);
}

void GpuYield::tabulate(const std::map<int, int64_t>& shares) {
  int64_t all = 0;
  for (const auto& [millis, count] : shares) all += count;
  for (int free = 1; free <= kWholeGpu; ++free) {
    int64_t fitting = 0;
    int64_t used = 0;
    for (const auto& [millis, count] : shares) {
      if (millis > free) break;
      fitting += count;
      used += count * (millis + of_one_gpu_[free - millis]);
    }
    // The wait ends with a share that fits, or with nothing at a rate of one in kPodsAwaited.
    const auto expected = static_cast<int>(used * kPodsAwaited / (fitting * kPodsAwaited + all));
    of_one_gpu_[free] = std::max(expected, of_one_gpu_[free - 1]);
  }
}

int64_t GpuYield::of_gpus(const Leftovers& left) const {
  if (gpu_millis_ == 0) return 0;
  const int64_t of_whole = of_one_gpu_[kWholeGpu];
  __int128_t odd = 0;
  for (const auto& [gpus, millis] : millis_by_gpu_count_)
    odd += __int128_t{millis} * (left.whole_gpus % gpus);
  int64_t sum = left.whole_gpus * of_whole -
                static_cast<int64_t>(odd * of_whole / (__int128_t{gpu_millis_} * kOddGpuDiscount));
  for (const int millis : left.gpu_parts) sum += of_one_gpu_[millis];
  return sum;
}

int64_t GpuYield::of(const Leftovers& left) const {
  int64_t usable = of_gpus(left);
  const auto cap = [&](int64_t free, int64_t least, __int128_t needed) {
    if (needed == 0) return;
    const __int128_t served = free < least ? 0 : __int128_t{free} * gpu_millis_ / needed;
    usable = static_cast<int64_t>(std::clamp<__int128_t>(served, 0, usable));
  };
  cap(left.cpu_millis, least_cpu_millis_, cpu_millis_);
  cap(left.memory_bytes, least_memory_bytes_, memory_bytes_);
  return usable;
}

}  // namespace platoon
