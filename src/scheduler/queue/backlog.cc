#include "scheduler/queue/backlog.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <utility>

#include "scheduler/placement/cohorts.h"
#include "scheduler/queue/queue_tree.h"
#include "scheduler/state/run_times.h"

namespace platoon {
namespace {

uint64_t fingerprint_of(const EquivalenceClass& waiting) {
  uint64_t sum = 0;
  for (const auto& constraint : waiting.need->constraints) sum += constraint->fingerprint();
  return sum;
}

EquivalenceClass::Need need_of(const Cluster& cluster, const Group& group,
                               std::span<const Member> members, bool is_alone) {
  if (members.empty()) return {.queue = group.queue, .is_behind = true};
  const Admission& admission = group.admission;
  EquivalenceClass::Need need{.pods = std::max(admission.missing, 1),
                              .required = admission.whole.topology.required,
                              .clique_key = admission.whole.clique_key,
                              .queue = group.queue,
                              .priority = group.priority(),
                              .preempts = group.may_preempt(),
                              .is_protected = group.is_protected(),
                              .is_extra = admission.missing == 0};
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
  if (is_alone || group.spares_overdue || roles.size() > 1 || is_pinned ||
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

bool is_half_bound(const Group& group) { return group.order.kind == QueueKey::Kind::kHalfBound; }

// A group that has never been admitted has no key yet, and is not found.
template <class Map>
bool erase_from(Map& by_queue, Group& group) {
  const auto found = by_queue.find(group.queue);
  return found != by_queue.end() && found->second.erase(&group) > 0;
}

}  // namespace

void Backlog::push(Group& group) {
  if (group.is<Unschedulable>()) group.state = Queued();
  due_[group.queue].insert(&group);
  if (group.queue == nullptr) return;
  waiting_[group.queue].insert(&group);
  if (group.queue->spec.is_strict && group.order.kind == QueueKey::Kind::kMinimum)
    strict_[group.queue].insert(&group);
}

Group* Backlog::pop() {
  absl::InlinedVector<Ordered*, 16> lines;
  for (auto& [queue, due] : due_) {
    if (!due.empty()) lines.push_back(&due);
  }
  // Three jobs in a tree of queues can each come before the next, so the order of asking matters.
  std::ranges::sort(lines, ByQueueKey(), [](const Ordered* due) { return *due->begin(); });
  Ordered* best = nullptr;
  for (Ordered* due : lines) {
    const Group& ours = **due->begin();
    if (best == nullptr || (is_half_bound(ours) == is_half_bound(**best->begin()) &&
                            queues_.compare(ours, **best->begin()) < 0))
      best = due;
  }
  popped_ = best == nullptr ? nullptr : best->extract(best->begin()).value();
  return popped_;
}

EquivalenceClass& Backlog::park(Group& group, std::span<const Member> members, bool is_alone,
                                Blocked blocked) {
  EquivalenceClass::Need need = need_of(cluster_, group, members, is_alone);
  if (group.equivalence_class != nullptr && *group.equivalence_class->need != need)
    leave_class(group, true);
  popped_ = nullptr;
  auto& [key, waiting] = *classes_.try_emplace(std::move(need)).first;
  waiting.need = &key;
  waiting.fingerprint = fingerprint_of(waiting);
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
  const bool was_due = erase_from(due_, group) || popped_ == &group;
  if (popped_ == &group) popped_ = nullptr;
  erase_from(waiting_, group);
  if (erase_from(strict_, group) && !strict_[group.queue].empty())
    push(**strict_[group.queue].begin());
  if (group.equivalence_class != nullptr) leave_class(group, was_due);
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

bool Backlog::has_room(const EquivalenceClass& waiting, const NodeSet& nodes,
                       bool with_victims) const {
  std::vector<WakeOn::PodFilter> filters;
  for (const auto& make : waiting.last_failure.wake.room_without) {
    if (WakeOn::PodFilter filter = make(waiting.first())) filters.push_back(std::move(filter));
  }
  const auto is_gone = [&](const TrackedPod& pod) {
    return (with_victims || pod.terminating) &&
           std::ranges::any_of(filters, [&](const auto& filter) { return filter(pod); });
  };
  return std::ranges::any_of(waiting.need->evaluators, [&](const auto& evaluator) {
    return std::any_of(nodes.begin(), nodes.end(), [&](NodeId id) {
      if (!cluster_.exists(id)) return false;
      const NodeState& node = cluster_.state(id);
      if (filters.empty()) return evaluator->room(node) > 0;
      return has_resources_without(*evaluator, node, is_gone) &&
             evaluator->room_by_object(node) > 0;
    });
  });
}

void Backlog::wake(const News& news) {
  for (const EquivalenceClass* waiting : constrained_) {
    if (waiting->fingerprint != fingerprint_of(*waiting)) push(waiting->first());
  }
  const NodeSet& nodes = news.relieved_nodes;
  if (nodes.empty() && !news.budgets && !news.holds) return;
  for (auto& [need, waiting] : classes_) {
    const WakeOn& wake = waiting.last_failure.wake;
    const bool could_help =
        (wake.budgets && news.budgets) || (wake.holds && news.holds) ||
        (!nodes.empty() && (wake.any_departure || has_room(waiting, nodes, true)));
    if (!could_help) continue;
    if (news.is_of_this_cycle && !has_room(waiting, nodes, false)) {
      waiting.is_deferred = true;
    } else {
      push(waiting.first());
    }
  }
}

void Backlog::wake_deferred() {
  for (auto& [need, waiting] : classes_) {
    if (std::exchange(waiting.is_deferred, false)) push(waiting.first());
  }
}

void Backlog::wake_all() {
  for (const auto& [need, waiting] : classes_) {
    if (!need.is_behind) push(waiting.first());
  }
}

void Backlog::wake_for_shares() {
  for (const auto& [need, waiting] : classes_) {
    const auto& could_gain = waiting.last_failure.wake.shares;
    if (could_gain && could_gain(waiting.first())) push(waiting.first());
  }
}

std::vector<Group*> Backlog::first_of_each_class() const {
  std::vector<Group*> groups;
  for (const auto& [need, waiting] : classes_) {
    if (!need.is_behind) groups.push_back(&waiting.first());
  }
  std::ranges::sort(groups, ByQueueKey());
  return groups;
}

void Backlog::wake_constrained() {
  for (const EquivalenceClass* waiting : constrained_) {
    for (Group* group : waiting->groups) push(*group);
  }
}

}  // namespace platoon
