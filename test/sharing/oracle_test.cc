// PLATOON_SEEDS sets how many cases run, and PLATOON_SEED the first. A single case tells its story.
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "sharing/random_scene.h"
#include "sharing/trial.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr int kSeeds = 3000;
constexpr int kMostStories = 3;

// What bears on an eviction, and whether it is there in this one.
std::vector<std::pair<const char*, bool>> features_of(const Ruling& ruling) {
  const Scene& scene = ruling.view.scene;
  const Harm& harm = ruling.choice.harm;
  const Scene::Job& taker = scene.jobs[ruling.job];
  const auto any_queue = [&](auto test) { return std::ranges::any_of(scene.queues, test); };
  const auto any_victim = [&](auto test) {
    return std::ranges::any_of(ruling.choice.victims, [&](int at) { return test(scene.pods[at]); });
  };
  using Queue = const Scene::Queue&;
  using Member = const Scene::Pod&;
  const auto is_spare = [&](Member pod) {
    return std::ranges::any_of(scene.pods_of(pod.job, Scene::Stage::kRunning), [&](int at) {
      return std::ranges::count(ruling.choice.victims, at) == 0;
    });
  };
  return {{"by priority", harm.ground == Ground::kOutranked},
          {"from other queues", harm.ground == Ground::kBorrowed},
          {"of overdue jobs", harm.ground == Ground::kOverdue},
          {"outsized", harm.is_outsized},
          {"below a guarantee", harm.cuts_guarantee},
          {"queue tree", any_queue([](Queue queue) { return queue.parent > 0; })},
          {"queue priorities", any_queue([](Queue queue) { return queue.priority > 0; })},
          {"limits", any_queue([](Queue queue) { return queue.limit != kNoneStated; })},
          {"cpu guarantees", any_queue([](Queue queue) { return queue.guaranteed[kCpus] > 0; })},
          {"model guarantees", any_queue([](Queue queue) { return queue.guaranteed[kH100] > 0; })},
          {"minimum run times", any_queue([](Queue queue) { return queue.min_runtime > 0; })},
          {"pools", taker.pool || any_queue([](Queue queue) { return queue.pool.has_value(); })},
          {"cordons", std::ranges::any_of(scene.nodes, &Scene::Node::is_cordoned)},
          {"protected jobs", std::ranges::any_of(scene.jobs, &Scene::Job::is_protected)},
          {"taker is a gang", ruling.choice.nodes.size() > 1},
          {"taker is an extra member", !scene.pods_of(ruling.job, Scene::Stage::kRunning).empty()},
          {"taker needs a rack", taker.needs_rack},
          {"taker has claims", taker.uses_claims},
          {"taker has no GPUs", scene.measure_of(ruling.job) == kCpus},
          {"victim is spare", any_victim(is_spare)},
          {"victim is a leader", any_victim([](Member pod) { return pod.is_leader; })},
          {"victim has MIG", any_victim([](Member pod) { return pod.size.slices > 0; })},
          {"victim has no GPUs",
           any_victim([](Member pod) { return pod.size.gpus + pod.size.slices == 0; })},
          {"victim has a budget", any_victim([](Member pod) { return !pod.budgets.empty(); })},
          {"victim is not ready",
           any_victim([](Member pod) { return pod.health != PodHealth::kReady; })},
          {"other queues wait", std::ranges::any_of(scene.pods, [&](Member pod) {
             return pod.stage == Scene::Stage::kWaiting && scene.jobs[pod.job].queue != taker.queue;
           })}};
}

void try_cases(int usual_seeds, const Thresholds& thresholds) {
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", usual_seeds);
  int with_plan = 0;
  int found = 0;
  int evictions = 0;
  int failures = 0;
  std::vector<int> harmful_seeds;
  std::map<std::string, int> coverage;
  for (int seed = first; seed < first + seeds; ++seed) {
    Dice dice(seed);
    Scene scene = random_scene(dice);
    const TrialResult result = run_trial(std::move(scene), dice.chance(30), thresholds);
    with_plan += result.has_legal_plan ? 1 : 0;
    found += result.has_legal_plan && !result.evictions.empty() ? 1 : 0;
    harmful_seeds.insert(harmful_seeds.end(), result.too_harmful, seed);
    for (const Ruling& ruling : result.evictions) {
      ++evictions;
      for (const auto& [name, is_there] : features_of(ruling)) coverage[name] += is_there ? 1 : 0;
    }
    if (seeds == 1 || (!result.fault.empty() && ++failures <= kMostStories))
      std::cout << result.story;
    EXPECT_TRUE(result.fault.empty())
        << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed << ' ' << result.fault;
  }

  const auto harmful = static_cast<int>(harmful_seeds.size());
  std::cout << seeds << " cases, " << with_plan << " open with a legal plan, " << found
            << " of those found. Of " << evictions << " legal evictions, " << evictions - harmful
            << " did the least harm. Seeds of the others: " << testing::PrintToString(harmful_seeds)
            << '\n';
  for (const auto& [name, count] : coverage) {
    std::cout << "  " << name << ": " << count << '\n';
    EXPECT_TRUE(count > 0 || seeds < kSeeds) << "no eviction covers: " << name;
  }
  EXPECT_GE(with_plan, seeds / 4);
  EXPECT_LE(harmful, evictions / 100 + 1);
}

TEST(Oracle, EveryEvictionIsLegalAndEveryLegalPlanIsFound) { try_cases(kSeeds, {}); }

TEST(Oracle, TheShortcutsOfLargeClustersKeepTheLaws) {
  try_cases(kSeeds / 3, {.shortlist_nodes = 1, .large_gang = 4});
}

}  // namespace
}  // namespace platoon::test
