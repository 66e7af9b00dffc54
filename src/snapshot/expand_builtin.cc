// Kubernetes' own controllers.

#include <absl/strings/str_split.h>

#include <algorithm>

#include <fmt/core.h>

#include "model/integer.h"
#include "model/marks/reading.h"
#include "plugins/gang/dialects.h"
#include "snapshot/expanders.h"

namespace platoon {
namespace {

constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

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

// The ranges of indexes that need no new pod: the last of each, by its first.
std::map<int64_t, int64_t> indexes_taken(const api::Workload& job, Siblings pods) {
  const auto number = [](std::string_view text) {
    return std::min<int64_t>(parse_integer(text).value_or(-1), std::numeric_limits<int>::max());
  };
  std::map<int64_t, int64_t> ranges;
  // Such as "1,3-5".
  for (const std::string& range :
       std::vector<std::string>(absl::StrSplit(job.status().completed_indexes(), ',')))
    ranges[number(range.substr(0, range.find('-')))] = number(range.substr(range.find('-') + 1));
  for (const Pod* pod : pods) {
    const int64_t index = number(pod->annotations.find(kCompletionIndex).value_or(""));
    ranges.emplace(index, index);
  }
  return ranges;
}

// As for `spec.scheduling` in Kubernetes 1.37.
void make_native_gang(const api::Workload& job, api::Pod& pattern, Siblings siblings,
                      Expansion& out) {
  if (!job.spec().has_scheduling() || pattern.spec().has_scheduling_group()) return;
  api::PodGroup group = out.group_for(0);
  api::PodGroup::Spec& spec = *group.mutable_spec() = job.spec().scheduling();
  if (spec.scheduling_policy().has_gang() && !spec.scheduling_policy().gang().has_min_count()) {
    spec.mutable_scheduling_policy()->mutable_gang()->set_min_count(
        job.spec().has_parallelism() ? job.spec().parallelism() : 1);
  }
  out.make_gang(std::array{&pattern}, siblings, std::move(group), Dialect::kNative);
}

bool is_marked_as_gang(const api::Workload& job, const api::Pod& pattern) {
  Pod pod = to_model(pattern).value;
  inherit(pod, lineage_of(job.metadata()));
  return named_group(pod) || has_minimum_mark(pod);
}

void warn_of_backoff(const api::Workload& job, const api::Pod& pattern, const Expansion& out) {
  const auto ignores_evictions = [](const api::Job::Rule& rule) {
    return rule.action() == "Ignore" &&
           std::ranges::count(rule.on_pod_conditions(), "DisruptionTarget",
                              &api::Job::Pattern::type) > 0;
  };
  // The Jobs of a JobSet go by its failure policy.
  const bool is_in_set = std::ranges::count(job.metadata().owner_references(), "JobSet",
                                            &api::OwnerReference::kind) > 0;
  if (job.spec().parallelism() > 1 && !is_in_set &&
      std::ranges::none_of(job.spec().pod_failure_policy().rules(), ignores_evictions) &&
      is_marked_as_gang(job, pattern)) {
    out.warn(
        "an eviction of the gang would count against the backoffLimit: give the Job a "
        "podFailurePolicy that ignores DisruptionTarget");
  }
}

int64_t replicas_of(const api::Workload& workload) {
  return workload.spec().has_replicas() ? workload.spec().replicas() : 1;
}

Result<void> add_replicas(const api::Workload& workload, const api::Pod& pattern, Expansion& out) {
  const std::string& name = workload.metadata().name();
  const int64_t missing = replicas_of(workload) - active_among(out.owned_by(out.kind(), name));
  return out.count(missing).map([&] {
    for (int index = 0; index < missing; ++index)
      out.add(pattern, fmt::format("{}-{}", name, index));
  });
}

}  // namespace

Result<void> expand_job(const api::Workload& job, Expansion& out) {
  const api::ObjectMeta& own = job.metadata();
  if (has_ended(job.status().conditions())) return {};
  if (job.spec().suspend()) return out.leave_out("it is suspended");
  const Siblings siblings = out.owned_by("Job", own.name());
  int64_t left = pods_missing_from_job(job, siblings);
  if (Result<void> fits = out.count(left); !fits) return fits;

  api::Pod pattern = out.pod_of(job.spec().pod());
  for (const std::string prefix : {"", "batch.kubernetes.io/"}) {
    set_label(pattern, prefix + "job-name", own.name());
    set_label(pattern, prefix + "controller-uid", pattern.metadata().owner_references(0).uid());
  }
  make_native_gang(job, pattern, siblings, out);
  if (left > 0) warn_of_backoff(job, pattern, out);
  const std::map<int64_t, int64_t> taken = indexes_taken(job, siblings);
  for (int64_t index = 0; left > 0; ++index) {
    if (const auto range = taken.find(index); range != taken.end()) {
      index = std::max(index, range->second);
      continue;
    }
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
  const api::ObjectMeta set = out.child({"ReplicaSet"}, deployment.metadata().name() + "-new");
  api::Pod pattern = out.pod_of(deployment.spec().pod(), "ReplicaSet", set);
  set_label(pattern, "pod-template-hash", "new");
  return add_replicas(deployment, pattern, out);
}

Result<void> expand_replica_set(const api::Workload& set, Expansion& out) {
  for (const api::OwnerReference& above : set.metadata().owner_references()) {
    if (above.kind() == "Deployment" && out.find(kinds::kDeployment, above.name()) != nullptr)
      return {};
  }
  if (set.metadata().owner_references().empty())
    out.warn_of_lost_marks(set.spec().pod().metadata());
  return add_replicas(set, out.pod_of(set.spec().pod()), out);
}

Result<void> expand_stateful_set(const api::Workload& set, Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  if (out.find(kinds::kLeaderWorkerSet,
               entry_in(own.labels(), "leaderworkerset.sigs.k8s.io/name")) != nullptr)
    return {};
  const api::Pod pattern = out.pod_of(set.spec().pod());
  return out.count(replicas_of(set)).map([&] {
    for (int64_t index = 0; index < replicas_of(set); ++index) {
      add_stateful_pod(pattern, own.name(), set.spec().ordinals().start() + index,
                       set.spec().volume_claim_templates(), out);
    }
  });
}

void add_stateful_pod(api::Pod pod, const std::string& set, int64_t ordinal,
                      const Repeated<api::ClaimTemplate>& claims, Expansion& out) {
  const std::string name = fmt::format("{}-{}", set, ordinal);
  if (out.exists(name)) return;
  set_label(pod, "statefulset.kubernetes.io/pod-name", name);
  set_label(pod, "apps.kubernetes.io/pod-index", std::to_string(ordinal));
  for (const api::ClaimTemplate& claim : claims) {
    const std::string claim_name = claim.metadata().name() + '-' + name;
    mount_claim(pod, claim.metadata().name(), claim_name);
    out.add_claim(claim_name, claim);
  }
  out.add(std::move(pod), name);
}

}  // namespace platoon
