#include "cluster/world.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "snapshot/snapshot.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

// Keeps `pods` equal to the server's, but by name.
VirtualCluster::Options cluster_options(std::map<std::string, Pod>& pods) {
  const auto on_change = [&pods](const Event& event) {
    if (const auto* pod = std::get_if<Pod>(&event)) pods[pod->name] = *pod;
    const auto* gone = std::get_if<PodDeleted>(&event);
    // The uid of most pods is their name.
    if (gone == nullptr || pods.erase(gone->uid) > 0) return;
    std::erase_if(pods, [&](const auto& entry) { return entry.second.uid == gone->uid; });
  };
  return {.start = Time(std::chrono::hours(24)),
          .grace_period = std::chrono::seconds(120),
          .has_node_agents = false,
          .stores_pods = true,
          .on_change = on_change};
}

}  // namespace

World::World(const std::string& config) : World(options_from(config)) { config_ = config; }

World::World(SchedulerOptions options)
    : pods_(std::make_unique<std::map<std::string, Pod>>()),
      cluster_(std::make_unique<VirtualCluster>(std::move(options), cluster_options(*pods_))) {}

Time World::stamp() {
  cluster_->advance_to(cluster_->now() + Duration(1));
  return cluster_->now();
}

void World::add(Node node) { cluster_->apply(std::move(node)); }

void World::add(Pod pod) {
  if (pod.created == Time()) pod.created = stamp();
  cluster_->apply(std::move(pod));
}

void World::add(PodGroup group) {
  if (group.created == Time()) group.created = stamp();
  add(ObjectChange::of(group.key(), group));
}

void World::add(const ObjectChange& change) { cluster_->apply(change); }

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
  std::vector<std::string> uids;
  for (const auto& [name, pod] : pods()) {
    if (name.starts_with(prefix)) uids.push_back(pod.uid);
  }
  for (const std::string& uid : uids) cluster_->apply(PodDeleted{uid});
}

void World::restart() { cluster_->restart_scheduler(options_from(config_)); }

Plan World::decide() { return cluster_->decide(); }

void World::confirm(const Bind& bind) {
  if (!pod(bind.pod.name).node_name.empty())
    throw std::logic_error(bind.pod.name + " is bound twice");
  localities_[bind.pod.name] = bind.locality;
  cluster_->carry_out({.binds = {bind}});
}

void World::fail_binds_of(const std::string& name, const BindFailed& failure) {
  fail_binds([name, failure](const Bind& bind) {
    return bind.pod.name == name ? std::optional(failure) : std::nullopt;
  });
}

int World::run() { return carry_out(decide()); }

bool World::step() {
  Plan plan = scheduler().step(cluster_->now());
  const bool is_done = !plan.is_unfinished;
  carry_out(std::move(plan));
  return is_done;
}

int World::carry_out(Plan plan) {
  wake_at_ = plan.wake_at;
  const std::vector<Bind> binds = std::exchange(plan.binds, {});
  for (const Bind& bind : binds) {
    std::optional<BindFailed> failure = bind_fault_ ? bind_fault_(bind) : std::nullopt;
    if (!failure) {
      confirm(bind);
      continue;
    }
    failure->uid = bind.pod.uid;
    apply(*std::move(failure));
    wake_at_ = cluster_->now();
  }
  for (const Notice& notice : plan.notices) ++notices_[notice.kind];
  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) evicted_.push_back(victim.pod.name);
  }
  cluster_->carry_out(plan);
  return static_cast<int>(binds.size());
}

void World::pass(int seconds) {
  const Time end = cluster_->now() + std::chrono::seconds(seconds);
  for (run(); cluster_->now() < end; run())
    cluster_->advance_to(std::clamp(wake_at_.value_or(end), cluster_->now() + Duration(1), end));
}

int World::bound(const std::string& prefix) const {
  return static_cast<int>(std::ranges::count_if(pods(), [&](const auto& entry) {
    return entry.first.starts_with(prefix) && !entry.second.node_name.empty();
  }));
}

std::set<std::string> World::nodes_of(const std::string& prefix) const {
  return domains_of(prefix, "");
}

std::set<std::string> World::domains_of(const std::string& prefix, std::string_view key) const {
  std::set<std::string> values;
  for (const auto& [name, pod] : pods()) {
    if (!name.starts_with(prefix) || pod.node_name.empty()) continue;
    values.emplace(
        key.empty() ? pod.node_name
                    : cluster_->server().nodes().at(pod.node_name).labels.find(key).value_or(""));
  }
  return values;
}

std::string World::reason(const std::string& name) {
  for (const Wait& wait : scheduler().waiting()) {
    if (wait.pod.name == name) return std::string(to_string(wait.status.reason));
  }
  return "";
}

std::string World::message(const std::string& name) {
  for (const Wait& wait : scheduler().waiting()) {
    if (wait.pod.name == name) return wait.status.message;
  }
  return "";
}

}  // namespace platoon::test
