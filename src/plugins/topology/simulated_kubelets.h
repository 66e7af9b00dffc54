#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "scheduler/node_state.h"

namespace platoon {

class Forecaster;

// Plays the kubelets, their device plugins and platoon-agent for a simulation.
class SimulatedKubelets {
 public:
  struct Admitted {
    // By "namespace/name": the worst set that the device plugin may pick, and of equally bad ones
    // the lowest. Empty if the node's links are unknown.
    std::map<std::string, GpuSet> gpus;
    // The node's next report. Nothing while the GPUs of an earlier pod are unknown: what is a mere
    // guess must not count in the node's favour.
    std::optional<GpuReport> report;
  };

  SimulatedKubelets();
  ~SimulatedKubelets();

  // Admits in order the node's pods `placed`, all that one plan put there.
  Admitted admit(const NodeState& node, std::span<const Pod* const> placed);

 private:
  std::unique_ptr<Forecaster> forecaster_;
};

}  // namespace platoon
