#include "faults/made_up_cluster.h"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace platoon::test {

void MadeUpCluster::add_node(Node node) {
  if (has_claims) {
    set_amount(node.allocatable, kNvidiaGpu, 0);
    logs[kSlices].push_back({MadeUpClaims::slice_of(node.name, 8)});
  }
  logs[kNodes].push_back({nodes[node.name] = node});
}

void MadeUpCluster::lose_node(const std::string& name) {
  nodes.erase(name);
  logs[kNodes].push_back({NodeDeleted{name}});
  logs[kSlices].push_back({ObjectChange{DeviceSlice::kKind, name}});
}

Observation MadeUpCluster::observe(const Pod& pod) const {
  const Status& status = statuses_.at(pod.uid);
  return {pod, std::to_string(status.version),
          status.has_condition ? std::string(to_string(status.wait.reason)) : "",
          status.wait.message};
}

void MadeUpCluster::set_pod(const Pod& pod) {
  ++statuses_[pod.uid].version;
  logs[kPods].push_back(observe(pods[pod.uid] = pod));
}

void MadeUpCluster::delete_pod(const std::string& uid) {
  logs[kPods].push_back({PodDeleted{uid}});
  pods.erase(std::string(uid));
}

void MadeUpCluster::terminate(Pod pod, Time now) {
  if (pod.node_name.empty()) return delete_pod(pod.uid);
  if (std::exchange(pod.terminating, true)) return;
  pod.leaves_by = now + std::chrono::seconds(30);
  set_pod(pod);
}

void MadeUpCluster::end_job(const std::string& name, Time now) {
  for (const auto& [uid, pod] : std::map(pods)) {
    if (pod.controller->name == name) terminate(pod, now);
  }
  jobs.erase(std::string(name));
}

int MadeUpCluster::bind(const Bind& bind, Time now) {
  const auto found = pods.find(bind.pod.uid);
  if (found == pods.end()) return 404;
  Pod pod = found->second;
  if (!pod.node_name.empty()) return 409;
  pod.node_name = bind.node;
  pod.nominated_node.clear();
  pod.started = now;
  statuses_[pod.uid].has_condition = false;
  set_pod(pod);
  return 201;
}

int MadeUpCluster::evict(const EvictionWrite& write, Time now) {
  const auto found = pods.find(write.victim.pod.uid);
  if (found == pods.end()) return 404;
  if (write.is_dry_run) return 201;
  ++evictions;
  terminate(found->second, now);
  return 201;
}

int MadeUpCluster::carry_out(const Write& write, Time now) {
  if (const auto* binding = std::get_if<Bind>(&write)) return bind(*binding, now);
  if (const auto* eviction = std::get_if<EvictionWrite>(&write)) return evict(*eviction, now);
  if (const auto* claim = std::get_if<Preparation>(&write))
    return claims.carry_out(std::get<ClaimWrite>(*claim));
  const auto* condition = std::get_if<ConditionWrite>(&write);
  if (condition == nullptr) return 201;
  const auto found = pods.find(condition->pod.uid);
  if (found == pods.end()) return 404;
  Status& status = statuses_[found->first];
  if (std::to_string(status.version) != condition->version) return 409;
  if (!found->second.node_name.empty()) throw std::logic_error("a bound pod was marked as waiting");
  status.wait = condition->status;
  status.has_condition = true;
  found->second.nominated_node = condition->nominated_node;
  set_pod(found->second);
  return 200;
}

void MadeUpCluster::tick(Dice& dice, Time now) {
  std::vector<std::string> gone;
  std::set<std::string> present;
  for (const auto& [uid, pod] : pods) {
    const bool is_orphan = !pod.node_name.empty() && !nodes.contains(pod.node_name);
    if ((pod.terminating || is_orphan || pod.phase == PodPhase::kFailed) &&
        (dice.chance(30) || pod.leaves_by.value_or(Time::max()) <= now)) {
      gone.push_back(uid);
    } else if (!pod.terminating && pod.phase != PodPhase::kFailed) {
      present.insert(pod.name);
    }
  }
  for (const std::string& uid : gone) delete_pod(uid);
  claims.collect(pods, dice);
  for (const auto& [name, job] : jobs) {
    for (const Pod& member : job.members) {
      if (present.contains(member.name) || !dice.chance(70)) continue;
      Pod pod = member;
      pod.uid = pod.name + '#' + std::to_string(++made_);
      pod.created = now;
      statuses_[pod.uid].gpus = job.gpus;
      if (has_claims) claims.make_for(pod, job.gpus);
      set_pod(pod);
    }
  }
}

std::vector<Observation> MadeUpCluster::list() const {
  std::vector<Observation> all = claims.list();
  for (const auto& [uid, pod] : pods) all.push_back(observe(pod));
  for (const auto& [name, node] : nodes) {
    all.push_back({node});
    if (has_claims) all.push_back({MadeUpClaims::slice_of(name, 8)});
  }
  return all;
}

int64_t MadeUpCluster::gpus_on(const std::string& node) const {
  int64_t sum = 0;
  for (const auto& [uid, pod] : pods) {
    if (pod.node_name == node && pod.phase == PodPhase::kActive) sum += statuses_.at(uid).gpus;
  }
  return sum;
}

std::vector<const Pod*> MadeUpCluster::members_of(const std::string& job, bool bound) const {
  std::vector<const Pod*> found;
  for (const auto& [uid, pod] : pods) {
    if (pod.controller->name == job && !pod.terminating && pod.phase == PodPhase::kActive &&
        pod.node_name.empty() != bound)
      found.push_back(&pod);
  }
  return found;
}

}  // namespace platoon::test
