// Kubeflow Trainer (v2), which makes a JobSet from a TrainJob and its runtime.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

using api::manifest::TrainingRuntime;
using api::manifest::TrainJob;

// As a strategic merge: maps gain keys, named items replace their namesakes, and other lists are
// replaced whole.
void patch_pod(api::Pod& pod, const api::Pod& patch) {
  overlay(*pod.mutable_metadata(), patch.metadata());
  api::PodSpec& spec = *pod.mutable_spec();
  const api::PodSpec& more = patch.spec();
  overlay(*spec.mutable_node_selector(), more.node_selector());
  if (!more.tolerations().empty()) *spec.mutable_tolerations() = more.tolerations();
  spec.mutable_scheduling_gates()->MergeFrom(more.scheduling_gates());
  for (const api::PodSpec::Volume& volume : more.volumes()) {
    auto& own = *spec.mutable_volumes();
    const auto found = std::find_if(
        own.begin(), own.end(), [&](const auto& other) { return other.name() == volume.name(); });
    (found == own.end() ? *own.Add() : *found) = volume;
  }
  if (more.has_termination_grace_period_seconds())
    spec.set_termination_grace_period_seconds(more.termination_grace_period_seconds());
  if (!more.has_affinity()) return;
  api::Affinity& affinity = *spec.mutable_affinity();
  const api::NodeAffinity& nodes = more.affinity().node_affinity();
  if (nodes.has_hard()) affinity.mutable_node_affinity()->clear_hard();
  if (!nodes.soft().empty()) affinity.mutable_node_affinity()->clear_soft();
  for (const auto& [own, terms] :
       {std::pair(affinity.mutable_pod_affinity(), &more.affinity().pod_affinity()),
        {affinity.mutable_pod_anti_affinity(), &more.affinity().pod_anti_affinity()}}) {
    if (!terms->hard().empty()) own->clear_hard();
    if (!terms->soft().empty()) own->clear_soft();
  }
  affinity.MergeFrom(more.affinity());
}

void patch_job(const TrainJob::Spec& spec, api::JobSet::ReplicatedJob& replicated) {
  api::Workload& job = *replicated.mutable_job();
  api::Pod& pod = *job.mutable_spec()->mutable_pod();
  const auto is_target = [&](const auto& change) {
    return std::ranges::count(change.target_jobs(), replicated.name(), &api::Named::name) > 0;
  };
  for (const TrainJob::SpecOverride& change : spec.pod_spec_overrides()) {
    api::Pod patch;
    *patch.mutable_spec() = change.inlined();
    if (is_target(change)) patch_pod(pod, patch);
  }
  for (const TrainJob::TemplateOverride& change : spec.pod_template_overrides()) {
    if (is_target(change)) patch_pod(pod, change.inlined());
  }
  for (const TrainJob::Patch& patch : spec.runtime_patches()) {
    for (const auto& other : patch.training_runtime_spec().set().spec().replicated_jobs()) {
      if (other.name() != replicated.name()) continue;
      overlay(*job.mutable_metadata(), other.job().metadata());
      patch_pod(pod, other.job().spec().pod());
    }
  }
}

