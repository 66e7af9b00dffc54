#include "sim/node_agents.h"

#include <vector>

namespace platoon {

NodeAgents::Grants NodeAgents::start_pods(std::span<const Bind> binds) {
  std::map<std::string_view, std::vector<const Pod*>> by_node;
  for (const Bind& bind : binds) {
    const NodeState* node = scheduler_.find_node(bind.node);
    if (node != nullptr && node->node().gpus.links)
      by_node[bind.node].push_back(scheduler_.find_pod(bind.pod.uid));
  }
  Grants grants;
  for (const auto& [name, pods] : by_node) {
    const NodeState& node = *scheduler_.find_node(name);
    SimulatedKubelets::Admitted admitted = kubelets_.admit(node, pods);
    grants.merge(admitted.gpus);
    if (!admitted.report) continue;
    Node reported = node.node();
    reported.gpus = *std::move(admitted.report);
    server_.apply(std::move(reported));
  }
  return grants;
}

void NodeAgents::stop_pod(const std::string& uid) {
  const Pod* pod = scheduler_.find_pod(uid);
  if (pod == nullptr || pod->phase != PodPhase::kActive) return;
  const NodeState* node = scheduler_.find_node(pod->node_name);
  if (node == nullptr || node->node().gpus.held_by(pod->key()) == 0) return;
  Node reported = node->node();
  reported.gpus.in_use->erase(pod->key());
  server_.apply(std::move(reported));
}

void NodeAgents::keep_holders(Node& node) const {
  const NodeState* known = scheduler_.find_node(node.name);
  if (known != nullptr) node.gpus.in_use = known->node().gpus.in_use;
}

}  // namespace platoon
