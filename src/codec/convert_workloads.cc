#include "codec/convert_workloads.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>

#include "codec/pod_defaults.h"
#include "model/integer.h"
#include "model/marks/reading.h"
#include "model/queue_name.h"

namespace platoon {
namespace {

int pod_count(int64_t pods) { return static_cast<int>(std::clamp<int64_t>(pods, 0, 1'000'000)); }

Workload workload_named(const api::ObjectMeta& metadata, int64_t most_pods = 0) {
  return {.most_pods = pod_count(most_pods),
          .is_over = metadata.has_deletion_timestamp(),
          .created = to_model(metadata.creation_timestamp()),
          .lineage = lineage_of(metadata)};
}

Workload::Role& add_role(Workload& workload, const api::ObjectMeta& owner, const std::string& name,
                         int64_t pods, api::Pod pattern) {
  pattern.mutable_metadata()->set_ns(owner.ns());
  apply_plain_defaults(pattern);
  workload.most_pods = pod_count(int64_t{workload.most_pods} + pod_count(pods));
  return workload.roles.emplace_back(Workload::Role{.name = name,
                                                    .pods = pod_count(pods),
                                                    .minimum = pod_count(pods),
                                                    .pattern = to_model(pattern).value});
}

// On a JobSet it counts replicated jobs, and on one of those the pods of each Job.
std::optional<int> kai_minimum(const api::ObjectMeta& metadata) {
  const Labels marks = lineage_of(metadata).annotations;
  const auto number = parse_integer(marks.find("kai.scheduler/batch-min-member").value_or(""));
  return number > 0 ? std::optional(pod_count(*number)) : std::nullopt;
}

void note_end(Workload& workload, bool is_suspended, const Repeated<api::Condition>& conditions) {
  workload.is_over = workload.is_over || is_suspended || has_ended(conditions);
}

// Of a list such as "1,3-5".
int64_t count_indexes(const std::string& list) {
  int64_t count = 0;
  for (const std::string& range :
       std::vector<std::string>(absl::StrSplit(list, ',', absl::SkipEmpty()))) {
    const int first = pod_count(parse_integer(range.substr(0, range.find('-'))).value_or(0));
    const int last = pod_count(parse_integer(range.substr(range.find('-') + 1)).value_or(0));
    count += std::max(last - first + 1, 0);
  }
  return count;
}

bool ignores_evictions(const api::Job::Rule& rule) {
  return rule.action() == "Ignore" &&
         std::ranges::count(rule.on_pod_conditions(), "DisruptionTarget",
                            &api::Job::Pattern::type) > 0;
}

// An evicted container most likely ends by SIGKILL or SIGTERM.
bool could_match_eviction(const api::Job::Rule& rule) {
  const auto matches = [&](int64_t code) {
    const bool is_listed = std::ranges::count(rule.on_exit_codes().values(), code) > 0;
    return rule.has_on_exit_codes() && is_listed == (rule.on_exit_codes().op() == "In");
  };
  return matches(137) || matches(143) ||
         std::ranges::count(rule.on_pod_conditions(), "DisruptionTarget",
                            &api::Job::Pattern::type) > 0;
}

// The first rule that matches counts.
int evictions_left(const api::Job& job) {
  const api::Job::Spec& spec = job.spec();
  bool may_count = false;
  for (const api::Job::Rule& rule : spec.pod_failure_policy().rules()) {
    if (ignores_evictions(rule) && !may_count) return std::numeric_limits<int>::max();
    if (ignores_evictions(rule)) break;
    if (rule.action() == "Ignore" || !could_match_eviction(rule)) continue;
    if (rule.action() != "Count") return 0;
    may_count = true;
  }
  if (spec.has_backoff_limit_per_index() && spec.backoff_limit_per_index() == 0) return 0;
  return pod_count(int64_t{spec.backoff_limit()} - job.status().failed());
}

}  // namespace

Workload from_owner(const api::Object& owner) {
  Workload workload = workload_named(owner.metadata());
  workload.most_pods = std::numeric_limits<int>::max();
  return workload;
}

Workload from_job(const api::Job& job) {
  const api::Job::Spec& spec = job.spec();
  Workload workload = workload_named(
      job.metadata(), spec.has_completions() ? std::min(spec.parallelism(), spec.completions())
                                             : spec.parallelism());
  workload.fails_on_eviction =
      std::ranges::none_of(spec.pod_failure_policy().rules(), ignores_evictions);
  workload.evictions_left = evictions_left(job);
  note_end(workload, spec.suspend(), job.status().conditions());
  // A JobSet that restarts makes the Job anew, and it then has nothing to its credit.
  if (!job.metadata().has_deletion_timestamp()) {
    workload.finished =
        pod_count(job.status().succeeded() + count_indexes(job.status().failed_indexes()));
  }
  return workload;
}

Workload from_deployment(const api::Deployment& deployment) {
  return workload_named(deployment.metadata(), deployment.spec().replicas());
}

Workload from_stateful_set(const api::StatefulSet& set) {
  Workload workload = workload_named(set.metadata(), set.spec().replicas());
  workload.is_staged = set.spec().pod_management_policy() != "Parallel";
  return workload;
}

Workload from_job_set(const api::JobSet& set) {
  Workload workload = workload_named(set.metadata());
  note_end(workload, set.spec().suspend(), set.status().conditions());
  workload.min_roles = kai_minimum(set.metadata());
  const bool is_in_order = set.spec().startup_policy().startup_policy_order() == "InOrder";
  std::map<std::string, std::set<std::string>> completed_before;
  for (const api::JobSet::ReplicatedJob& job : set.spec().replicated_jobs()) {
    const api::Workload::Spec& spec = job.job().spec();
    const int parallelism = spec.has_parallelism() ? spec.parallelism() : 1;
    const int each =
        pod_count(spec.has_completions() ? std::min(parallelism, spec.completions()) : parallelism);
    Workload::Role& role =
        add_role(workload, set.metadata(), job.name(), int64_t{job.replicas()} * each, spec.pod());
    inherit(role.pattern, lineage_of(job.job().metadata()));
    role.batch = each;
    role.batch_minimum = kai_minimum(job.job().metadata()).value_or(each);
    role.minimum = pod_count(int64_t{job.replicas()} * role.batch_minimum);
    role.is_late = is_in_order && workload.roles.size() > 1;
    std::set<std::string> completed;
    for (const api::JobSet::Dependency& dependency : job.depends_on()) {
      const std::set<std::string>& earlier = completed_before[dependency.name()];
      completed.insert(earlier.begin(), earlier.end());
      if (dependency.status() == "Complete") completed.insert(dependency.name());
      role.is_late = role.is_late || dependency.status() != "Complete";
    }
    role.stage = absl::StrJoin(completed, ",");
    completed_before[job.name()] = std::move(completed);
    workload.is_staged = workload.is_staged || is_in_order || !job.depends_on().empty();
  }
  return workload;
}

Workload from_leader_worker_set(const api::LeaderWorkerSet& set) {
  const api::LeaderWorkerSet::Templates& templates = set.spec().leader_worker_template();
  Workload workload = workload_named(set.metadata());
  workload.is_staged =
      set.spec().startup_policy() == "LeaderReady" ||
      short_annotations(set.metadata()).contains("leaderworkerset.sigs.k8s.io/exclusive-topology");
  add_role(
      workload, set.metadata(), "leader", 1,
      templates.has_leader_template() ? templates.leader_template() : templates.worker_template());
  add_role(workload, set.metadata(), "worker", int64_t{templates.size()} - 1,
           templates.worker_template())
      .is_late = workload.is_staged;
  // A gang may span its replicas.
  workload.most_pods = pod_count(int64_t{workload.most_pods} * set.spec().replicas());
  return workload;
}

Workload from_kubeflow_job(const api::KubeflowJob& job) {
  const api::KubeflowJob::Spec& spec = job.spec();
  Workload workload = workload_named(job.metadata());
  note_end(workload, spec.run_policy().suspend(), job.status().conditions());
  workload.is_staged = spec.launcher_creation_policy() == "WaitForWorkersReady";
  for (const auto* roles :
       {&spec.pytorch_replica_specs(), &spec.tf_replica_specs(), &spec.mpi_replica_specs(),
        &spec.xgb_replica_specs(), &spec.jax_replica_specs(), &spec.paddle_replica_specs()}) {
    for (const auto& entry : *roles) {
      const std::string name = absl::AsciiStrToLower(entry.key());
      const bool has_none =
          roles == &spec.mpi_replica_specs() && name == "worker" && !entry.value().has_replicas();
      add_role(workload, job.metadata(), name, has_none ? 0 : entry.value().replicas(),
               entry.value().pod())
          .is_late = workload.is_staged && name == "launcher";
    }
  }
  const auto& policy = spec.run_policy().scheduling_policy();
  // Paddle has the field too, and its controller ignores it.
  if (!spec.pytorch_replica_specs().empty())
    workload.minimum = pod_count(spec.elastic_policy().min_replicas());
  if (policy.has_min_available()) workload.minimum = std::max(pod_count(policy.min_available()), 1);
  workload.queue = queue_name(policy.queue());
  workload.priority_class = policy.priority_class();
  return workload;
}

Workload from_ray_cluster(const api::RayCluster& cluster) {
  const api::RayCluster::Spec& spec = cluster.spec();
  Workload workload = workload_named(cluster.metadata());
  note_end(workload, spec.suspend(), {});
  add_role(workload, cluster.metadata(), "head", 1, spec.head_group_spec().pod());
  for (const api::RayCluster::Group& group : spec.worker_group_specs()) {
    int64_t replicas = group.suspend() ? 0 : std::max(group.replicas(), group.min_replicas());
    if (group.has_max_replicas()) replicas = std::min<int64_t>(replicas, group.max_replicas());
    const int hosts = std::max(group.num_of_hosts(), 1);
    Workload::Role& role = add_role(workload, cluster.metadata(), "group " + group.group_name(),
                                    replicas * hosts, group.pod());
    role.batch = role.batch_minimum = hosts;
    if (group.min_replicas() > 0 || spec.enable_in_tree_autoscaling())
      role.minimum = std::min(role.pods, pod_count(int64_t{group.min_replicas()} * hosts));
  }
  workload.priority_class =
      to_model(cluster.metadata().labels()).find("ray.io/priority-class-name").value_or("");
  return workload;
}

Workload from_volcano_job(const api::VolcanoTasks& job) {
  Workload workload = workload_named(job.metadata());
  const std::string& phase = job.status().state().phase();
  note_end(workload,
           !phase.empty() && phase != "Pending" && phase != "Running" && phase != "Restarting", {});
  for (const api::VolcanoTasks::Task& task : job.spec().tasks()) {
    const bool is_late = !task.depends_on().name().empty();
    add_role(workload, job.metadata(), task.name(), task.replicas(), task.pod()).is_late = is_late;
    workload.is_staged = workload.is_staged || is_late;
  }
  return workload;
}

// Its roles count replicas, not pods. One that is scaled from outside may have none.
Workload from_disaggregated_set(const api::ServingRoles& set) {
  Workload workload = workload_named(set.metadata());
  for (const api::ServingRoles::Role& role : set.spec().roles()) {
    const bool has_some = role.scaling().mode() != "External" && role.spec().replicas() > 0;
    workload.roles.push_back({.name = role.name(), .minimum = has_some ? 1 : 0});
  }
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
  Lineage lineage = lineage_of(priority_class.metadata());
  lineage.parent.reset();
  return {priority_class.value(), std::move(lineage)};
}

}  // namespace platoon
