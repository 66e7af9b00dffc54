#include "live/group_statuses.h"

#include <numeric>

#include "model/text.h"
#include "plugins/gang/dialects.h"

namespace platoon {

void GroupStatuses::count(const std::string& uid,
                          std::optional<std::pair<std::string, State>> now) {
  if (const auto before = pods_.extract(uid)) {
    --groups_[before.mapped().first].pods[before.mapped().second];
    due_.insert(before.mapped().first);
  }
  if (!now) return;
  ++groups_[now->first].pods[now->second];
  due_.insert(now->first);
  pods_[uid] = *std::move(now);
}

void GroupStatuses::observe(const Observation& observation) {
  if (const auto* gone = std::get_if<PodDeleted>(&observation.event))
    count(gone->uid, std::nullopt);
  if (const auto* change = std::get_if<ObjectChange>(&observation.event);
      change != nullptr && change->is<PodGroup>()) {
    groups_[change->key].object = change->as<PodGroup>();
    due_.insert(change->key);
  }
  const auto* pod = std::get_if<Pod>(&observation.event);
  if (pod == nullptr || !scheduler_names_.contains(pod->scheduler_name)) return;
  const std::optional<Membership> membership = membership_of(*pod);
  if (!membership || membership->pod_group.empty() || pod->terminating)
    return count(pod->uid, std::nullopt);
  const State state = pod->phase == PodPhase::kSucceeded ? kSucceeded
                      : pod->phase == PodPhase::kFailed  ? kFailed
                      : observation.is_running           ? kRunning
                      : pod->node_name.empty()           ? kWaiting
                                                         : kBound;
  count(pod->uid, {{membership->pod_group, state}});
}

void GroupStatuses::note(const Wait& wait) {
  // In a tree of groups, the pod's own is not the one that the engine names.
  const auto pod = pods_.find(wait.pod.uid);
  const auto found = pod == pods_.end() ? groups_.end() : groups_.find(pod->second.first);
  if (found == groups_.end() || wait.status.reason == WaitReason::kSchedulingGated) return;
  found->second.last_wait = {wait.status.reason, shortened(printable(wait.status.message), 4096)};
  due_.insert(found->first);
}

std::optional<GroupStatus> GroupStatuses::wanted(const Entry& entry) const {
  const PodGroup& group = *entry.object;
  const auto& pods = entry.pods;
  const int all = std::accumulate(pods.begin(), pods.end(), 0);
  const int placed = pods[kBound] + pods[kRunning] + pods[kSucceeded];
  GroupStatus status = group.status;
  if (group.dialect == Dialect::kNativeWorkload ||
      (group.dialect == Dialect::kVolcano && !writes_volcano_))
    return std::nullopt;
  if (all == 0) {
    // Some operators make no pods until then.
    if (group.dialect == Dialect::kVolcano && (status.phase.empty() || status.phase == "Pending"))
      status.phase = "Inqueue";
    status.running = 0;
    return group.dialect == Dialect::kVolcano ? std::optional(status) : std::nullopt;
  }
  if (group.dialect == Dialect::kCoscheduling || group.dialect == Dialect::kVolcano) {
    status.running = pods[kRunning];
    status.succeeded = pods[kSucceeded];
    status.failed = pods[kFailed];
  }
  if (group.dialect == Dialect::kCoscheduling) {
    // As its own controller would, so that the two never disagree.
    if (status.phase == "Finished" || status.phase == "Failed") return std::nullopt;
    const int active = status.running + status.succeeded;
    status.phase = status.succeeded >= group.min_members                              ? "Finished"
                   : status.failed > 0 && status.failed + active >= group.min_members ? "Failed"
                   : active >= group.min_members                                      ? "Running"
                   : all >= group.min_members                                         ? "Scheduling"
                                                                                      : "Pending";
    return status;
  }
  const bool is_placed =
      placed >= group.min_members && (pods[kWaiting] == 0 || group.subgroups.empty());
  if (group.dialect == Dialect::kVolcano)
    status.phase = !is_placed ? (placed > 0 ? "Unknown" : "Inqueue")
                   : placed == pods[kSucceeded] && pods[kWaiting] == 0 ? "Completed"
                                                                       : "Running";
  if (is_placed) {
    status.reason = "Scheduled";
    status.message = "The gang is placed";
  } else if (pods[kWaiting] > 0 && !entry.last_wait.message.empty()) {
    status.reason = to_string(entry.last_wait.reason);
    status.message = entry.last_wait.message;
  }
  return status;
}

std::optional<GroupStatusWrite> GroupStatuses::next(Time now) {
  if (retry_at_ && *retry_at_ <= now) {
    due_.merge(failed_);
    failed_.clear();
    retry_at_.reset();
  }
  while (!due_.empty()) {
    const auto found = groups_.find(due_.extract(due_.begin()).value());
    if (found == groups_.end()) continue;
    Entry& entry = found->second;
    if (!entry.object) {
      if (entry.pods == Entry().pods) groups_.erase(found);
      continue;
    }
    const std::optional<GroupStatus> status = wanted(entry);
    // The watch brings the next version, and with it another look.
    if (!status || status == entry.object->status || entry.tried_version == entry.object->version)
      continue;
    entry.tried_version = entry.object->version;
    return GroupStatusWrite{entry.object, *status, now};
  }
  return std::nullopt;
}

void GroupStatuses::finish(const GroupStatusWrite& write, const Outcome& outcome, Time now) {
  const auto found = groups_.find(write.group->key());
  if (found == groups_.end() || outcome.ok() || outcome.status == 404 || outcome.status == 409 ||
      outcome.status == 422)
    return;
  found->second.tried_version.clear();
  failed_.insert(found->first);
  retry_at_ = earliest(retry_at_, now + std::chrono::seconds(10));
}

}  // namespace platoon
