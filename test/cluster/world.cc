#include "cluster/world.h"

#include <stdexcept>

#include <algorithm>
#include "snapshot/snapshot.h"
#include "support/test_data.h"

namespace platoon::test {

World::World(const std::string& config) : World(options_from(config)) { config_ = config; }

World::World(SchedulerOptions options)
    : scheduler_(std::make_unique<Scheduler>(std::move(options))) {}

Time World::stamp() { return now_ += Duration(1); }

void World::add(Node node) {
  nodes_[node.name] = node;
  apply(std::move(node));
}

void World::add(Pod pod) {
  if (pod.created == Time()) pod.created = stamp();
  pods_[pod.name] = pod;
  apply(std::move(pod));
}

void World::add(PodGroup group) {
  if (group.created == Time()) group.created = stamp();
  add(ObjectChange::of(group.key(), group));
}

void World::add(const ObjectChange& change) {
  objects_[{change.kind, change.key}] = change;
  apply(change);
}

void World::add(const std::vector<Pod>& pods) {
  for (const Pod& pod : pods) add(pod);
}

void World::add_nodes(int count) {
  for (int i = 1; i <= count; ++i) add(make_node('n' + std::to_string(i)));
}

void World::add_yaml(const std::string& yaml, bool with_pods) {
  const TempDir folder;
  Result<Snapshot> snapshot = load_snapshot({folder.write("objects.yaml", yaml)});
  if (!snapshot) throw std::runtime_error(snapshot.error().message);
  for (const ObjectChange& change : snapshot->objects) {
    if (!change.is<PodGroup>()) {
      add(change);
      continue;
    }
    PodGroup group = *change.as<PodGroup>();
    group.created = {};
    add(std::move(group));
  }
  for (Node& node : snapshot->nodes) add(std::move(node));
  if (!with_pods) return;
  for (Pod& pod : snapshot->pods) {
    if (std::ranges::none_of(pod.claims, &ClaimUse::is_ephemeral)) pod.uid = pod.name;
    pod.created = {};
    pod.scheduler_name = "platoon";
    add(std::move(pod));
  }
}

void World::remove(const std::string& prefix) {
  std::erase_if(pods_, [&](const auto& entry) {
    if (entry.first.starts_with(prefix)) apply(PodDeleted{entry.second.uid});
    return entry.first.starts_with(prefix);
  });
}

void World::restart() {
  scheduler_ = std::make_unique<Scheduler>(options_from(config_));
  for (const auto& [key, change] : objects_) apply(change);
  for (const auto& [name, pod] : pods_) apply(pod);

  for (const auto& [name, node] : nodes_) apply(node);
}

Plan World::decide() { return scheduler_->cycle(now_); }

void World::confirm(const Bind& bind) {
  Pod bound = pod(bind.pod.name);
  if (!bound.node_name.empty()) throw std::logic_error(bound.name + " is bound twice");
  bound.node_name = bind.node;
  bound.started = now_;
  bound.nominated_node.clear();
  localities_[bound.name] = bind.locality;
  add(std::move(bound));
}

int World::run() {
  const Plan plan = decide();
  wake_at_ = plan.wake_at;
  for (const Bind& bind : plan.binds) {
    const auto failure = failures_.find(bind.pod.name);
    if (failure == failures_.end()) {
      confirm(bind);
      continue;
    }
    apply(BindFailed{bind.pod.uid, failure->second.refused, failure->second.message});
    wake_at_ = now_;
  }
  for (const Wait& wait : plan.waits) pods_.at(wait.pod.name).nominated_node = wait.nominated_node;
  for (const Notice& notice : plan.notices) ++notices_[notice.kind];
  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) {
      Pod leaving = pod(evicted_.emplace_back(victim.pod.name));
      leaving.terminating = true;
      leaving.leaves_by = now_ + std::chrono::seconds(120);
      add(std::move(leaving));
    }
  }
  return static_cast<int>(plan.binds.size());
}

void World::pass(int seconds) {
  const Time end = now_ + std::chrono::seconds(seconds);
  for (run(); now_ < end; run()) now_ = std::clamp(wake_at_.value_or(end), now_ + Duration(1), end);
}

int World::bound(const std::string& prefix) const {
  return static_cast<int>(std::ranges::count_if(pods_, [&](const auto& entry) {
    return entry.first.starts_with(prefix) && !entry.second.node_name.empty();
  }));
}

std::set<std::string> World::nodes_of(const std::string& prefix) const {
  return domains_of(prefix, "");
}

std::set<std::string> World::domains_of(const std::string& prefix, std::string_view key) const {
  std::set<std::string> values;
  for (const auto& [name, pod] : pods_) {
    if (!name.starts_with(prefix) || pod.node_name.empty()) continue;
    values.emplace(key.empty() ? pod.node_name
                               : nodes_.at(pod.node_name).labels.find(key).value_or(""));
  }
  return values;
}

std::string World::reason(const std::string& name) {
  for (const Wait& wait : scheduler_->waiting()) {
    if (wait.pod.name == name) return std::string(to_string(wait.status.reason));
  }
  return "";
}

std::string World::message(const std::string& name) {
  for (const Wait& wait : scheduler_->waiting()) {
    if (wait.pod.name == name) return wait.status.message;
  }
  return "";
}

}  // namespace platoon::test
