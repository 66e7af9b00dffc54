#include "sim/simulation.h"

#include <algorithm>
#include <set>

#include "model/gpu_links.h"
#include "model/text.h"
#include "sim/virtual_cluster.h"

namespace platoon {
namespace {

std::vector<ObjectChange> allocated_claims(const ApiServer& server) {
  std::vector<ObjectChange> all;
  for (const auto& [key, object] : server.objects_of(DeviceClaim::kKind)) {
    DeviceClaim claim = *server.find<DeviceClaim>(key);
    if (!claim.allocation) continue;
    // Another server would give the same versions again.
    claim.version.clear();
    all.push_back(ObjectChange::of(key, std::move(claim)));
  }
  return all;
}

// Returns the successors of the pods that move.
std::vector<Pod> note_evictions(const Plan& plan, const VirtualCluster& cluster,
                                Simulation& result) {
  std::vector<Pod> successors;
  for (Eviction eviction : plan.evictions) {
    for (Victim& victim : eviction.victims) {
      const auto moved = std::ranges::find(result.moves, victim.pod.uid,
                                           [](const PodMove& one) { return one.pod.uid; });
      if (moved != result.moves.end()) {
        victim.node = moved->from;
        result.moves.erase(moved);
      }
      if (eviction.cause != Eviction::Cause::kMove) continue;
      result.moves.push_back(
          {victim.pod, victim.node, victim.new_node, eviction.beneficiary, eviction.notice});
      successors.push_back(successor_of(*cluster.server().find_pod(victim.pod.uid), cluster.now()));
    }
    if (eviction.cause != Eviction::Cause::kMove) result.preemptions.push_back(std::move(eviction));
  }
  return successors;
}

}  // namespace

Simulation simulate(Snapshot snapshot, SchedulerOptions options) {
  options.adopt_all_pods = true;
  options.gives_notice = false;
  Simulation result;
  std::optional<VirtualCluster> cluster;
  const auto on_bind = [&](const Bind& bind, GpuSet gpus) {
    for (PodMove& move : result.moves) {
      if (move.pod.uid != bind.pod.uid) continue;
      move.to = bind.node;
      return;
    }
    const Pod& pod = *cluster->server().find_pod(bind.pod.uid);
    result.placements.push_back({bind, indexes_of(gpus), cluster->claims().devices_of(pod.uid),
                                 claimed_gpus(pod.demand.requests)});
  };
  cluster.emplace(std::move(options),
                  VirtualCluster::Options{.start = snapshot.now, .on_bind = on_bind});
  cluster->load(std::move(snapshot));

  Scheduler& scheduler = cluster->scheduler();
  scheduler.catch_up(cluster->now());
  result.before = scheduler.gpu_usage();
  // A job that would evict pods whose binds are under way looks again after a second.
  auto wakes_after_binds = [&, seen = size_t{0}]() mutable {
    return std::exchange(seen, result.placements.size()) < result.placements.size() &&
           cluster->advance(cluster->now() + std::chrono::seconds(1));
  };
  std::set<std::string> warned;
  while (!cluster->is_settled() || wakes_after_binds()) {
    const Plan plan = cluster->decide();
    std::vector<Pod> successors = note_evictions(plan, *cluster, result);
    cluster->carry_out(plan);
    for (Pod& pod : successors) cluster->apply(std::move(pod));
    for (const Notice& notice : plan.notices) {
      if (notice.kind == Notice::Kind::kMarkIgnored && warned.insert(notice.message).second)
        result.warnings.push_back(printable("pod " + notice.pod.key()) + ": " + notice.message);
      if (notice.kind == Notice::Kind::kExclusionLimit) result.warnings.push_back(notice.message);
    }
  }
  result.pending = scheduler.waiting();
  if (!result.pending.empty()) result.line = scheduler.line();
  result.claims = allocated_claims(cluster->server());
  result.after = scheduler.gpu_usage();
  return result;
}

}  // namespace platoon
