#include "replay/node_agents.h"

#include <algorithm>
#include <map>

namespace platoon {

void NodeAgents::start(std::span<const Bind> binds) {
  std::map<std::string_view, std::vector<const Pod*>> by_node;
  for (const Bind& bind : binds) {
    const NodeState* node = scheduler_.find_node(bind.node);
    if (node == nullptr || !node->node().gpus.links) continue;
    const auto pod = std::ranges::find(node->pods(), bind.pod.uid, &Pod::uid);
    if (pod != node->pods().end()) by_node[bind.node].push_back(*pod);
  }
  for (const auto& [name, pods] : by_node) {
    const NodeState& node = *scheduler_.find_node(name);
    std::optional<GpuReport> report = kubelets_.admit(node, pods).report;
    if (!report) continue;
    Node reported = node.node();
    reported.gpus = *std::move(report);
    scheduler_.apply(std::move(reported));
  }
}

void NodeAgents::stop(const std::string& node, const std::string& pod) {
  const NodeState* state = scheduler_.find_node(node);
  if (state == nullptr || state->node().gpus.held_by(pod) == 0) return;
  Node reported = state->node();
  reported.gpus.in_use->erase(pod);
  scheduler_.apply(std::move(reported));
}

Node NodeAgents::with_own_holders(Node node) const {
  const NodeState* known = scheduler_.find_node(node.name);
  if (known != nullptr) node.gpus.in_use = known->node().gpus.in_use;
  return node;
}

}  // namespace platoon
