#pragma once

#include <span>
#include <string>

#include "plugins/topology/simulated_kubelets.h"
#include "scheduler/scheduler.h"

namespace platoon {

// Keeps the nodes' reports of who holds which GPU in step with a replay, as platoon-agent would.
// A stale report would make the engine assume the worst links.
class NodeAgents {
 public:
  explicit NodeAgents(Scheduler& scheduler) : scheduler_(scheduler) {}

  void start(std::span<const Bind> binds);
  // `pod` is "namespace/name".
  void stop(const std::string& node, const std::string& pod);
  // A recorded node, with the holders of this replay in place of the real ones.
  Node with_own_holders(Node node) const;

 private:
  Scheduler& scheduler_;
  SimulatedKubelets kubelets_;
};

}  // namespace platoon
