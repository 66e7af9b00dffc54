#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/gpu_report.h"
#include "scheduler/node_state.h"

namespace platoon {

class Forecaster;

// Plays the kubelets, their device plugins and platoon-agent for one simulation.
class SimulatedKubelets {
 public:
  struct Admitted {
    // For each pod, its GPU indexes in rising order: the worst set that the device plugin may
    // pick, and of equally bad ones the lowest. Empty if the node's links are unknown.
    std::vector<std::vector<int>> gpus;
    // The node's next Node::gpus. It makes up nothing: while the GPUs of an earlier pod are
    // unknown, the new pods stay unreported too.
    GpuReport report;
  };

  SimulatedKubelets();
  ~SimulatedKubelets();

  // Admits `placed` in order: all the pods that one plan put on the node. They may or may not be
  // among the node's pods yet. With none, the report only drops the pods that have left.
  Admitted admit(const NodeState& node, std::span<const Pod* const> placed) {
    return admit(node.node(), node.pods(), placed);
  }
  Admitted admit(const Node& node, std::span<const Pod* const> pods,
                 std::span<const Pod* const> placed);

 private:
  std::unique_ptr<Forecaster> forecaster_;
  // By node, then pod: the GPUs that were handed out but are in no report.
  std::map<std::string, std::map<std::string, GpuSet, std::less<>>> unreported_;
};

}  // namespace platoon
