#include <algorithm>

#include "scheduler/queue/queue_tree.h"
#include "scheduler/state/pod_cache.h"

namespace platoon {
namespace {

// With the network's own levels, these fit in a LevelSet.
constexpr size_t kMaxTopologyKeys = 16;

QueueKey turn_of(const Group& group) {
  const Admission& admission = group.admission;
  QueueKey turn{.negated_priority = -int64_t{admission.priority}, .created = group.first_created};
  for (const TrackedPod* pod : group.pods) {
    turn.negated_priority = std::min(turn.negated_priority, -int64_t{pod->priority});
    turn.created = std::min(turn.created, pod->created);
  }
  if (admission.created) turn.created = *admission.created;
  if (admission.missing == 0) {
    turn.kind = QueueKey::Kind::kExtras;
  } else if (!group.placed.empty()) {
    turn.kind = QueueKey::Kind::kHalfBound;
  }
  const std::string& name = group.membership ? group.membership->name : (*group.pods.begin())->name;
  turn.name.reserve(group.ns.size() + name.size() + group.key.size() + 2);
  turn.name.append(group.ns).append(1, '\0').append(name).append(1, '\0').append(group.key);
  return turn;
}

}  // namespace

void PodCache::erase(Group& group) {
  objects_.forget(group);
  changes_.groups.erase(&group);
  groups_.erase(groups_.find(group.key));
}

Members PodCache::members_of(Group& group) {
  Members members{&*group.membership};
  members.look_up = [this, &group](std::string_view kind, const std::string& key) {
    return objects_.find(kind, key, group);
  };
  members.nodes_with = [this](std::string_view key) { return cluster_->nodes_with(key); };
  for (const TrackedPod* pod : group.pods) {
    if (pod->stage == Stage::kSucceeded) {
      members.succeeded.push_back(pod);
    } else if (pod->is_placed()) {
      members.placed.push_back(pod);
    } else {
      (pod->is_blocked() ? members.blocked : members.ready).push_back(pod);
    }
  }
  return members;
}

void PodCache::expect_members(Group& group, Members& members) {
  for (Pod& pod : group.profile->groups->foresee(members)) {
    TrackedPod& placeholder =
        *group.expected.emplace_back(std::make_unique<TrackedPod>(TrackedPod{std::move(pod)}));
    placeholder.is_placeholder = true;
    placeholder.requests = cluster_->amounts_of(placeholder.demand);
    placeholder.evaluator = evaluator_for(placeholder);
    placeholder.group = &group;
    members.ready.push_back(&placeholder);
  }
}

void PodCache::admit(Group& group) {
  const auto unbound =
      std::ranges::find_if(group.pods, [](auto* pod) { return pod->evaluator != nullptr; });
  const TrackedPod& first = unbound == group.pods.end() ? **group.pods.begin() : **unbound;
  group.profile = &options_->profiles[profile_of(first).value_or(0)];
  group.ready.clear();
  group.placed.clear();
  group.expected.clear();
  objects_.forget(group);

  Admission& admission = group.admission;
  if (group.membership && group.profile->groups != nullptr) {
    Members members = members_of(group);
    expect_members(group, members);
    admission = group.profile->groups->admit(members);
    group.progress = GangProgress::derive(members, admission);
  } else {
    admission = {.missing = first.is_placed() ? 0 : 1, .started = first.is_placed() ? 1 : 0};
    for (const TrackedPod* pod : group.pods) admission.whole.members.push_back({pod, 0});
    group.progress = {};
  }
  if (admission.whole.topology_keys().size() > kMaxTopologyKeys)
    admission.wait = {WaitReason::kUnsupported, "The gang names too many topology keys"};

  const std::string& queue = first.queue.empty() ? admission.queue : first.queue;
  group.account = account_of(first, queue);
  if (!admission.wait) admission.wait = queues_->refusal(queue, group.ns);
  group.complete_since = first.created;
  for (const RankedPod& member : admission.whole.members) {
    // They are all the pod_cache's own.
    auto& pod = const_cast<TrackedPod&>(tracked(*member.pod));
    queues_->move(pod, group.account, *cluster_);
    if (pod.is_placed()) {
      group.placed.push_back(&pod);
    } else if (pod.awaits_bind() && !pod.is_blocked() && !group.progress.is_withheld(pod)) {
      group.ready.push_back(&pod);
      group.complete_since = std::max(group.complete_since, pod.created);
    }
  }
  group.turn = turn_of(group);
}

}  // namespace platoon
