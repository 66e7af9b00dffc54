#include "faults/script.h"

#include <algorithm>

namespace platoon::test {
namespace {

void add_queue(Scene& script, Dice& dice, const char* name, int parent) {
  Scene::Queue queue{.name = name,
                     .parent = parent,
                     .weight = dice.roll(1, 2),
                     .priority = dice.chance(15) ? 1 : 0,
                     .is_reclaimable = !dice.chance(5),
                     .has_namespace = dice.chance(5)};
  if (dice.chance(50)) queue.guaranteed[kGpus] = dice.pick({4, 8, 16}) * kUnit;
  if (dice.chance(15)) queue.limit[kGpus] = 16 * kUnit;
  if (dice.chance(15)) queue.min_runtime = 60;
  if (dice.chance(15)) queue.min_runtime_before_reclaim = 120;
  if (dice.chance(15)) queue.default_runtime = 400;
  if (dice.chance(15)) queue.max_runtime = 600;
  script.queues.push_back(std::move(queue));
}

}  // namespace

Scene random_script(Dice& dice) {
  Scene script{.patience = 300};
  if (dice.chance(30)) script.budgets.push_back({.allowed = dice.pick({2, 4})});
  if (dice.chance(35)) {
    script.queues.push_back({.name = "default"});
    return script;
  }
  add_queue(script, dice, "a", 0);
  const bool is_tree = dice.chance(30);
  if (is_tree) script.queues.push_back({.name = "parent"});
  add_queue(script, dice, "b", is_tree ? 2 : 0);
  if (is_tree || dice.chance(30)) add_queue(script, dice, "c", is_tree ? 2 : 0);
  return script;
}

void add_random_node(Scene& script, Dice& dice, bool has_claims) {
  script.nodes.push_back({.name = 'n' + std::to_string(script.nodes.size()),
                          .size = {.gpus = 8, .cpus = 64},
                          .rack = dice.roll(0, 1),
                          .has_claims = has_claims});
}

void add_random_job(Scene& script, Dice& dice, bool has_claims) {
  const auto index = static_cast<int>(script.jobs.size());
  const int members = dice.pick({1, 1, 2, 3, 4});
  Scene::Job job{.name = 'j' + std::to_string(index),
                 .priority = dice.pick({0, 0, 1, 2}),
                 .minimum = dice.chance(25) ? dice.roll(1, members) : members,
                 .needs_rack = members > 1 && dice.chance(25),
                 .uses_claims = has_claims,
                 .is_protected = dice.chance(8),
                 .never_preempts = dice.chance(5),
                 .accepts_eviction = dice.chance(10),
                 .is_service = members == 1 && dice.chance(25),
                 .submitted = script.now};
  while (std::ranges::count(script.queues, job.queue, &Scene::Queue::parent) > 0)
    job.queue = dice.roll(1, static_cast<int>(script.queues.size()) - 1);
  for (const Scene::Queue& queue : script.queues) {
    const bool is_own = &queue == &script.queues[job.queue];
    if (queue.has_namespace && dice.chance(is_own ? 90 : 10)) job.ns = queue.name;
  }
  // Jobs end when the dice say so, and so some overrun.
  if (dice.chance(35)) job.runtime = dice.pick({50, 200, 1000});
  Scene::Pod pod{.job = index, .size = {.gpus = dice.pick({1, 2, 4, 8})}};
  if (!script.budgets.empty() && job.ns == "ml" && dice.chance(50)) pod.budgets = {0};
  const bool has_leader = members > 1 && dice.chance(20);
  for (int rank = 0; rank < members; ++rank) {
    pod.name = members == 1 ? job.name : job.name + '-' + std::to_string(rank);
    pod.is_leader = has_leader && rank == 0;
    script.pods.push_back(pod);
  }
  script.jobs.push_back(std::move(job));
}

}  // namespace platoon::test
