#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <vector>

#include "model/gpu_amount.h"

namespace platoon {

// The tables here are indexed by the thousandths of a GpuAmount.
inline constexpr int kWholeGpu = GpuAmount::kMillisPerGpu;

struct PodSize {
  int64_t gpus = 0;
  int millis_each = kWholeGpu;  // From 1.
  int64_t cpu_millis = 0;
  int64_t memory_bytes = 0;

  int64_t gpu_millis() const { return gpus * millis_each; }
  auto operator<=>(const PodSize&) const = default;
};

// What is free on a node.
struct Leftovers {
  int64_t whole_gpus = 0;
  std::vector<int> gpu_parts;  // Of each GPU that is partly in use.
  int64_t cpu_millis = 0;
  int64_t memory_bytes = 0;

  // From what is free of each GPU.
  void set_gpus(std::span<const GpuAmount> free);
};

// How many thousandths of GPUs a mix of pods can be expected to use of what is free on a node.
//
// A GPU is filled by pods that are drawn from the mix until none fits, so the 190 that a share of
// 810 leaves are worth little unless the mix has small shares. The sum over the GPUs is capped by
// the cpu and memory that the mix needs with them.
class GpuYield {
 public:
  struct Part {
    PodSize size;  // With at least one GPU.
    int64_t pods;
  };

  explicit GpuYield(std::span<const Part> mix);

  int64_t of(const Leftovers& left) const;
  // As if cpu and memory were plenty.
  int64_t of_gpus(const Leftovers& left) const;

 private:
  void tabulate(const std::map<int, int64_t>& shares);

  std::vector<int> of_one_gpu_ = std::vector<int>(kWholeGpu + 1);  // By its free thousandths.
  std::map<int64_t, int64_t> millis_by_gpu_count_;                 // Of the pods with several.
  // Sums over the mix.
  int64_t gpu_millis_ = 0;
  __int128_t cpu_millis_ = 0;
  __int128_t memory_bytes_ = 0;
  int64_t least_cpu_millis_ = std::numeric_limits<int64_t>::max();
  int64_t least_memory_bytes_ = std::numeric_limits<int64_t>::max();
};

}  // namespace platoon
