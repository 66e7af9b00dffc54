#include "scheduler/state/pod_cache.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "model/marks.h"
#include "model/marks/reading.h"
#include "scheduler/workload_plugin.h"

namespace platoon {
namespace {

bool handles(const Extender& extender, const Pod& pod) {
  return extender.resources.empty() ||
         std::ranges::any_of(extender.resources, [&](const std::string& name) {
           return amount_of(pod.demand.requests, name) > 0;
         });
}

// No namespace is empty, so no other group has such a key.
std::string keeper_key(const std::string& job) { return '/' + job; }

size_t job_hash(const Pod& pod, const std::optional<Membership>& membership) {
  return membership ? gang_hash(pod.ns, *membership) : std::hash<std::string>()(pod.uid);
}

}  // namespace

PodCache::PodCache(Cluster& cluster, const SchedulerOptions& options, QueueFor queue_for)
    : cluster_(&cluster),
      options_(&options),
      queue_for_(std::move(queue_for)),
      followers_(options.all(&PluginSet::workloads)),
      users_(options.policy) {
  for (const Profile& profile : options.profiles) {
    evaluators_.emplace_back(cluster, profile);
    evicts_any_pod_ = evicts_any_pod_ || (profile.preemption != nullptr &&
                                          profile.preemption->may_evict(Pod(), false));
  }
}

bool PodCache::names_profile(const Pod& pod) const {
  return std::ranges::count(options_->profiles, pod.scheduler_name, &Profile::scheduler_name) > 0;
}

std::optional<size_t> PodCache::profile_of(const Pod& pod) const {
  const auto& profiles = options_->profiles;
  const auto found = std::ranges::find(profiles, pod.scheduler_name, &Profile::scheduler_name);
  if (found != profiles.end()) return found - profiles.begin();
  return options_->adopt_all_pods ? std::optional<size_t>(0) : std::nullopt;
}

// The pods that keep a node or the cluster alive are safe too, but no queue's rules may stop them.
bool PodCache::is_marked_protected(const Pod& pod) const {
  const PreemptionPlugin* preemption = profile_for(pod).preemption;
  return preemption != nullptr && pod.priority < PreemptionPlugin::kSystemCritical &&
         !pod.belongs_to_node() && !preemption->may_evict(pod, true);
}

TrackedPod* PodCache::find(const std::string& uid) const {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : found->get();
}

void PodCache::confirm(TrackedPod& pod, const Pod& bound) {
  pod.node_name = bound.node_name;
  pod.started = std::max(bound.started, pod.started - std::chrono::seconds(1));
  pod.nominated_node.clear();
  pod.stage = Stage::kBound;
  pod.evaluator.reset();
  pod.extended_requests.clear();
  cluster_->touch(pod.node);
  note_arrival(pod.node);
  if (options_->keeps_usage) changes_.bound.insert(&pod);
  // A gang that runs needs no review for each member, so a large one starts in linear time.
  if (!pod.group->membership || pod.group->history.is_broken) changes_.groups.insert(pod.group);
  if (pod.group->membership) return;
  pod.group->pods.clear();
  pod.group = nullptr;
}

std::optional<Membership> PodCache::membership_of(Pod& pod, GroupObjects::Lookups& lookups) {
  const std::optional<size_t> profile = profile_of(pod);
  const GroupPlugin* groups = options_->profiles[profile.value_or(0)].groups;
  if (groups == nullptr) return std::nullopt;
  if (!profile) return groups->membership(pod);
  return groups->adopt(pod, {[&](std::string_view kind, const std::string& key) {
                         return objects_.find(kind, key, lookups);
                       }});
}

void PodCache::set_pod(Pod&& pod, bool is_own) {
  disinherit(pod);
  if (pod.asks_for_devices() && cluster_->devices() != nullptr) {
    cluster_->devices()->describe(
        pod, [&](const std::string& claim) { return claim_users_.pays(pod, claim); });
  }
  GroupObjects::Lookups lookups;
  std::optional<Membership> membership = membership_of(pod, lookups);
  TrackedPod* stored = store(std::move(pod), is_own, std::move(membership));
  objects_.settle(stored, std::move(lookups));
}

TrackedPod* PodCache::store(Pod&& pod, bool is_own, std::optional<Membership> membership) {
  TrackedPod* known = find(pod.uid);
  if (known != nullptr) {
    // A pod is never unbound, so this is an old copy.
    if (!known->node_name.empty() && pod.node_name.empty()) return known;
    if (known->stage == Stage::kBinding &&
        cluster_->state(known->node).node().name == pod.node_name)
      confirm(*known, pod);
    // The engine knows these better than a copy that may be on its way for long.
    known->is_being_evicted = known->is_being_evicted && !pod.terminating;
    pod.terminating = pod.terminating || known->is_being_evicted;
    pod.nominated_node = known->nominated_node;
    // Only disruption budgets care, so it changes in place.
    known->health = pod.health;
    if (known->checkpoint != pod.checkpoint || known->evict_at != pod.evict_at) {
      list_times(*known, -1);
      known->checkpoint = pod.checkpoint;
      known->evict_at = pod.evict_at;
      list_times(*known, known->node == kNoNode ? -1 : 1);
      if (options_->keeps_usage) changes_.bound.insert(known);
    }
    if (known->node != kNoNode) pod.started = known->started;
    if (known->is_placed() && known->started_with > 0) pod.started_with = known->started_with;
  }
  const size_t former_gang = pod.terminating && membership ? gang_hash(pod.ns, *membership) : 0;
  if (pod.terminating) membership.reset();
  if (known != nullptr && static_cast<const Pod&>(*known) == pod &&
      (known->group == nullptr ? !membership : known->group->membership == membership))
    return known;
  pod.started = std::max(pod.started, pod.created);

  const std::optional<size_t> profile = profile_of(pod);
  const bool is_active = pod.phase == PodPhase::kActive;
  const bool has_bind_out = known != nullptr && known->is_placed();
  Stage stage = Stage::kWaiting;
  std::string node = pod.node_name;
  if (pod.phase == PodPhase::kSucceeded && membership) {
    stage = Stage::kSucceeded;
    node.clear();
  } else if (is_active && !node.empty()) {
    stage = Stage::kBound;
  } else if (is_active && has_bind_out && known->is_being_evicted) {
    // Its bind may yet land, so it keeps the node until it is gone.
    stage = Stage::kBound;
    node = cluster_->state(known->node).node().name;
  } else if (!is_active || !profile || pod.terminating) {
    delete_pod(pod.uid, pod.phase == PodPhase::kFailed && !pod.terminating);
    return nullptr;
  } else if (known != nullptr && known->node != kNoNode) {
    stage = known->stage;
    node = cluster_->state(known->node).node().name;
  }

  Group* const gang = known != nullptr ? known->group : nullptr;
  const bool only_succeeds = stage == Stage::kSucceeded && has_bind_out && gang != nullptr &&
                             gang->membership == membership && !changes_.groups.contains(gang);
  if (known == nullptr) {
    is_own = is_own || (pod.node_name.empty() ? profile.has_value() : names_profile(pod));
    std::unique_ptr<TrackedPod> made(new TrackedPod{std::move(pod)});
    known = pods_.insert(std::move(made)).first->get();
    known->is_own = is_own;
  } else {
    if (pod.terminating && !known->is_being_evicted) note_vacancy(*known);
    leave(*known);
    static_cast<Pod&>(*known) = std::move(pod);
  }
  known->former_gang = former_gang;
  enter(*known, stage, node.empty() ? kNoNode : cluster_->id_for(node), std::move(membership));
  // For a large gang, leave() has noted that it has left, and enter() that it is new.
  const auto resized = only_succeeds ? changes_.resized.find(gang) : changes_.resized.end();
  if (resized != changes_.resized.end() && !resized->second.empty() &&
      resized->second.back() == known) {
    resized->second.pop_back();
    changes_.groups.erase(gang);
  }
  return known;
}

void PodCache::refresh(TrackedPod& pod) {
  if (pod.group != nullptr && pod.awaits_bind()) changes_.groups.insert(pod.group);
  Pod copy = pod;
  copy.terminating = copy.terminating && !pod.is_being_evicted;
  set_pod(std::move(copy));
}

void PodCache::observe(const ObjectChange& change) {
  for (TrackedPod* pod : objects_.observe(change, changes_.groups)) refresh(*pod);
}

void PodCache::enter(TrackedPod& pod, Stage stage, NodeId node,
                     std::optional<Membership> membership) {
  pod.stage = stage;
  pod.node = node;
  pod.budgets_epoch = 0;
  pod.job = pod.former_gang != 0 ? pod.former_gang : job_hash(pod, membership);
  pod.requests = cluster_->amounts_of(pod.demand);
  if (!pod.terminating || pod.charged_to == nullptr) pod.charged_to = queue_for_(pod);
  pod.is_protected = is_marked_protected(pod);
  const bool is_settled = stage == Stage::kBound || stage == Stage::kSucceeded;
  pod.evaluator = is_settled ? nullptr : evaluator_for(pod);
  if (!is_settled && pod.demand.required_link != RequiredLink::kAny &&
      pod.evaluator->profile().network == nullptr) {
    pod.unsupported = "The pod requires a link, and the Topology plugin is disabled";
  }
  if (!is_settled && pod.asks_for_devices() && pod.evaluator->profile().devices == nullptr) {
    pod.unsupported = "The pod has resource claims, and the DynamicResources plugin is disabled";
  }
  if (stage != Stage::kSucceeded) {
    claim_users_.count(pod, 1);
    for (WorkloadPlugin* follower : followers_) follower->pod_comes(pod);
  }
  for (const Extender& extender : options_->extenders) {
    if (is_settled || !handles(extender, pod)) continue;
    pod.unsupported =
        "The configuration sends the pod to a scheduler extender, and platoon calls none";
  }
  if (node != kNoNode) {
    cluster_->add_pod(node, pod, pod.requests);
    count(pod, 1);
    note_arrival(node);
  }
  if (is_settled && !membership) return;

  std::string key =
      membership ? gang_key(pod.ns, membership->id) : absl::StrCat(pod.ns, "/", pod.uid);
  auto group = groups_.find(key);
  if (group == groups_.end()) {
    std::unique_ptr<Group> made(new Group{std::move(key), pod.ns, std::move(membership)});
    group = groups_.insert(std::move(made)).first;
  }
  pod.group = group->get();
  pod.group->pods.insert(&pod);
  changes_.groups.insert(pod.group);
}

void PodCache::count(TrackedPod& pod, int sign) {
  if (pod.terminating) {
    vacating_[pod.node] += sign;
    if (vacating_[pod.node] == 0) vacating_.erase(pod.node);
    if (sign > 0 && pod.former_gang != 0) leavers_.emplace(pod.former_gang, &pod);
    if (sign < 0) leavers_.erase({pod.former_gang, &pod});
  }
  accepting_ += pod.accepts_eviction ? sign : 0;
  movable_ += pod.annotations.find(marks::kMovable) == "true" ? sign : 0;
  asking_notice_ += pod.annotations.contains(marks::kEvictionNotice) ? sign : 0;
  list_times(pod, sign);
  count_use(pod, sign);
  if (!pod.is_own && !evicts_any_pod_) return;
  priorities_[pod.priority] += sign;
  if (priorities_[pod.priority] == 0) priorities_.erase(pod.priority);
}

// A pod without GPUs counts for a little, so that users of such pods take turns too.
int64_t PodCache::weight_of(const Pod& pod) const {
  return std::clamp<int64_t>(cluster_->quota_gpus(pod.demand.requests).millis(),
                             GpuAmount::kMillisPerGpu / 16, int64_t{1} << 32);
}

void PodCache::count_use(TrackedPod& pod, int sign) {
  if (sign > 0 && options_->keeps_usage && pod.stage == Stage::kBound) changes_.bound.insert(&pod);
  if (sign > 0 && options_->has_queues && (pod.is_own || pod.charged_to != nullptr))
    pod.counted_for = &users_.find(pod.charged_to, pod.ns, pod.user_name());
  if (pod.counted_for == nullptr) return;
  users_.count(*pod.counted_for, sign * weight_of(pod));
  if (sign < 0) pod.counted_for = nullptr;
}

void PodCache::recharge(TrackedPod& pod) {
  count_use(pod, -1);
  count_use(pod, 1);
}

std::optional<Membership> PodCache::describe(TrackedPod& pod) {
  GroupObjects::Lookups lookups;
  std::optional<Membership> membership = membership_of(pod, lookups);
  objects_.settle(nullptr, std::move(lookups));
  pod.is_own = names_profile(pod);
  pod.job = job_hash(pod, membership);
  const void* group = membership ? objects_.peek(PodGroup::kKind, membership->pod_group) : nullptr;
  if (group != nullptr && pod.queue.empty()) pod.queue = static_cast<const PodGroup*>(group)->queue;
  pod.charged_to = queue_for_(pod);
  return membership;
}

void PodCache::forget_idle_users() {
  if (!users_.needs_sweep()) return;
  absl::flat_hash_set<const User*> waiting;
  for (const auto& group : groups_) waiting.insert(group->user);
  users_.sweep(waiting);
}

void PodCache::list_times(const TrackedPod& pod, int sign) {
  for (const auto& [time, pods] :
       {std::pair(pod.checkpoint, &reporters_), {pod.evict_at, &warned_}}) {
    if (time != Time::min() && sign > 0) pods->insert(&pod);
    if (time != Time::min() && sign < 0) pods->erase(&pod);
  }
}

std::string PodCache::audit() const {
  absl::flat_hash_map<NodeId, int> vacating;
  size_t leavers = 0;
  std::map<int32_t, int> priorities;
  int accepting = 0;
  for (const auto& pod : pods_) {
    if (pod->group != nullptr && !pod->group->pods.contains(pod.get()))
      return pod->key() + " is missing from its group";
    if (pod->node == kNoNode) continue;
    if (pod->terminating) ++vacating[pod->node];
    leavers += pod->terminating && pod->former_gang != 0 ? 1 : 0;
    if (pod->is_own || evicts_any_pod_) ++priorities[pod->priority];
    accepting += pod->accepts_eviction ? 1 : 0;
  }
  if (vacating != vacating_ || leavers != leavers_.size())
    return "the terminating pods are miscounted";
  if (priorities != priorities_) return "the priorities are miscounted";
  return accepting == accepting_ ? "" : "the pods that accept eviction are miscounted";
}

std::vector<const TrackedPod*> PodCache::leavers_of(const Group& group) const {
  std::vector<const TrackedPod*> pods;
  if (leavers_.empty() || !group.membership) return pods;
  const size_t gang = gang_hash(group.ns, *group.membership);
  for (auto one = leavers_.lower_bound({gang, nullptr});
       one != leavers_.end() && one->first == gang; ++one)
    pods.push_back(one->second);
  return pods;
}

int32_t PodCache::lowest_priority() const {
  return priorities_.empty() ? std::numeric_limits<int32_t>::max() : priorities_.begin()->first;
}

// The node's report of GPUs in use may have come before the pod, and is then no longer stale.
void PodCache::note_arrival(NodeId node) {
  if (cluster_->state(node).node().gpus.in_use) changes_.relieved_nodes.insert(node);
}

void PodCache::note_vacancy(const TrackedPod& pod, bool has_failed) {
  if (pod.group == nullptr || !pod.group->membership || !pod.is_placed() || !pod.is_own) return;
  Vacancy& vacancy =
      changes_.vacancies[pod.group].emplace_back(Vacancy{{}, node_name(pod), has_failed});
  vacancy.pod.ns = pod.ns;
  vacancy.pod.user = pod.user;
  vacancy.pod.job = pod.job;
  vacancy.pod.controller = pod.controller;
  vacancy.pod.annotations = pod.annotations;
  vacancy.pod.scheduler_name = pod.scheduler_name;
  vacancy.pod.runtime = pod.runtime;
  vacancy.pod.demand = pod.demand;
  vacancy.pod.requests = pod.requests;
  vacancy.pod.charged_to = pod.charged_to;
}

void PodCache::leave(TrackedPod& pod) {
  claim_users_.count(pod, -1);
  if (pod.stage != Stage::kSucceeded) {
    for (WorkloadPlugin* follower : followers_) follower->pod_goes(pod);
  }
  if (pod.node != kNoNode) release(pod);
  if (pod.group == nullptr) return;
  const size_t size = pod.group->pods.size();
  if (size >= options_->thresholds.large_gang && pod.stage != Stage::kSucceeded &&
      changes_.resized[pod.group].size() < size) {
    changes_.resized[pod.group].push_back(&pod);
  } else {
    changes_.groups.insert(pod.group);
  }
  pod.group->pods.erase(&pod);
  pod.group = nullptr;
}

void PodCache::note_start(Group& group) {
  if (group.pods.size() >= options_->thresholds.large_gang) {
    changes_.resized.try_emplace(&group);
  } else {
    changes_.groups.insert(&group);
  }
}

void PodCache::forget_resources(absl::flat_hash_set<ResourceId> in_use) {
  const auto list = [&](const TrackedPod& pod) {
    for (const Amount& request : pod.requests) in_use.insert(request.id);
  };
  for (const auto& pod : pods_) list(*pod);
  for (const auto& group : groups_) {
    for (const auto& placeholder : group->expected) list(*placeholder);
  }
  for (const auto& [group, vacancies] : changes_.vacancies) {
    for (const Vacancy& vacancy : vacancies) list(vacancy.pod);
  }
  cluster_->forget_resources(std::move(in_use));
  for (EvaluatorPool& pool : evaluators_) pool.sweep();
}

void PodCache::occupy(TrackedPod& pod, NodeId node) {
  pod.node = node;
  pod.stage = Stage::kAtPermit;
  pod.nominated_node.clear();
  count(pod, 1);
}

void PodCache::release(TrackedPod& pod) {
  count(pod, -1);
  cluster_->remove_pod(pod.node, pod, pod.requests);
  changes_.relieved_nodes.insert(pod.node);
  pod.node = kNoNode;
  pod.stage = Stage::kWaiting;
}

void PodCache::delete_pod(const std::string& uid, bool has_failed) {
  const auto found = pods_.find(uid);
  if (found == pods_.end()) return;
  note_vacancy(**found, has_failed);
  leave(**found);
  objects_.forget(**found);
  changes_.bound.erase(found->get());
  pods_.erase(found);
}

void PodCache::start_eviction(TrackedPod& pod) {
  pod.is_being_evicted = true;
  set_pod(Pod(pod));
}

void PodCache::cancel_eviction(TrackedPod& pod) {
  const std::string node = node_name(pod);
  leave(pod);
  pod.is_being_evicted = false;
  pod.terminating = false;
  GroupObjects::Lookups lookups;
  std::optional<Membership> membership = membership_of(pod, lookups);
  objects_.settle(&pod, std::move(lookups));
  enter(pod, pod.node_name.empty() ? Stage::kInDoubt : Stage::kBound, cluster_->id_for(node),
        std::move(membership));
  if (pod.stage != Stage::kInDoubt) return;
  // Its bind was out when it was evicted, and is sent again after a back-off.
  pod.was_in_doubt = true;
  pod.refused_since = Time::max();
  if (!pod.group->is<BackingOff>())
    pod.group->state =
        BackingOff{.why = {WaitReason::kSchedulerError, cause::BindError{pod.name, node}}};
}

void PodCache::refresh_claims(DeviceTracker::Changes changes) {
  for (TrackedPod* pod :
       claim_users_.take_affected(std::move(changes.claims), changes.is_everything))
    refresh(*pod);
  claim_users_.take_affected({}, false);
}

void PodCache::touch_all_groups() {
  for (const auto& group : groups_) changes_.groups.insert(group.get());
}

Group& PodCache::keeper_for(const std::string& job) {
  Group* keeper = find_keeper(job);
  if (keeper == nullptr) {
    const size_t slash = job.find('/');
    std::unique_ptr<Group> made(new Group{.key = keeper_key(job),
                                          .ns = job.substr(0, slash),
                                          .membership = Membership{.name = job.substr(slash + 1)},
                                          .is_keeper = true});
    keeper = groups_.insert(std::move(made)).first->get();
  }
  changes_.groups.insert(keeper);
  return *keeper;
}

Group& PodCache::keeper_like(const TrackedPod& pod) {
  Group& keeper = keeper_for(job_name(pod));
  keeper.profile = &profile_for(pod);
  keeper.queue = pod.charged_to;
  keeper.order.negated_priority = -int64_t{pod.priority};
  return keeper;
}

Group* PodCache::find_keeper(const std::string& job) const {
  const auto found = groups_.find(keeper_key(job));
  return found == groups_.end() ? nullptr : found->get();
}

void PodCache::erase(Group& group) {
  objects_.forget(group);
  objects_.announce(group, changes_.groups);
  changes_.groups.erase(&group);
  changes_.resized.erase(&group);
  changes_.vacancies.erase(&group);
  groups_.erase(groups_.find(group.key));
}

}  // namespace platoon
