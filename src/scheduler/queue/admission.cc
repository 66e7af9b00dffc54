#include <algorithm>

#include "scheduler/queue/admission.h"

#include "scheduler/placement/request.h"

namespace platoon {
namespace {

// With the network's own levels, these fit in a LevelSet.
constexpr size_t kMaxTopologyKeys = 16;

QueueKey queue_key_of(const Group& group) {
  const Admission& admission = group.admission;
  QueueKey key{.negated_priority = -int64_t{admission.priority},
               .created = group.history.first_created};
  for (const TrackedPod* pod : group.pods) {
    key.negated_priority = std::min(key.negated_priority, -int64_t{pod->priority});
    key.created = std::min(key.created, pod->created);
  }
  if (admission.created) key.created = *admission.created;
  if (admission.missing == 0) {
    key.kind = QueueKey::Kind::kExtras;
  } else if (!group.placed.empty()) {
    key.kind = QueueKey::Kind::kHalfBound;
  }
  const std::string& name = group.membership ? group.membership->name : (*group.pods.begin())->name;
  key.name.reserve(group.ns.size() + name.size() + group.key.size() + 2);
  key.name.append(group.ns).append(1, '\0').append(name).append(1, '\0').append(group.key);
  return key;
}

Members members_of(Group& group, ClusterState& state) {
  Members members{&*group.membership};
  members.look_up = [&state, &group](std::string_view kind, const std::string& key) {
    return state.pods.objects().find(kind, key, group);
  };
  members.nodes_with = [&state](std::string_view key) { return state.cluster.nodes_with(key); };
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

void expect_members(Group& group, Members& members, ClusterState& state) {
  for (Pod& pod : group.profile->groups->foresee(members)) {
    TrackedPod& placeholder =
        *group.expected.emplace_back(std::make_unique<TrackedPod>(TrackedPod{std::move(pod)}));
    placeholder.is_placeholder = true;
    placeholder.requests = state.cluster.amounts_of(placeholder.demand);
    placeholder.evaluator = state.pods.evaluator_for(placeholder);
    placeholder.group = &group;
    members.ready.push_back(&placeholder);
  }
}

void count_demand(Group& group, QueueTree& queues) {
  std::vector<TrackedPod*> wanted = group.admission.wait ? std::vector<TrackedPod*>() : group.ready;
  std::ranges::sort(wanted);
  for (TrackedPod* pod : group.pods) {
    if (!pod->is_placed() && !std::ranges::binary_search(wanted, pod))
      queues.set_demanded(*pod, false);
  }
  for (const TrackedPod* pod : wanted) queues.set_demanded(*pod, true);
  for (const Pod* pod : next_pods(group)) queues.keys().add(group.need, *pod, "");
}

}  // namespace

void admit(Group& group, ClusterState& state, QueueTree& queues) {
  const auto unbound =
      std::ranges::find_if(group.pods, [](auto* pod) { return pod->evaluator != nullptr; });
  const TrackedPod& first = unbound == group.pods.end() ? **group.pods.begin() : **unbound;
  group.profile = &state.pods.profile_for(first);
  group.ready.clear();
  group.placed.clear();
  group.need.clear();
  for (const auto& placeholder : group.expected) queues.set_demanded(*placeholder, false);
  group.expected.clear();
  state.pods.objects().forget(group);

  Admission& admission = group.admission;
  if (group.membership && group.profile->groups != nullptr) {
    Members members = members_of(group, state);
    expect_members(group, members, state);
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
  group.queue = queues.queue_for(first, queue);
  if (!admission.wait) admission.wait = queues.refusal(queue, group.ns);
  group.complete_since = first.created;
  for (const RankedPod& member : admission.whole.members) {
    // They are all the pod cache's own.
    auto& pod = const_cast<TrackedPod&>(tracked(*member.pod));
    queues.move(pod, group.queue, admission.is_protected || state.pods.is_marked_protected(pod));
    if (pod.is_placed()) {
      group.placed.push_back(&pod);
    } else if (pod.awaits_bind() && !pod.is_blocked() && !group.progress.is_withheld(pod)) {
      group.ready.push_back(&pod);
      group.complete_since = std::max(group.complete_since, pod.created);
    }
  }
  group.order = queue_key_of(group);
  group.spares_overdue = state.run_times.spares_overdue(group);
  if (const RunTimes::Requeued* requeued = state.run_times.requeued(group)) {
    group.order.created = std::max(group.order.created, requeued->at);
    group.complete_since = std::max(group.complete_since, requeued->at);
  }
  if (group.queue != nullptr) count_demand(group, queues);
}

}  // namespace platoon
