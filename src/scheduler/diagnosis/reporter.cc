#include "scheduler/diagnosis/reporter.h"

#include "scheduler/diagnosis/misfit.h"
#include "scheduler/diagnosis/wording.h"
#include "scheduler/queue/backlog.h"

namespace platoon {
namespace {

constexpr Duration kLeastPause = std::chrono::seconds(1);
constexpr Duration kPausePerPod = std::chrono::milliseconds(20);

// Set if the pod waits for a reason of its own, whatever becomes of its group.
std::optional<Diagnosis> own_diagnosis(const TrackedPod& pod) {
  if (!pod.gates.empty()) return Diagnosis(WaitReason::kSchedulingGated, cause::Gated{pod.gates});
  if (pod.unsupported.empty()) return std::nullopt;
  return Diagnosis(pod.is_over_quota ? WaitReason::kWaitingForQuota : WaitReason::kUnsupported,
                   pod.unsupported);
}

// Null if the group only lacks room.
const Diagnosis* known_diagnosis(const Group& group) {
  if (const auto* state = std::get_if<BackingOff>(&group.state)) return &state->why;
  if (const auto* state = std::get_if<AtPermit>(&group.state)) return &state->why;
  if (group.admission.wait) return &*group.admission.wait;
  if (group.equivalence_class == nullptr) return nullptr;
  const Diagnosis& last = group.equivalence_class->last_failure.why;
  return last.reason == WaitReason::kUnschedulable ? nullptr : &last;
}

}  // namespace

WaitReason reason_of(const Group& group) {
  if (const Diagnosis* known = known_diagnosis(group)) return known->reason;
  if (!group.ready.empty()) return WaitReason::kUnschedulable;
  for (const TrackedPod* pod : group.pods) {
    if (const auto own = own_diagnosis(*pod)) return own->reason;
  }
  return WaitReason::kUnschedulable;
}

void Reporter::note(Group& group) {
  if (std::ranges::none_of(group.pods, &TrackedPod::awaits_bind)) return forget(group);
  waiting_.try_emplace(&group, Time::min());
  noted_.insert(&group);
}

void Reporter::forget(Group& group) {
  waiting_.erase(&group);
  noted_.erase(&group);
}

std::vector<Group*> Reporter::waiting_in_order() const {
  std::vector<Group*> groups;
  groups.reserve(waiting_.size());
  for (const auto& [group, told_at] : waiting_) groups.push_back(group);
  std::ranges::sort(groups, ByQueueKey());
  return groups;
}

void Reporter::report(std::vector<Wait>& waits) {
  const Time now = state_.now;
  const bool refreshes = refresh_at_ && *refresh_at_ <= now;
  bool is_stale =
      !refreshes && version_ != state_.cluster.version() && waiting_.size() > noted_.size();
  std::vector<Group*> groups(noted_.begin(), noted_.end());
  std::ranges::sort(groups, ByQueueKey());
  if (refreshes) {
    refresh_at_.reset();
    groups = waiting_in_order();
  }
  for (Group* group : groups) {
    Time& told_at = waiting_.at(group);
    const bool with_figures = refreshes || told_at + kLeastPause <= now;
    if (with_figures) told_at = now;
    is_stale = is_stale || !with_figures;
    tell(*group, with_figures, waits);
  }
  if (is_stale && !refresh_at_) {
    int64_t pods = 0;
    for (const auto& [group, told_at] : waiting_) pods += std::ssize(group->ready);
    refresh_at_ = now + std::max(kLeastPause, kPausePerPod * pods);
  }
  noted_.clear();
  misfits_.clear();
  version_ = state_.cluster.version();
  state_.timers.set(this, nullptr, refresh_at_);
}

void Reporter::tell(Group& group, bool with_figures, std::vector<Wait>& waits) {
  std::optional<Worded> of_group;
  std::shared_ptr<const LastReport> report;
  for (TrackedPod* pod : group.pods) {
    if (!pod->awaits_bind()) continue;
    const LastReport* last = pod->last_report.get();
    const bool has_same_node = last != nullptr && last->nominated_node == pod->nominated_node;
    std::optional<Worded> of_pod;
    if (std::optional<Diagnosis> own = own_diagnosis(*pod)) {
      of_pod = worded(*std::move(own));
    } else if (!with_figures && has_same_node && last->status.reason == reason_of(group)) {
      continue;
    } else if (!of_group) {
      of_group = diagnose(group);
    }
    const auto& [diagnosis, status] = of_pod ? *of_pod : *of_group;
    if (has_same_node && last->status == status) continue;
    waits.push_back({ref_of(*pod), status, pod->nominated_node, diagnosis});
    // Members mostly hear the same, and share one copy.
    if (!report || report->status != status || report->nominated_node != pod->nominated_node)
      report = std::make_shared<const LastReport>(LastReport{status, pod->nominated_node});
    pod->last_report = report;
  }
}

std::vector<Wait> Reporter::all() {
  std::vector<Wait> waits;
  for (const Group* group : waiting_in_order()) {
    std::optional<Worded> of_group;
    for (const TrackedPod* pod : group->pods) {
      if (!pod->awaits_bind()) continue;
      const std::optional<Diagnosis> own = own_diagnosis(*pod);
      if (!own && !of_group) of_group = diagnose(*group);
      Worded told = own ? worded(*own) : *of_group;
      waits.push_back(
          {ref_of(*pod), std::move(told.status), pod->nominated_node, std::move(told.diagnosis)});
    }
  }
  misfits_.clear();
  return waits;
}

Reporter::Worded Reporter::worded(Diagnosis diagnosis) {
  WaitStatus status = word(diagnosis);
  return {std::make_shared<const Diagnosis>(std::move(diagnosis)), std::move(status)};
}

Reporter::Worded Reporter::diagnose(const Group& group) {
  if (const Diagnosis* known = known_diagnosis(group)) return worded(*known);
  if (group.equivalence_class == nullptr || group.admission.missing != group.admission.minimum ||
      !group.placed.empty()) {
    return worded(misfit(group));
  }
  Worded& shared = misfits_[group.equivalence_class];
  if (!shared.diagnosis) shared = worded(misfit(group));
  return shared;
}

Diagnosis Reporter::misfit(const Group& group) {
  if (group.ready.empty()) return {WaitReason::kUnschedulable, cause::SubgroupIncomplete()};
  index_.trim();
  Transaction transaction(state_);
  for (Hold* hold : state_.holds.of(group)) transaction.lift(*hold);
  Attempt attempt(transaction, index_, group);
  Diagnosis diagnosis;
  std::vector<Cause>& causes = diagnosis.causes;
  causes = diagnose_misfit(attempt);
  if (group.equivalence_class == nullptr) return diagnosis;
  for (const Cause& more : group.equivalence_class->last_failure.why.causes) {
    if (std::holds_alternative<cause::OneGpuModel>(more) &&
        diagnosis.find<cause::OneGpuModel>() != nullptr)
      continue;
    // A search limit qualifies the count of the pods that fit.
    const bool qualifies = std::holds_alternative<cause::SearchLimit>(more);
    causes.insert(qualifies ? causes.begin() + 1 : causes.end(), more);
  }
  return diagnosis;
}

}  // namespace platoon
