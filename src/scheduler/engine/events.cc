#include <algorithm>

#include "model/check.h"
#include "model/queue_checks.h"
#include "scheduler/engine/engine.h"

namespace platoon {
namespace {

// After a refused eviction, other victims get their turn.
constexpr Duration kSparedFor = std::chrono::seconds(60);
// The API server gives up on a request after a minute, and a watch is renewed as often.
constexpr Duration kLongestDoubt = std::chrono::minutes(5);

SchedulerOptions with_own_rules(SchedulerOptions options, QueueTree& queues, Deadlines& deadlines,
                                std::initializer_list<ConstraintPlugin*> others) {
  PLATOON_CHECK(!options.profiles.empty());
  options.profiles[0].reserves.push_back(&queues);
  options.profiles[0].watches.push_back(&queues);
  options.profiles[0].watches.push_back(&deadlines);
  options.profiles[0].workloads.push_back(&queues);
  for (Profile& profile : options.profiles) {
    profile.constraints.push_back(&queues);
    profile.constraints.insert(profile.constraints.end(), others);
    profile.constraints.push_back(&deadlines);
    profile.preferences.push_back({&deadlines, Deadlines::kWeight});
    profile.preferences.push_back({&queues, QueueTree::kSteeringWeight});
  }
  return options;
}

bool has_only_new_labels(const Node& before, const Node& after) {
  if (before.labels == after.labels && before.annotations == after.annotations) return false;
  Node same = after;
  same.labels = before.labels;
  same.annotations = before.annotations;
  return same == before;
}

// A node that is lost to a gang may settle which models or cliques could ever hold it.
bool changes_layout(const Node& before, const Node& after) {
  const auto fields = [](const Node& node) {
    return std::tie(node.labels, node.allocatable, node.taints, node.unschedulable,
                    node.is_set_aside, node.health.action);
  };
  return fields(before) != fields(after);
}

std::vector<std::string> differing_keys(const Labels& a, const Labels& b) {
  std::vector<Labels::Entry> entries;
  std::ranges::set_symmetric_difference(a.entries(), b.entries(), std::back_inserter(entries));
  std::vector<std::string> keys;
  keys.reserve(entries.size());
  for (const auto& [key, value] : entries) keys.emplace_back(key);
  return keys;
}

void note_end(ClusterState& state, TrackedPod& pod) {
  state.run_times.note_end(pod, state.cluster);
  const std::optional<std::string> job = state.run_times.confirm_eviction(pod.uid);
  if (!job) return;
  // The victim has left its gang already, whose waiting members now lose their place in line.
  const auto gang = state.pods.groups().find(*job);
  if (gang != state.pods.groups().end()) state.pods.changes().groups.insert(&**gang);
}

}  // namespace

Scheduler::Engine::Engine(SchedulerOptions options)
    : options_(with_own_rules(std::move(options), queues_, deadlines_,
                              {&nominations_, &job_rejections_})),
      state_(options_, [this](const TrackedPod& pod) { return queues_.queue_for(pod, pod.queue); }),
      index_(state_.cluster),
      backlog_(state_, queues_),
      actions_(make_actions({state_, queues_, index_, backlog_, plan_})),
      reporter_(state_, index_) {
  queues_.attach(state_.cluster, state_.pods, state_.run_times);
  queues_.configure(options_.policy);
  for (const Profile& profile : options_.profiles) {
    if (profile.network == nullptr) continue;
    const Levels levels = profile.network->levels([&](std::string_view key) {
      network_keys_.emplace(key);
      return 1;
    });
    network_keys_.insert(levels.keys.begin(), levels.keys.end());
    network_keys_.insert(levels.unordered_keys.begin(), levels.unordered_keys.end());
  }
  // Reading the configuration has warned of these.
  queue_faults_ = queue_faults(options_.policy.queues);
  rebuild_queues();
}

void Scheduler::Engine::apply(Node node) {
  state_.cluster.describe(node);
  node.is_set_aside = quarantine_.holds(node.name);
  node.health = state_.health.of(node.name);
  if (const auto reports = objects_.find(NumaTopology::kKind); reports != objects_.end()) {
    const auto report = reports->second.find(node.name);
    node.numa = report == reports->second.end()
                    ? Shared<NumaTopology>()
                    : *std::static_pointer_cast<const NumaTopology>(report->second);
  }
  const NodeId known = state_.cluster.find(node.name);
  const NodeState* before =
      known != kNoNode && state_.cluster.exists(known) ? &state_.cluster.state(known) : nullptr;
  if (options_.health) state_.health.observe(before == nullptr ? nullptr : &before->node(), node);
  for (const auto& action : actions_) action->observe_node(before, node);
  if (before != nullptr && has_only_new_labels(before->node(), node))
    return relabel(std::move(node), *before);
  const bool moves = before == nullptr || changes_layout(before->node(), node);
  const NodeId id = state_.cluster.set_node(std::move(node));
  if (id == kNoNode) return;
  news_.relieved_nodes.insert(id);
  news_.changed_nodes.insert(id);
  news_.layout = news_.layout || moves;
}

// Most labels and annotations mean nothing to a waiting job, so each is asked what it makes of
// them.
void Scheduler::Engine::relabel(Node node, const NodeState& before) {
  const std::vector<std::string> keys = differing_keys(before.node().labels, node.labels);
  const std::vector<int> answers = backlog_.answers_on(before);
  const NodeId id = state_.cluster.set_node(std::move(node));
  news_.relabelled_nodes.insert(id);
  backlog_.wake_for_labels(state_.cluster.state(id), answers, keys,
                           std::ranges::any_of(keys, [&](const std::string& key) {
                             return network_keys_.contains(key);
                           }));
}

void Scheduler::Engine::apply(const NodeDeleted& event) {
  const NodeId id = state_.cluster.find(event.name);
  if (id == kNoNode) return;
  state_.health.observe_deletion(event.name);
  for (Group* owner : state_.holds.drop_on(id)) state_.pods.changes().groups.insert(owner);
  if (state_.cluster.delete_node(event.name) != kNoNode) news_.layout = true;
}

// Applies again what the engine adds to a node.
void Scheduler::Engine::refresh_node(const std::string& name) {
  const NodeId id = state_.cluster.find(name);
  if (id != kNoNode && state_.cluster.exists(id)) apply(state_.cluster.state(id).node());
}

// For a node on which only the answer of one of the engine's own rules has changed.
void Scheduler::Engine::reconsider(const std::string& node) {
  const NodeId id = state_.cluster.find(node);
  if (id == kNoNode || !state_.cluster.exists(id)) return;
  state_.cluster.touch(id);
  state_.pods.changes().relieved_nodes.insert(id);
}

void Scheduler::Engine::follow_nomination(const std::string& uid, std::optional<Pod> nominee) {
  for (const std::string& node : nominations_.set(uid, std::move(nominee), state_.cluster))
    reconsider(node);
}

void Scheduler::Engine::apply(Pod&& pod) {
  TrackedPod* known = state_.pods.find(pod.uid);
  if (options_.health) state_.health.observe(known, pod);
  if (options_.keeps_usage) meter_.observe(known, pod);
  if (known != nullptr && known->node != kNoNode && pod.rejection.empty()) {
    if (pod.terminating || pod.phase != PodPhase::kActive) note_end(state_, *known);
    // A pod that is not ready may be free of its disruption budget.
    news_.budgets = news_.budgets || pod.health > known->health;
    news_.checkpoints = news_.checkpoints || pod.checkpoint > known->checkpoint;
  }
  if (known != nullptr && known->is_own && !pod.rejection.empty() && !pod.node_name.empty()) {
    const auto kind = pod.rejection.starts_with("OutOf") || pod.rejection == "NodePorts"
                          ? Notice::Kind::kConflict
                          : Notice::Kind::kRejected;
    // A user can name any node in a pod that it must reject.
    const bool blames_node = known->was_bound_here && is_fault_of_node(pod.rejection);
    rejections_.push_back(
        {{kind, ref_of(*known), pod.node_name,
          "The kubelet of " + pod.node_name + " rejected the pod: " + pod.rejection},
         Rejections::job_of(pod),
         blames_node ? job_name(*known) : ""});
  }
  const bool is_nominee = !pod.nominated_node.empty() && pod.node_name.empty() &&
                          pod.phase == PodPhase::kActive && !pod.terminating &&
                          !state_.pods.schedules(pod);
  follow_nomination(pod.uid, is_nominee ? std::optional(pod) : std::nullopt);
  state_.pods.set_pod(std::move(pod));
}

void Scheduler::Engine::apply(const PodDeleted& event) {
  TrackedPod* known = state_.pods.find(event.uid);
  if (known != nullptr) note_end(state_, *known);
  if (options_.keeps_usage) meter_.observe_deletion(known, event.uid);
  state_.health.observe_pod_deletion(event.uid);
  follow_nomination(event.uid, std::nullopt);
  state_.pods.delete_pod(event.uid);
}

void Scheduler::Engine::handle_rejections() {
  // A gang's members fail together, from one cause.
  std::set<std::string> struck;
  for (auto& [notice, job, witness] : std::exchange(rejections_, {})) {
    const std::string node = notice.node;
    const bool counts =
        struck.insert(node + ' ' + (notice.pod.group.empty() ? notice.pod.uid : notice.pod.group))
            .second;
    plan_.notices.push_back(std::move(notice));
    if (counts && job_rejections_.strike(job, node, state_.now)) reconsider(node);
    if (!counts || witness.empty() || !quarantine_.strike(node, state_.now, witness)) continue;
    plan_.notices.push_back({Notice::Kind::kNodeSetAside,
                             {},
                             node,
                             "The kubelet of " + node +
                                 " keeps rejecting pods, so the node is set aside for 10 minutes"});
    refresh_node(node);
  }
  for (const std::string& node : quarantine_.release(state_.now)) refresh_node(node);
  state_.timers.set(&quarantine_, nullptr, quarantine_.next_release());
  for (const std::string& node : job_rejections_.release(state_.now)) reconsider(node);
  state_.timers.set(&job_rejections_, nullptr, job_rejections_.next_release());
}

void Scheduler::Engine::update_health() {
  deadlines_.advance(state_.now);
  if (!options_.health) return;
  for (const std::string& node :
       state_.health.update(*options_.health, state_.cluster, state_.now, plan_))
    refresh_node(node);
  state_.timers.set(&state_.health, nullptr, state_.health.next_update());
}

void Scheduler::Engine::apply(const ObjectChange& change) {
  if (change.is<FaultHistory>()) return state_.health.observe(change.as<FaultHistory>());
  if (auto stored = change.as<UsageReport>()) {
    meter_.resume_from(stored->until);
    stored_usage_ = std::move(stored);
    return;
  }
  if (change.is<EngineMemory>()) {
    // An engine that has run knows better.
    if (has_cycled_ || !change.object) return;
    recalled_ = change.as<EngineMemory>();
    state_.run_times.recall(*recalled_);
    for (const auto& action : actions_) action->recall(*recalled_);
    return;
  }
  const auto unlisted = change.as<UnlistedKind>();
  if ((unlisted ? unlisted->model_kind : change.kind) == QueueSpec::kKind && !options_.has_queues)
    return;
  if (change.object && !change.is<ClaimWriteRefused>() && !change.is<OwnerAbsent>()) {
    objects_[change.kind][change.key] = change.object;
  } else {
    objects_[change.kind].erase(change.key);
  }
  for (const auto& action : actions_) action->observe(change);
  if (change.is<NumaTopology>()) return refresh_node(change.key);
  state_.pods.observe(change);
  if (state_.unlisted.observe(change)) state_.pods.touch_all_groups();
  news_.budgets = state_.budgets.observe(change) || news_.budgets;
  news_.objects = state_.cluster.observe(change) || news_.objects;
}

void Scheduler::Engine::apply(const BindFailed& event) {
  TrackedPod* pod = state_.pods.find(event.uid);
  if (pod == nullptr || pod->stage != (event.is_about_claim ? Stage::kAtPermit : Stage::kBinding))
    return;
  // A refusal says nothing of an earlier write that is still on its way.
  pod->refused_since = event.refused ? std::min(pod->refused_since, state_.now) : Time::max();
  pod->was_in_doubt =
      !event.refused || (pod->was_in_doubt && state_.now < pod->refused_since + kLongestDoubt);
  pod->stage = pod->was_in_doubt ? Stage::kInDoubt : Stage::kRefused;
  Group& group = *pod->group;
  const std::string& node = state_.pods.node_name(*pod);
  if (event.blames_node && state_.refusals.strike(*pod, node, state_.now)) {
    plan_.notices.push_back(
        {Notice::Kind::kNodeSetAside, ref_of(*pod), node,
         "Binds to " + node + " keep being refused, so the job tries other nodes"});
  }
  const Diagnosis why(WaitReason::kSchedulerError,
                      cause::BindError{pod->name, node, event.message});
  auto* pause = std::get_if<BackingOff>(&group.state);
  if (pause == nullptr) {
    group.state = BackingOff{.why = why};
  } else if (!event.message.empty()) {
    pause->why = why;
  }
  state_.pods.changes().groups.insert(&group);
}

void Scheduler::Engine::apply(const EvictionFailed& event) {
  // Its budget may have counted its going already, and would then not change again.
  if (event.was_gone) {
    state_.budgets.refund(event.uid);
    news_.budgets = true;
    return;
  }
  TrackedPod* pod = state_.pods.find(event.uid);
  if (pod == nullptr || !pod->is_being_evicted) return;
  if (event.is_at_fault) pod->spared_until = state_.now + kSparedFor;
  state_.evictions.cancel(*pod);
  state_.run_times.note_spared(pod->uid);
  // Any plan may have counted on its going.
  for (const Hold* hold : state_.holds.all()) {
    if (hold->kind->is_plan) state_.pods.changes().groups.insert(hold->owner);
  }
}

void Scheduler::Engine::apply(const Policy& policy) {
  if (options_.policy != policy) state_.pods.touch_all_groups();
  options_.policy = policy;
  queues_.configure(policy);
}

void Scheduler::Engine::refresh_devices(DeviceTracker::Changes changes) {
  for (const std::string& name : changes.nodes) {
    // A device without a node of its own.
    news_.objects = news_.objects || name.empty();
    if (changes.redescribes_nodes) refresh_node(name);
    reconsider(name);
  }
  state_.pods.refresh_claims(std::move(changes));
}

// Does what events have left for the start of a cycle.
void Scheduler::Engine::catch_up(Time now) {
  state_.now = now;
  state_.run_times.advance(now);
  state_.refusals.sweep(now);
  handle_rejections();
  if (state_.cluster.take_stale_descriptions()) {
    for (NodeId id = 0; id < state_.cluster.id_limit(); ++id) {
      if (state_.cluster.exists(id)) apply(state_.cluster.state(id).node());
    }
  }
  if (DeviceTracker* devices = state_.cluster.devices()) refresh_devices(devices->take_changes());
  update_health();
  rebuild_queues();
  queues_.advance(now);
  state_.pods.users().advance(now);
  restore_past_use();
}

void Scheduler::Engine::rebuild_queues() {
  if (!queues_.rebuild()) return;
  state_.pods.touch_all_groups();
  for (const auto& pod : state_.pods.pods()) {
    if (pod->node != kNoNode) state_.pods.recharge(*pod);
  }
  std::vector<std::string> faults = queue_faults(queues_.specs());
  for (const std::string& fault : faults) {
    if (std::ranges::count(queue_faults_, fault) == 0)
      plan_.notices.push_back({.kind = Notice::Kind::kQueueMisconfigured, .message = fault});
  }
  queue_faults_ = std::move(faults);
}

}  // namespace platoon
