#pragma once

// A fill offers an empty cluster one pod after the other, past its capacity. None ever leaves, and
// one that does not fit is dropped. How much of the GPUs ends up allocated measures the packing.

#include <cstdint>
#include <string>
#include <vector>

#include "replay/inputs.h"
#include "replay/traces/openb.h"
#include "scheduler/profile.h"

namespace platoon {

struct FillSetup {
  std::vector<Node> nodes;
  std::vector<OpenbPod> pods;
  int load_percent = 0;  // What the pods that come ask for in all, of the nodes' GPUs.
  std::vector<std::string> warnings;

  int64_t gpus() const;
};

// What became of one pod.
struct FillStep {
  size_t pod = 0;  // Indexes into the setup.
  std::optional<size_t> node;
  std::vector<int> gpus;  // Those of the node that it got.
};

// Reads the nodes, and the trace as an openb pod list. Every error is bad input.
[[nodiscard]] Result<FillSetup> load_fill(const ReplayInputs& inputs, int load_percent);

// The nodes' GPUs become devices that can be shared, and each pod asks for its GPUs by a claim, so
// the first profile needs DynamicResources. The engine learns of a pod only when it is offered.
std::vector<FillStep> run_fill(const FillSetup& setup, uint64_t seed, SchedulerOptions options);

}  // namespace platoon
