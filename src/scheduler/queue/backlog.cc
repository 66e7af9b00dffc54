#include "scheduler/queue/backlog.h"

#include <algorithm>
#include <utility>

#include "scheduler/placement/cohorts.h"
#include "scheduler/state/run_times.h"

namespace platoon {
namespace {

EquivalenceClass::Need need_of(const Cluster& cluster, const Group& group,
                               std::span<const Member> members, bool is_alone) {
  if (members.empty()) return {.queue = group.queue, .is_behind = true};
  const Admission& admission = group.admission;
  EquivalenceClass::Need need{.pods = std::max(admission.missing, 1),
                              .required = admission.whole.topology.required,
                              .clique_key = admission.whole.clique_key,
                              .queue = group.queue,
                              .user = group.user,
                              .priority = group.priority(),
                              .preempts = group.may_preempt(),
                              .is_protected = group.is_protected(),
                              .is_extra = admission.missing == 0,
                              .spares_overdue = group.spares_overdue};
  std::set<const Ranking*> roles;
  for (const Member& member : members) {
    need.mixes_models = need.mixes_models || (need.pods > 1 && mixes_models(*member.pod));
    if (!roles.insert(member.ranking).second) continue;
    need.evaluators.push_back(tracked(*member.pod).evaluator);
    std::ranges::copy(member.ranking->rules().constraints, std::back_inserter(need.constraints));
  }
  const bool is_pinned =
      !group.placed.empty() && (!need.required.empty() || !need.is_extra ||
                                !need.clique_key.empty() || cluster.has_several_gpu_models());
  // A job that has been evicted as overdue has rights of its own. Under ShortestFirst too many
  // have.
  const bool has_own_rights =
      group.spares_overdue && (group.queue == nullptr || !group.queue->spec.is_shortest_first);
  if (is_alone || has_own_rights || roles.size() > 1 || is_pinned ||
      !admission.whole.topology.slices.empty() || admission.whole.has_child_with_topology() ||
      !group.progress.together().empty() ||
      std::ranges::any_of(admission.whole.children, &GangSpec::has_own_model)) {
    need.alone = &group;
  }
  return need;
}

std::optional<Duration> loan_length(const Group& group) {
  const bool accepts = std::ranges::all_of(group.ready, &TrackedPod::accepts_eviction);
  return accepts ? Duration::zero() : stated_runtime(group);
}

// A group that has never been admitted has no key yet, and is not found.
template <class Map>
bool erase_from(Map& by_queue, Group& group) {
  const auto found = by_queue.find(group.queue);
  return found != by_queue.end() && found->second.erase(&group) > 0;
}

}  // namespace

void Backlog::push(Group& group) {
  if (is_suspended(group)) return;
  if (group.is<Unschedulable>()) group.state = Queued();
  due_.insert(group);
  if (group.queue == nullptr) return;
  waiting_[group.queue].insert(&group);
  if (group.queue->spec.is_strict && group.order.kind == QueueKey::Kind::kMinimum)
    strict_[group.queue].insert(&group);
}

Group* Backlog::pop() {
  popped_ = due_.first();
  if (popped_ != nullptr) due_.erase(*popped_);
  return popped_;
}

void Backlog::suspend(Group& group) {
  popped_ = nullptr;
  suspended_.insert(&group);
  // An action may have made it due again.
  due_.erase(group);
}

void Backlog::resume(Group& group) {
  suspended_.erase(&group);
  popped_ = &group;
}

EquivalenceClass& Backlog::park(Group& group, std::span<const Member> members, bool is_alone,
                                Blocked blocked) {
  EquivalenceClass::Need need = need_of(cluster_, group, members, is_alone);
  if (group.equivalence_class != nullptr && *group.equivalence_class->need != need)
    leave_class(group, true);
  popped_ = nullptr;
  auto& [key, waiting] = *classes_.try_emplace(std::move(need)).first;
  waiting.need = &key;
  waiting.fingerprint = waiting.sum_of(&Constraint::fingerprint);
  waiting.repellers = waiting.sum_of(&Constraint::repellers);
  waiting.topology_keys = group.admission.whole.topology_keys();
  waiting.groups.insert(&group);
  group.equivalence_class = &waiting;
  if (!key.constraints.empty()) constrained_.insert(&waiting);
  group.state = Unschedulable();
  waiting.has_new_reason = waiting.last_failure.why.reason != blocked.why.reason;
  waiting.last_failure = std::move(blocked);
  if (waiting.fits_empty && !waiting.fits_empty->first) waiting.fits_empty.reset();
  if (const std::optional<Duration> loan = loan_length(group)) {
    waiting.loans[&group] = *loan;
  } else {
    waiting.loans.erase(&group);
  }
  if (const std::optional<Duration> longest = waiting.last_failure.wake.next_within) {
    const auto next = std::find_if(waiting.loans.upper_bound(&group), waiting.loans.end(),
                                   [&](const auto& loan) { return loan.second <= *longest; });
    if (next != waiting.loans.end()) push(*next->first);
  }
  return waiting;
}

void Backlog::remove(Group& group) {
  const bool was_due = due_.erase(group) || suspended_.erase(&group) > 0 || popped_ == &group;
  if (popped_ == &group) popped_ = nullptr;
  erase_from(waiting_, group);
  step_aside(group);
  if (group.equivalence_class != nullptr) leave_class(group, was_due);
}

void Backlog::step_aside(Group& group) {
  if (erase_from(strict_, group) && !strict_[group.queue].empty())
    push(**strict_[group.queue].begin());
}

void Backlog::leave_class(Group& group, bool was_due) {
  EquivalenceClass* waiting = group.equivalence_class;
  group.equivalence_class = nullptr;
  // Only the first asks for a reservation.
  const bool was_first = &waiting->first() == &group;
  waiting->groups.erase(&group);
  waiting->loans.erase(&group);
  if (waiting->groups.empty()) {
    constrained_.erase(waiting);
    classes_.erase(classes_.find(*waiting->need));
  } else if ((was_due || was_first) && !waiting->need->is_behind) {
    push(waiting->first());
  }
}

const EquivalenceClass* Backlog::class_ahead_of(const Group& group,
                                                std::span<const Member> members) const {
  const auto found = classes_.find(need_of(cluster_, group, members, false));
  return found != classes_.end() && found->second.first().order < group.order ? &found->second
                                                                              : nullptr;
}

const Group* Backlog::ahead_of(const Group& group) const {
  const auto found = strict_.find(group.queue);
  if (found == strict_.end() || found->second.empty()) return nullptr;
  const Group* first = *found->second.begin();
  return first->order < group.order && group.order.kind == QueueKey::Kind::kMinimum ? first
                                                                                    : nullptr;
}

}  // namespace platoon
