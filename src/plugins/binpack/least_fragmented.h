#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scheduler/profile.h"
#include "scheduler/workload_plugin.h"

namespace platoon {

class DeviceLedger;

// Prefers the node, and for a share the GPU, on which a pod least reduces what the cluster's own
// mix of pods can still use. The mix is that of the running and waiting GPU pods: see PodMix for
// when it is learnt, and GpuYield for the measure. It does not change whose turn it is.
class LeastFragmented final : public PreferencePlugin, public WatchPlugin, public WorkloadPlugin {
 public:
  explicit LeastFragmented(DeviceLedger& ledger);
  ~LeastFragmented() override;

  // Call it once all profiles are complete. It tells the strategies what a GPU is, has them choose
  // among a node's GPUs, and has the node with the fullest GPUs win their ties.
  static void connect(SchedulerOptions& options);

  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;
  void count_node(const Node& node, int sign) override;
  void pod_comes(const Pod& pod) override;
  void pod_goes(const Pod& pod) override;

 private:
  struct State;

  DeviceLedger& ledger_;
  std::vector<std::string> gpu_resources_;
  std::unique_ptr<State> state_;
};

}  // namespace platoon
