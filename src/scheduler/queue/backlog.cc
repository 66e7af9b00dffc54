#include "scheduler/queue/backlog.h"

#include <algorithm>
#include <utility>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

uint64_t fingerprint_of(const EquivalenceClass& line) {
  uint64_t sum = 0;
  for (const auto& constraint : line.need->constraints) sum += constraint->fingerprint();
  return sum;
}

EquivalenceClass::Need need_of(const Group& group, std::span<const Member> members, bool is_alone) {
  if (members.empty()) return {.account = group.account, .is_behind = true};
  const Admission& admission = group.admission;
  EquivalenceClass::Need need{.pods = std::max(admission.missing, 1),
                              .required = admission.whole.topology.required,
                              .account = group.account,
                              .priority = group.priority(),
                              .preempts = group.may_preempt(),
                              .is_extra = admission.missing == 0};
  std::set<const Ranking*> roles;
  for (const Member& member : members) {
    if (!roles.insert(member.ranking).second) continue;
    need.evaluators.push_back(tracked(*member.pod).evaluator);
    std::ranges::copy(member.ranking->rules().constraints, std::back_inserter(need.constraints));
  }
  const bool is_pinned = !group.placed.empty() && (!need.required.empty() || !need.is_extra);
  if (is_alone || roles.size() > 1 || is_pinned || !admission.whole.topology.slices.empty() ||
      admission.whole.has_child_with_topology() || !group.progress.together().empty()) {
    need.alone = &group;
  }
  return need;
}

// Turns are unique but for groups that have none yet, and those are never in here.
template <class Map>
bool erase_from(Map& by_account, Group& group) {
  const auto found = by_account.find(group.account);
  return found != by_account.end() && found->second.erase(&group) > 0;
}

}  // namespace

void Backlog::push(Group& group) {
  if (!std::exchange(group.is_due, true)) due_[group.account].insert(&group);
  if (group.account != nullptr && group.account->spec.is_strict &&
      group.turn.kind == QueueKey::Kind::kMinimum) {
    strict_[group.account].insert(&group);
  }
}

Group* Backlog::pop() {
  Turns* best = nullptr;
  for (auto& [account, due] : due_) {
    if (due.empty()) continue;
    const Group& ours = **due.begin();
    const Group& theirs = best == nullptr ? ours : **best->begin();
    const bool by_share = best != nullptr && ours.turn.kind == theirs.turn.kind;
    const int order = by_share ? queues_.compare(*account, *theirs.account) : 0;
    if (best == nullptr || order < 0 || (order == 0 && ours.turn < theirs.turn)) best = &due;
  }
  popped_ = best == nullptr ? nullptr : best->extract(best->begin()).value();
  if (popped_ != nullptr) popped_->is_due = false;
  return popped_;
}

EquivalenceClass& Backlog::park(Group& group, std::span<const Member> members, bool is_alone) {
  EquivalenceClass::Need need = need_of(group, members, is_alone);
  if (group.line != nullptr && *group.line->need != need) leave_line(group, true);
  popped_ = nullptr;
  auto& [key, line] = *lines_.try_emplace(std::move(need)).first;
  line.need = &key;
  line.fingerprint = fingerprint_of(line);
  line.groups.insert(&group);
  group.line = &line;
  if (!key.constraints.empty()) constrained_.insert(&line);
  return line;
}

void Backlog::remove(Group& group) {
  const bool was_due =
      (std::exchange(group.is_due, false) && erase_from(due_, group)) || popped_ == &group;
  if (popped_ == &group) popped_ = nullptr;
  if (erase_from(strict_, group) && !strict_[group.account].empty())
    push(**strict_[group.account].begin());
  if (group.line != nullptr) leave_line(group, was_due);
}

void Backlog::leave_line(Group& group, bool was_due) {
  EquivalenceClass* line = std::exchange(group.line, nullptr);
  line->groups.erase(&group);
  if (line->groups.empty()) {
    constrained_.erase(line);
    lines_.erase(lines_.find(*line->need));
  } else if (was_due && !line->need->is_behind) {
    push(line->first());
  }
}

const Group* Backlog::ahead_of(const Group& group) const {
  const auto found = strict_.find(group.account);
  if (found == strict_.end() || found->second.empty()) return nullptr;
  const Group* first = *found->second.begin();
  return first->turn < group.turn && group.turn.kind == QueueKey::Kind::kMinimum ? first : nullptr;
}

void Backlog::wake(const std::function<bool(const EquivalenceClass&)>& could_gain) {
  for (const auto& [need, line] : lines_) {
    if (!need.is_behind && could_gain(line)) push(line.first());
  }
}

void Backlog::wake_by_fingerprint() {
  for (const EquivalenceClass* line : constrained_) {
    if (line->fingerprint != fingerprint_of(*line)) push(line->first());
  }
}

void Backlog::wake_constrained() {
  for (const EquivalenceClass* line : constrained_) {
    for (Group* group : line->groups) push(*group);
  }
}

}  // namespace platoon
