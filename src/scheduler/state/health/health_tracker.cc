#include "scheduler/state/health/health_tracker.h"

#include <fmt/format.h>

#include "scheduler/state/group.h"

namespace platoon {
namespace {

constexpr Duration kSoon = std::chrono::days(14);

bool is_unready(const Node& node) {
  const auto ready = std::ranges::find(node.conditions, "Ready", &NodeCondition::type);
  return is_down(node) || (ready != node.conditions.end() && ready->status != "True");
}

// The first that is not over.
const MaintenanceWindow* next_window(const Node& node, Time now) {
  const auto found = std::ranges::find_if(
      node.windows, [&](const MaintenanceWindow& one) { return now < one.end; });
  return found == node.windows.end() ? nullptr : &*found;
}

}  // namespace

// A node that joins, or that somebody has closed to work on it, is expected to be down.
void HealthTracker::observe(const Node* before, const Node& after) {
  changed_.insert(after.name);
  if (before != nullptr && !is_unready(*before) && is_unready(after) && !after.unschedulable &&
      !before->health.is_excluded())
    went_down_.insert(after.name);
}

void HealthTracker::observe_deletion(const std::string& node) {
  changed_.erase(node);
  if (records_.contains(node)) changed_.insert(node);
}

void HealthTracker::observe(const TrackedPod* before, const Pod& after) {
  const bool is_active = after.phase == PodPhase::kActive;
  note_device(after.uid, is_active && after.has_unhealthy_device ? after.node_name : "");
  if (is_active || before == nullptr || before->stage == Stage::kSucceeded ||
      after.node_name.empty())
    return;
  if (after.has_unhealthy_device) struck_.insert(after.node_name);
  if (!before->is_own || after.terminating || before->terminating) return;
  const int members = before->group == nullptr ? 1 : static_cast<int>(before->group->pods.size());
  if (after.phase == PodPhase::kSucceeded) return suspicions_.note_success(after.node_name);
  if (after.rejection.empty() && !after.was_disrupted && !log_.is_open(after.node_name))
    suspicions_.note_failure({job_name(*before), after.node_name, before->started, members});
}

void HealthTracker::observe_pod_deletion(const std::string& uid) { note_device(uid, ""); }

void HealthTracker::note_device(const std::string& uid, const std::string& node) {
  if (const auto known = device_pods_.extract(uid)) {
    device_nodes_.erase(device_nodes_.find(known.mapped()));
    changed_.insert(known.mapped());
  }
  if (node.empty()) return;
  device_pods_[uid] = node;
  device_nodes_.insert(node);
  changed_.insert(node);
}

void HealthTracker::forget_faults() {
  went_down_.clear();
  struck_.clear();
  suspicions_ = {};
}

std::vector<std::string> HealthTracker::update(const HealthPolicy& policy, const Cluster& cluster,
                                               Time now, Plan& plan) {
  if (const std::shared_ptr<const FaultHistory> stored = std::exchange(stored_, nullptr)) {
    log_.merge(*stored, now);
    for (const auto& [node, record] : stored->nodes) changed_.insert(node);
  }
  for (std::string& node : suspicions_.take_blamed(now)) {
    plan.notices.push_back(
        {Notice::Kind::kNodeSuspected,
         {},
         node,
         "Different jobs keep failing on " + node + ", so large gangs go elsewhere"});
    struck_.insert(std::move(node));
  }
  for (const std::string& node : std::exchange(struck_, {})) {
    faults_ += log_.open(node, now) ? 1 : 0;
    changed_.insert(node);
  }
  for (; !due_.empty() && due_.begin()->first <= now; due_.erase(due_.begin()))
    changed_.insert(due_.begin()->second);
  if (changed_.empty()) return {};

  const auto find = [&](const std::string& name) {
    const NodeId id = cluster.find(name);
    return id != kNoNode && cluster.exists(id) ? &cluster.state(id).node() : nullptr;
  };
  for (const std::string& name : changed_) {
    const Node* node = find(name);
    read(policy, node != nullptr ? *node : Node{.name = name}, now, plan);
  }
  went_down_.clear();
  apply_limit(policy, cluster, plan);
  std::vector<std::string> nodes;
  for (const std::string& name : std::exchange(changed_, {})) {
    if (conclude(policy, find(name), name, now)) nodes.push_back(name);
  }
  if (log_.take_has_changed())
    plan.fault_history = std::make_shared<const FaultHistory>(log_.history());
  return nodes;
}

void HealthTracker::read(const HealthPolicy& policy, const Node& node, Time now, Plan& plan) {
  const std::string& name = node.name;
  Record& record = records_[name];
  record.reading = read_signals(policy, node, device_nodes_.contains(name));
  const SignalReading& reading = record.reading;
  const bool has_gone_down =
      went_down_.contains(name) && reading.planned.action < HealthAction::kExclude;
  if (!reading.has_fault && !has_gone_down && !(is_unready(node) && log_.is_open(name))) {
    log_.close(name, now);
  } else if (log_.open(name, now)) {
    ++faults_;
    if (reading.has_fault)
      plan.notices.push_back({Notice::Kind::kNodeUnhealthy,
                              {},
                              name,
                              "The node " + name + " has " + reading.monitored.signal});
  }
  if (reading.monitored.action != HealthAction::kEvacuate) {
    record.wants_evacuation_since.reset();
  } else if (!record.wants_evacuation_since) {
    record.wants_evacuation_since = now;
  }
  // Excluding a node that is closed anyway costs nothing, but evacuating it does.
  const bool is_closed = node.unschedulable || is_down(node);
  if (reading.monitored.action >= (is_closed ? HealthAction::kReplace : HealthAction::kExclude)) {
    accused_.insert(name);
  } else {
    accused_.erase(name);
    excluded_.erase(name);
  }
}

// Those that are excluded stay so, and the others follow by name. The limit holds for the GPU nodes
// by themselves too, since they may be few among all.
void HealthTracker::apply_limit(const HealthPolicy& policy, const Cluster& cluster, Plan& plan) {
  const auto share_of = [&](int64_t nodes) {
    return std::max<int64_t>(nodes * policy.most_excluded_percent / 100, 1);
  };
  int64_t left = share_of(cluster.size());
  int64_t left_with_gpus = share_of(cluster.gpu_usage().nodes);
  std::vector<std::string> in_turn(accused_.begin(), accused_.end());
  std::stable_partition(in_turn.begin(), in_turn.end(),
                        [&](const std::string& name) { return excluded_.contains(name); });
  for (const std::string& name : in_turn) {
    const bool has_gpus = cluster.state(cluster.find(name)).gpus() > 0;
    const bool goes = left > 0 && (!has_gpus || left_with_gpus > 0);
    left -= goes ? 1 : 0;
    left_with_gpus -= goes && has_gpus ? 1 : 0;
    if (goes ? excluded_.insert(name).second : excluded_.erase(name) > 0) changed_.insert(name);
  }
  const bool was_at_limit = std::exchange(is_at_limit_, accused_.size() > excluded_.size());
  if (is_at_limit_ == was_at_limit) return;
  changed_.insert(excluded_.begin(), excluded_.end());
  if (!is_at_limit_) return;
  plan.notices.push_back(
      {.kind = Notice::Kind::kExclusionLimit,
       .message = fmt::format(
           "Monitors call {} of {} nodes unhealthy, and may be wrong. The limit of {} excluded "
           "node(s) is reached, so the others are only avoided, and none is evacuated",
           accused_.size(), cluster.size(), excluded_.size())});
}

// Returns whether its health has changed.
bool HealthTracker::conclude(const HealthPolicy& policy, const Node* node, const std::string& name,
                             Time now) {
  Record& record = records_[name];
  std::optional<Time> due = log_.review(name, now);
  SignalReading::Finding worst = record.reading.monitored;
  if (accused_.contains(name) && !excluded_.contains(name)) worst.action = HealthAction::kAvoid;
  if (worst.action == HealthAction::kEvacuate) {
    const Time from = record.wants_evacuation_since.value_or(now) + policy.evacuate_after;
    if (now < from) due = earliest(due, from);
    if (now < from) worst.action = HealthAction::kReplace;
    if (is_at_limit_) worst.action = HealthAction::kExclude;
  }
  if (record.reading.planned.action > worst.action) worst = record.reading.planned;

  NodeHealth health{.risk = log_.risk(name, now)};
  if (const MaintenanceWindow* window = node == nullptr ? nullptr : next_window(*node, now)) {
    const bool is_vague = window->start == Time::max();
    const HealthAction action = is_vague               ? HealthAction::kAvoid
                                : window->start <= now ? HealthAction::kExclude
                                                       : HealthAction::kNone;
    if (action > worst.action) worst = {action, NodeHealth::kMaintenance};
    if (!is_vague && now < window->start) health.closes_at = window->start;
    health.closes_soon = health.closes_at && *health.closes_at <= now + kSoon;
    const Time next = !health.closes_at    ? window->end
                      : health.closes_soon ? window->start
                                           : window->start - kSoon;
    if (next != Time::max()) due = earliest(due, next);
  }
  health.action = worst.action;
  health.signal = std::move(worst.signal);

  if (record.due) due_.erase({*record.due, name});
  if (due) due_.emplace(*due, name);
  record.due = due;
  const bool has_changed = std::exchange(record.health, health) != health;
  if (!due && health == NodeHealth()) records_.erase(name);
  return has_changed;
}

std::optional<Time> HealthTracker::next_update() const {
  return due_.empty() ? std::nullopt : std::optional(due_.begin()->first);
}

NodeHealth HealthTracker::of(const std::string& node) const {
  const auto found = records_.find(node);
  return found == records_.end() ? NodeHealth() : found->second.health;
}

void HealthTracker::report(Stats& stats) const {
  // Within about a week of its return from one fault.
  constexpr int kProbation = 4;
  Stats::Health& counts = stats.health;
  for (const auto& [name, record] : records_) {
    const NodeHealth& health = record.health;
    counts.excluded += health.is_excluded() ? 1 : 0;
    counts.avoided += health.action == HealthAction::kAvoid ? 1 : 0;
    counts.on_probation += health.risk >= kProbation && !log_.is_open(name) ? 1 : 0;
    counts.before_maintenance += health.closes_at ? 1 : 0;
  }
  counts.over_limit = static_cast<int>(accused_.size() - excluded_.size());
  counts.faults = faults_;
}

}  // namespace platoon
