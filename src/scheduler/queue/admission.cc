#include <algorithm>
#include <numeric>

#include "scheduler/queue/admission.h"

#include "model/marks.h"
#include "model/marks/reading.h"
#include "scheduler/placement/request.h"

namespace platoon {
namespace {

// With the network's own levels, these fit in a LevelSet.
constexpr size_t kMaxTopologyKeys = 16;
// A pod that has left may have been the only one with some mark.
constexpr Duration kLongestResize = std::chrono::minutes(1);

// The fewest members that meet every minimum in the tree.
int64_t least_members(const GangSpec& spec) {
  std::vector<int64_t> sizes;
  for (const GangSpec& child : spec.children) {
    if (!child.is_topology_only) sizes.push_back(least_members(child));
  }
  std::ranges::sort(sizes);
  sizes.resize(
      std::clamp<int64_t>(spec.min_children.value_or(std::ssize(sizes)), 0, std::ssize(sizes)));
  return std::max<int64_t>(spec.min_pods, std::accumulate(sizes.begin(), sizes.end(), int64_t{0}));
}

// The least note is the safe one, since it makes the gang slowest to count as broken.
int recall_start(const Group& group) {
  int noted = 0;
  for (const TrackedPod* pod : group.pods) {
    if (pod->is_placed() && pod->started_with > 0 && (noted == 0 || pod->started_with < noted))
      noted = pod->started_with;
  }
  // Without a note, an inferred gang may have started pod by pod, before platoon knew of it.
  if (noted == 0 && group.membership->is_inferred) return 0;
  return group.history.whole_with > 0 ? group.history.whole_with
         : noted > 0                  ? noted
                                      : group.stated_minimum;
}

void note_if_whole(Group& group) {
  const auto is_bound = [](const TrackedPod* pod) { return pod->stage == Stage::kBound; };
  if (group.placed.empty()) {
    group.history.whole_with = 0;
  } else if (group.admission.missing == 0 && !group.admission.wait &&
             std::ranges::all_of(group.placed, is_bound)) {
    group.history.whole_with = group.stated_minimum;
  }
}

void drop_minimums(GangSpec& spec) {
  spec.min_pods = 0;
  spec.min_children.reset();
  for (GangSpec& child : spec.children) drop_minimums(child);
}

// A gang that loses a member while it waits to grow is first made as large as it was. Which
// subgroups it had then is not known.
void heal_before_growing(Group& group, const Members& members) {
  Admission& admission = group.admission;
  const int before = members.placed.empty() || !group.expected.empty() ? 0 : recall_start(group);
  if (admission.started >= before || before >= group.stated_minimum) return;
  admission.minimum = before;
  admission.missing = before - admission.started;
  drop_minimums(admission.whole);
  if (admission.wait && (admission.wait->find<cause::MissingMembers>() != nullptr ||
                         admission.wait->find<cause::MemberNotReady>() != nullptr))
    admission.wait.reset();
}

// A gang whose minimum has only been raised runs on, and its new members wait their turn.
bool has_lost_members(const Group& group) {
  return !group.placed.empty() && (group.started_with >= group.stated_minimum ||
                                   group.admission.started < group.started_with);
}

// Returns when the group must be admitted again, if there is such a time.
std::optional<Time> apply_delays(Group& group, ClusterState& state) {
  Admission& admission = group.admission;
  for (const TrackedPod* pod : group.ready) {
    const std::optional<Time> until = state.pods.objects().awaits_owner(*pod, state.now);
    if (!until) continue;
    admission.wait = {WaitReason::kWaitingForMembers,
                      "The pod's owner has not been seen yet, or has just been deleted"};
    return until;
  }
  if (group.ready.empty()) return std::nullopt;
  admission.preemption_delay =
      std::max(admission.preemption_delay, preemption_delay(*group.ready.front()));
  const Time preempts_at = group.complete_since + admission.preemption_delay;
  if (admission.preemption_delay == Duration::zero() || preempts_at <= state.now)
    return std::nullopt;
  admission.never_preempts = true;
  return preempts_at;
}

void await_lists(Group& group, const std::string& queue, ClusterState& state) {
  Admission& admission = group.admission;
  const std::string* kind = state.unlisted.describes(group, state.pods.objects());
  // An eviction might break the gang, or go against its marks.
  admission.is_protected = admission.is_protected || kind != nullptr;
  admission.never_preempts = admission.never_preempts || state.unlisted.hides_queues();
  if (kind == nullptr) kind = state.unlisted.limits(group, queue);
  if (kind == nullptr) return;
  admission.may_roll_back = false;
  admission.wait = {WaitReason::kSchedulerError,
                    "The job may depend on " + *kind + ", which the API server has not listed yet"};
}

// Members take the shape that avoids the nodes which refuse their job.
void avoid_refusing_nodes(Group& group, ClusterState& state) {
  const std::vector<std::string> avoided = state.refusals.avoided_by(group);
  for (TrackedPod* pod : group.pods) {
    if (pod->evaluator != nullptr && pod->evaluator->avoided() != avoided)
      pod->evaluator = state.pods.evaluator_for(*pod, avoided);
  }
  if (!avoided.empty()) state.timers.set(&state.refusals, &group, state.refusals.expiry(group));
}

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
  } else if (has_lost_members(group)) {
    key.kind = QueueKey::Kind::kHalfBound;
  }
  const std::string& name = group.membership ? group.membership->name : (*group.pods.begin())->name;
  key.name.reserve(group.ns.size() + name.size() + group.key.size() + 2);
  key.name.append(group.ns).append(1, '\0').append(name).append(1, '\0').append(group.key);
  return key;
}

