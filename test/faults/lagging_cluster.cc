#include "faults/lagging_cluster.h"

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>

#include "model/workload.h"

namespace platoon::test {
namespace {

constexpr Duration kGracePeriod = std::chrono::seconds(30);
constexpr int kTooManyRequests = 429;

template <class T>
bool is_change_of(const Event& event) {
  const auto* change = std::get_if<ObjectChange>(&event);
  return change != nullptr && change->is<T>();
}

}  // namespace

LaggingCluster::LaggingCluster(bool has_claims) : has_claims(has_claims) {
  server.apply(ObjectChange::of("gpu", DeviceClass()));
}

void LaggingCluster::log(Event event) {
  Log kind = kNodes;
  if (const auto* pod = std::get_if<Pod>(&event)) {
    ++statuses_[pod->uid].version;
    kind = kPods;
  }
  if (std::holds_alternative<PodDeleted>(event)) kind = kPods;
  if (std::holds_alternative<ObjectChange>(event))
    kind = is_change_of<DeviceClaim>(event) ? kClaims : kSlices;
  if (is_change_of<DisruptionBudget>(event)) kind = kBudgets;
  logs[kind].push_back(observe(std::move(event)));
}

Observation LaggingCluster::observe(Event event) const {
  const auto* pod = std::get_if<Pod>(&event);
  if (pod == nullptr) return {std::move(event)};
  const PodStatus& status = statuses_.at(pod->uid);
  const bool waits = status.has_condition && pod->node_name.empty();
  return {std::move(event), std::to_string(status.version),
          waits ? std::string(to_string(status.wait.reason)) : "", status.wait.message};
}

std::vector<Observation> LaggingCluster::list() const {
  std::vector<Event> events = server.list();
  // The harder order: the claims and the nodes are known before their devices.
  std::stable_partition(events.begin(), events.end(), std::not_fn(is_change_of<DeviceSlice>));
  std::vector<Observation> all;
  all.reserve(events.size());
  for (Event& event : events) all.push_back(observe(std::move(event)));
  return all;
}

void LaggingCluster::add_node(Node node) {
  if (has_claims) {
    set_amount(node.allocatable, kNvidiaGpu, 0);
    DeviceSlice slice{.driver = "gpu.nvidia.com", .pool = node.name, .node = node.name};
    for (int i = 0; i < 8; ++i)
      slice.devices.push_back({.name = std::to_string(i), .node = node.name});
    server.apply(ObjectChange::of(node.name, std::move(slice)));
  }
  server.apply(std::move(node));
}

void LaggingCluster::lose_node(const std::string& name) {
  server.apply(NodeDeleted{name});
  server.apply(ObjectChange{DeviceSlice::kKind, name});
}

void LaggingCluster::add_budget(const ObjectChange& budget) {
  full_budgets_[budget.key] = budget.as<DisruptionBudget>()->allowed;
  server.apply(budget);
}

void LaggingCluster::end_job(const std::string& name, Time now) {
  for (const auto& [uid, pod] : std::map(pods())) {
    if (pod.controller->name == name) server.evict(uid, kGracePeriod, now);
  }
  jobs.erase(std::string(name));
}

int LaggingCluster::carry_out(const Write& write, Time now) {
  if (const auto* bind = std::get_if<Bind>(&write)) return server.bind(*bind, now);
  if (const auto* eviction = std::get_if<EvictionWrite>(&write)) return evict(*eviction, now);
  if (const auto* claim = std::get_if<Preparation>(&write))
    return server.write(std::get<ClaimWrite>(*claim));
  if (const auto* condition = std::get_if<ConditionWrite>(&write)) return set_condition(*condition);
  if (const auto* check = std::get_if<OwnerCheck>(&write))
    return server.find<Workload>(check->key) == nullptr ? ApiServer::kNotFound : ApiServer::kOk;
  if (const auto* note = std::get_if<StartNote>(&write)) return server.write(*note);
  if (const auto* notice = std::get_if<NoticeWrite>(&write)) return server.write(*notice);
  return ApiServer::kOk;
}

int LaggingCluster::evict(const EvictionWrite& write, Time now) {
  if (!pods().contains(write.victim.pod.uid)) return ApiServer::kNotFound;
  const Pod& pod = pods().at(write.victim.pod.uid);
  for (const auto& [key, full] : full_budgets_) {
    DisruptionBudget budget = *server.find<DisruptionBudget>(key);
    const bool runs = !pod.node_name.empty() && !pod.terminating && pod.phase == PodPhase::kActive;
    if (!runs || !budget.selector->matches(pod.labels)) continue;
    if (budget.allowed == 0) return kTooManyRequests;
    --budget.allowed;
    if (!write.is_dry_run) server.apply(ObjectChange::of(key, std::move(budget)));
  }
  if (write.is_dry_run) return ApiServer::kOk;
  ++evictions;
  return server.evict(write.victim.pod.uid, kGracePeriod, now);
}

int LaggingCluster::set_condition(const ConditionWrite& write) {
  if (!pods().contains(write.pod.uid)) return ApiServer::kNotFound;
  Pod pod = pods().at(write.pod.uid);
  PodStatus& status = statuses_.at(pod.uid);
  if (std::to_string(status.version) != write.version) return ApiServer::kConflict;
  if (!pod.node_name.empty()) throw std::logic_error("a bound pod was marked as waiting");
  status.wait = write.status;
  status.has_condition = true;
  pod.nominated_node = write.nominated_node;
  server.apply(std::move(pod));
  return ApiServer::kOk;
}

void LaggingCluster::tick(Dice& dice, Time now) {
  std::vector<std::string> gone;
  std::set<std::string> present;
  std::set<std::string> leaving;
  for (const auto& [uid, pod] : pods()) {
    const bool is_orphan = !pod.node_name.empty() && !nodes().contains(pod.node_name);
    if (pod.terminating) leaving.insert(pod.name);
    if ((pod.terminating || is_orphan || pod.phase == PodPhase::kFailed) &&
        !dead_nodes.contains(pod.node_name) &&
        (dice.chance(30) || pod.leaves_by.value_or(Time::max()) <= now)) {
      gone.push_back(uid);
    } else if (!pod.terminating && pod.phase != PodPhase::kFailed) {
      present.insert(pod.name);
    }
  }
  for (const std::string& uid : gone) delete_pod(uid);
  collect_claims(dice);
  refill_budgets(dice);
  for (const auto& [name, job] : jobs) {
    for (const Pod& member : job.members) {
      if (job.waits_for_exits && leaving.contains(member.name)) continue;
      if (!present.contains(member.name) && dice.chance(70)) create_pod(member, job.gpus, now);
    }
  }
}

// A budget's status counts its pods, so it changes even if it allows as many evictions as before.
void LaggingCluster::delete_pod(const std::string& uid) {
  const Labels labels = pods().at(uid).labels;
  server.apply(PodDeleted{uid});
  for (const auto& [key, full] : full_budgets_) {
    DisruptionBudget budget = *server.find<DisruptionBudget>(key);
    if (budget.selector->matches(labels)) server.apply(ObjectChange::of(key, std::move(budget)));
  }
}

void LaggingCluster::refill_budgets(Dice& dice) {
  for (const auto& [key, full] : full_budgets_) {
    DisruptionBudget budget = *server.find<DisruptionBudget>(key);
    if (budget.allowed == full || dice.chance(70)) continue;
    ++budget.allowed;
    server.apply(ObjectChange::of(key, std::move(budget)));
  }
}

void LaggingCluster::collect_claims(Dice& dice) {
  std::vector<std::string> gone;
  for (const auto& [key, object] : claims()) {
    if (!pods().contains(server.find<DeviceClaim>(key)->controller_uid) && dice.chance(60))
      gone.push_back(key);
  }
  for (const std::string& key : gone) server.apply(ObjectChange{DeviceClaim::kKind, key});
}

void LaggingCluster::create_pod(Pod pod, int gpus, Time now) {
  pod.uid = pod.name + '#' + std::to_string(++made_);
  pod.created = now;
  statuses_[pod.uid].gpus = gpus;
  if (has_claims) {
    pod.device_claims = {{"gpus", pod.uid, "template"}};
    DeviceClaim claim{.uid = pod.uid, .controller_uid = pod.uid};
    claim.wish.requests = {{{.name = "gpus", .device_class = "gpu", .count = gpus}}};
    server.put_claim(pod.ns + '/' + pod.uid, std::move(claim));
  }
  server.apply(std::move(pod));
}

const DeviceClaim& LaggingCluster::claim_of(const Pod& pod) const {
  return *server.find<DeviceClaim>(pod.ns + '/' + pod.uid);
}

int64_t LaggingCluster::gpus_on(const std::string& node) const {
  int64_t sum = 0;
  for (const auto& [uid, pod] : pods()) {
    if (pod.node_name == node && pod.phase == PodPhase::kActive) sum += statuses_.at(uid).gpus;
  }
  return sum;
}

std::vector<const Pod*> LaggingCluster::members_of(const std::string& job, bool bound) const {
  std::vector<const Pod*> found;
  for (const auto& [uid, pod] : pods()) {
    if (pod.controller->name == job && !pod.terminating && pod.phase == PodPhase::kActive &&
        pod.node_name.empty() != bound)
      found.push_back(&pod);
  }
  return found;
}

}  // namespace platoon::test
