#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>

#include "scheduler/state/cluster_state.h"

namespace platoon {

// What an eviction costs, in seconds times thousandths of a GPU.
class LostWork {
 public:
  static double gpus_of(const Cluster& cluster, const Pod& pod) {
    return static_cast<double>(cluster.quota_gpus(pod.demand.requests).millis());
  }
  // A pod without GPUs counts for a little.
  static double weight_of(double gpus) { return gpus > 0 ? gpus : GpuAmount::kMillisPerGpu / 16.0; }

  // `could_go` says which pods are among the choices.
  LostWork(const ClusterState& state, std::function<bool(const TrackedPod&)> could_go)
      : state_(state), could_go_(std::move(could_go)) {}

  // The restart, and all since its job's last checkpoint or else since its start.
  double real(const TrackedPod& pod, double gpus);
  // The same for choosing among victims. Beside jobs that report checkpoints a silent one is taken
  // to have a typical one, since the honest would otherwise always go first.
  double rated(const TrackedPod& pod, double gpus);

 private:
  double seconds_since(Time time) const;
  bool reports(const TrackedPod& pod) const;
  // The latest of any member of its job.
  std::optional<Time> checkpoint_of(const TrackedPod& pod);
  double typical_age();

  const ClusterState& state_;
  std::function<bool(const TrackedPod&)> could_go_;
  absl::flat_hash_map<const Group*, std::optional<Time>> gangs_;
  std::optional<double> typical_age_;
};

}  // namespace platoon
