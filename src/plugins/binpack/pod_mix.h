#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "plugins/binpack/pod_kind.h"

namespace platoon {

class Cluster;

// The kinds of GPU pods in a cluster, and what each node is worth to them.
//
// It counts all the time, but answers from the counts that it last learnt, because new answers void
// every cached score. It learns again once a quarter of the pods or of the GPU nodes differ.
class PodMix {
 public:
  // How the mix sees a node: through the kinds that could run on it.
  struct Outlook {
    GpuYield yield;
    int64_t worth_millis;  // 1000 where GPUs are as sought after as the cluster's are on average.

    int64_t value_of(const Leftovers& left) const { return yield.of(left) * worth_millis / 1000; }
  };

  explicit PodMix(Inventory& inventory) : inventory_(inventory) {}

  void add(const Pod& pod, PodKind kind);
  // Does nothing for a pod that was not added.
  void remove(const Pod& pod);
  void count_gpu_node(int sign);

  void learn_if_due(const Cluster& cluster);
  // Rises each time that it learns.
  uint64_t epoch() const { return epoch_; }
  bool empty() const { return learnt_.empty(); }
  // Valid until it learns again.
  const Outlook& outlook(const NodeState& node);

 private:
  struct Count {
    int64_t now = 0;
    int64_t learnt = 0;
  };
  using Counts = std::map<PodKind, Count>;
  struct Learnt {
    GpuYield::Part part;
    size_t reach;
    int64_t supply = 0;  // The GPUs of the nodes that it could run on.
  };
  struct Cached {
    uint64_t stamp = 0;
    const Outlook* outlook = nullptr;
  };

  void recount(Counts::iterator kind, int sign);
  void learn_kinds();
  void learn_supply(const Cluster& cluster);
  // By index into `learnt_`.
  std::vector<bool> kinds_on(const NodeState& node) const;
  Outlook outlook_of(const std::vector<bool>& kinds) const;

  Inventory& inventory_;
  Counts counts_;
  std::unordered_map<const Pod*, Counts::iterator> kind_of_;
  int64_t drift_ = 0;  // The sum of the differences between the counts now and as learnt.
  int64_t learnt_pods_ = 0;
  Count gpu_nodes_;
  uint64_t node_changes_ = 0;

  uint64_t epoch_ = 0;
  std::vector<Learnt> learnt_;
  std::vector<Reach> reaches_;
  int64_t demand_millis_ = 0;
  int64_t gpus_ = 0;
  std::map<std::vector<bool>, Outlook> outlooks_;
  std::vector<Cached> by_node_;
};

}  // namespace platoon
