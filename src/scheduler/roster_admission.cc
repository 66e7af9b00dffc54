#include <algorithm>

#include "scheduler/queue_tree.h"
#include "scheduler/roster.h"
#include "scheduler/squad.h"

namespace platoon {
namespace {

// With the network's own levels, these fit in a LevelSet.
constexpr size_t kMaxTopologyKeys = 16;
constexpr std::string_view kClique = "nvidia.com/gpu.clique";

Turn turn_of(const Group& group) {
  const Admission& admission = group.admission;
  Turn turn{.negated_priority = -int64_t{admission.priority}, .created = group.first_created};
  for (const TrackedPod* pod : group.pods) {
    turn.negated_priority = std::min(turn.negated_priority, -int64_t{pod->priority});
    turn.created = std::min(turn.created, pod->created);
  }
  if (admission.created) turn.created = *admission.created;
  if (admission.missing == 0) {
    turn.kind = Turn::Kind::kExtras;
  } else if (!group.placed.empty()) {
    turn.kind = Turn::Kind::kHalfBound;
  }
  const std::string& name = group.membership ? group.membership->name : (*group.pods.begin())->name;
  turn.name.reserve(group.ns.size() + name.size() + group.key.size() + 2);
  turn.name.append(group.ns).append(1, '\0').append(name).append(1, '\0').append(group.key);
  return turn;
}

}  // namespace

void Roster::erase(Group& group) {
  objects_.forget(group);
  changes_.groups.erase(&group);
  groups_.erase(groups_.find(group.key));
}

Members Roster::members_of(Group& group) {
  Members members{&*group.membership};
  members.look_up = [this, &group](std::string_view kind, const std::string& key) {
    return objects_.find(kind, key, group);
  };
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

void Roster::expect_members(Group& group, Members& members) {
  for (Pod& pod : group.profile->groups->foresee(members)) {
    TrackedPod& stand_in =
        *group.expected.emplace_back(std::make_unique<TrackedPod>(TrackedPod{std::move(pod)}));
    stand_in.is_stand_in = true;
    stand_in.requests = cluster_->amounts_of(stand_in.demand);
    stand_in.judge = judge_for(stand_in);
    stand_in.group = &group;
    members.ready.push_back(&stand_in);
  }
}

void Roster::admit(Group& group) {
  const auto unbound =
      std::ranges::find_if(group.pods, [](auto* pod) { return pod->judge != nullptr; });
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
  } else {
    admission = {.missing = first.is_placed() ? 0 : 1, .started = first.is_placed() ? 1 : 0};
    for (const TrackedPod* pod : group.pods) admission.whole.members.push_back({pod, 0});
  }
  if (group.membership && std::ranges::any_of(group.pods, &TrackedPod::needs_clique) &&
      cluster_->nodes_with(kClique) > 0)
    admission.whole.required.emplace_back(kClique);
  if (topology_keys(admission).size() > kMaxTopologyKeys)
    admission.wait = {WaitReason::kUnsupported, "The gang names too many topology keys"};

  const std::string& queue = first.queue.empty() ? admission.queue : first.queue;
  group.account = account_of(first, queue);
  if (!admission.wait) admission.wait = queues_->refusal(queue, group.ns);
  group.complete_since = first.created;
  for (const RankedPod& member : admission.whole.members) {
    // They are all the roster's own.
    auto& pod = const_cast<TrackedPod&>(tracked(*member.pod));
    queues_->move(pod, group.account, *cluster_);
    if (pod.is_placed()) {
      group.placed.push_back(&pod);
    } else if (pod.awaits_bind() && !pod.is_blocked() && !admission.withheld.contains(&pod)) {
      group.ready.push_back(&pod);
      group.complete_since = std::max(group.complete_since, pod.created);
    }
  }
  group.turn = turn_of(group);
}

}  // namespace platoon
