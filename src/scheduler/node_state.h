#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/node.h"
#include "model/pod.h"

namespace platoon {

// Resource names as small numbers. The first five are fixed; a cluster hands out the rest.
enum class ResourceId : uint32_t { kCpu, kMemory, kEphemeralStorage, kPods, kDeviceGpus };

// Small, and unique among the nodes of one moment.
using NodeId = uint32_t;

struct Amount {
  ResourceId id;
  int64_t value;

  auto operator<=>(const Amount&) const = default;
};

// A node and the pods that use it: those of every scheduler, and those that the attempt under way
// has placed so far.
class NodeState {
 public:
  NodeId id() const { return id_; }
  const Node& node() const { return node_; }
  // In no particular order.
  std::span<const Pod* const> pods() const { return pods_; }

  int64_t allocatable(ResourceId id) const { return find(id).allocatable; }
  // Negative if the node has shrunk under its pods.
  int64_t free(ResourceId id) const { return find(id).free; }
  // The use that scores go by, in which every container counts for some cpu and memory.
  int64_t scored_use(ResourceId id) const;

  // How much of it placeholders keep.
  int64_t held(ResourceId id) const;
  bool is_held(ResourceId id) const { return find(id).held > 0; }

  // From device plugins and from claims alike. Those that placeholders keep are in use.
  GpuAmount gpu_capacity() const { return gpus_; }
  GpuAmount gpu_use() const { return gpus_in_use_; }
  // The same in whole GPUs. A part of one in use counts as one.
  int64_t gpus() const { return gpus_.floor(); }
  int64_t gpus_in_use() const { return gpus_in_use_.ceil(); }
  GpuAmount free_gpus() const { return gpus_ - gpus_in_use_; }
  bool has_claimable_gpus() const { return allocatable(ResourceId::kDeviceGpus) > 0; }

 private:
  friend class Cluster;

  // Sums are wide, so that adding and taking back absurd requests is exact.
  struct Tally {
    ResourceId id{};
    int64_t allocatable = 0;
    int64_t free = 0;
    __int128_t used = 0;
    __int128_t held = 0;     // Of that, by placeholders.
    bool is_served = false;  // By devices that count as claimed GPUs too.
  };

  const Tally& find(ResourceId id) const {
    for (const Tally& tally : tallies_) {
      if (tally.id == id) return tally;
    }
    return kNoTally;
  }
  Tally& open(ResourceId id);
  void set_node(Node node, std::span<const Amount> allocatable);
  void add(const Pod& pod, std::span<const Amount> requests);
  void remove(const Pod& pod, std::span<const Amount> requests);
  void charge(const Pod& pod, std::span<const Amount> requests, int sign);
  void close_unused_tallies();
  void count_gpus(std::span<const ResourceId> gpu_ids);

  static const Tally kNoTally;

  NodeId id_ = 0;
  std::vector<Tally> tallies_;
  __int128_t scored_cpu_millis_ = 0;
  __int128_t scored_memory_bytes_ = 0;
  GpuAmount gpus_;
  GpuAmount gpus_in_use_;
  GpuAmount allocated_gpus_;  // Without placeholders.
  std::vector<const Pod*> pods_;
  Node node_;
};

}  // namespace platoon
