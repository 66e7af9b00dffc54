// KubeRay.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

constexpr const char* kRayClusterLabel = "ray.io/cluster";

struct RayGroup {
  std::string name;
  api::Pod pattern;
  int64_t pods = 1;
  int hosts = 1;
};

int64_t ray_workers_in(const api::RayCluster::Group& group) {
  int64_t replicas = group.suspend() ? 0 : std::max(group.replicas(), group.min_replicas());
  if (group.has_max_replicas()) replicas = std::min<int64_t>(replicas, group.max_replicas());
  return times(replicas, std::max(group.num_of_hosts(), 1));
}

int64_t ray_pods_in(const api::RayCluster::Spec& spec) {
  int64_t pods = 1;
  for (const api::RayCluster::Group& group : spec.worker_group_specs())
    pods += ray_workers_in(group);
  return pods;
}

void add_ray_helpers(const api::RayCluster::Spec& spec, bool is_head, api::PodSpec& pod) {
  const auto add_sidecar = [&](api::Container container, const api::RayCluster::Sidecar& options) {
    if (options.has_resources()) *container.mutable_resources() = options.resources();
    *pod.add_containers() = std::move(container);
  };
  if (!is_head) {
    *pod.add_init_containers() =
        helper_container("wait-gcs-ready", {"200m", "256Mi"}, {"200m", "256Mi"});
  } else if (spec.enable_in_tree_autoscaling()) {
    add_sidecar(helper_container("autoscaler", {"500m", "512Mi"}, {"500m", "512Mi"}),
                spec.autoscaler_options());
  }
  if (spec.tls_options().enabled()) {
    *pod.add_init_containers() =
        helper_container("wait-for-tls-ip-san", {"50m", "64Mi"}, {"50m", "64Mi"});
  }
  if (spec.history_server_options().has_collector_options()) {
    add_sidecar(helper_container("collector", {"50m", "64Mi"}, {"200m", "256Mi"}),
                spec.history_server_options().collector_options());
  }
  // The port for metrics, which on the host's network is a host port.
  constexpr int kMetricsPort = 8080;
  api::Container& ray = *pod.mutable_containers(0);
  if (std::ranges::count(ray.ports(), kMetricsPort, &api::Container::Port::container_port) == 0)
    ray.add_ports()->set_container_port(kMetricsPort);
}

void mount_gcs_storage(const api::RayCluster& cluster, api::Pod& head, const Expansion& out) {
  const auto& options = cluster.spec().gcs_fault_tolerance_options();
  if (options.backend() != "rocksdb") return;
  const api::RayCluster::Storage& storage = options.storage();
  if (!storage.claim_name().empty()) return mount_claim(head, "gcs-storage", storage.claim_name());
  api::ClaimTemplate claim;
  api::ClaimSpec& spec = *claim.mutable_spec();
  copy_by_name(storage, spec);
  if (spec.access_modes().empty()) spec.add_access_modes("ReadWriteOnce");
  set_entry(*spec.mutable_resources()->mutable_requests(), "storage",
            storage.has_size() ? storage.size().text() : "1Gi");
  mount_claim(head, "gcs-storage", cluster.metadata().name() + "-gcs-pvc");
  out.add_claim(cluster.metadata().name() + "-gcs-pvc", claim);
}

std::vector<RayGroup> ray_groups(const api::RayCluster& cluster, const Expansion& out) {
  std::vector<RayGroup> groups;
  const auto add = [&](const api::RayCluster::Group& spec, const std::string& name,
                       std::string_view type) -> RayGroup& {
    api::Pod pattern = out.pod_of(spec.pod());
    overlay(*pattern.mutable_metadata()->mutable_labels(), spec.labels());
    set_label(pattern, "ray.io/is-ray-node", "yes");
    set_label(pattern, kRayClusterLabel, cluster.metadata().name());
    set_label(pattern, "ray.io/node-type", type);
    set_label(pattern, "ray.io/group", name);
    add_ray_helpers(cluster.spec(), groups.empty(), *pattern.mutable_spec());
    return groups.emplace_back(RayGroup{name, std::move(pattern)});
  };
  mount_gcs_storage(cluster, add(cluster.spec().head_group_spec(), "headgroup", "head").pattern,
                    out);
  for (const api::RayCluster::Group& spec : cluster.spec().worker_group_specs()) {
    RayGroup& group = add(spec, spec.group_name(), "worker");
    group.hosts = std::max(spec.num_of_hosts(), 1);
    group.pods = ray_workers_in(spec);
  }
  return groups;
}

void mark_ray_origin(api::ObjectMeta& made, const api::ObjectMeta& owner, const Expansion& out) {
  set_entry(*made.mutable_labels(), "ray.io/originated-from-cr-name", owner.name());
  set_entry(*made.mutable_labels(), "ray.io/originated-from-crd", out.kind());
}

// `name` is that in the owner's status, if it has one.
api::RayCluster ray_cluster_of(const api::ObjectMeta& owner, const api::RayCluster::Spec& spec,
                               const std::string& name, const Expansion& out) {
  api::RayCluster cluster;
  *cluster.mutable_metadata() =
      out.child(kinds::kRayCluster, name.empty() ? out.free_name(kinds::kRayCluster) : name, owner);
  mark_ray_origin(*cluster.mutable_metadata(), owner, out);
  *cluster.mutable_spec() = spec;
  return cluster;
}

