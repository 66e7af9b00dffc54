// An engine's state as a value, and an engine from such a value.

#include <algorithm>
#include <any>

#include "scheduler/engine/engine.h"

namespace platoon {

struct EngineSnapshot {
  struct SavedPod {
    Pod pod;
    bool is_own = false;
    Time spared_until;
    bool seems_endless = false;
  };

  struct SavedGroup {
    std::string key;
    GroupState state;
    Group::History history;
    // These are for a keeper.
    std::string job;
    std::string queue;
    int64_t negated_priority = 0;
  };

  struct SavedHold {
    struct Seat {
      Pod pod;
      std::string node;
      std::string queue;
      size_t job;
    };

    const HoldKind* kind = nullptr;
    std::string owner;
    TimeSpan span;
    std::vector<Seat> seats;
  };

  Time now;
  Policy policy;
  std::vector<ObjectChange> objects;
  std::vector<Node> nodes;
  std::vector<SavedPod> pods;
  std::vector<SavedGroup> groups;
  std::vector<SavedHold> holds;
  std::map<std::string, QueueTree::History> queues;
  std::vector<PastUse> users;
  Quarantine quarantine;
  Rejections::Records job_rejections;
  std::vector<Pod> nominees;
  BindRefusals refusals;
  HealthTracker health;
  Reservations reservations;
  RunTimes run_times;
  MoveLog moves;
  std::vector<std::any> actions;
};

std::shared_ptr<const EngineSnapshot> Scheduler::Engine::snapshot() const {
  EngineSnapshot saved{.now = state_.now,
                       .policy = options_.policy,
                       .queues = queues_.history(),
                       .users = state_.pods.users().history(),
                       .quarantine = quarantine_,
                       .job_rejections = job_rejections_.records,
                       .nominees = nominations_.pods(),
                       .refusals = state_.refusals,
                       .health = state_.health,
                       .reservations = state_.reservations,
                       .run_times = state_.run_times,
                       .moves = state_.moves};
  Contents all = contents();
  saved.objects = std::move(all.objects);
  saved.nodes = std::move(all.nodes);
  for (Pod& pod : all.pods) {
    const TrackedPod& own = *state_.pods.find(pod.uid);
    saved.pods.push_back({std::move(pod), own.is_own, own.spared_until, own.seems_endless});
  }
  // Hash order must not reach the plugins.
  std::ranges::sort(saved.objects, {},
                    [](const ObjectChange& one) { return std::tie(one.kind, one.key); });
  std::ranges::sort(saved.pods, {},
                    [](const auto& one) { return std::tie(one.pod.created, one.pod.uid); });

  for (const auto& group : state_.pods.groups()) {
    saved.groups.push_back(
        {group->key, group->state, group->history, group->is_keeper ? group->name() : "",
         group->queue == nullptr ? "" : group->queue->spec.name, group->order.negated_priority});
  }
  for (const Hold* hold : state_.holds.all()) {
    auto& copy = saved.holds.emplace_back(
        EngineSnapshot::SavedHold{hold->kind, hold->owner->key, hold->span});
    for (const TrackedPod& pod : hold->placeholders) {
      copy.seats.push_back({pod, state_.pods.node_name(pod),
                            pod.charged_to == nullptr ? "" : pod.charged_to->spec.name, pod.job});
    }
  }
  for (const auto& action : actions_) saved.actions.push_back(action->save());
  return std::make_shared<const EngineSnapshot>(std::move(saved));
}

void Scheduler::Engine::restore(const EngineSnapshot& snapshot) {
  quarantine_ = snapshot.quarantine;
  job_rejections_.records = snapshot.job_rejections;
  state_.refusals = snapshot.refusals;
  state_.health = snapshot.health;
  state_.reservations = snapshot.reservations;
  state_.run_times = snapshot.run_times;
  state_.moves = snapshot.moves;
  apply(snapshot.policy);
  for (const ObjectChange& change : snapshot.objects) apply(change);
  for (const Node& node : snapshot.nodes) apply(node);
  for (const EngineSnapshot::SavedPod& saved : snapshot.pods) {
    state_.pods.set_pod(Pod(saved.pod), saved.is_own);
    TrackedPod* pod = state_.pods.find(saved.pod.uid);
    if (pod == nullptr) continue;
    pod->spared_until = saved.spared_until;
    pod->seems_endless = saved.seems_endless;
  }
  for (const Pod& pod : snapshot.nominees) follow_nomination(pod.uid, pod);
  catch_up(snapshot.now);
  queues_.restore(snapshot.queues, snapshot.now);
  state_.pods.users().restore(snapshot.users, snapshot.now);
  queues_.take_stock();

  // A lone pod whose bind was out is bound here, and has no group.
  const PodCache::Groups& groups = state_.pods.groups();
  for (const EngineSnapshot::SavedGroup& saved : snapshot.groups) {
    if (!saved.job.empty()) {
      Group& keeper = state_.pods.keeper_for(saved.job);
      keeper.profile = &options_.profiles.front();
      keeper.queue = queues_.queue_for(saved.queue, keeper.ns);
      keeper.order.negated_priority = saved.negated_priority;
    }
    const auto group = groups.find(saved.key);
    if (group == groups.end()) continue;
    (*group)->state = saved.state;
    (*group)->history = saved.history;
  }
  for (const EngineSnapshot::SavedHold& saved : snapshot.holds) {
    const auto owner = groups.find(saved.owner);
    if (owner == groups.end()) continue;
    Hold& hold = state_.holds.add(**owner, *saved.kind, saved.span, {});
    for (const auto& [pod, node, queue, job] : saved.seats) {
      TrackedPod placeholder{pod};
      placeholder.job = job;
      placeholder.requests = state_.cluster.amounts_of(pod.demand);
      if (!queue.empty()) placeholder.charged_to = queues_.queue_for(queue, pod.ns);
      state_.holds.extend(hold, {{{&placeholder, state_.cluster.find(node)}}});
    }
  }
  for (size_t i = 0; i < actions_.size(); ++i) actions_[i]->restore(snapshot.actions[i]);
}

}  // namespace platoon
