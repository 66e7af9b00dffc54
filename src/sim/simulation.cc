#include "sim/simulation.h"

#include <algorithm>
#include <map>

#include "model/gpu_links.h"
#include "plugins/topology/simulated_kubelets.h"

namespace platoon {
namespace {

// Tells the scheduler that the pods of one node are bound, and which GPUs they got.
void start_pods(Scheduler& scheduler, SimulatedKubelets& kubelets,
                std::span<Placement* const> placements) {
  const NodeState& node = *scheduler.find_node(placements.front()->bind.node);
  std::vector<const Pod*> pods;
  for (const Placement* placement : placements) {
    pods.push_back(*std::ranges::find(node.pods(), placement->bind.pod.uid, &Pod::uid));
  }
  SimulatedKubelets::Admitted admitted = kubelets.admit(node, pods);
  for (Placement* placement : placements) {
    placement->gpus = indexes_of(admitted.gpus[placement->bind.pod.key()]);
  }
  for (const Pod* pod : pods) {
    Pod bound = *pod;
    bound.node_name = node.node().name;
    bound.extended_requests.clear();
    scheduler.apply(std::move(bound));
  }
  if (!admitted.report) return;
  Node reported = node.node();
  reported.gpus = *std::move(admitted.report);
  scheduler.apply(std::move(reported));
}

}  // namespace

Simulation simulate(Snapshot snapshot, SchedulerOptions options) {
  options.adopt_all_pods = true;
  Scheduler scheduler(std::move(options));
  StandInServer server(scheduler);
  for (const ObjectChange& change : snapshot.objects) server.apply(change);
  for (Node& node : snapshot.nodes) scheduler.apply(std::move(node));

  for (Pod& pod : snapshot.pods) server.apply(std::move(pod));

  scheduler.catch_up(snapshot.now);
  Simulation result{.before = scheduler.gpu_usage()};
  SimulatedKubelets kubelets;
  for (;;) {
    std::vector<Placement> placements;
    Plan plan = scheduler.cycle(snapshot.now);
    if (plan.binds.empty() && plan.preparations.empty() && plan.evictions.empty()) break;
    for (const Preparation& write : plan.preparations) server.carry_out(write);
    for (Bind& bind : plan.binds) {
      placements.push_back({.devices = server.devices_of(bind.pod.uid)});
      placements.back().claimed_gpus =
          claimed_gpus(scheduler.find_pod(bind.pod.uid)->demand.requests);
      placements.back().bind = std::move(bind);
    }
    std::map<std::string_view, std::vector<Placement*>> by_node;
    for (Placement& placement : placements) by_node[placement.bind.node].push_back(&placement);
    for (const auto& [node, on_node] : by_node) start_pods(scheduler, kubelets, on_node);
    std::ranges::move(placements, std::back_inserter(result.placements));
    for (Eviction& eviction : plan.evictions) {
      for (const Victim& victim : eviction.victims) server.apply(PodDeleted{victim.pod.uid});
      result.preemptions.push_back(std::move(eviction));
    }
  }
  result.pending = scheduler.waiting();
  result.claims = server.allocated_claims();
  result.after = scheduler.gpu_usage();
  return result;
}

}  // namespace platoon
