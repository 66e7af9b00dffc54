// Volcano's Job controller.

#include <fmt/core.h>

#include "snapshot/expansion.h"

namespace platoon {
namespace {

std::string volcano_task_name(const api::VolcanoJob& job, int index) {
  const std::string& name = job.spec().tasks(index).name();
  return name.empty() ? fmt::format("default{}", index) : name;
}

api::PodGroup volcano_group(const api::VolcanoJob& job) {
  const api::VolcanoJob::Spec& spec = job.spec();
  Repeated<api::CountEntry> minimums;
  int64_t sum = 0;
  for (int i = 0; i < spec.tasks_size(); ++i) {
    const api::VolcanoJob::Task& task = spec.tasks(i);
    api::CountEntry& entry = *minimums.Add();
    entry.set_key(volcano_task_name(job, i));
    entry.set_value(task.has_min_available() ? task.min_available() : task.replicas());
    sum += entry.value();
  }
  api::PodGroup group =
      group_for(job.metadata(), spec.min_available() > 0 ? spec.min_available() : sum);
  // Volcano ignores the tasks' minimums if the job's own is below their sum.
  if (group.spec().min_member() >= sum) *group.mutable_spec()->mutable_min_task_member() = minimums;
  group.mutable_spec()->set_queue(spec.queue());
  group.mutable_spec()->set_priority_class_name(spec.priority_class_name());
  *group.mutable_spec()->mutable_network_topology() = spec.network_topology();
  return group;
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
  for (int i = 0; i < spec.tasks_size(); ++i) {
    if (Result<void> fits = out.count(spec.tasks(i).replicas()); !fits) return fits;
    api::Pod& pattern = patterns[i] = out.pod_of(spec.tasks(i).pod(), "Job", own);
    members.push_back(&pattern);
    if (pattern.spec().scheduler_name().empty())
      pattern.mutable_spec()->set_scheduler_name(spec.has_scheduler_name() ? spec.scheduler_name()
                                                                           : "volcano");
    if (pattern.spec().priority_class_name().empty())
      pattern.mutable_spec()->set_priority_class_name(spec.priority_class_name());
    set_label(pattern, "volcano.sh/job-name", own.name());
    set_label(pattern, "volcano.sh/task-spec", volcano_task_name(job, i));
    if (!spec.queue().empty()) set_label(pattern, "volcano.sh/queue-name", spec.queue());
    inherit_marks(pattern, own, "volcano.sh/preemptable");
  }
  out.make_gang(members, out.owned_by("Job", own.ns(), own.name()), volcano_group(job),
                Dialect::kVolcano);
  for (int i = 0; i < spec.tasks_size(); ++i) {
    for (int index = 0; index < spec.tasks(i).replicas(); ++index) {
      const std::string name =
          fmt::format("{}-{}-{}", own.name(), volcano_task_name(job, i), index);
      if (out.exists(own.ns(), name)) continue;
      api::Pod pod = patterns[i];
      set_label(pod, "volcano.sh/task-index", std::to_string(index));
      out.add(std::move(pod), name);
    }
  }
  return {};
}

}  // namespace platoon
