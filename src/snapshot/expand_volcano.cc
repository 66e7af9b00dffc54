// Volcano's Job controller, and the defaults of its webhook.

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

constexpr const char* kVolcanoTask = "volcano.sh/task-spec";
constexpr const char* kVolcanoPartition = "volcano.sh/partition-id";

std::string volcano_task_name(const api::VolcanoJob& job, int index) {
  const std::string& name = job.spec().tasks(index).name();
  return name.empty() ? fmt::format("default{}", index) : name;
}

int32_t volcano_task_minimum(const api::VolcanoJob::Task& task) {
  if (task.has_min_available()) return task.min_available();
  const auto& partitions = task.partition_policy();
  const auto pods =
      static_cast<int32_t>(times(partitions.min_partitions(), partitions.partition_size()));
  return pods > 0 ? pods : task.replicas();
}

api::PodGroup::SubGroupPolicy partition_rule(const std::string& task,
                                             const api::VolcanoJob::Partitions& partitions) {
  api::PodGroup::SubGroupPolicy rule;
  rule.set_name(task);
  set_entry(*rule.mutable_label_selector()->mutable_match_labels(), kVolcanoTask, task);
  rule.add_match_label_keys(kVolcanoPartition);
  rule.set_sub_group_size(partitions.partition_size());
  rule.set_min_sub_groups(partitions.min_partitions());
  if (partitions.has_network_topology())
    *rule.mutable_network_topology() = partitions.network_topology();
  return rule;
}

api::PodGroup volcano_group(const api::VolcanoJob& job, const Expansion& out) {
  const api::VolcanoJob::Spec& spec = job.spec();
  int64_t sum = 0;
  for (const api::VolcanoJob::Task& task : spec.tasks()) sum += volcano_task_minimum(task);
  api::PodGroup group = out.group_for(spec.min_available() > 0 ? spec.min_available() : sum);
  overlay(*group.mutable_metadata(), job.metadata());
  api::PodGroup::Spec& made = *group.mutable_spec();
  for (int i = 0; i < spec.tasks_size(); ++i) {
    const api::VolcanoJob::Task& task = spec.tasks(i);
    if (task.has_partition_policy())
      *made.add_sub_group_policy() =
          partition_rule(volcano_task_name(job, i), task.partition_policy());
    // Volcano ignores the tasks' minimums if the job's own is below their sum.
    if (made.min_member() < sum) continue;
    api::CountEntry& entry = *made.add_min_task_member();
    entry.set_key(volcano_task_name(job, i));
    entry.set_value(volcano_task_minimum(task));
  }
  made.set_queue(spec.queue());
  made.set_priority_class_name(spec.priority_class_name());
  if (spec.has_network_topology()) *made.mutable_network_topology() = spec.network_topology();
  return group;
}

api::Pod volcano_pattern(const api::VolcanoJob& job, int index, const Expansion& out) {
  const api::ObjectMeta& own = job.metadata();
  const api::VolcanoJob::Spec& spec = job.spec();
  const api::VolcanoJob::Task& task = spec.tasks(index);
  api::Pod pattern = out.pod_of(task.pod());
  if (pattern.spec().scheduler_name().empty())
    pattern.mutable_spec()->set_scheduler_name(spec.scheduler_name());
  if (pattern.spec().priority_class_name().empty())
    pattern.mutable_spec()->set_priority_class_name(spec.priority_class_name());
  set_label(pattern, "volcano.sh/job-name", own.name());
  set_label(pattern, "volcano.sh/job-namespace", own.ns());
  set_label(pattern, kVolcanoTask, volcano_task_name(job, index));
  set_annotation(pattern, kVolcanoTask, volcano_task_name(job, index));
  if (!spec.queue().empty()) set_label(pattern, "volcano.sh/queue-name", spec.queue());
  if (!task.topology_policy().empty())
    set_annotation(pattern, "volcano.sh/numa-topology-policy", task.topology_policy());
  for (const char* key : {"volcano.sh/preemptable", "volcano.sh/cooldown-time"})
    copy_marks(pattern, own, key);
  for (int i = 0; i < spec.volumes_size(); ++i) {
    const api::VolcanoJob::Volume& volume = spec.volumes(i);
    std::string name = volume.volume_claim_name();
    if (name.empty()) {
      name = fmt::format("{}-pvc-{}", own.name(), i);
      api::ClaimTemplate claim;
      *claim.mutable_spec() = volume.volume_claim();
      out.add_claim(name, claim);
    }
    mount_claim(pattern, fmt::format("{}-{}", own.name(), name), name);
  }
  return pattern;
}

}  // namespace

Result<void> expand_volcano_job(const api::VolcanoJob& job, Expansion& out) {
  const api::ObjectMeta& own = job.metadata();
  const api::VolcanoJob::Spec& spec = job.spec();
  const std::string& phase = job.status().state().phase();
  if (!phase.empty() && phase != "Pending" && phase != "Running" && phase != "Restarting")
    return {};
  if (spec.tasks().empty()) return fail("spec.tasks is missing");
  std::vector<api::Pod> patterns(spec.tasks_size());
  std::vector<api::Pod*> members;
  std::set<std::string> names;
  int64_t pods = 0;
  for (int i = 0; i < spec.tasks_size(); ++i) {
    if (!names.insert(volcano_task_name(job, i)).second)
      return fail(fmt::format("spec.tasks[{}].name: an earlier task has this name", i));
    if (spec.tasks(i).has_partition_policy() &&
        spec.tasks(i).partition_policy().partition_size() < 1)
      return fail(
          fmt::format("spec.tasks[{}].partitionPolicy.partitionSize must be at least 1", i));
    pods += spec.tasks(i).replicas();
    patterns[i] = volcano_pattern(job, i, out);
    members.push_back(&patterns[i]);
  }
  if (Result<void> fits = out.count(pods); !fits) return fits;
  if (spec.min_available() > pods)
    return fail("spec.minAvailable is above the replicas of all tasks");
  out.make_gang(members, out.owned_by("Job", own.name()), volcano_group(job, out),
                Dialect::kVolcano);
  for (int i = 0; i < spec.tasks_size(); ++i) {
    const int partition_size = spec.tasks(i).partition_policy().partition_size();
    for (int index = 0; index < spec.tasks(i).replicas(); ++index) {
      const std::string name =
          fmt::format("{}-{}-{}", own.name(), volcano_task_name(job, i), index);
      if (out.exists(name)) continue;
      api::Pod pod = patterns[i];
      set_label(pod, "volcano.sh/task-index", std::to_string(index));
      if (partition_size > 0)
        set_label(pod, kVolcanoPartition, std::to_string(index / partition_size));
      out.add(std::move(pod), name);
    }
  }
  return {};
}

}  // namespace platoon
