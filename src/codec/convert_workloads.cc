#include "codec/convert_workloads.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "codec/pod_defaults.h"

namespace platoon {
namespace {

void add_role(Workload& workload, const std::string& name, int64_t pods, api::Pod pattern) {
  constexpr int64_t kMost = 1'000'000;
  apply_plain_defaults(pattern);
  workload.roles.push_back({name, static_cast<int>(std::clamp<int64_t>(pods, 0, kMost)),
                            to_model(pattern).value.demand});
  workload.most_pods =
      static_cast<int>(std::min(int64_t{workload.most_pods} + workload.roles.back().pods, kMost));
}

}  // namespace

Workload from_job(const api::Job& job) {
  const api::Job::Spec& spec = job.spec();
  const auto ignores_evictions = [](const api::Job::Rule& rule) {
    return rule.action() == "Ignore" &&
           std::ranges::count(rule.on_pod_conditions(), "DisruptionTarget",
                              &api::Job::Pattern::type) > 0;
  };
  return {.most_pods = spec.has_completions() ? std::min(spec.parallelism(), spec.completions())
                                              : spec.parallelism(),
          .fails_on_eviction =
              std::ranges::none_of(spec.pod_failure_policy().rules(), ignores_evictions)};
}

Workload from_deployment(const api::Deployment& deployment) {
  return {deployment.spec().replicas()};
}

Workload from_stateful_set(const api::StatefulSet& set) {
  return {set.spec().replicas(), set.spec().pod_management_policy() != "Parallel"};
}

Workload from_job_set(const api::JobSet& set) {
  Workload workload{.is_staged = set.spec().startup_policy().startup_policy_order() == "InOrder"};
  for (const api::JobSet::ReplicatedJob& job : set.spec().replicated_jobs()) {
    const api::Workload::Spec& spec = job.job().spec();
    add_role(workload, job.name(),
             int64_t{job.replicas()} * (spec.has_parallelism() ? spec.parallelism() : 1),
             spec.pod());
    workload.is_staged = workload.is_staged || !job.depends_on().empty();
  }
  return workload;
}

Workload from_leader_worker_set(const api::LeaderWorkerSet& set) {
  const api::LeaderWorkerSet::Templates& templates = set.spec().leader_worker_template();
  Workload workload{.is_staged = set.spec().startup_policy() == "LeaderReady" ||
                                 short_annotations(set.metadata())
                                     .contains("leaderworkerset.sigs.k8s.io/exclusive-topology")};
  add_role(
      workload, "leader", 1,
      templates.has_leader_template() ? templates.leader_template() : templates.worker_template());
  add_role(workload, "worker", int64_t{templates.size()} - 1, templates.worker_template());
  // A gang may span its replicas.
  workload.most_pods = static_cast<int>(
      std::min<int64_t>(int64_t{workload.most_pods} * std::max(set.spec().replicas(), 1),
                        std::numeric_limits<int>::max()));
  return workload;
}

Workload from_mpi_job(const api::KubeflowJob& job) {
  Workload workload{.is_staged = job.spec().launcher_creation_policy() == "WaitForWorkersReady"};
  for (const auto& entry : job.spec().mpi_replica_specs())
    add_role(workload, absl::AsciiStrToLower(entry.key()), entry.value().replicas(),
             entry.value().pod());
  return workload;
}

// As the Eviction API decides. An empty selector takes all pods, and a missing one none.
DisruptionBudget to_budget(const api::PodDisruptionBudget& budget) {
  // It refuses while the controller has more evictions than this still to count.
  constexpr int kMostUncounted = 2000;
  const api::PodDisruptionBudget::Spec& spec = budget.spec();
  const api::PodDisruptionBudget::Status& status = budget.status();
  DisruptionBudget result;
  if (spec.has_selector()) result.selector = to_model(spec.selector());
  if (status.observed_generation() >= budget.metadata().generation()) {
    result.allowed = std::max(
        std::min(status.disruptions_allowed(), kMostUncounted + 1 - status.disrupted_pods_size()),
        0);
  }
  // For an unready pod, even an outdated status counts.
  result.lets_unready_go =
      spec.unhealthy_pod_eviction_policy() == "AlwaysAllow" ||
      (status.desired_healthy() > 0 && status.current_healthy() >= status.desired_healthy());
  return result;
}

PriorityClass to_priority_class(const api::PriorityClass& priority_class) {
  return {priority_class.value()};
}

}  // namespace platoon
