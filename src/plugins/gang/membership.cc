#include "plugins/gang/membership.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/marks.h"
#include "model/marks/reading.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/linked_groups.h"
#include "plugins/gang/owners.h"
#include "plugins/gang/serving.h"

namespace platoon {
namespace {

constexpr std::string_view kGroveGang = "grove.io/podgang";

void inherit_from_owners(Pod& pod, const Owner& job, const ObjectLookup& objects) {
  const Owner controller = controller_of(pod, objects);
  bool is_helper = false;
  for (const Lineage* lineage : lineages_from(controller, pod.ns, objects)) {
    if (is_helper) {
      std::vector<Labels::Entry> kept = lineage->annotations.entries();
      std::erase_if(kept,
                    [](const Labels::Entry& mark) { return mark.first == marks::kMinMembers; });
      inherit(pod, {.labels = lineage->labels, .annotations = Labels(std::move(kept))});
    } else {
      inherit(pod, *lineage);
    }
    // Ray's submitter and cleanup Jobs run apart from the cluster whose minimum that is.
    is_helper = is_helper || (controller.kind == "Job" && lineage->parent &&
                              lineage->parent->kind.starts_with("Ray"));
  }
  for (const Lineage* lineage : lineages_from(job, pod.ns, objects)) inherit(pod, *lineage);
  if (pod.priority_class.empty()) return;
  if (const auto* priority = objects.find<PriorityClass>(pod.priority_class))
    inherit(pod, priority->lineage);
}

std::string_view label_on(const Pod& pod, std::string_view key) {
  return pod.labels.find(key).value_or("");
}

// Pods of an earlier revision or attempt may linger, and must not count for the new ones.
std::string run_within(const Pod& pod, const Owner& job) {
  if (job.kind == "LeaderWorkerSet") {
    return fmt::format("{}/{}", label_on(pod, operator_keys::kLwsGroupIndex),
                       label_on(pod, "leaderworkerset.sigs.k8s.io/template-revision-hash"));
  }
  if (job.kind != "JobSet") return "";
  std::string_view stage;
  if (job.workload != nullptr) {
    const auto role = std::ranges::find(job.workload->roles, role_of(pod), &Workload::Role::name);
    if (role != job.workload->roles.end()) stage = role->stage;
  }
  return fmt::format("{}/{}", label_on(pod, "jobset.sigs.k8s.io/restart-attempt"), stage);
}

std::optional<Membership> job_gang(const Pod& pod, const Owner& job) {
  if (const auto application = pod.labels.find("spark-app-selector")) {
    return Membership{fmt::format("job/Spark/{}", *application),
                      job.name.empty() ? std::string(*application) : job.name};
  }
  const bool is_replica = job.kind == "LeaderWorkerSet";
  // Even a replica of one pod must wait for the first replicas of its service.
  const bool is_alone = is_replica && replica_size(pod, job) < 2 &&
                        !pod.labels.contains("disaggregatedset.x-k8s.io/name");
  if (job.kind.empty() || job.kind == "SparkApplication" || is_alone) return std::nullopt;
  // A role that another scheduler places is no part of the gang.
  return Membership{
      fmt::format("job/{}/{}/{}/{}", job.kind, job.name, run_within(pod, job), pod.scheduler_name),
      is_replica ? fmt::format("{}-{}", job.name, label_on(pod, operator_keys::kLwsGroupIndex))
                 : job.name};
}

std::optional<Membership> inferred_gang(const Pod& pod, const Owner& job,
                                        const ObjectLookup& objects) {
  if (const auto name = pod.labels.find(kGroveGang))
    return group_of_object(Dialect::kGrove, pod.ns, *name);
  if (std::optional<Membership> service = serving_gang(pod, objects);
      service && is_first_replica(pod))
    return service;
  return job_gang(pod, job);
}

}  // namespace

std::optional<Membership> adopt_pod(Pod& pod, const ObjectLookup& objects) {
  const Owner job = operator_of(pod, objects);
  inherit_from_owners(pod, job, objects);
  if (const auto name = pod.labels.find(kGroveGang)) {
    const std::string key = group_of_object(Dialect::kGrove, pod.ns, *name).pod_group;
    if (const auto* gang = objects.find<PodGroup>(key)) inherit(pod, gang->lineage);
  }
  if (std::optional<Membership> named = named_group(pod)) {
    const auto* object =
        named->pod_group.empty() ? nullptr : objects.find<PodGroup>(named->pod_group);
    if (object != nullptr) inherit(pod, object->lineage);
    if (std::optional<Membership> linked = linked_gang(pod, object, objects)) return linked;
    return named;
  }
  if (has_minimum_mark(pod)) {
    // A minimum on the operator's object is that of its job. A replica has two controllers.
    const auto has_minimum = [](const Labels& marks) { return marks.contains(marks::kMinMembers); };
    if (job.kind == "LeaderWorkerSet" || is_marked_from(job, pod.ns, objects, has_minimum)) {
      if (std::optional<Membership> whole = job_gang(pod, job)) return whole;
    }
  } else if (!pod.labels.empty() && pod.annotations.find(marks::kAutoGroup) != "false") {
    if (std::optional<Membership> inferred = inferred_gang(pod, job, objects)) {
      inferred->is_inferred = true;
      return inferred;
    }
  }
  return membership_of(pod);
}

}  // namespace platoon
