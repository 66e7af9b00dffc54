#include "scheduler/diagnosis/reporter.h"

#include "scheduler/diagnosis/misfit.h"
#include "scheduler/diagnosis/wording.h"
#include "scheduler/queue/backlog.h"

namespace platoon {
namespace {

constexpr Duration kLeastPause = std::chrono::seconds(1);
constexpr Duration kPausePerPod = std::chrono::milliseconds(20);
// For counting the pods that fit. Beyond it the figure is only a lower bound.
constexpr int64_t kCountingWork = 30 * Work::kPerMillisecond;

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

const Diagnosis* awaited_nodes(const Group& group) {
  return group.is<Unschedulable>() || group.is<Queued>() ? group.awaited_nodes.get() : nullptr;
}

}  // namespace

WaitReason reason_of(const Group& group) {
  if (const Diagnosis* nodes = awaited_nodes(group);
      nodes != nullptr && nodes->reason != WaitReason::kUnschedulable)
    return nodes->reason;
  if (const Diagnosis* known = known_diagnosis(group)) return known->reason;
  if (!group.ready.empty()) return WaitReason::kUnschedulable;
  for (const TrackedPod* pod : group.pods) {
    if (const auto own = own_diagnosis(*pod)) return own->reason;
  }
  return WaitReason::kUnschedulable;
}

void Reporter::note(Group& group) {
  if (std::ranges::none_of(group.pods, &TrackedPod::awaits_bind)) return forget(group);
  waiting_.try_emplace(&group);
  noted_.insert(&group);
}

void Reporter::forget(Group& group) {
  waiting_.erase(&group);
  noted_.erase(&group);
}

std::vector<Group*> Reporter::waiting_in_order() const {
  std::vector<Group*> groups;
  groups.reserve(waiting_.size());
  for (const auto& [group, told] : waiting_) groups.push_back(group);
  std::ranges::sort(groups, ByQueueKey());
  return groups;
}

// Those that have changed go first.
void Reporter::list_groups() {
  const auto is_listed = [&](Group* group) {
    return std::exchange(waiting_.at(group).is_listed, true);
  };
  std::vector<Group*> groups(noted_.begin(), noted_.end());
  noted_.clear();
  if (refresh_at_ && *refresh_at_ <= state_.now) {
    refresh_at_.reset();
    for (auto& [group, told] : waiting_) told.figures_at = Time::min();
    groups = waiting_in_order();
  } else {
    std::ranges::sort(groups, ByQueueKey());
  }
  std::erase_if(groups, is_listed);
  to_tell_.insert(to_tell_.begin(), groups.begin(), groups.end());
}

void Reporter::report(std::vector<Wait>& waits, int64_t slice) {
  const Time now = state_.now;
  const bool refreshes = refresh_at_ && *refresh_at_ <= now;
  bool is_stale =
      !refreshes && version_ != state_.cluster.version() && waiting_.size() > noted_.size();
  list_groups();
  slice_ = slice;
  const Work& work = state_.cluster.work();
  for (const int64_t end = work.done() + slice; !to_tell_.empty() && work.done() <= end;) {
    Group* group = to_tell_.front();
    to_tell_.pop_front();
    const auto entry = waiting_.find(group);
    if (entry == waiting_.end() || !entry->second.is_listed) continue;
    Told& told = entry->second;
    // One that has yet to be reviewed or tried is noted again then.
    if (!group->is<Queued>() && !state_.pods.changes().has(*group)) {
      const int64_t pods = std::max(std::ssize(waiting_), std::ssize(group->ready));
      const bool with_figures = told.figures_at + std::max(kLeastPause, kPausePerPod * pods) <= now;
      try {
        tell(*group, with_figures, waits);
      } catch (const Pause&) {
        to_tell_.push_back(group);
        break;
      }
      if (with_figures) told.figures_at = now;
      is_stale = is_stale || !with_figures;
    }
    told.is_listed = false;
  }
  if (is_stale && !refresh_at_) {
    int64_t pods = 0;
    for (const auto& [group, told] : waiting_) pods += std::ssize(group->ready);
    refresh_at_ = now + std::max(kLeastPause, kPausePerPod * pods);
  }
  misfits_.clear();
  version_ = state_.cluster.version();
  state_.timers.set(this, nullptr, refresh_at_);
}

void Reporter::tell(Group& group, bool with_figures, std::vector<Wait>& waits) {
  std::optional<Worded> of_group;
  std::shared_ptr<const LastReport> report;
  const WaitReason reason = reason_of(group);
  state_.cluster.work().add(10 + std::ssize(group.pods));
  for (TrackedPod* pod : group.pods) {
    if (!pod->awaits_bind()) continue;
    const LastReport* last = pod->last_report.get();
    const bool has_same_node = last != nullptr && last->nominated_node == pod->nominated_node;
    std::optional<Worded> of_pod;
    if (std::optional<Diagnosis> own = own_diagnosis(*pod)) {
      of_pod = worded(*std::move(own));
    } else if (!with_figures && has_same_node && last->status.reason == reason) {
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
  slice_ = Work::kUnbounded;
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
  Worded room = diagnose_room(group);
  const Diagnosis* nodes = awaited_nodes(group);
  if (nodes == nullptr) return room;
  Diagnosis both = *room.diagnosis;
  both.reason = reason_of(group);
  both.causes.insert(both.causes.end(), nodes->causes.begin(), nodes->causes.end());
  return worded(std::move(both));
}

Reporter::Worded Reporter::diagnose_room(const Group& group) {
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
  const Diagnosis none;
  const Diagnosis& last =
      group.equivalence_class == nullptr ? none : group.equivalence_class->last_failure.why;
  const auto* limit = last.find<cause::SearchLimit>();
  Diagnosis diagnosis;
  std::vector<Cause>& causes = diagnosis.causes;
  if (limit != nullptr && limit->is_exhausted) {
    causes = {cause::PodsFit{.needed = group.admission.minimum}};
  } else {
    causes = survey(group);
  }
  if (limit != nullptr && !std::holds_alternative<cause::PodsFit>(causes.front()))
    causes.front() = cause::PodsFit{.needed = group.admission.minimum};
  for (const Cause& more : last.causes) {
    if (std::holds_alternative<cause::OneGpuModel>(more) &&
        diagnosis.find<cause::OneGpuModel>() != nullptr)
      continue;
    // A search limit qualifies the count of the pods that fit.
    const bool qualifies = std::holds_alternative<cause::SearchLimit>(more);
    if (qualifies) std::get<cause::PodsFit>(causes.front()).is_least = true;
    causes.insert(qualifies ? causes.begin() + 1 : causes.end(), more);
  }
  return diagnosis;
}

std::vector<Cause> Reporter::survey(const Group& group) {
  index_.trim();
  Transaction transaction(state_);
  for (Hold* hold : state_.holds.of(group)) transaction.lift(*hold);
  Work& work = state_.cluster.work();
  Progress progress;
  std::optional<Attempt> attempt;
  {
    const Work::Limit limit(work, slice_, state_.options.thresholds.allowance);
    attempt.emplace(transaction, index_, group, &progress);
  }
  const Work::Limit limit(work, Work::kUnbounded, kCountingWork);
  return diagnose_misfit(*attempt);
}

}  // namespace platoon
