#include "scheduler/reporter.h"

#include <algorithm>

#include <fmt/format.h>

#include "scheduler/diagnosis.h"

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

WaitReason reason_of(const Group& group) {
  if (group.setback) return group.setback->reason;
  return group.admission.wait ? group.admission.wait->reason : WaitReason::kUnschedulable;
}

std::vector<Group*> in_turn(const absl::flat_hash_set<Group*>& groups) {
  std::vector<Group*> sorted(groups.begin(), groups.end());
  std::ranges::sort(sorted, ByTurn());
  return sorted;
}

}  // namespace

PodRef ref_of(const TrackedPod& pod) {
  const Group& group = *pod.group;
  return {pod.uid,
          pod.ns,
          pod.name,
          group.name(),
          pod.judge->profile().scheduler_name,
          group.membership ? group.membership->pod_group : ""};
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
  for (TrackedPod* pod : group.pods) {
    if (!pod->awaits_bind()) continue;
    std::optional<WaitStatus> status = own_status(*pod);
    if (!status) {
      if (!with_figures && pod->told && pod->told->reason == reason_of(group)) continue;
      if (!shared) shared = status_of(group);
      status = shared;
    }
    if (status == pod->told) continue;
    waits.push_back({ref_of(*pod), *status});
    pod->told = std::move(status);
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
      waits.push_back({ref_of(*pod), own ? *own : *shared});
    }
  }
  misfits_.clear();
  return waits;
}

WaitStatus Reporter::status_of(const Group& group) {
  if (group.setback) return *group.setback;
  if (group.admission.wait) return *group.admission.wait;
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
  Attempt attempt(*cluster_, *index_, group);
  return explain_misfit(attempt);
}

}  // namespace platoon
