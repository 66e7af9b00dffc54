#include "explain/subject.h"

#include <algorithm>

#include "model/workload.h"

namespace platoon {
namespace {

// Only the workloads that the pod takes marks from are changed.
void edit_inherited_marks(const Pod& member, const std::function<void(Pod&)>& edit, Scene& scene) {
  for (const std::string& key : GangCatalog(scene.snapshot.objects).owners_of(member)) {
    for (ObjectChange& change : scene.snapshot.objects) {
      if (!change.is<Workload>() || change.key != key) continue;
      Workload owner = *change.as<Workload>();
      Pod marks{.annotations = owner.lineage.annotations};
      edit(marks);
      owner.lineage.annotations = marks.annotations;
      change = ObjectChange::of(key, std::move(owner));
    }
  }
}

}  // namespace

std::string job_of(const PodRef& pod) { return pod.group.empty() ? pod.key() : pod.group; }

std::vector<std::string> line_of(std::vector<std::string> line, const std::vector<Wait>& waits,
                                 const std::string& kept) {
  std::set<std::string> in_line = {kept};
  for (const Wait& wait : waits) {
    const WaitReason reason = wait.status.reason;
    if (reason != WaitReason::kWaitingForMembers && reason != WaitReason::kSchedulingGated &&
        reason != WaitReason::kUnsupported)
      in_line.insert(job_of(wait.pod));
  }
  std::erase_if(line, [&](const std::string& job) { return in_line.erase(job) == 0; });
  return line;
}

Subject::Subject(std::string name, std::set<std::string> uids, const Snapshot& snapshot,
                 const OptionsFactory& options, std::stop_token stop)
    : name_(std::move(name)),
      uids_(std::move(uids)),
      catalog_(snapshot.objects),
      options_(options),
      gpu_resources_(options().gpu_resources),
      stop_(std::move(stop)) {}

SchedulerOptions Subject::options(const Scene& scene) const {
  SchedulerOptions options = options_();
  options.policy = scene.policy;
  options.adopt_all_pods = true;
  // Scheduler::waiting() words the messages once, at the end.
  options.tells_waits = false;
  return options;
}

int64_t Subject::gpus_in(const Resources& resources) const {
  return platoon::gpus_in(resources, gpu_resources_);
}

std::vector<const Pod*> Subject::pods(const Scene& scene) const {
  std::vector<const Pod*> found;
  for (const Pod& pod : scene.snapshot.pods) {
    if (has(pod.uid)) found.push_back(&pod);
  }
  return found;
}

const PodGroup* Subject::group(const Scene& scene) const {
  const std::optional<Membership> membership = catalog_.membership_of(*pods(scene).front());
  for (const ObjectChange& change : scene.snapshot.objects) {
    if (membership && change.is<PodGroup>() && change.key == membership->pod_group)
      return change.as<PodGroup>().get();
  }
  return nullptr;
}

int Subject::minimum(const Scene& scene) const {
  return GangCatalog(scene.snapshot.objects).minimum_of(pods(scene));
}

Change Subject::edit(std::string kind, std::string text, std::function<void(Pod&)> pod,
                     std::function<void(PodGroup&)> group) const {
  return {std::move(kind), std::move(text),
          [this, edit_pod = std::move(pod), edit_group = std::move(group)](Scene& scene) {
            const PodGroup* object = edit_group ? this->group(scene) : nullptr;
            for (Pod& member : scene.snapshot.pods) {
              if (is_pending(member) && (has(member.uid) || job_of(member) == name_))
                edit_pod(member);
            }
            if (edit_group) edit_inherited_marks(*pods(scene).front(), edit_pod, scene);
            if (object == nullptr) return;
            PodGroup edited = *object;
            edit_group(edited);
            for (ObjectChange& change : scene.snapshot.objects) {
              if (change.is<PodGroup>() && change.key == edited.key())
                change = ObjectChange::of(change.key, edited);
            }
          }};
}

std::optional<Wait> Subject::wait_in(const Simulation& run) const {
  if (std::ranges::any_of(run.placements,
                          [&](const Placement& placed) { return has(placed.bind.pod.uid); }))
    return std::nullopt;
  const auto found =
      std::ranges::find_if(run.pending, [&](const Wait& wait) { return has(wait.pod.uid); });
  return found == run.pending.end() ? Wait{.status = {WaitReason::kSchedulerError},
                                           .diagnosis = std::make_shared<const Diagnosis>()}
                                    : *found;
}

Simulation Subject::run(Scene scene) const {
  SchedulerOptions own = options(scene);
  return simulate(std::move(scene.snapshot), std::move(own));
}

bool Subject::starts(Scene scene, const Change& change) const {
  if (stop_.stop_requested()) return false;
  change.apply(scene);
  return !wait_in(run(std::move(scene)));
}

}  // namespace platoon
