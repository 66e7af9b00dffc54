#include "sharing/engine_view.h"

#include "model/workload.h"
#include "sharing/scene_objects.h"

namespace platoon::test {

using Stage = Scene::Stage;

// So long after its grace period, an engine no longer counts on a pod's room.
constexpr int64_t kStuckSeconds = 60;

void EngineView::observe(const Event& event) {
  if (const auto* pod = std::get_if<Pod>(&event)) observe(*pod);
  if (const auto* change = std::get_if<ObjectChange>(&event)) observe(*change);
  if (const auto* gone = std::get_if<PodDeleted>(&event)) pods_.erase(gone->uid);
  if (const auto* node = std::get_if<Node>(&event)) nodes_[node->name] = *node;
  if (const auto* gone = std::get_if<NodeDeleted>(&event)) nodes_.erase(gone->name);
}

void EngineView::observe(const Pod& pod) {
  if (pod.phase != PodPhase::kActive) {
    pods_.erase(pod.uid);
    return;
  }
  Scene::Pod known = script_.pods.at(index_of(script_.pods, pod.name));
  known.node = pod.node_name.empty() ? -1 : index_of(script_.nodes, pod.node_name);
  known.stage = known.node < 0 ? Stage::kWaiting : Stage::kRunning;
  known.created = seconds_at(pod.created);
  known.started = seconds_at(pod.started);
  known.health = pod.health;
  pods_[pod.uid] = {std::move(known), pod.terminating, pod.leaves_by};
}

void EngineView::observe(const ObjectChange& change) {
  if (change.is<DeviceSlice>() && change.object) slices_.insert(change.key);
  if (change.is<DeviceSlice>() && !change.object) slices_.erase(change.key);
  if (change.is<DeviceClaim>()) {
    const std::string uid = change.key.substr(change.key.find('/') + 1);
    claims_.erase(uid);
    if (const auto claim = change.as<DeviceClaim>())
      claims_[uid] = claim->allocation ? claim->allocation->grants.at(0).pool : "";
  }
  if (const auto budget = change.as<DisruptionBudget>()) {
    allowed_[std::stoi(change.key.substr(change.key.rfind('-') + 1))] = budget->allowed;
    uncounted_.clear();
  }
}

std::optional<int> EngineView::job_of(const std::string& uid) const {
  const auto known = pods_.find(uid);
  return known == pods_.end() ? std::nullopt : std::optional(known->second.pod.job);
}

View EngineView::with(const std::vector<Spy::Occupant>& occupants) const {
  View view{.scene = {.now = script_.now,
                      .min_runtime = script_.min_runtime,
                      .patience = script_.patience,
                      .nodes = script_.nodes,
                      .queues = script_.queues,
                      .jobs = script_.jobs,
                      .budgets = script_.budgets}};
  Scene& scene = view.scene;
  for (Scene::Node& node : scene.nodes) {
    if (node.has_claims && !slices_.contains(node.name)) node.size.gpus = 0;
    node.exists = nodes_.contains(node.name);
    if (!node.exists) node.size = {};
  }
  close_nodes(scene);
  scene.pods.reserve(pods_.size());
  for (const auto& [uid, known] : pods_) {
    view.pods.emplace_hint(view.pods.end(), uid, static_cast<int>(scene.pods.size()));
    Scene::Pod& pod = scene.pods.emplace_back(known.pod);
    const auto sent = sent_to_.find(uid);
    if (pod.node < 0 && sent != sent_to_.end() && !nodes_.contains(scene.nodes[sent->second].name))
      view.is_exact = false;
    if (pod.node >= 0 && !nodes_.contains(scene.nodes[pod.node].name)) view.is_exact = false;
    if (known.is_terminating) pod.stage = Stage::kLeaving;
    if (pod.node >= 0 && known.leaves_by &&
        seconds_at(*known.leaves_by) + kStuckSeconds <= scene.now)
      view.is_exact = false;
  }
  for (const Spy::Occupant& occupant : occupants) seat(occupant, view);
  for (const auto& [budget, allowed] : allowed_) scene.budgets[budget].allowed = allowed;
  for (const std::string& uid : uncounted_) {
    const auto pod = view.pods.find(uid);
    if (pod != view.pods.end() && scene.pods[pod->second].stage == Stage::kLeaving &&
        scene.spends_budget(pod->second))
      --scene.budgets[scene.pods[pod->second].budgets[0]].allowed;
  }
  view.is_exact = view.is_exact && agrees_with_claims(view);
  return view;
}

// Every condition and taint that the tests set is one that excludes its node.
void EngineView::close_nodes(Scene& scene) const {
  for (const auto& [name, object] : nodes_) {
    const int index = index_of(scene.nodes, name);
    Scene::Node& node = scene.nodes[index];
    node.is_cordoned |= !object.conditions.empty() || !object.taints.empty();
    for (const MaintenanceWindow& window : object.windows) {
      if (seconds_at(window.end) <= scene.now) continue;
      node.closes_at = seconds_at(window.start);
      node.is_cordoned |= node.closes_at <= scene.now;
    }
    for (int job = 0; job < std::ssize(scene.jobs); ++job) {
      if (scene.runs_into_window(job, index, scene.now)) scene.jobs[job].barred.push_back(index);
    }
  }
}

void EngineView::seat(const Spy::Occupant& occupant, View& view) const {
  using Kind = Spy::Occupant::Kind;
  const auto index = view.pods.find(occupant.uid);
  if (index == view.pods.end()) {
    view.is_exact = false;
    view.misses_a_reservation |= occupant.kind == Kind::kReserved;
    return;
  }
  const int node = index_of(script_.nodes, occupant.node);
  Scene::Pod& pod = view.scene.pods[index->second];
  if (occupant.kind == Kind::kStandby) {
    Scene::Pod& standby = view.standbys.emplace_back(pod);
    standby.node = node;
    standby.stage = Stage::kPromised;
    return;
  }
  if (occupant.kind == Kind::kReserved) {
    view.reserved[index->second] = node;
    return;
  }
  if (occupant.kind == Kind::kPromised && pod.stage != Stage::kWaiting) view.is_exact = false;
  pod.node = node;
  pod.started = seconds_at(occupant.started);
  pod.stage = occupant.kind == Kind::kRunning ? Stage::kRunning : Stage::kPromised;
  if (occupant.kind == Kind::kLeaving) pod.stage = Stage::kLeaving;
}

// Claims and slices come by other watches than the pods, and may be behind or ahead.
bool EngineView::agrees_with_claims(const View& view) const {
  const Scene& scene = view.scene;
  return std::ranges::all_of(view.pods, [&](const auto& entry) {
    const Scene::Pod& pod = scene.pods[entry.second];
    if (!scene.jobs[pod.job].uses_claims || pod.size.gpus == 0) return true;
    const auto claim = claims_.find(entry.first);
    if (claim == claims_.end() || (pod.node >= 0 && !slices_.contains(scene.nodes[pod.node].name)))
      return false;
    if (claim->second.empty()) return pod.stage != Stage::kRunning;
    return pod.node >= 0 && claim->second == scene.nodes[pod.node].name;
  });
}

}  // namespace platoon::test
