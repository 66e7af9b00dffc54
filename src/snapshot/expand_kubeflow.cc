// Kubeflow's training operator (v1) and MPI operator.

#include <absl/strings/ascii.h>

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

struct KubeflowRole {
  std::string name;  // In lower case.
  int replicas = 0;
  api::Pod pattern;
};

class KubeflowExpander {
 public:
  KubeflowExpander(const api::KubeflowJob& job, Expansion& out)
      : job_(job),
        out_(out),
        is_mpi_(out.kind() == "MPIJob"),
        is_mpi_operator_(is_mpi_ && out.version() != "v1") {}

  Result<void> run() {
    const auto [field, entries] = replica_specs();
    if (entries->empty()) return fail(fmt::format("spec.{}ReplicaSpecs is missing", field));
    int64_t pods = 0;
    for (const auto& entry : *entries) pods += roles_.emplace_back(role_of(entry)).replicas;
    // The MPI Operator's launcher is a Job, which counts its own pod.
    int64_t own_pods = 0;
    for (const KubeflowRole& role : roles_)
      own_pods += is_mpi_operator_ && role.name == "launcher" ? 0 : role.replicas;
    if (Result<void> fits = out_.count(own_pods); !fits) return fits;
    follow_gang(pods);
    for (KubeflowRole& role : roles_) {
      add_init_container(role);
      if (Result<void> made = add_pods(role); !made) return made;
    }
    return {};
  }

 private:
  using Entries = Repeated<api::KubeflowJob::ReplicasEntry>;

  static void mark(api::Pod& pod, std::string_view name, std::string_view value) {
    set_label(pod, fmt::format("training.kubeflow.org/{}", name), value);
  }

  std::pair<std::string_view, const Entries*> replica_specs() const {
    const api::KubeflowJob::Spec& spec = job_.spec();
    if (is_mpi_) return {"mpi", &spec.mpi_replica_specs()};
    if (out_.kind() == "TFJob") return {"tf", &spec.tf_replica_specs()};
    if (out_.kind() == "XGBoostJob") return {"xgb", &spec.xgb_replica_specs()};
    if (out_.kind() == "JAXJob") return {"jax", &spec.jax_replica_specs()};
    if (out_.kind() == "PaddleJob") return {"paddle", &spec.paddle_replica_specs()};
    return {"pytorch", &spec.pytorch_replica_specs()};
  }

  KubeflowRole role_of(const api::KubeflowJob::ReplicasEntry& entry) const {
    KubeflowRole role{absl::AsciiStrToLower(entry.key()), entry.value().replicas(),
                      out_.pod_of(entry.value().pod())};
    if (is_mpi_ && role.name == "worker" && !entry.value().has_replicas()) role.replicas = 0;
    mark(role.pattern, "job-name", job_.metadata().name());
    mark(role.pattern, "operator-name",
         is_mpi_operator_ ? "mpi-operator"
                          : absl::AsciiStrToLower(std::string(out_.kind())) + "-controller");
    mark(role.pattern, is_mpi_operator_ ? "job-role" : "replica-type", role.name);
    return role;
  }

  bool has_role(std::string_view name) const {
    return std::ranges::count(roles_, name, &KubeflowRole::name) > 0;
  }

  void follow_gang(int64_t pods) {
    const auto& policy = job_.spec().run_policy().scheduling_policy();
    api::PodGroup group =
        out_.group_for(policy.has_min_available() ? policy.min_available() : pods);
    group.mutable_spec()->set_queue(policy.queue());
    group.mutable_spec()->set_priority_class_name(policy.priority_class());
    group.mutable_spec()->set_schedule_timeout_seconds(policy.schedule_timeout_seconds());
    std::vector<api::Pod*> members;
    members.reserve(roles_.size());
    for (KubeflowRole& role : roles_) members.push_back(&role.pattern);
    out_.follow_gang(members, out_.owned_by(out_.kind(), job_.metadata().name()), std::move(group));
  }

  void add_init_container(KubeflowRole& role) const {
    auto& containers = *role.pattern.mutable_spec()->mutable_init_containers();
    if (out_.kind() == "PyTorchJob" && role.name == "worker" && has_role("master"))
      containers.Add(helper_container("init-pytorch", {"50m", "10Mi"}, {"100m", "20Mi"}));
    if (!is_mpi_ || is_mpi_operator_ || role.name != "launcher") return;
    containers.Add(helper_container("kubectl-delivery", {"100m", "512Mi"}, {"100m", "512Mi"}));
    set_entry(*containers.rbegin()->mutable_resources()->mutable_limits(), "ephemeral-storage",
              "5Gi");
  }

  bool is_master(const std::string& role, int index) const {
    if (is_mpi_operator_) return false;
    if (role == "master" || role == "chief" || role == "launcher") return true;
    const bool needs_master = out_.kind() != "XGBoostJob" && out_.kind() != "PaddleJob" && !is_mpi_;
    return needs_master && role == "worker" && index == 0 && !has_role("master") &&
           !has_role("chief");
  }

  Result<void> add_pods(const KubeflowRole& role) {
    const std::string stem = job_.metadata().name() + '-' + role.name;
    const bool is_launcher = is_mpi_ && role.name == "launcher";
    const bool launcher_works = is_mpi_operator_ && job_.spec().run_launcher_as_worker();
    if (is_launcher && is_mpi_operator_) {
      api::Workload launcher;
      *launcher.mutable_metadata() = out_.child(kinds::kJob, stem);
      api::Pod& pod = *launcher.mutable_spec()->mutable_pod() = role.pattern;
      if (launcher_works) mark(pod, "replica-index", "0");
      return out_.make(kinds::kJob, launcher);
    }
    for (int index = 0; index < role.replicas; ++index) {
      const std::string name = is_launcher ? stem : fmt::format("{}-{}", stem, index);
      if (out_.exists(name)) continue;
      api::Pod pod = role.pattern;
      if (!is_launcher)
        mark(pod, "replica-index", std::to_string(index + (launcher_works ? 1 : 0)));
      if (is_master(role.name, index)) mark(pod, "job-role", "master");
      out_.add(std::move(pod), name);
    }
    return {};
  }

  const api::KubeflowJob& job_;
  Expansion& out_;
  bool is_mpi_;
  bool is_mpi_operator_;  // The MPIJob of v1 is the training operator's.
  std::vector<KubeflowRole> roles_;
};

}  // namespace

Result<void> expand_kubeflow_job(const api::KubeflowJob& job, Expansion& out) {
  if (has_ended(job.status().conditions())) return {};
  if (job.spec().run_policy().suspend()) return out.leave_out("it is suspended");
  return KubeflowExpander(job, out).run();
}

}  // namespace platoon
