// KubeRay.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expansion.h"

namespace platoon {
namespace {

struct RayGroup {
  std::string name;
  api::Pod pattern;
  int64_t pods = 1;
  int hosts = 1;
};

std::vector<RayGroup> ray_groups(const api::RayCluster& cluster, const Expansion& out) {
  std::vector<RayGroup> groups;
  const auto add = [&](const api::RayCluster::Group& spec, const std::string& name,
                       std::string_view type) -> RayGroup& {
    api::Pod pattern = out.pod_of(spec.pod(), "RayCluster", cluster.metadata());
    set_label(pattern, "ray.io/cluster", cluster.metadata().name());
    set_label(pattern, "ray.io/node-type", type);
    set_label(pattern, "ray.io/group", name);
    inherit_marks(pattern, cluster.metadata(), "kai.scheduler/queue");
    inherit_marks(pattern, cluster.metadata(), "volcano.sh/queue-name");
    return groups.emplace_back(RayGroup{name, std::move(pattern)});
  };
  add(cluster.spec().head_group_spec(), "headgroup", "head");
  for (const api::RayCluster::Group& spec : cluster.spec().worker_group_specs()) {
    int64_t replicas = std::max(spec.replicas(), spec.min_replicas());
    if (spec.has_max_replicas()) replicas = std::min<int64_t>(replicas, spec.max_replicas());
    RayGroup& group = add(spec, spec.group_name(), "worker");
    group.hosts = std::max(spec.num_of_hosts(), 1);
    group.pods = spec.suspend() ? 0 : replicas * group.hosts;
  }
  return groups;
}

}  // namespace

Result<void> expand_ray_cluster(const api::RayCluster& cluster, Expansion& out) {
  const api::ObjectMeta& own = cluster.metadata();
  if (cluster.spec().suspend()) {
    out.warn("it is suspended, so it makes no pods");
    return {};
  }
  std::vector<RayGroup> groups = ray_groups(cluster, out);
  std::vector<api::Pod*> patterns;
  int64_t pods = 0;
  for (RayGroup& group : groups) {
    if (Result<void> fits = out.count(group.pods); !fits) return fits;
    pods += group.pods;
    patterns.push_back(&group.pattern);
  }
  const Siblings siblings = out.owned_by("RayCluster", own.ns(), own.name());
  if (!siblings.empty() || to_model(own.labels()).contains("ray.io/gang-scheduling-enabled"))
    out.make_gang(patterns, siblings, group_for(own, pods), Dialect::kCoscheduling);
  for (const RayGroup& group : groups) {
    // Their names are random, so only their number tells which exist.
    int64_t index = std::ranges::count_if(siblings, [&](const Pod* pod) {
      return pod->phase == PodPhase::kActive && pod->labels.find("ray.io/group") == group.name;
    });
    for (; index < group.pods; ++index) {
      api::Pod pod = group.pattern;
      if (group.hosts > 1) {
        set_label(pod, "ray.io/worker-group-replica-index", std::to_string(index / group.hosts));
        set_label(pod, "ray.io/replica-host-index", std::to_string(index % group.hosts));
      }
      out.add(std::move(pod), &group == groups.data()
                                  ? own.name() + "-head"
                                  : fmt::format("{}-{}-worker-{}", own.name(), group.name, index));
    }
  }
  return {};
}

}  // namespace platoon