// Sets how many pods it has, and what they request.
void size_job(const TrainJob::Trainer& trainer, const TrainingRuntime::Spec& runtime,
              api::JobSet::ReplicatedJob& replicated) {
  const std::string step =
      entry_in(replicated.job().metadata().labels(), "trainer.kubeflow.org/trainjob-ancestor-step");
  const TrainingRuntime::MlPolicy& policy = runtime.ml_policy();
  // With MPI the trainer is the launcher, and the nodes are another Job.
  const bool is_trainer = step == "trainer" && runtime.has_ml_policy();
  const bool is_mpi_node = policy.has_mpi() && replicated.name() == "node";
  const bool launcher_works = policy.mpi().run_launcher_as_node();
  api::Workload::Spec& spec = *replicated.mutable_job()->mutable_spec();
  int pods = spec.has_parallelism() ? spec.parallelism() : 1;
  if (is_trainer) pods = policy.num_nodes();
  if (trainer.has_num_nodes() && (policy.has_mpi() ? is_mpi_node : step == "trainer"))
    pods = launcher_works ? std::max(trainer.num_nodes() - 1, 1) : trainer.num_nodes();
  spec.set_parallelism(pods);
  spec.set_completions(pods);
  if (!step.empty()) replicated.set_replicas(1);
  for (api::Container& container : *spec.mutable_pod()->mutable_spec()->mutable_containers()) {
    if (container.name() != "node" || !(is_trainer || (is_mpi_node && launcher_works))) continue;
    api::ResourceRequirements& resources = *container.mutable_resources();
    overlay(*resources.mutable_requests(), trainer.resources_per_node().requests());
    overlay(*resources.mutable_limits(), trainer.resources_per_node().limits());
  }
}

void make_trainer_gang(const TrainingRuntime::GroupPolicy& policy, api::JobSet& set,
                       Expansion& out) {
  if (!policy.has_volcano() && !policy.has_coscheduling()) return;
  std::vector<api::Pod*> patterns;
  int64_t pods = 0;
  std::string priority_class;
  for (auto& replicated : *set.mutable_spec()->mutable_replicated_jobs()) {
    api::Workload::Spec& spec = *replicated.mutable_job()->mutable_spec();
    pods += spec.parallelism();
    patterns.push_back(spec.mutable_pod());
    if (spec.pod().spec().has_priority_class_name())
      priority_class = spec.pod().spec().priority_class_name();
  }
  api::PodGroup group = out.group_for(pods);
  api::PodGroup::Spec& spec = *group.mutable_spec();
  if (policy.has_volcano()) {
    spec.set_queue(entry_in(set.metadata().annotations(), "scheduling.volcano.sh/queue-name"));
    spec.set_priority_class_name(priority_class);
    if (policy.volcano().has_network_topology())
      *spec.mutable_network_topology() = policy.volcano().network_topology();
  } else {
    spec.set_schedule_timeout_seconds(policy.coscheduling().schedule_timeout_seconds());
  }
  out.make_gang(patterns, {}, std::move(group),
                policy.has_volcano() ? Dialect::kVolcano : Dialect::kCoscheduling);
}

}  // namespace

Result<void> expand_train_job(const TrainJob& job, Expansion& out) {
  const TrainJob::Spec& spec = job.spec();
  if (has_ended(job.status().conditions()) || out.has_child(kinds::kJobSet)) return {};
  if (spec.suspend()) return out.leave_out("it is suspended");
  if (spec.runtime_ref().name().empty()) return fail("spec.runtimeRef.name is missing");
  const KindName kind =
      spec.runtime_ref().kind() == kinds::kRuntime.kind ? kinds::kRuntime : kinds::kClusterRuntime;
  const auto* runtime =
      static_cast<const TrainingRuntime*>(out.find(kind, spec.runtime_ref().name()));
  if (runtime == nullptr) {
    return out.leave_out(fmt::format("its {} {} is not in the files", kind.kind,
                                     quote_text(spec.runtime_ref().name())));
  }
  api::JobSet set = runtime->spec().set();
  api::ObjectMeta& metadata = *set.mutable_metadata() =
      out.child(kinds::kJobSet, job.metadata().name(), set.metadata());
  overlay(*metadata.mutable_labels(), spec.labels());
  overlay(*metadata.mutable_annotations(), spec.annotations());
  for (const TrainJob::Patch& patch : spec.runtime_patches())
    overlay(metadata, patch.training_runtime_spec().set().metadata());
  for (auto& replicated : *set.mutable_spec()->mutable_replicated_jobs()) {
    patch_job(spec, replicated);
    size_job(spec.trainer(), runtime->spec(), replicated);
  }
  make_trainer_gang(runtime->spec().pod_group_policy(), set, out);
  return out.make(kinds::kJobSet, set);
}

}  // namespace platoon