api::Container ray_submitter() {
  return helper_container("ray-job-submitter", {"500m", "200Mi"}, {"1", "1Gi"});
}

// The operator makes it once the cluster is ready. A gate stands in for that wait.
Result<void> make_submitter(const api::manifest::RayJob& job, PodGate::Need cluster,
                            Expansion& out) {
  constexpr const char* kGate = "ray.io/cluster-ready";
  if (out.has_child(kinds::kJob)) return {};
  api::Workload submitter;
  *submitter.mutable_metadata() = out.child(kinds::kJob, out.free_name(kinds::kJob));
  mark_ray_origin(*submitter.mutable_metadata(), job.metadata(), out);
  api::Pod& pod = *submitter.mutable_spec()->mutable_pod() = job.spec().submitter_pod_template();
  if (!job.spec().has_submitter_pod_template())
    *pod.mutable_spec()->add_containers() = ray_submitter();
  mark_ray_origin(*pod.mutable_metadata(), job.metadata(), out);
  pod.mutable_spec()->add_scheduling_gates()->set_name(kGate);
  out.add_gate({.name = kGate,
                .label = "batch.kubernetes.io/job-name",
                .value = submitter.metadata().name(),
                .needs = {std::move(cluster)}});
  return out.make(kinds::kJob, submitter);
}

}  // namespace

Result<void> expand_ray_cluster(const api::RayCluster& cluster, Expansion& out) {
  const api::ObjectMeta& own = cluster.metadata();
  if (cluster.spec().suspend()) return out.leave_out("it is suspended");
  const int64_t pods = ray_pods_in(cluster.spec());
  if (Result<void> fits = out.count(pods); !fits) return fits;
  std::vector<RayGroup> groups = ray_groups(cluster, out);
  std::vector<api::Pod*> patterns;
  patterns.reserve(groups.size());
  for (RayGroup& group : groups) patterns.push_back(&group.pattern);
  const Siblings siblings = out.owned_by("RayCluster", own.name());
  out.follow_gang(patterns, siblings, out.group_for(pods));
  for (const RayGroup& group : groups) {
    const bool is_head = &group == groups.data();
    // Their names are random, so only their number tells which exist.
    int64_t index = std::ranges::count_if(siblings, [&](const Pod* pod) {
      return pod->phase == PodPhase::kActive && pod->labels.find("ray.io/group") == group.name;
    });
    for (; index < group.pods; ++index) {
      api::Pod pod = group.pattern;
      const std::string replica = std::to_string(index / group.hosts);
      if (!is_head) set_label(pod, "ray.io/worker-group-replica-index", replica);
      if (group.hosts > 1) {
        set_label(pod, "ray.io/worker-group-replica-name", group.name + '-' + replica);
        set_label(pod, "ray.io/replica-host-index", std::to_string(index % group.hosts));
      }
      out.add(std::move(pod), is_head
                                  ? own.name() + "-head"
                                  : fmt::format("{}-{}-worker-{}", own.name(), group.name, index));
    }
  }
  return {};
}

Result<void> expand_ray_job(const api::manifest::RayJob& job, Expansion& out) {
  const api::manifest::RayJob::Spec& spec = job.spec();
  const std::string& state = job.status().job_deployment_status();
  if (state == "Complete" || state == "Failed" || state == "ValidationFailed") return {};
  if (spec.suspend()) return out.leave_out("it is suspended");
  PodGate::Need ready = {kRayClusterLabel, entry_in(spec.cluster_selector(), kRayClusterLabel), 1};
  if (ready.value.empty()) {
    if (!spec.has_ray_cluster_spec()) return fail("spec.rayClusterSpec is missing");
    api::RayCluster cluster = ray_cluster_of(job.metadata(), spec.ray_cluster_spec(),
                                             job.status().ray_cluster_name(), out);
    if (spec.submission_mode() == "SidecarMode") {
      api::Pod& head = *cluster.mutable_spec()->mutable_head_group_spec()->mutable_pod();
      *head.mutable_spec()->add_containers() = ray_submitter();
    }
    ready = {kRayClusterLabel, cluster.metadata().name(), ray_pods_in(cluster.spec())};
    if (Result<void> made = out.has_child(kinds::kRayCluster)
                                ? Result<void>()
                                : out.make(kinds::kRayCluster, cluster);
        !made)
      return made;
  }
  return spec.submission_mode() == "K8sJobMode" ? make_submitter(job, std::move(ready), out)
                                                : Result<void>();
}

Result<void> expand_ray_service(const api::manifest::RayService& service, Expansion& out) {
  if (out.has_child(kinds::kRayCluster)) return {};
  if (service.spec().suspend()) return out.leave_out("it is suspended");
  return out.make(kinds::kRayCluster,
                  ray_cluster_of(service.metadata(), service.spec().ray_cluster_config(),
                                 service.status().active_service_status().ray_cluster_name(), out));
}

}  // namespace platoon
