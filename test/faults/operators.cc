#include "faults/operators.h"

#include <algorithm>

#include "cluster/objects.h"
#include "model/marks.h"
#include "model/workload.h"

namespace platoon::test {
namespace {

constexpr Duration kScaleDownGrace = std::chrono::seconds(30);
constexpr const char* kRevision = "pod-template-hash";

}  // namespace

Operator::Operator(std::string name, Kind kind, int size, int gpus, LaggingCluster& cluster,
                   Time now)
    : name_(std::move(name)),
      kind_(kind),
      size_(size),
      gpus_(gpus),
      cluster_(cluster),
      created_(now) {
  cluster_.jobs[name_] = {.gpus = gpus, .waits_for_exits = kind != kDeployment};
  publish(now);
  if (kind_ != kDeployment) return;
  for (int i = 0; i < size_; ++i) cluster_.jobs[name_].members.push_back(member(i));
}

std::string Operator::controller_name() const {
  return kind_ == kJob || kind_ == kDeployment ? name_ + '-' + std::to_string(revision_) : name_;
}

Pod Operator::member(int index) const {
  constexpr std::array kKinds = {"Job", "Scaler", "ReplicaSet", "PyTorchJob"};
  Pod pod =
      labelled(make_pod(controller_name() + '-' + std::to_string(index), gpus_), "gang", name_);
  pod.controller = {kKinds[kind_], controller_name(), controller_name()};
  if (kind_ == kJob) pod = labelled(pod, marks::kGroup, name_);
  if (kind_ == kPodGroup) return labelled(pod, "scheduling.x-k8s.io/pod-group", name_);
  if (kind_ == kDeployment) {
    return annotated(labelled(pod, kRevision, std::to_string(revision_)), marks::kMinMembers,
                     std::to_string(size_));
  }
  if (kind_ != kInferred) return pod;
  return labelled(labelled(pod, "training.kubeflow.org/job-name", name_),
                  "training.kubeflow.org/replica-type", "worker");
}

// Writes its object, and then changes its pods to match.
void Operator::publish(Time now) {
  Workload workload{.most_pods = size_, .finished = succeeded(), .created = created_};
  if (kind_ == kJob) {
    workload.lineage.annotations = {{marks::kMinMembers, std::to_string(size_)}};
    cluster_.server.apply(ObjectChange::of("Job:ml/" + controller_name(), workload));
  } else if (kind_ == kPodGroup) {
    cluster_.server.apply(ObjectChange::of(
        "ml/" + name_,
        PodGroup{.ns = "ml", .name = name_, .created = created_, .min_members = size_}));
  } else if (kind_ == kInferred) {
    workload.roles = {{.name = "worker", .pods = size_, .minimum = size_}};
    cluster_.server.apply(ObjectChange::of("PyTorchJob:ml/" + name_, workload));
  } else {
    return;
  }
  std::vector<Pod>& wanted = cluster_.jobs[name_].members;
  wanted.clear();
  for (int i = 0; i < size_; ++i) {
    if (Pod pod = member(i); !done_.contains(pod.name)) wanted.push_back(std::move(pod));
  }
  for (const auto& [uid, pod] : std::map(cluster_.pods())) {
    if (pod.labels.find("gang") == name_ && pod.phase == PodPhase::kActive &&
        std::ranges::count(wanted, pod.name, &Pod::name) == 0)
      cluster_.server.evict(uid, kScaleDownGrace, now);
  }
}

std::vector<const Pod*> Operator::members(bool bound) const {
  std::vector<const Pod*> found;
  for (const auto& [uid, pod] : cluster_.pods()) {
    if (pod.labels.find("gang") == name_ && !pod.terminating && pod.phase == PodPhase::kActive &&
        pod.node_name.empty() != bound)
      found.push_back(&pod);
  }
  return found;
}

bool Operator::is_updating() const {
  return std::ranges::any_of(members(false), [&](const Pod* waiting) {
    return std::ranges::any_of(members(true), [&](const Pod* bound) {
      return bound->labels.find(kRevision) != waiting->labels.find(kRevision);
    });
  });
}

void Operator::change(Dice& dice, Time now) {
  if (kind_ != kJob) {
    size_ = dice.roll(1, 4);
    ++revision_;
    return publish(now);
  }
  const std::vector<const Pod*> running = members(true);
  if (std::ssize(running) + succeeded() < size_) return;
  if (running.empty()) {
    // The pods of the run before stay.
    ++revision_;
    done_.clear();
    created_ = now;
    return publish(now);
  }
  std::vector<Pod> ending;
  for (const Pod* pod : running) {
    if (!cluster_.dead_nodes.contains(pod->node_name) && dice.chance(70)) ending.push_back(*pod);
  }
  for (Pod& pod : ending) {
    pod.phase = PodPhase::kSucceeded;
    done_.insert(pod.name);
    cluster_.server.apply(std::move(pod));
  }
  publish(now);
}

// One pod may be above the size, and one unavailable.
void Operator::roll(Time now) {
  std::vector<Pod>& wanted = cluster_.jobs[name_].members;
  const auto is_old = [&](const Pod& pod) { return pod.controller->name != controller_name(); };
  const auto fresh = static_cast<int>(std::ssize(wanted) - std::ranges::count_if(wanted, is_old));
  if (fresh < size_ && std::ssize(wanted) <= size_) return wanted.push_back(member(fresh));
  const std::vector<const Pod*> bound = members(true);
  const auto old = std::ranges::find_if(wanted, [&](const Pod& pod) {
    return is_old(pod) &&
           (std::ssize(bound) >= size_ || std::ranges::count(bound, pod.name, &Pod::name) == 0);
  });
  if (old == wanted.end()) return;
  for (const auto& [uid, pod] : std::map(cluster_.pods())) {
    if (pod.name == old->name) cluster_.server.evict(uid, kScaleDownGrace, now);
  }
  wanted.erase(old);
}

void Operator::tick(Dice& dice, Time now) {
  if (kind_ == kDeployment) return roll(now);
  for (const auto& [uid, pod] : std::map(cluster_.pods())) {
    if (pod.labels.find("gang") == name_ && pod.phase == PodPhase::kSucceeded && dice.chance(2))
      cluster_.server.apply(PodDeleted{uid});
  }
}

}  // namespace platoon::test
