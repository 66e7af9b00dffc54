#include "scheduler/roster.h"

#include <algorithm>

#include "scheduler/squad.h"

namespace platoon {
namespace {

// With the network's own levels, these fit in a LevelSet.
constexpr size_t kMaxTopologyKeys = 16;

bool handles(const Extender& extender, const Pod& pod) {
  return extender.resources.empty() ||
         std::ranges::any_of(extender.resources, [&](const std::string& name) {
           return amount_of(pod.demand.requests, name) > 0;
         });
}

Turn turn_of(const Group& group, const Members& members) {
  Turn turn{.negated_priority = std::numeric_limits<int64_t>::max(), .created = Time::max()};
  for (const TrackedPod* pod : group.pods) {
    turn.negated_priority = std::min(turn.negated_priority, -int64_t{pod->priority});
    turn.created = std::min(turn.created, pod->created);
  }
  if (members.pod_group != nullptr) turn.created = members.pod_group->created;
  if (group.admission.missing == 0) {
    turn.kind = Turn::Kind::kExtras;
  } else if (!group.placed.empty()) {
    turn.kind = Turn::Kind::kHalfBound;
  }
  const std::string& name = group.membership ? group.membership->name : (*group.pods.begin())->name;
  turn.name = group.ns + '\0' + name + '\0' + group.key;
  return turn;
}

}  // namespace

Roster::Roster(Cluster& cluster, const SchedulerOptions& options)
    : cluster_(&cluster), options_(&options) {
  for (const Profile& profile : options.profiles) judges_.emplace_back(cluster, profile);
}

std::optional<size_t> Roster::profile_of(const Pod& pod) const {
  const auto& profiles = options_->profiles;
  const auto found = std::ranges::find(profiles, pod.scheduler_name, &Profile::scheduler_name);
  if (found != profiles.end()) return found - profiles.begin();
  return options_->adopt_all_pods ? std::optional<size_t>(0) : std::nullopt;
}

TrackedPod* Roster::find(const std::string& uid) const {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : found->second.get();
}

void Roster::set_pod(Pod pod) {
  TrackedPod* known = find(pod.uid);
  if (known != nullptr) {
    // A pod is never unbound, so this is an old copy.
    if (!known->node_name.empty() && pod.node_name.empty()) return;
    if (known->stage == Stage::kBinding &&
        cluster_->state(known->node).node().name == pod.node_name) {
      known->node_name = pod.node_name;
      known->stage = Stage::kBound;
      known->judge.reset();
      cluster_->touch(known->node);
      note_arrival(known->node);
      if (!known->group->membership) {
        changes_.groups.insert(known->group);
        std::exchange(known->group, nullptr)->pods.clear();
      }
    }
    if (static_cast<const Pod&>(*known) == pod) return;
  }

  const std::optional<size_t> profile = profile_of(pod);
  const GroupPlugin* groups = options_->profiles[profile.value_or(0)].groups;
  std::optional<Membership> membership;
  if (groups != nullptr && !pod.terminating) membership = groups->membership(pod);

  const bool is_active = pod.phase == PodPhase::kActive;
  Stage stage = Stage::kWaiting;
  std::string node_name = pod.node_name;
  if (pod.phase == PodPhase::kSucceeded && membership) {
    stage = Stage::kSucceeded;
    node_name.clear();
  } else if (is_active && !node_name.empty()) {
    stage = Stage::kBound;
  } else if (!is_active || !profile || pod.terminating) {
    return delete_pod(pod.uid);
  } else if (known != nullptr && known->node != kNoNode) {
    stage = known->stage;
    node_name = cluster_->state(known->node).node().name;
  }

  if (known == nullptr) {
    known = pods_.emplace(pod.uid, std::make_unique<TrackedPod>()).first->second.get();
  } else {
    leave(*known);
  }
  static_cast<Pod&>(*known) = std::move(pod);
  enter(*known, stage, node_name.empty() ? kNoNode : cluster_->id_for(node_name),
        std::move(membership));
}

void Roster::enter(TrackedPod& pod, Stage stage, NodeId node,
                   std::optional<Membership> membership) {
  pod.stage = stage;
  pod.node = node;
  pod.requests = cluster_->amounts_of(pod.demand);
  const bool is_settled = stage == Stage::kBound || stage == Stage::kSucceeded;
  pod.judge = is_settled ? nullptr : judge_for(pod);
  if (!is_settled && pod.demand.required_link != RequiredLink::kAny &&
      pod.judge->profile().network == nullptr) {
    pod.unsupported = "The pod requires a link, and the Topology plugin is disabled";
  }
  for (const Extender& extender : options_->extenders) {
    if (is_settled || !handles(extender, pod)) continue;
    pod.unsupported =
        "The configuration sends the pod to a scheduler extender, and platoon calls none";
  }
  if (node != kNoNode) {
    cluster_->add_pod(node, pod, pod.requests);
    note_arrival(node);
  }
  if (is_settled && !membership) return;

  const std::string key = pod.ns + '/' + (membership ? "group/" + membership->id : pod.uid);
  std::unique_ptr<Group>& group = groups_[key];
  if (!group) {
    group = std::make_unique<Group>(Group{key, pod.ns, std::move(membership)});
    if (group->membership && !group->membership->pod_group.empty()) {
      pod_groups_[pod.ns + '/' + group->membership->pod_group].groups.insert(group.get());
    }
  }
  pod.group = group.get();
  group->pods.insert(&pod);
  changes_.groups.insert(pod.group);
}

// The node's report of GPUs in use may have come before the pod, and is then no longer stale.
void Roster::note_arrival(NodeId node) {
  if (cluster_->state(node).node().gpus.in_use) changes_.relieved_nodes.insert(node);
}

void Roster::leave(TrackedPod& pod) {
  if (pod.node != kNoNode) release(pod);
  if (pod.group == nullptr) return;
  changes_.groups.insert(pod.group);
  std::exchange(pod.group, nullptr)->pods.erase(&pod);
}

void Roster::release(TrackedPod& pod) {
  cluster_->remove_pod(pod.node, pod, pod.requests);
  changes_.relieved_nodes.insert(std::exchange(pod.node, kNoNode));
  pod.stage = Stage::kWaiting;
}

void Roster::delete_pod(const std::string& uid) {
  const auto found = pods_.find(uid);
  if (found == pods_.end()) return;
  leave(*found->second);
  pods_.erase(found);
}

void Roster::set_pod_group(PodGroup pod_group) {
  PodGroupEntry& entry = pod_groups_[pod_group.ns + '/' + pod_group.name];
  if (entry.object == pod_group) return;
  entry.object = std::move(pod_group);
  changes_.groups.insert(entry.groups.begin(), entry.groups.end());
}

void Roster::delete_pod_group(const std::string& ns, const std::string& name) {
  const auto entry = pod_groups_.find(ns + '/' + name);
  if (entry == pod_groups_.end()) return;
  entry->second.object.reset();
  changes_.groups.insert(entry->second.groups.begin(), entry->second.groups.end());
  if (entry->second.groups.empty()) pod_groups_.erase(entry);
}

void Roster::erase(Group& group) {
  if (group.membership && !group.membership->pod_group.empty()) {
    const auto entry = pod_groups_.find(group.ns + '/' + group.membership->pod_group);
    entry->second.groups.erase(&group);
    if (entry->second.groups.empty() && !entry->second.object) pod_groups_.erase(entry);
  }
  changes_.groups.erase(&group);
  groups_.erase(groups_.find(group.key));
}

Members Roster::members_of(const Group& group) const {
  Members members;
  if (group.membership) {
    members.membership = &*group.membership;
    const auto entry = pod_groups_.find(group.ns + '/' + group.membership->pod_group);
    if (entry != pod_groups_.end() && entry->second.object) {
      members.pod_group = &*entry->second.object;
    }
  }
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

void Roster::admit(Group& group) const {
  const Members members = members_of(group);
  const auto unbound =
      std::ranges::find_if(group.pods, [](auto* pod) { return pod->judge != nullptr; });
  group.profile = unbound == group.pods.end() ? nullptr : &(*unbound)->judge->profile();
  group.ready.clear();
  group.placed.clear();
  group.admission = {.missing = members.placed.empty() ? 1 : 0};
  if (group.profile == nullptr) return;

  if (group.membership && group.profile->groups != nullptr) {
    group.admission = group.profile->groups->admit(members);
  } else {
    for (const TrackedPod* pod : group.pods) group.admission.whole.members.push_back({pod, 0});
  }
  for (const RankedPod& member : group.admission.whole.members) {
    TrackedPod& pod = tracked(*member.pod);
    if (pod.is_placed()) {
      group.placed.push_back(&pod);
    } else if (pod.awaits_bind() && !pod.is_blocked()) {
      group.ready.push_back(&pod);
    }
  }
  if (topology_keys(group.admission).size() > kMaxTopologyKeys) {
    group.admission.wait = {WaitReason::kUnsupported, "The gang names too many topology keys"};
  }
  group.turn = turn_of(group, members);
}

}  // namespace platoon
