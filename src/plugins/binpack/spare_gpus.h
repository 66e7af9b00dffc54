#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Keeps pods that need no GPU from taking the cpu and memory that a free GPU needs. They go to
// nodes without GPUs, then to nodes whose GPUs are all in use, then to where they strand the
// least. Packing alone would draw them to the busy GPU nodes.
class SpareGpus final : public ScorePlugin {
 public:
  // Enough for each step of that order to outweigh any packing score.
  static constexpr int kDefaultWeight = 5;

  int score(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