// A word counts only if the job can be held to it, and not once the job has broken it.
Duration handicap_of(const Group& group, ClusterState& state) {
  if (state.run_times.requeued(group) != nullptr) return kLongestHandicap;
  const Duration usual = state.run_times.usual(group);
  const Duration estimate = usual > Duration::zero() ? usual : kLongestHandicap;
  const auto can_be_evicted = [&](const TrackedPod& pod) {
    return state.options.policy.evicts && group.profile->preemption != nullptr &&
           group.profile->preemption->may_evict(pod, true) && !pod.is_protected &&
           state.budgets.spent_by(pod).empty();
  };
  Duration longest = group.queue->spec.min_runtime.value_or(Duration::zero());
  for (const TrackedPod* pod : group.ready) {
    // The kubelet enforces activeDeadlineSeconds.
    const bool is_binding =
        !pod->annotations.contains(marks::kExpectedRuntime) || can_be_evicted(*pod);
    longest =
        std::max({longest, stated_runtime(*pod).value_or(estimate),
                  sheltered_for(*pod, group.priority()), is_binding ? Duration::zero() : estimate});
  }
  return std::min(kHandicapPerRuntime * longest, kLongestHandicap);
}

Members members_of(Group& group, ClusterState& state) {
  Members members{&*group.membership};
  members.objects.look_up = [&state, &group](std::string_view kind, const std::string& key) {
    return state.pods.objects().find(kind, key, group);
  };
  members.nodes_with = [&state](std::string_view key) { return state.cluster.nodes_with(key); };
  members.is_waiting = [&state, &group](const std::string& id) {
    const std::string key = gang_key(group.ns, id);
    state.pods.objects().follow(key, group);
    const auto other = state.pods.groups().find(key);
    return other != state.pods.groups().end() &&
           std::ranges::none_of((*other)->pods, &TrackedPod::is_placed);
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

void expect_members(Group& group, Members& members, ClusterState& state) {
  for (Pod& pod : group.profile->groups->foresee(members)) {
    pod.is_placeholder = true;
    // Its claims do not exist, so it only counts their GPUs.
    if (pod.asks_for_devices() && state.cluster.devices() != nullptr)
      state.cluster.devices()->describe(pod, [](const std::string&) { return true; });
    pod.device_claims.clear();
    pod.class_requests.clear();
    pod.unsupported.clear();
    TrackedPod& placeholder =
        *group.expected.emplace_back(std::make_unique<TrackedPod>(TrackedPod{std::move(pod)}));
    placeholder.requests = state.cluster.amounts_of(placeholder.demand);
    placeholder.evaluator = state.pods.evaluator_for(placeholder);
    placeholder.group = &group;
    placeholder.user = (*group.pods.begin())->user;
    placeholder.job = (*group.pods.begin())->job;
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
  state.cluster.work().add(group.membership ? 100 + 50 * std::ssize(group.pods) : 40);
  group.admitted_at = state.now;
  group.profile = &state.pods.profile_for(first);
  group.ready.clear();
  group.placed.clear();
  group.need.clear();
  for (const auto& placeholder : group.expected) queues.set_demanded(*placeholder, false);
  group.expected.clear();
  state.pods.objects().forget(group);
  avoid_refusing_nodes(group, state);

  Admission& admission = group.admission;
  if (group.membership && group.profile->groups != nullptr) {
    Members members = members_of(group, state);
    expect_members(group, members, state);
    admission = group.profile->groups->admit(members);
    group.stated_minimum = static_cast<int>(std::clamp<int64_t>(
        least_members(admission.whole), admission.minimum, std::numeric_limits<int>::max()));
    heal_before_growing(group, members);
    group.progress = GangProgress::derive(members, admission);
  } else {
    admission = {.missing = first.is_placed() ? 0 : 1, .started = first.is_placed() ? 1 : 0};
    for (const TrackedPod* pod : group.pods) admission.whole.members.push_back({pod, 0});
    group.progress = {};
  }
  if (admission.whole.topology_keys().size() > kMaxTopologyKeys)
    admission.wait = {WaitReason::kUnsupported, "The gang names too many topology keys"};

  const std::string& queue = first.queue.empty() ? admission.queue : first.queue;
  await_lists(group, queue, state);
  group.queue = queues.queue_for(first, queue);
  if (state.options.has_queues)
    group.user = &state.pods.users().find(group.queue, group.ns, first.user_name());
  group.complete_since = first.created;
  for (const RankedPod& member : admission.whole.members) {
    // They are all the pod cache's own.
    auto& pod = const_cast<TrackedPod&>(tracked(*member.pod));
    const bool changes_queue = pod.charged_to != group.queue && pod.node != kNoNode;
    queues.move(pod, group.queue, admission.is_protected || state.pods.is_marked_protected(pod));
    if (changes_queue) state.pods.recharge(pod);
    if (pod.is_placed()) {
      group.placed.push_back(&pod);
    } else if (pod.awaits_bind() && !pod.is_blocked() && !group.progress.is_withheld(pod)) {
      group.ready.push_back(&pod);
      group.complete_since = std::max(group.complete_since, pod.created);
    }
  }
  if (group.membership) {
    note_if_whole(group);
    group.started_with = recall_start(group);
  }
  if (!admission.wait) admission.wait = queues.refusal(queue, group.ns);
  group.order = queue_key_of(group);
  group.spares_overdue = state.run_times.spares_overdue(group);
  if (const RunTimes::Requeued* requeued = state.run_times.requeued(group)) {
    group.order.created = std::max(group.order.created, requeued->at);
    group.complete_since = std::max(group.complete_since, requeued->at);
  }
  if (const std::optional<Time> time = apply_delays(group, state))
    state.timers.set(&state.pods, &group, time);
  if (group.queue == nullptr) return;
  count_demand(group, queues);
  group.gpus = job_gpus(first, state.cluster).ceil();
  if (group.queue->spec.is_shortest_first && group.order.kind == QueueKey::Kind::kMinimum)
    group.order.handicap = handicap_of(group, state);
}

bool resize(Group& group, std::vector<const Pod*> left, ClusterState& state, QueueTree& queues) {
  Admission& admission = group.admission;
  const auto margin = static_cast<int>(state.options.thresholds.large_gang / 8);
  std::ranges::sort(left);
  const auto has_left = [&](const Pod* pod) { return std::ranges::binary_search(left, pod); };
  if (!admission.is_elastic || admission.wait || admission.missing > 0 ||
      group.progress.spare() - std::ssize(left) <= margin || !group.expected.empty() ||
      admission.never_preempts || group.is<BackingOff>() || group.is<AtPermit>() ||
      state.now >= group.admitted_at + kLongestResize ||
      std::ranges::any_of(admission.whole.leaders, has_left))
    return false;

  state.cluster.work().add(std::ssize(group.pods));
  std::erase_if(admission.whole.members,
                [&](const RankedPod& member) { return has_left(member.pod); });
  // Those that have succeeded still count as started.
  const auto placed_before = static_cast<int>(std::ranges::count_if(
      group.placed, [&](auto* pod) { return has_left(pod) || pod->stage != Stage::kSucceeded; }));
  group.ready.clear();
  group.placed.clear();
  for (const RankedPod& member : admission.whole.members) {
    auto& pod = const_cast<TrackedPod&>(tracked(*member.pod));
    if (pod.is_placed()) {
      group.placed.push_back(&pod);
    } else if (pod.awaits_bind() && !pod.is_blocked()) {
      group.ready.push_back(&pod);
    }
  }
  const int change = static_cast<int>(group.placed.size()) - placed_before;
  admission.started += change;
  group.progress.add_spares(change);
  group.need.clear();
  for (const Pod* pod : group.queue != nullptr ? next_pods(group) : std::vector<const Pod*>())
    queues.keys().add(group.need, *pod, "");
  state.timers.set(&state.pods, &group, group.admitted_at + kLongestResize);
  return true;
}

}  // namespace platoon
