#include "scheduler/diagnosis/reporter.h"

#include <algorithm>

#include <fmt/format.h>

#include "scheduler/diagnosis/misfit.h"
#include "scheduler/queue/backlog.h"
#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

constexpr Duration kLeastPause = std::chrono::seconds(1);
constexpr Duration kPausePerPod = std::chrono::milliseconds(20);

std::optional<WaitStatus> own_status(const TrackedPod& pod) {
  if (!pod.gates.empty()) {
    return WaitStatus{
        WaitReason::kSchedulingGated,
        fmt::format("Scheduling is blocked by the gate {}", fmt::join(pod.gates, ", "))};
  }
  if (!pod.unsupported.empty()) {
    return WaitStatus{pod.is_over_quota ? WaitReason::kWaitingForQuota : WaitReason::kUnsupported,
                      pod.unsupported};
  }
  return std::nullopt;
}

std::vector<Group*> in_turn(const absl::flat_hash_set<Group*>& groups) {
  std::vector<Group*> sorted(groups.begin(), groups.end());
  std::ranges::sort(sorted, ByQueueKey());
  return sorted;
}

}  // namespace

PodRef ref_of(const TrackedPod& pod) {
  const bool is_member = pod.group != nullptr && pod.group->membership;
  return {pod.uid,
          pod.ns,
          pod.name,
          is_member ? pod.group->name() : "",
          pod.evaluator ? pod.evaluator->profile().scheduler_name : pod.scheduler_name,
          is_member ? pod.group->membership->pod_group : "",
          pod.account != nullptr ? pod.account->spec.name : ""};
}

WaitReason reason_of(const Group& group) {
  if (group.setback) return group.setback->reason;
  if (group.admission.wait) return group.admission.wait->reason;
  if (group.line != nullptr && group.line->standing.status)
    return group.line->standing.status->reason;
  for (auto pod = group.pods.begin(); group.ready.empty() && pod != group.pods.end(); ++pod) {
    if (const auto own = own_status(**pod)) return own->reason;
  }
  return WaitReason::kUnschedulable;
}

void Reporter::note(Group& group) {
  if (std::ranges::none_of(group.pods, &TrackedPod::awaits_bind)) return forget(group);
  waiting_.insert(&group);
  noted_.insert(&group);
}

void Reporter::forget(Group& group) {
  waiting_.erase(&group);
  noted_.erase(&group);
}

std::optional<Time> Reporter::report(Time now, std::vector<Wait>& waits) {
  const bool refreshes = refresh_at_ && *refresh_at_ <= now;
  bool is_stale = !refreshes && version_ != cluster_->version() && waiting_.size() > noted_.size();
  if (refreshes) refresh_at_.reset();
  for (Group* group : in_turn(refreshes ? waiting_ : noted_)) {
    const bool with_figures = refreshes || group->told_at + kLeastPause <= now;
    if (with_figures) group->told_at = now;
    is_stale = is_stale || !with_figures;
    tell(*group, with_figures, waits);
  }
  if (is_stale && !refresh_at_) {
    int64_t pods = 0;
    for (const Group* group : waiting_) pods += static_cast<int64_t>(group->ready.size());
    refresh_at_ = now + std::max(kLeastPause, kPausePerPod * pods);
  }
  noted_.clear();
  misfits_.clear();
  version_ = cluster_->version();
  return refresh_at_;
}

void Reporter::tell(Group& group, bool with_figures, std::vector<Wait>& waits) {
  std::optional<WaitStatus> shared;
  std::shared_ptr<const Told> told;
  for (TrackedPod* pod : group.pods) {
    if (!pod->awaits_bind()) continue;
    std::optional<WaitStatus> status = own_status(*pod);
    if (!status) {
      if (!with_figures && pod->told && pod->told->status.reason == reason_of(group) &&
          pod->told->nominated_node == pod->nominated_node)
        continue;
      if (!shared) shared = status_of(group);
      status = shared;
    }
    if (pod->told && pod->told->status == status &&
        pod->told->nominated_node == pod->nominated_node)
      continue;
    waits.push_back({ref_of(*pod), *status, pod->nominated_node});
    // Members mostly hear the same, and share one copy.
    if (!told || told->status != status || told->nominated_node != pod->nominated_node)
      told = std::make_shared<const Told>(Told{*status, pod->nominated_node});
    pod->told = told;
  }
}

std::vector<Wait> Reporter::all() {
  std::vector<Wait> waits;
  for (const Group* group : in_turn(waiting_)) {
    std::optional<WaitStatus> shared;
    for (const TrackedPod* pod : group->pods) {
      if (!pod->awaits_bind()) continue;
      const std::optional<WaitStatus> own = own_status(*pod);
      if (!own && !shared) shared = status_of(*group);
      waits.push_back({ref_of(*pod), own ? *own : *shared, pod->nominated_node});
    }
  }
  misfits_.clear();
  return waits;
}

WaitStatus Reporter::status_of(const Group& group) {
  if (group.setback) return *group.setback;
  if (group.admission.wait) return *group.admission.wait;
  if (group.line != nullptr && group.line->standing.status) return *group.line->standing.status;
  if (group.line == nullptr || group.admission.missing != group.admission.minimum ||
      !group.placed.empty()) {
    return {WaitReason::kUnschedulable, misfit(group)};
  }
  std::string& message = misfits_[group.line];
  if (message.empty()) message = misfit(group);
  return {WaitReason::kUnschedulable, message};
}

std::string Reporter::misfit(const Group& group) {
  index_->trim();
  if (group.ready.empty()) return "It waits for the rest of its subgroup";
  const Holds::Lift own(*holds_,
                        holds_->owners_of([&](const Hold& hold) { return hold.owner == &group; }));
  Attempt attempt(*cluster_, *index_, group);
  const std::string remark = group.line == nullptr ? "" : group.line->standing.remark;
  return explain_misfit(attempt) + (remark.empty() ? "" : ". " + remark);
}

}  // namespace platoon
