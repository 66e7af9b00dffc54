// JobSet and LeaderWorkerSet, which share their exclusive placement.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expansion.h"

namespace platoon {
namespace {

constexpr std::string_view kJobSetExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
constexpr std::string_view kJobSetBySelector = "alpha.jobset.sigs.k8s.io/node-selector";
constexpr std::string_view kJobKey = "jobset.sigs.k8s.io/job-key";
constexpr std::string_view kLwsExclusive = "leaderworkerset.sigs.k8s.io/exclusive-topology";
constexpr std::string_view kLwsGroupKey = "leaderworkerset.sigs.k8s.io/group-key";

// The operators use a hash, of which only the equality matters.
std::string label_or(Siblings siblings, std::string_view key, const std::string& otherwise) {
  return siblings.empty() ? otherwise
                          : std::string(siblings[0]->labels.find(key).value_or(otherwise));
}

// The pods with one value of `label` share a domain, and keep all other values out of it.
void claim_domain(api::Pod& pod, std::string_view topology, std::string_view label,
                  const std::string& value, bool in_all_namespaces) {
  api::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  api::PodAffinityTerm* with = affinity.mutable_pod_affinity()->add_hard();
  api::PodAffinityTerm* without = affinity.mutable_pod_anti_affinity()->add_hard();
  for (const auto& [term, op] : {std::pair(with, "In"), {without, "Exists"}, {without, "NotIn"}}) {
    term->set_topology_key(std::string(topology));
    if (in_all_namespaces) term->mutable_namespace_selector();
    api::Requirement& requirement = *term->mutable_label_selector()->add_match_expressions();
    requirement.set_key(std::string(label));
    requirement.set_op(op);
    if (requirement.op() != "Exists") requirement.add_values(value);
  }
}

void place_job_exclusively(api::Pod& pod, const api::ObjectMeta& job, const std::string& key) {
  const Labels annotations = to_model(pod.metadata().annotations());
  const auto topology = annotations.find(kJobSetExclusive);
  if (!topology) return;
  if (!annotations.contains(kJobSetBySelector))
    return claim_domain(pod, *topology, kJobKey, key, true);
  api::TextEntry& selector = *pod.mutable_spec()->add_node_selector();
  selector.set_key("alpha.jobset.sigs.k8s.io/namespaced-job");
  selector.set_value(job.ns() + '_' + job.name());
  api::Toleration& toleration = *pod.mutable_spec()->add_tolerations();
  toleration.set_key("alpha.jobset.sigs.k8s.io/no-schedule");
  toleration.set_op("Exists");
  toleration.set_effect("NoSchedule");
}

api::Workload job_of_set(const api::JobSet& set, const api::JobSet::ReplicatedJob& replicated,
                         int index, int64_t global_index, const Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  api::Workload job = replicated.job();
  api::ObjectMeta& metadata = *job.mutable_metadata();
  metadata.set_ns(own.ns());
  metadata.set_name(fmt::format("{}-{}-{}", own.name(), replicated.name(), index));
  metadata.set_uid(fmt::format("{}-{}", own.uid(), global_index));
  *metadata.mutable_creation_timestamp() = own.creation_timestamp();
  if (!job.spec().has_completion_mode()) job.mutable_spec()->set_completion_mode("Indexed");

  const Siblings siblings = out.owned_by("Job", own.ns(), metadata.name());
  const std::string key = label_or(siblings, kJobKey, own.ns() + '.' + metadata.name());
  api::Pod& pod = *job.mutable_spec()->mutable_pod();
  for (const auto& [name, value] : std::initializer_list<std::pair<std::string, std::string>>{
           {"jobset-name", own.name()},
           {"jobset-uid", label_or(siblings, "jobset.sigs.k8s.io/jobset-uid", own.uid())},
           {"replicatedjob-name", replicated.name()},
           {"replicatedjob-replicas", std::to_string(replicated.replicas())},
           {"job-index", std::to_string(index)},
           {"job-global-index", std::to_string(global_index)},
           {"job-key", key},
           {"restart-attempt", "0"}}) {
    set_label(pod, "jobset.sigs.k8s.io/" + name, value);
  }
  inherit_marks(pod, replicated.job().metadata(), "alpha.jobset.sigs.k8s.io/");
  inherit_marks(pod, own, "alpha.jobset.sigs.k8s.io/");
  place_job_exclusively(pod, metadata, key);
  return job;
}

void expand_lws_group(const api::LeaderWorkerSet& set, int index, Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  const api::LeaderWorkerSet::Templates& templates = set.spec().leader_worker_template();
  // One StatefulSet has all the leaders, and each leader has one for its workers.
  api::ObjectMeta workers = own;
  workers.set_name(fmt::format("{}-{}", own.name(), index));
  workers.set_uid(fmt::format("{}-{}", own.uid(), index));
  const Siblings followers = out.owned_by("StatefulSet", own.ns(), workers.name());
  std::vector<const Pod*> siblings(followers.begin(), followers.end());
  for (const Pod* pod : out.owned_by("StatefulSet", own.ns(), own.name())) {
    if (pod->name == workers.name()) siblings.push_back(pod);
  }
  api::Pod leader = out.pod_of(
      templates.has_leader_template() ? templates.leader_template() : templates.worker_template(),
      "StatefulSet", own);
  api::Pod worker = out.pod_of(templates.worker_template(), "StatefulSet", workers);
  const std::array patterns = {&leader, &worker};
  const std::string key = label_or(siblings, kLwsGroupKey, own.ns() + '.' + workers.name());
  const Labels annotations = to_model(own.annotations());
  for (api::Pod* pod : patterns) {
    set_label(*pod, "leaderworkerset.sigs.k8s.io/name", own.name());
    set_label(*pod, "leaderworkerset.sigs.k8s.io/group-index", std::to_string(index));
    set_label(*pod, kLwsGroupKey, key);
    set_annotation(*pod, "leaderworkerset.sigs.k8s.io/size", std::to_string(templates.size()));
    if (const auto topology = annotations.find(kLwsExclusive)) {
      set_annotation(*pod, kLwsExclusive, *topology);
      claim_domain(*pod, *topology, kLwsGroupKey, key, false);
    }
  }
  api::PodGroup group =
      group_for(workers, set.spec().startup_policy() == "LeaderReady" ? 1 : templates.size());
  group.mutable_spec()->set_queue(
      std::string(annotations.find("scheduling.volcano.sh/queue-name").value_or("")));
  out.make_gang(patterns, siblings, std::move(group), Dialect::kVolcano);
  for (int rank = 0; rank < templates.size(); ++rank) {
    const std::string name =
        rank == 0 ? workers.name() : fmt::format("{}-{}", workers.name(), rank);
    if (out.exists(own.ns(), name)) continue;
    api::Pod pod = rank == 0 ? leader : worker;
    set_label(pod, "leaderworkerset.sigs.k8s.io/worker-index", std::to_string(rank));
    out.add(std::move(pod), name);
  }
}

}  // namespace

Result<void> expand_job_set(const api::JobSet& set, Expansion& out) {
  if (has_ended(set.status().conditions())) return {};
  if (set.spec().suspend()) {
    out.warn("it is suspended, so it makes no pods");
    return {};
  }
  if (set.spec().replicated_jobs().empty()) return fail("spec.replicatedJobs is missing");
  int64_t first = 0;
  for (const api::JobSet::ReplicatedJob& replicated : set.spec().replicated_jobs()) {
    const int64_t offset = std::exchange(first, first + replicated.replicas());
    if (std::ranges::count(replicated.depends_on(), "Complete", &api::JobSet::Dependency::status) >
        0) {
      out.warn(quote_text(replicated.name()) +
               " is left out: it starts only when another Job is complete");
      continue;
    }
    // Even Jobs without pods take time to make.
    if (Result<void> fits = out.count(replicated.replicas()); !fits) return fits;
    for (int index = 0; index < replicated.replicas(); ++index) {
      const api::Workload job = job_of_set(set, replicated, index, offset + index, out);
      if (out.has_workload("Job", "batch", job.metadata().ns() + '/' + job.metadata().name()))
        continue;
      if (Result<void> made = expand_job(job, out); !made) return made;
    }
  }
  return {};
}

Result<void> expand_leader_worker_set(const api::LeaderWorkerSet& set, Expansion& out) {
  const int64_t size = set.spec().leader_worker_template().size();
  if (size < 1) return fail("spec.leaderWorkerTemplate.size must be at least 1");
  return out.count(size * set.spec().replicas()).map([&] {
    for (int index = 0; index < set.spec().replicas(); ++index) expand_lws_group(set, index, out);
  });
}

}  // namespace platoon
