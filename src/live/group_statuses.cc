#include "live/group_statuses.h"

#include <algorithm>
#include <utility>

#include "model/text.h"
#include "plugins/gang/dialects.h"

namespace platoon {
namespace {

// Deeper than a valid tree of groups. It ends the walk around a cycle.
constexpr int kDeepestTree = 8;
constexpr Duration kShortestPause = std::chrono::seconds(1);
constexpr Duration kLongestPause = std::chrono::minutes(10);

// Empty if it has none.
std::string parent_key(const PodGroup* group) {
  if (group == nullptr || !group->lineage.parent) return "";
  return group_of_object(Dialect::kComposite, group->ns, group->lineage.parent->name).pod_group;
}

MemberCounts counts_of(const Pod& pod, bool is_running, bool is_own) {
  const bool is_active = pod.phase == PodPhase::kActive;
  const bool has_node = !pod.node_name.empty();
  return {.all = 1,
          .own = is_own,
          .running = is_running,
          .succeeded = pod.phase == PodPhase::kSucceeded,
          .failed = pod.phase == PodPhase::kFailed,
          .unbound = is_active && !has_node && !pod.terminating,
          .bound = is_active && has_node && !pod.terminating,
          .leaving = is_active && has_node && pod.terminating,
          .running_and_leaving = is_running && pod.terminating,
          .ever_bound = has_node};
}

}  // namespace

// The group and those above it are due for another look.
void GroupStatuses::touch(std::string key, bool is_news) {
  for (int depth = 0; !key.empty() && depth < kDeepestTree; ++depth) {
    due_.insert(key);
    groups_[key].has_news = groups_[key].has_news || is_news;
    key = parent_key(groups_[key].object.get());
  }
}

void GroupStatuses::set_member(const std::string& uid, std::optional<Member> member) {
  const auto count = [&](const Member& one, int times) {
    Entry& entry = groups_[one.group];
    entry.members.add(one.counts, times);
    entry.waiting += one.waits ? times : 0;
    if (entry.members.all > 0) entry.is_own = entry.members.own > 0;
    touch(one.group, true);
  };
  const auto before = pods_.find(uid);
  if (before != pods_.end()) {
    if (before->second == member) return;
    count(before->second, -1);
    int& ran_with = groups_[before->second.group].ran_with;
    if (!member && ran_with > 0) ran_with -= before->second.counts.succeeded;
    pods_.erase(before);
  }
  if (!member) return;
  count(*member, 1);
  pods_[uid] = *std::move(member);
}

void GroupStatuses::observe_group(const ObjectChange& change, const std::string& json) {
  Entry& entry = groups_[change.key];
  const std::shared_ptr<const PodGroup> before = std::exchange(entry.object, change.as<PodGroup>());
  entry.json = json;
  if (const std::string parent = parent_key(before.get()); !parent.empty()) {
    groups_[parent].children.erase(change.key);
    touch(parent);
  }
  if (const std::string parent = parent_key(entry.object.get()); !parent.empty())
    groups_[parent].children.insert(change.key);
  if (!before || !entry.object || before->uid != entry.object->uid ||
      before->min_members != entry.object->min_members)
    entry.has_news = true;
  touch(change.key);
}

void GroupStatuses::observe(const Observation& observation) {
  if (const auto* gone = std::get_if<PodDeleted>(&observation.event))
    set_member(gone->uid, std::nullopt);
  if (const auto* change = std::get_if<ObjectChange>(&observation.event);
      change != nullptr && change->is<PodGroup>())
    observe_group(*change, observation.group_json);
  const auto* pod = std::get_if<Pod>(&observation.event);
  if (pod == nullptr) return;
  std::optional<Membership> named = named_group(*pod);
  if (!named || named->pod_group.empty()) return set_member(pod->uid, std::nullopt);
  Member member{
      std::move(named->pod_group),
      counts_of(*pod, observation.is_running, scheduler_names_.contains(pod->scheduler_name))};
  if (const auto before = pods_.find(pod->uid);
      before != pods_.end() && member.counts.unbound > 0) {
    member.waits = before->second.waits;
    member.counts.refused = before->second.counts.refused;
  }
  set_member(pod->uid, std::move(member));
}

void GroupStatuses::note(const Wait& wait) {
  // In a tree of groups, the pod's own is not the one that the engine names.
  const auto pod = pods_.find(wait.pod.uid);
  const WaitReason reason = wait.status.reason;
  if (pod == pods_.end() || pod->second.counts.unbound == 0 ||
      reason == WaitReason::kSchedulingGated)
    return;
  Member member = pod->second;
  groups_[member.group].last_wait = {reason, shortened(printable(wait.status.message), 4096)};
  touch(member.group, true);
  member.waits = true;
  member.counts.refused =
      reason != WaitReason::kWaitingForPermit && reason != WaitReason::kSchedulerError;
  set_member(wait.pod.uid, std::move(member));
}

void GroupStatuses::suspend(const std::string& uid) {
  const auto pod = pods_.find(uid);
  if (pod == pods_.end()) return;
  Member member = pod->second;
  member.waits = false;
  member.counts.refused = 0;
  set_member(uid, std::move(member));
}

GroupFacts GroupStatuses::facts_of(const Entry& entry, int depth) const {
  const PodGroup& group = *entry.object;
  GroupFacts facts{entry.members, entry.members.ever_bound >= group.min_members};
  facts.ran_with = entry.ran_with;
  if (entry.waiting > 0) facts.wait = entry.last_wait;
  if (group.dialect != Dialect::kComposite || depth == kDeepestTree) return facts;
  int placed = 0;
  for (const std::string& key : entry.children) {
    const Entry& child = groups_.at(key);
    GroupFacts below = facts_of(child, depth + 1);
    facts.members.add(below.members, 1);
    placed += below.is_placed || (!below.wait && is_initially_scheduled(*child.object, child.json));
    if (below.wait && (!facts.wait || facts.wait->reason == WaitReason::kWaitingForMembers))
      facts.wait = std::move(below.wait);
  }
  facts.is_placed = placed >= group.min_subgroups.value_or(1);
  return facts;
}

std::optional<StatusChange> GroupStatuses::wanted(const Entry& entry, Time now) const {
  const PodGroup& group = *entry.object;
  if (group.dialect == Dialect::kVolcano && !writes_volcano_) return std::nullopt;
  // Its controller may run too, and count in another way. To answer its writes would never end.
  if (group.dialect == Dialect::kCoscheduling && !entry.has_news) return std::nullopt;
  // It is final, and a large tree is dear to count.
  if (group.dialect == Dialect::kComposite && is_initially_scheduled(group, entry.json))
    return std::nullopt;
  const GroupFacts facts = facts_of(entry);
  // Some operators make no pods until Volcano's group has a phase.
  const bool is_own = facts.members.all > 0 ? facts.members.own > 0
                                            : entry.is_own || group.dialect == Dialect::kVolcano;
  return is_own ? status_change(group, entry.json, facts, now) : std::nullopt;
}

std::optional<GroupStatusWrite> GroupStatuses::next(Time now) {
  while (!later_.empty() && later_.begin()->first <= now)
    due_.insert(std::move(later_.extract(later_.begin()).value().second));
  while (!due_.empty()) {
    const auto found = groups_.find(due_.extract(due_.begin()).value());
    if (found == groups_.end()) continue;
    Entry& entry = found->second;
    if (!entry.object) {
      if (entry.members.all == 0 && entry.children.empty()) groups_.erase(found);
      continue;
    }
    if (entry.members.bound + entry.members.succeeded >= entry.object->min_members)
      entry.ran_with = entry.object->min_members;
    // The watch brings the next version, and with it another look.
    if (entry.tried_version == entry.object->version || now < entry.paused_until) continue;
    std::optional<StatusChange> change = wanted(entry, now);
    if (change && change->can_wait) {
      if (!entry.not_before)
        later_.emplace(entry.not_before.emplace(now + kPatience), found->first);
      if (now < *entry.not_before) continue;
    }
    entry.not_before.reset();
    const bool has_news = std::exchange(entry.has_news, false);
    if (!change) continue;
    // Another writer may answer each write, and that must not become a storm.
    if (!has_news && now < entry.quiet_until) {
      later_.emplace(entry.quiet_until, found->first);
      continue;
    }
    if (!has_news) {
      entry.rival_pause = std::clamp(2 * entry.rival_pause, kShortestPause, kLongestPause);
      entry.quiet_until = now + entry.rival_pause;
    }
    entry.tried_version = entry.object->version;
    return GroupStatusWrite{entry.object, std::move(change->patch)};
  }
  return std::nullopt;
}

void GroupStatuses::finish(const GroupStatusWrite& write, const Outcome& outcome, Time now) {
  const auto found = groups_.find(write.group->key());
  if (found == groups_.end()) return;
  Entry& entry = found->second;
  if (outcome.ok()) {
    entry.pause = {};
    return;
  }
  entry.has_news = true;
  // The watch brings the newer group, or has done so.
  if (outcome.status == 409) return touch(found->first);
  entry.tried_version.clear();
  entry.pause = std::clamp(2 * entry.pause, kShortestPause, kLongestPause);
  entry.paused_until = now + entry.pause;
  later_.emplace(entry.paused_until, found->first);
}

void GroupStatuses::idle() {
  if (groups_.size() < sweep_at_) return;
  std::erase_if(groups_, [&](const auto& group) {
    const auto& [key, entry] = group;
    const bool is_gone = !entry.object && entry.members.all == 0 && entry.children.empty();
    if (is_gone) due_.erase(key);
    return is_gone;
  });
  sweep_at_ = 2 * groups_.size() + 64;
}

std::optional<Time> GroupStatuses::retry_at() const {
  if (later_.empty()) return std::nullopt;
  return later_.begin()->first;
}

}  // namespace platoon
