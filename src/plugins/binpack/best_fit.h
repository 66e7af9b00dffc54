#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Prefers the node with the least cpu and GPUs left over. Unlike BinPack, which goes by fractions
// of each node, it measures all nodes against one of 128 cores and 8 GPUs, as the BestFit baseline
// of "Beware of Fragmentation" (USENIX ATC 2023) does. Leftovers beyond that size look alike.
class BestFit final : public ScorePlugin {
 public:
  int score(const Shape& shape, const NodeState& node) const override;
};

}  // namespace platoon
