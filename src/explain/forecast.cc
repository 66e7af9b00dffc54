#include <algorithm>

#include "explain/subject.h"
#include "sim/virtual_cluster.h"

namespace platoon {
namespace {

void end_pod_at(VirtualCluster& cluster, const std::string& uid, Time time) {
  const auto end = [&cluster, uid] {
    if (cluster.server().find_pod(uid)->terminating) {
      cluster.apply(PodDeleted{uid});
    } else {
      cluster.complete_pod(uid);
    }
  };
  const auto is_gone = [&cluster, uid] { return cluster.server().find_pod(uid) == nullptr; };
  cluster.schedule({time, end, is_gone});
}

}  // namespace

std::optional<Time> forecast_start(const Subject& subject, const Scene& scene) {
  const Time now = scene.snapshot.now;
  VirtualCluster cluster(subject.options(scene), {.start = now});
  cluster.load(scene.snapshot);
  // A gang's queue is known only after a cycle.
  Plan plan = cluster.cycle();
  for (const Pod& pod : scene.snapshot.pods) {
    if (pod.node_name.empty() || pod.phase != PodPhase::kActive) continue;
    const Time start = std::max(pod.started, pod.created);
    const std::optional<Duration> runtime = cluster.scheduler().runtime_of(pod.uid);
    // One that has overrun its time may run for any time.
    if (runtime && start + *runtime >= now) end_pod_at(cluster, pod.uid, start + *runtime);
    if (pod.leaves_by) end_pod_at(cluster, pod.uid, *pod.leaves_by);
  }

  for (;; plan = cluster.cycle()) {
    for (const Bind& bind : plan.binds) {
      if (subject.has(bind.pod.uid)) return cluster.now();
      if (const std::optional<Duration> runtime = cluster.scheduler().runtime_of(bind.pod.uid))
        end_pod_at(cluster, bind.pod.uid, cluster.now() + *runtime);
    }
    if (cluster.is_settled() && !cluster.advance()) return std::nullopt;
  }
}

}  // namespace platoon
