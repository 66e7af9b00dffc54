#include "sim/virtual_cluster.h"

#include <algorithm>

namespace platoon {

// It keeps the uid, since its volumes may belong to that.
Pod successor_of(Pod pod, Time now) {
  pod.node_name.clear();
  pod.terminating = false;
  pod.created = pod.started = now;
  pod.leaves_by.reset();
  pod.started_with = 0;
  pod.checkpoint = pod.evict_at = Time::min();
  return pod;
}

VirtualCluster::VirtualCluster(SchedulerOptions scheduler, Options options)
    : options_(std::move(options)),
      server_([this](Event event) { on_change(std::move(event)); },
              options_.stores_pods
                  ? ApiServer::PodLookup()
                  : [this](const std::string& uid) { return scheduler_->find_pod(uid); }),
      now_(options_.start),
      last_progress_(options_.start) {
  start_scheduler(std::move(scheduler));
}

void VirtualCluster::start_scheduler(SchedulerOptions options) {
  scheduler_.emplace(std::move(options));
  if (options_.has_node_agents) agents_.emplace(server_, *scheduler_);
}

void VirtualCluster::restart_scheduler(SchedulerOptions options) {
  start_scheduler(std::move(options));
  for (Event& event : server_.list()) scheduler_->apply(std::move(event));
}

void VirtualCluster::apply(Event event) {
  auto* pod = std::get_if<Pod>(&event);
  if (pod != nullptr && pod->phase == PodPhase::kActive) claims_.make_claims(*pod);
  auto* node = std::get_if<Node>(&event);
  if (node != nullptr && agents_) agents_->keep_holders(*node);
  server_.apply(std::move(event));
}

void VirtualCluster::load(Snapshot snapshot) {
  for (PodGate& gate : snapshot.gates) gates_.add(std::move(gate));
  for (ObjectChange& change : snapshot.objects) apply(std::move(change));
  for (Node& node : snapshot.nodes) apply(std::move(node));
  for (Pod& pod : snapshot.pods) apply(std::move(pod));
  gates_.open_gates(server_);
}

void VirtualCluster::complete_pod(const std::string& uid) {
  const Pod* stored = server_.find_pod(uid);
  if (stored == nullptr) return;
  Pod pod = *stored;
  pod.phase = PodPhase::kSucceeded;
  server_.apply(std::move(pod));
}

void VirtualCluster::on_change(Event event) {
  if (options_.on_change) options_.on_change(event);
  if (const auto* change = std::get_if<ObjectChange>(&event)) claims_.observe(*change);
  if (const auto* gone = std::get_if<PodDeleted>(&event)) on_pod_end(gone->uid);
  const auto* pod = std::get_if<Pod>(&event);
  if (pod != nullptr && pod->phase != PodPhase::kActive) on_pod_end(pod->uid);
  if (pod != nullptr) gates_.observe(*pod);
  scheduler_->apply(std::move(event));
}

void VirtualCluster::on_pod_end(const std::string& uid) {
  if (agents_) agents_->stop_pod(uid);
  claims_.release_claims(uid);
}

Plan VirtualCluster::cycle() {
  Plan plan = decide();
  carry_out(plan);
  return plan;
}

void VirtualCluster::carry_out(const Plan& plan) {
  for (const Preparation& preparation : plan.preparations) {
    if (const auto* write = std::get_if<ClaimWrite>(&preparation)) server_.write(*write);
    if (const auto* write = std::get_if<VolumeWrite>(&preparation)) bind_volume(*write, server_);
  }

  for (const StartNote& note : plan.notes) server_.write(note);
  for (const NoticeWrite& notice : plan.eviction_notices) server_.write(notice);
  for (const Bind& bind : plan.binds) server_.bind(bind, now_);
  const NodeAgents::Grants grants =
      agents_ ? agents_->start_pods(plan.binds) : NodeAgents::Grants();
  for (const Bind& bind : plan.binds) {
    last_progress_ = now_;
    const auto grant = grants.empty() ? grants.end() : grants.find(bind.pod.key());
    if (options_.on_bind) options_.on_bind(bind, grant == grants.end() ? 0 : grant->second);
  }

  gates_.open_gates(server_);

  // Only a later engine has a use for the nominations.
  if (options_.stores_pods) {
    for (const Wait& wait : plan.waits) nominate(wait);
  }

  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) {
      server_.evict(victim.pod.uid, options_.grace_period, now_);
      if (options_.on_evict) options_.on_evict(victim);
    }
  }

  is_settled_ = plan.preparations.empty() && plan.binds.empty() && plan.evictions.empty() &&
                plan.eviction_notices.empty() && !plan.is_unfinished;
  wake_at_ = plan.wake_at;
  // A timer that is due and has changed nothing must not stop the clock.
  if (wake_at_ && *wake_at_ <= now_) wake_at_ = now_ + std::chrono::seconds(1);
}

void VirtualCluster::nominate(const Wait& wait) {
  const Pod* stored = server_.find_pod(wait.pod.uid);
  if (stored == nullptr || stored->nominated_node == wait.nominated_node) return;
  Pod pod = *stored;
  pod.nominated_node = wait.nominated_node;
  server_.apply(std::move(pod));
}

void VirtualCluster::schedule(ScheduledEvent event) {
  event.time = std::max(event.time, now_);
  events_.add(std::move(event));
}

void VirtualCluster::advance_to(Time time) {
  for (auto next = events_.next_time(); next && *next <= time; next = events_.next_time()) {
    now_ = *next;
    last_progress_ = now_;
    events_.play_next();
  }
  now_ = time;
}

bool VirtualCluster::advance(Time limit) {
  std::optional<Time> next = events_.next_time();
  const std::optional<Time> wake_at = is_settled_ ? wake_at_ : now_;
  if (wake_at && (next || *wake_at <= last_progress_ + kPatience)) next = earliest(next, wake_at);
  if (!next || *next > limit) return false;
  advance_to(std::max(*next, now_));
  return true;
}

}  // namespace platoon
