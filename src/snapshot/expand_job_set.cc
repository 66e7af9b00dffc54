// JobSet.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

constexpr std::string_view kJobSetPrefix = "jobset.sigs.k8s.io/";

void place_job_exclusively(api::Pod& pod, const api::ObjectMeta& job, const std::string& key) {
  const Labels annotations = to_model(pod.metadata().annotations());
  const auto topology = annotations.find("alpha.jobset.sigs.k8s.io/exclusive-topology");
  if (!topology) return;
  if (!annotations.contains("alpha.jobset.sigs.k8s.io/node-selector"))
    return claim_domain(pod, *topology, "jobset.sigs.k8s.io/job-key", key, true);
  set_entry(*pod.mutable_spec()->mutable_node_selector(), "alpha.jobset.sigs.k8s.io/namespaced-job",
            job.ns() + '_' + job.name());
  api::Toleration& toleration = *pod.mutable_spec()->add_tolerations();
  toleration.set_key("alpha.jobset.sigs.k8s.io/no-schedule");
  toleration.set_op("Exists");
  toleration.set_effect("NoSchedule");
}

// All Jobs whose containers mount a template share one claim of it.
void share_claims(const api::JobSet& set, api::Pod& pod, const Expansion& out) {
  for (const api::JobSet::ClaimPolicy& policy : set.spec().volume_claim_policies()) {
    for (const api::ClaimTemplate& claim : policy.templates()) {
      const std::string& name = claim.metadata().name();
      const auto mounts = [&](const api::Container& container) {
        return std::ranges::count(container.volume_mounts(), name, &api::Container::Mount::name) >
               0;
      };
      if (std::ranges::none_of(pod.spec().containers(), mounts) &&
          std::ranges::none_of(pod.spec().init_containers(), mounts))
        continue;
      mount_claim(pod, name, name + '-' + set.metadata().name());
      out.add_claim(name + '-' + set.metadata().name(), claim);
    }
  }
}

struct JobPlace {
  int index = 0;
  int64_t global_index = 0;
  int64_t jobs = 0;  // Of the whole set.
};

api::Workload job_of_set(const api::JobSet& set, const api::JobSet::ReplicatedJob& replicated,
                         JobPlace place, const Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  const std::string name = fmt::format("{}-{}-{}", own.name(), replicated.name(), place.index);
  api::Workload job = replicated.job();
  api::ObjectMeta& metadata = *job.mutable_metadata() =
      out.child(kinds::kJob, name, replicated.job().metadata());
  if (!job.spec().has_completion_mode()) job.mutable_spec()->set_completion_mode("Indexed");

  api::Pod& pod = *job.mutable_spec()->mutable_pod();
  const Siblings siblings = out.owned_by("Job", name);
  for (auto [label, value] : std::initializer_list<std::pair<std::string, std::string>>{
           {"jobset-name", own.name()},
           {"jobset-uid", own.uid()},
           {"replicatedjob-name", replicated.name()},
           {"replicatedjob-replicas", std::to_string(replicated.replicas())},
           {"global-replicas", std::to_string(place.jobs)},
           {"job-index", std::to_string(place.index)},
           {"job-global-index", std::to_string(place.global_index)},
           // The operator uses a hash, of which only the equality matters.
           {"job-key", own.ns() + '.' + name},
           {"restart-attempt", std::to_string(set.status().restarts())}}) {
    label.insert(0, kJobSetPrefix);
    if (!siblings.empty()) value = std::string(siblings[0]->labels.find(label).value_or(value));
    set_entry(*metadata.mutable_labels(), label, value);
    set_label(pod, label, value);
    set_annotation(pod, label, value);
  }
  copy_marks(pod, own, "alpha.jobset.sigs.k8s.io/");
  copy_marks(pod, replicated.job().metadata(), "alpha.jobset.sigs.k8s.io/");
  place_job_exclusively(pod, metadata, entry_in(metadata.labels(), "jobset.sigs.k8s.io/job-key"));
  share_claims(set, pod, out);
  return job;
}

}  // namespace

Result<void> expand_job_set(const api::JobSet& set, Expansion& out) {
  if (has_ended(set.status().conditions())) return {};
  if (set.spec().suspend()) return out.leave_out("it is suspended");
  if (set.spec().replicated_jobs().empty()) return fail("spec.replicatedJobs is missing");
  JobPlace place;
  int64_t pods = 0;
  for (const api::JobSet::ReplicatedJob& replicated : set.spec().replicated_jobs()) {
    const api::Workload::Spec& spec = replicated.job().spec();
    const int each = std::min(spec.parallelism(),
                              spec.has_completions() ? spec.completions() : spec.parallelism());
    place.jobs += replicated.replicas();
    pods += times(replicated.replicas(), std::max(each, 1));
  }
  if (Result<void> fits = out.foresee(pods); !fits) return fits;

  std::set<std::string> later;
  for (const api::JobSet::ReplicatedJob& replicated : set.spec().replicated_jobs()) {
    const std::string first = fmt::format("{}-{}-0", set.metadata().name(), replicated.name());
    const bool waits = std::ranges::any_of(replicated.depends_on(), [&](const auto& other) {
      return other.status() == "Complete" || later.contains(other.name());
    });
    if (waits && out.owned_by("Job", first).empty() && out.find(kinds::kJob, first) == nullptr) {
      out.warn(quote_text(replicated.name()) +
               " is left out: it starts only when another Job is complete");
      later.insert(replicated.name());
      place.global_index += replicated.replicas();
      continue;
    }
    for (place.index = 0; place.index < replicated.replicas();
         ++place.index, ++place.global_index) {
      if (Result<void> made = out.make(kinds::kJob, job_of_set(set, replicated, place, out)); !made)
        return made;
    }
  }
  return {};
}

}  // namespace platoon
