#include "scheduler/queue.h"

#include <algorithm>

namespace platoon {
namespace {

uint64_t fingerprint_of(const Line& line) {
  uint64_t sum = 0;
  for (const auto& constraint : line.need->constraints) sum += constraint->fingerprint();
  return sum;
}

Line::Need need_of(const Group& group, std::span<const Member> members) {
  const Admission& admission = group.admission;
  Line::Need need{.pods = std::max(admission.missing, 1), .required = admission.whole.required};
  for (const TrackedPod* pod : group.ready) need.judges.push_back(pod->judge);
  std::ranges::sort(need.judges);
  need.judges.erase(std::unique(need.judges.begin(), need.judges.end()), need.judges.end());
  const bool is_pinned = !group.placed.empty() && !need.required.empty();
  std::set<const Ranking*> roles;
  for (const Member& member : members) {
    if (!roles.insert(member.ranking).second) continue;
    std::ranges::copy(member.ranking->rules().constraints, std::back_inserter(need.constraints));
  }
  if (roles.size() > 1 || is_pinned || !admission.whole.slices.empty() ||
      !admission.pod_sets.empty()) {
    need.alone = &group;
  }
  return need;
}

}  // namespace

Group* Queue::pop() {
  popped_ = due_.empty() ? nullptr : due_.extract(due_.begin()).value();
  return popped_;
}

void Queue::park(Group& group, std::span<const Member> members) {
  Line::Need need = need_of(group, members);
  if (group.line != nullptr && *group.line->need != need) remove(group);
  popped_ = nullptr;
  auto& [key, line] = *lines_.try_emplace(std::move(need)).first;
  line.need = &key;
  line.fingerprint = fingerprint_of(line);
  line.groups.insert(&group);
  group.line = &line;
  if (!key.constraints.empty()) constrained_.insert(&line);
}

void Queue::remove(Group& group) {
  // Turns are unique but for groups that have none yet, and those are never in here.
  const bool was_due = due_.erase(&group) > 0 || popped_ == &group;
  if (popped_ == &group) popped_ = nullptr;
  Line* line = std::exchange(group.line, nullptr);
  if (line == nullptr) return;
  line->groups.erase(&group);
  if (line->groups.empty()) {
    constrained_.erase(line);
    lines_.erase(lines_.find(*line->need));
  } else if (was_due) {
    push(**line->groups.begin());
  }
}

void Queue::wake(const Cluster& cluster, const absl::flat_hash_set<NodeId>& nodes) {
  if (nodes.empty()) return;
  absl::flat_hash_map<const Judge*, bool> known;
  const auto gains = [&](const std::shared_ptr<const Judge>& judge) {
    const auto [entry, added] = known.try_emplace(judge.get());
    if (added) {
      entry->second = std::any_of(nodes.begin(), nodes.end(), [&](NodeId id) {
        return cluster.exists(id) && judge->room(cluster.state(id)) > 0;
      });
    }
    return entry->second;
  };
  for (const auto& [need, line] : lines_) {
    if (std::ranges::any_of(need.judges, gains)) push(**line.groups.begin());
  }
}

void Queue::wake_all() {
  for (const auto& [need, line] : lines_) push(**line.groups.begin());
}

void Queue::wake_by_fingerprint() {
  for (const Line* line : constrained_) {
    if (line->fingerprint != fingerprint_of(*line)) push(**line->groups.begin());
  }
}

void Queue::wake_constrained() {
  for (const Line* line : constrained_) due_.insert(line->groups.begin(), line->groups.end());
}

}  // namespace platoon
