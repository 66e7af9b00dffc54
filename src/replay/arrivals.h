#pragma once

// The chance in a fill: which pods come, and in which order the nodes stand. The method is that of
// "Beware of Fragmentation" (USENIX ATC 2023).

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/result.h"
#include "replay/traces/openb.h"

namespace platoon {

struct Arrivals {
  std::vector<size_t> pods;        // Indexes into the list, which may repeat.
  std::vector<size_t> node_ranks;  // For each node. The lowest wins a tie.
};

inline int64_t gpu_millis_of(const OpenbPod& pod) { return int64_t{pod.num_gpu} * pod.gpu_milli; }

// The list is shuffled. It then grows by draws from itself, or loses pods at random, until it asks
// for about `gpu_millis`. Some pod of it must ask for a GPU. A seed gives the same on any platform.
Arrivals draw_arrivals(std::span<const OpenbPod> list, size_t nodes, int64_t gpu_millis,
                       uint64_t seed);

// The numbers below `count`, in the same order for a seed on any platform.
std::vector<size_t> shuffled_indexes(size_t count, uint64_t seed);

// "42", "42-51" or "1,5-7".
[[nodiscard]] Result<std::vector<uint64_t>> parse_seeds(std::string_view text);

}  // namespace platoon
