#pragma once

#include <algorithm>
#include <limits>

#include "model/demand.h"
#include "model/gpu_links.h"

namespace platoon {

// How good a set of GPUs is for one pod. The default is that of a single GPU.
struct Quality {
  Link weakest = {std::numeric_limits<int>::max(), Pcie::kPix};
  int score = 100;

  void limit_to(const Quality& other) {
    weakest = std::min(weakest, other.weakest);
    score = std::min(score, other.score);
  }
};

// No subset of two or more is worse.
Quality quality_of(const GpuLinks& links, GpuSet set);

bool meets(Link link, RequiredLink required);

// The most GPUs of `set` that all have the required link to each other.
int largest_group(const GpuLinks& links, GpuSet set, RequiredLink required);

}  // namespace platoon
