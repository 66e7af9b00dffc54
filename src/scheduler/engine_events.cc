#include <algorithm>

#include "model/check.h"
#include "scheduler/engine.h"

namespace platoon {
namespace {

// After a refused eviction, other victims get their turn.
constexpr Duration kSparedFor = std::chrono::seconds(60);

SchedulerOptions with_queues(SchedulerOptions options, QueueTree& queues) {
  PLATOON_CHECK(!options.profiles.empty());
  options.profiles[0].reserves.push_back(&queues);
  options.profiles[0].watches.push_back(&queues);
  for (Profile& profile : options.profiles) profile.constraints.push_back(&queues);
  return options;
}

bool is_down(const Node& node) {
  return std::ranges::any_of(node.taints, [](const Taint& taint) {
    return taint.key == "node.kubernetes.io/not-ready" ||
           taint.key == "node.kubernetes.io/unreachable";
  });
}

}  // namespace

Scheduler::Engine::Engine(SchedulerOptions options)
    : queues_(options.gpu_resources),
      options_(with_queues(std::move(options), queues_)),
      cluster_(options_),
      pod_cache_(cluster_, options_, queues_),
      index_(cluster_),
      backlog_(queues_),
      holds_(cluster_, pod_cache_.changes().relieved_nodes),
      healer_(cluster_, pod_cache_, holds_, plan_),
      contention_(cluster_, pod_cache_, holds_, queues_, backlog_, plan_),
      reporter_(cluster_, index_, holds_) {
  queues_.configure(options_.policy);
  queues_.rebuild(cluster_);
}

void Scheduler::Engine::apply(Node node) {
  cluster_.describe(node);
  node.is_set_aside = quarantine_.holds(node.name);
  const NodeId known = is_down(node) ? cluster_.find(node.name) : kNoNode;
  if (known != kNoNode && cluster_.exists(known) && !is_down(cluster_.state(known).node()))
    healer_.warn_of(cluster_.state(known));
  const NodeId id = cluster_.set_node(std::move(node));
  if (id == kNoNode) return;
  pod_cache_.changes().relieved_nodes.insert(id);
  // A plan that counts on the node is made again.
  for (Group* owner : holds_.owners_of([&](const Hold& hold) {
         return hold.kind == Hold::Kind::kVictims && hold.has_any_of({id});
       })) {
    pod_cache_.changes().groups.insert(owner);
  }
}

void Scheduler::Engine::apply(const NodeDeleted& event) {
  const NodeId id = cluster_.find(event.name);
  if (id == kNoNode) return;
  for (Group* owner : holds_.drop_on(id)) pod_cache_.changes().groups.insert(owner);
  cluster_.delete_node(event.name);
}

void Scheduler::Engine::refresh_node(const std::string& name) {
  const NodeId id = cluster_.find(name);
  if (id != kNoNode && cluster_.exists(id)) apply(cluster_.state(id).node());
}

void Scheduler::Engine::apply(Pod&& pod) {
  const TrackedPod* known = pod.rejection.empty() ? nullptr : pod_cache_.find(pod.uid);
  if (known != nullptr && known->is_own && !pod.node_name.empty()) {
    const auto kind = pod.rejection.starts_with("OutOf") || pod.rejection == "NodePorts"
                          ? Notice::Kind::kConflict
                          : Notice::Kind::kRejected;
    rejections_.push_back(
        {kind, ref_of(*known), pod.node_name,
         "The kubelet of " + pod.node_name + " rejected the pod: " + pod.rejection});
  }
  pod_cache_.set_pod(std::move(pod));
}

void Scheduler::Engine::handle_rejections() {
  // A gang's members fail together, from one cause.
  std::set<std::string> struck;
  for (Notice& notice : std::exchange(rejections_, {})) {
    const std::string node = notice.node;
    const bool counts =
        struck.insert(node + ' ' + (notice.pod.group.empty() ? notice.pod.uid : notice.pod.group))
            .second;
    plan_.notices.push_back(std::move(notice));
    if (!counts || !quarantine_.strike(node, now_)) continue;
    plan_.notices.push_back({Notice::Kind::kNodeSetAside,
                             {},
                             node,
                             "The kubelet of " + node +
                                 " keeps rejecting pods, so the node is set aside for 10 minutes"});
    refresh_node(node);
  }
  for (const std::string& node : quarantine_.release(now_)) refresh_node(node);
}

void Scheduler::Engine::apply(const ObjectChange& change) {
  if (change.is<QueueSpec>() && !options_.has_queues) return;
  pod_cache_.observe(change);
  contention_.observe(change);
  has_new_objects_ = cluster_.observe(change) || has_new_objects_;
}

void Scheduler::Engine::apply(const BindFailed& event) {
  TrackedPod* pod = pod_cache_.find(event.uid);
  if (pod == nullptr || pod->stage != Stage::kBinding) return;
  // A refusal says nothing of an earlier write that is still on its way.
  pod->was_in_doubt = pod->was_in_doubt || !event.refused;
  pod->stage = pod->was_in_doubt ? Stage::kInDoubt : Stage::kRefused;
  Group& group = *pod->group;
  if (!group.setback || !event.message.empty()) {
    const std::string& node = cluster_.state(pod->node).node().name;
    group.setback = {WaitReason::kSchedulerError,
                     "Binding " + pod->name + " to " + node + " failed" +
                         (event.message.empty() ? "" : ": " + event.message)};
  }
  group.has_new_failure = true;
  pod_cache_.changes().groups.insert(&group);
}

void Scheduler::Engine::apply(const EvictionFailed& event) {
  TrackedPod* pod = pod_cache_.find(event.uid);
  if (pod == nullptr || !pod->is_evicted) return;
  if (event.is_at_fault) pod->spared_until = now_ + kSparedFor;
  if (pod->was_preempted) contention_.budgets().spend(*pod, -1);
  pod_cache_.pardon(*pod);
  for (Group* owner :
       holds_.owners_of([](const Hold& hold) { return hold.kind == Hold::Kind::kVictims; }))
    pod_cache_.changes().groups.insert(owner);
}

void Scheduler::Engine::apply(const Policy& policy) {
  if (std::exchange(options_.policy, policy).evicts != policy.evicts) pod_cache_.touch_all_groups();
  queues_.configure(policy);
}

void Scheduler::Engine::refresh_devices(DeviceTracker::Changes changes) {
  for (const std::string& name : changes.nodes) {
    // A device without a node of its own.
    has_new_objects_ = has_new_objects_ || name.empty();
    const NodeId id = cluster_.find(name);
    if (id == kNoNode || !cluster_.exists(id)) continue;
    if (changes.is_everything) refresh_node(name);
    cluster_.touch(id);
    pod_cache_.changes().relieved_nodes.insert(id);
  }
  pod_cache_.refresh_claims(std::move(changes));
}

// Does what events have left for the start of a cycle.
void Scheduler::Engine::catch_up() {
  queues_.advance(now_);
  handle_rejections();
  if (cluster_.take_stale_descriptions()) {
    for (NodeId id = 0; id < cluster_.id_limit(); ++id) {
      if (cluster_.exists(id)) apply(cluster_.state(id).node());
    }
  }
  if (DeviceTracker* devices = cluster_.devices()) refresh_devices(devices->take_changes());
  if (queues_.rebuild(cluster_)) pod_cache_.reassign_accounts();
}

}  // namespace platoon
