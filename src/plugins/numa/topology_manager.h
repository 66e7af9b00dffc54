#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/hardware/numa.h"

namespace platoon {

// What a kubelet's Topology Manager does with the pods that come to it. It admits one only if some
// set of NUMA nodes has room for every resource, and is as small as each resource alone could be on
// the empty machine.
class TopologyManager {
 public:
  using Containers = std::span<const AlignedRequests>;

  // A resource of which no zone has any to allocate is not aligned.
  explicit TopologyManager(const NumaTopology& topology);

  bool aligns_any(Containers containers) const;
  // If it is admitted, the pod takes its resources.
  bool admit(Containers containers);

  // The most that the containers hold at one time.
  static Resources total_of(Containers containers);

 private:
  using Amounts = std::vector<int64_t>;  // By zone.
  struct Pool {
    std::string name;
    bool is_memory = false;
    Amounts sizes;  // Largest first.
    Amounts free;
    Amounts reusable;  // What the init containers of the pod under way have had.
  };
  struct Need {
    Pool* pool;
    int64_t amount;
  };

  bool place(const Resources& requests, bool is_init);
  static size_t fewest_zones(const Need& need);
  bool holds(uint64_t zones, const Need& need) const;
  void take(uint64_t zones, const Need& need, bool is_init) const;

  NumaPolicy policy_;
  size_t zones_;
  std::vector<Pool> pools_;
};

}  // namespace platoon
