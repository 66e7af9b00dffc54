#pragma once

#include <map>
#include <span>
#include <string>

#include "plugins/topology/simulated_kubelets.h"
#include "scheduler/scheduler.h"
#include "sim/api_server.h"

namespace platoon {

// Gives GPUs to the pods that start and keeps each node's report of their holders up to date, as
// the kubelets and platoon-agent would. A stale report makes the engine assume the worst links.
// They read the nodes and their pods from the engine, which has them indexed.
class NodeAgents {
 public:
  // By "namespace/name". Pods on nodes with unknown links are left out.
  using Grants = std::map<std::string, GpuSet>;

  NodeAgents(ApiServer& server, const Scheduler& scheduler)
      : server_(server), scheduler_(scheduler) {}

  Grants start_pods(std::span<const Bind> binds);
  // Call it before the engine hears that the pod has ended.
  void stop_pod(const std::string& uid);
  // For a node's update from outside, which cannot know who holds its GPUs here.
  void keep_holders(Node& node) const;

 private:
  ApiServer& server_;
  const Scheduler& scheduler_;
  SimulatedKubelets kubelets_;
};

}  // namespace platoon
