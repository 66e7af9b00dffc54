#include "faults/failing_hardware.h"

#include <algorithm>

#include "faults/eviction_watch.h"
#include "model/workload.h"

namespace platoon::test {

// The judge knows nothing of the limit on exclusions, which has its own tests.
void FailingHardware::configure(SchedulerOptions& options) {
  HealthPolicy policy = options.health.value_or(HealthPolicy());
  policy.most_excluded_percent = 100;
  policy.evacuate_after = std::chrono::seconds(20);
  policy.signals.push_back({.name = "Burning", .action = HealthAction::kEvacuate});
  options.health = std::move(policy);
}

void FailingHardware::equip(Scene::Node& node) {
  node.is_spot = dice_.chance(30);
  node.pool = node.is_spot ? 1 : 0;
}

// Seats are kept only for a job whose owner the scheduler can see.
void FailingHardware::equip(Scene::Job& job, Time now) {
  job.asks_for_capacity = dice_.chance(15);
  if (job.asks_for_capacity) job.pool = dice_.roll(0, 1);
  job.spares = dice_.pick({0, 0, 1, 2});
  cluster_.server.apply(
      ObjectChange::of("Job:" + job.ns + '/' + job.name, Workload{.created = now}));
}

void FailingHardware::disturb(Time now) {
  const int roll = dice_.roll(0, 99);
  if (roll >= 16) return;
  const int count = static_cast<int>(cluster_.nodes().size());
  Node node = std::next(cluster_.nodes().begin(), dice_.roll(0, count - 1))->second;
  if (roll < 3) {
    node.conditions = {{dice_.pick({"GpuMemWatch", "Burning"}), "True"}};
  } else if (roll == 3) {
    node.taints = {{.key = "karpenter.sh/disrupted", .effect = "NoSchedule"}};
  } else if (roll < 6) {
    const Time start = now + std::chrono::seconds(dice_.pick({30, 300, 4000}));
    node.windows = {MaintenanceWindow{start, start + std::chrono::seconds(dice_.pick({60, 600}))}};
  } else {
    node.conditions = {};
    node.taints = {};
  }
  const std::string name = node.name;
  cluster_.server.apply(std::move(node));
  if (roll < 4 && dice_.chance(50)) restart_jobs_on(name, now);
}

void FailingHardware::restart_jobs_on(const std::string& node, Time now) {
  std::set<std::string> jobs;
  for (const auto& [uid, pod] : cluster_.pods()) {
    if (pod.node_name == node) jobs.insert(pod.controller->name);
  }
  for (const auto& [uid, pod] : std::map(cluster_.pods())) {
    if (jobs.contains(pod.controller->name))
      cluster_.server.evict(uid, std::chrono::seconds(30), now);
  }
}

std::string FailingHardware::judge(const Coordinator::Step& step, const View& view,
                                   const Stats& stats, Verdicts& verdicts) {
  const Scene& scene = view.scene;
  for (const char* kind : {"spares", "standby", "seats"})
    verdicts[std::string("cycles with ") + kind] += stats.holds.at(kind) > 0 ? 1 : 0;
  for (const Eviction& eviction : evictions_in(step)) {
    if (eviction.cause != Eviction::Cause::kEvacuation) continue;
    ++verdicts["evacuations"];
    for (const Victim& victim : eviction.victims) {
      const Scene::Pod& pod = scene.pods[view.pods.at(victim.pod.uid)];
      if (scene.jobs[pod.job].is_protected ||
          !scene.nodes[index_of(scene.nodes, victim.node)].is_cordoned)
        return "health: " + pod.name + " is evacuated, protected or from a sound node\n" +
               scene.describe();
    }
  }
  for (const Scene::Pod& standby : view.standbys) {
    if (scene.nodes[standby.node].is_cordoned || !scene.may_use(standby.job, standby.node))
      return "health: a seat for " + standby.name + " is held where it could not run\n" +
             scene.describe();
  }
  return "";
}

}  // namespace platoon::test
