// Kubernetes' own controllers.

#include <algorithm>

#include <fmt/core.h>

#include "model/integer.h"
#include "snapshot/expansion.h"

namespace platoon {
namespace {

constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

int64_t active_among(Siblings pods) {
  return std::ranges::count(pods, PodPhase::kActive, &Pod::phase);
}

int64_t pods_missing_from_job(const api::Workload& job, Siblings pods) {
  const api::Workload::Spec& spec = job.spec();
  const int64_t succeeded =
      std::max<int64_t>(job.status().succeeded(), std::ssize(pods) - active_among(pods));
  int64_t wanted = spec.has_parallelism() ? spec.parallelism() : 1;
  if (spec.has_completions()) {
    wanted = std::min(wanted, spec.completions() - succeeded);
  } else if (succeeded > 0) {
    return 0;
  }
  return wanted - active_among(pods);
}

void mount_claim(api::Pod& pod, const std::string& volume_name, const std::string& claim) {
  auto& volumes = *pod.mutable_spec()->mutable_volumes();
  const auto found = std::find_if(volumes.begin(), volumes.end(),
                                  [&](const auto& volume) { return volume.name() == volume_name; });
  api::PodSpec::Volume& volume = found == volumes.end() ? *volumes.Add() : *found;
  volume.Clear();
  volume.set_name(volume_name);
  volume.mutable_inlined()->mutable_persistent_volume_claim()->set_claim_name(claim);
}

}  // namespace

Result<void> expand_job(const api::Workload& job, Expansion& out) {
  const api::ObjectMeta& own = job.metadata();
  if (has_ended(job.status().conditions())) return {};
  if (job.spec().suspend()) {
    out.warn("it is suspended, so it makes no pods");
    return {};
  }
  const Siblings siblings = out.owned_by("Job", own.ns(), own.name());
  int64_t left = pods_missing_from_job(job, siblings);
  if (Result<void> fits = out.count(left); !fits) return fits;

  api::Pod pattern = out.pod_of(job.spec().pod(), "Job", own);
  for (const std::string prefix : {"", "batch.kubernetes.io/"}) {
    set_label(pattern, prefix + "job-name", own.name());
    set_label(pattern, prefix + "controller-uid", pattern.metadata().owner_references(0).uid());
  }
  if (left > 0 && job.spec().parallelism() > 1 && out.fails_on_eviction(own) &&
      has_gang_marks(pattern)) {
    out.warn(
        "an eviction of the gang would count against the backoffLimit: give the Job a "
        "podFailurePolicy that ignores DisruptionTarget");
  }
  std::set<int64_t> taken;
  for (const Pod* pod : siblings)
    taken.insert(parse_integer(pod->annotations.find(kCompletionIndex).value_or("")).value_or(-1));
  for (int index = 0; left > 0; ++index) {
    if (taken.contains(index)) continue;
    api::Pod pod = pattern;
    if (job.spec().completion_mode() == "Indexed") {
      set_label(pod, kCompletionIndex, std::to_string(index));
      set_annotation(pod, kCompletionIndex, std::to_string(index));
    }
    out.add(std::move(pod), fmt::format("{}-{}", own.name(), index));
    --left;
  }
  return {};
}

Result<void> expand_deployment(const api::Workload& deployment, Expansion& out) {
  const api::ObjectMeta& own = deployment.metadata();
  const int64_t missing = (deployment.spec().has_replicas() ? deployment.spec().replicas() : 1) -
                          active_among(out.owned_by("Deployment", own.ns(), own.name()));
  if (Result<void> fits = out.count(missing); !fits) return fits;
  api::Pod pattern = out.pod_of(deployment.spec().pod(), "Deployment", own);
  api::OwnerReference& owner = *pattern.mutable_metadata()->mutable_owner_references(0);
  owner.set_kind("ReplicaSet");
  owner.set_name(own.name() + "-new");
  set_label(pattern, "pod-template-hash", "new");
  for (int index = 0; index < missing; ++index)
    out.add(pattern, fmt::format("{}-{}", own.name(), index));
  return {};
}

Result<void> expand_stateful_set(const api::Workload& set, Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  const Labels labels = to_model(own.labels());
  if (const auto above = labels.find("leaderworkerset.sigs.k8s.io/name");
      above && out.has_workload("LeaderWorkerSet", "leaderworkerset.x-k8s.io",
                                fmt::format("{}/{}", own.ns(), *above)))
    return {};
  const int64_t replicas = set.spec().has_replicas() ? set.spec().replicas() : 1;
  if (Result<void> fits = out.count(replicas); !fits) return fits;
  const api::Pod pattern = out.pod_of(set.spec().pod(), "StatefulSet", own);
  const int64_t first = set.spec().ordinals().start();
  for (int64_t index = first; index < first + replicas; ++index) {
    const std::string name = fmt::format("{}-{}", own.name(), index);
    if (out.exists(own.ns(), name)) continue;
    api::Pod pod = pattern;
    set_label(pod, "statefulset.kubernetes.io/pod-name", name);
    set_label(pod, "apps.kubernetes.io/pod-index", std::to_string(index));
    for (const api::ClaimTemplate& claim : set.spec().volume_claim_templates()) {
      const std::string claim_name = claim.metadata().name() + '-' + name;
      mount_claim(pod, claim.metadata().name(), claim_name);
      out.add_claim(own.ns() + '/' + claim_name, claim);
    }
    out.add(std::move(pod), name);
  }
  return {};
}

}  // namespace platoon
