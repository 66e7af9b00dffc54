// Kubeflow's training operator (v1) and MPI operator, with their gang scheduling on.

#include <absl/strings/ascii.h>

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expansion.h"

namespace platoon {
namespace {

using KubeflowRoles = Repeated<api::KubeflowJob::ReplicasEntry>;

void make_kubeflow_gang(const api::KubeflowJob& job, std::vector<api::Pod>& patterns, int64_t pods,
                        Siblings siblings, Expansion& out) {
  const auto& policy = job.spec().run_policy().scheduling_policy();
  api::PodGroup group =
      group_for(job.metadata(), policy.has_min_available() ? policy.min_available() : pods);
  bool is_volcano = !policy.queue().empty() || !policy.priority_class().empty();
  std::vector<api::Pod*> members;
  for (api::Pod& pattern : patterns) {
    members.push_back(&pattern);
    is_volcano = is_volcano || pattern.spec().scheduler_name() == "volcano";
  }
  group.mutable_spec()->set_queue(policy.queue());
  group.mutable_spec()->set_priority_class_name(policy.priority_class());
  if (!is_volcano)
    group.mutable_spec()->set_schedule_timeout_seconds(policy.schedule_timeout_seconds());
  out.make_gang(members, siblings, std::move(group),
                is_volcano ? Dialect::kVolcano : Dialect::kCoscheduling);
}

bool is_chief_role(std::string_view role) { return role == "master" || role == "chief"; }

Result<void> expand_kubeflow_job(const api::KubeflowJob& job, std::string_view kind,
                                 const KubeflowRoles& roles, std::string_view field,
                                 Expansion& out) {
  const api::ObjectMeta& own = job.metadata();
  if (has_ended(job.status().conditions())) return {};
  if (job.spec().run_policy().suspend()) {
    out.warn("it is suspended, so it makes no pods");
    return {};
  }
  if (roles.empty()) return fail(fmt::format("spec.{} is missing", field));
  const bool is_mpi = kind == "MPIJob";
  std::vector<api::Pod> patterns;
  int64_t pods = 0;
  bool has_chief = false;
  for (const auto& entry : roles) {
    const std::string role = absl::AsciiStrToLower(entry.key());
    api::Pod& pattern = patterns.emplace_back(out.pod_of(entry.value().pod(), kind, own));
    set_label(pattern, "training.kubeflow.org/job-name", own.name());
    set_label(pattern,
              is_mpi ? "training.kubeflow.org/job-role" : "training.kubeflow.org/replica-type",
              role);
    pods += entry.value().replicas();
    has_chief = has_chief || is_chief_role(role);
  }
  if (Result<void> fits = out.count(pods); !fits) return fits;
  make_kubeflow_gang(job, patterns, pods, out.owned_by(kind, own.ns(), own.name()), out);

  for (int i = 0; i < roles.size(); ++i) {
    const std::string role = absl::AsciiStrToLower(roles[i].key());
    const bool is_launcher = is_mpi && role == "launcher";
    for (int index = 0; index < roles[i].value().replicas(); ++index) {
      const std::string name =
          own.name() + '-' + role + (is_launcher ? "" : fmt::format("-{}", index));
      // The MPI operator runs its launcher through a Job.
      const bool has_job = is_launcher && (!out.owned_by("Job", own.ns(), name).empty() ||
                                           out.has_workload("Job", "batch", own.ns() + '/' + name));
      if (has_job || out.exists(own.ns(), name)) continue;
      api::Pod pod = patterns[i];
      const bool launcher_works = job.spec().run_launcher_as_worker();
      if (!is_launcher || launcher_works) {
        set_label(pod, "training.kubeflow.org/replica-index",
                  std::to_string(index + (launcher_works && !is_launcher ? 1 : 0)));
      }
      if (!is_mpi && (is_chief_role(role) ||
                      (kind == "TFJob" && !has_chief && role == "worker" && index == 0)))
        set_label(pod, "training.kubeflow.org/job-role", "master");
      out.add(std::move(pod), name);
    }
  }
  return {};
}

}  // namespace

Result<void> expand_pytorch_job(const api::KubeflowJob& job, Expansion& out) {
  return expand_kubeflow_job(job, "PyTorchJob", job.spec().pytorch_replica_specs(),
                             "pytorchReplicaSpecs", out);
}

Result<void> expand_tf_job(const api::KubeflowJob& job, Expansion& out) {
  return expand_kubeflow_job(job, "TFJob", job.spec().tf_replica_specs(), "tfReplicaSpecs", out);
}

Result<void> expand_mpi_job(const api::KubeflowJob& job, Expansion& out) {
  return expand_kubeflow_job(job, "MPIJob", job.spec().mpi_replica_specs(), "mpiReplicaSpecs", out);
}

}  // namespace platoon
