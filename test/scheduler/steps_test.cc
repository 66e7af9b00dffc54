// Searches that yield, and searches that give up.

#include <gmock/gmock.h>

#include "cluster/relations.h"
#include "model/marks.h"
#include "scheduler/teams.h"
#include "support/dice.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

SchedulerOptions sliced(int64_t slice, const std::string& config = "") {
  SchedulerOptions options = options_from(config);
  options.thresholds = {.slice = slice, .shortlist_nodes = 1, .large_gang = 8};
  return options;
}

void add_zoned_nodes(World& world, int count) {
  for (int i = 1; i <= count; ++i) {
    const Node node = racked_node('n' + std::to_string(i), "b", std::to_string(i / 4));
    world.add(labelled(node, kZone, std::to_string((i - 1) * 3 / count)));
  }
}

std::vector<Pod> spread_gang(const std::string& name, int members) {
  return with(make_gang(name, members, 8), &Pod::spread, spread(name, kZone));
}

// Returns how many steps it took.
int finish(World& world) {
  int steps = 1;
  while (!world.step()) {
    if (++steps > 20'000) throw std::logic_error("the steps do not end");
  }
  return steps;
}

std::map<std::string, std::string> nodes_by_pod(const World& world) {
  std::map<std::string, std::string> nodes;
  for (const auto& [name, pod] : world.pods()) nodes[name] = pod.node_name;
  return nodes;
}

TEST(Steps, ASearchThatYieldsEndsWhereItWouldHaveWithout) {
  World whole;
  World stepped(sliced(100));
  for (World* world : {&whole, &stepped}) {
    add_zoned_nodes(*world, 30);
    world->add(spread_gang("g", 21));
  }
  whole.run();
  finish(stepped);
  EXPECT_EQ(stepped.bound("g-"), 21);
  EXPECT_EQ(nodes_by_pod(stepped), nodes_by_pod(whole));
  EXPECT_GT(stepped.scheduler().stats().yields, 3);
}

TEST(Steps, YieldingCostsNoPlaceInLine) {
  for (const int members : {12, 21, 36}) {
    World world(sliced(100));
    add_zoned_nodes(world, 42);
    world.add(spread_gang("first", members));
    for (int i = 0; i < 42; ++i) world.add(make_pod("later" + std::to_string(i), 8));
    finish(world);
    EXPECT_EQ(world.bound("first-"), members);
    EXPECT_EQ(world.bound("later"), 42 - members);
  }
}

TEST(Steps, AJobThatArrivesDuringASearchStartsBeforeItEnds) {
  World world(sliced(100));
  add_zoned_nodes(world, 42);
  world.add(spread_gang("first", 12));
  while (world.scheduler().stats().yields == 0) world.step();
  world.add(make_pod("later", 8));
  for (int steps = 0; steps < 3; ++steps) world.step();
  EXPECT_EQ(world.bound("later"), 1);
  EXPECT_EQ(world.bound("first-"), 0);
}

TEST(Steps, TheRoomOfASearchThatFailsGoesToThoseThatItKeptOut) {
  World world(sliced(100));
  add_zoned_nodes(world, 12);
  world.add(bound_pod("in-the-way", "n1", 8));
  world.add(bound_pod("in-the-way-too", "n2", 8));
  world.add(spread_gang("a", 10));
  world.add(spread_gang("b", 10));
  world.add(make_gang("later", 10, 8));
  finish(world);
  EXPECT_EQ(world.bound("a-") + world.bound("b-"), 0);
  EXPECT_EQ(world.bound("later-"), 10);
  EXPECT_EQ(world.scheduler().stats().holds.at("search"), 0);
}

TEST(Steps, SearchesThatFailDoNotWakeEachOther) {
  World world(sliced(100));
  add_zoned_nodes(world, 12);
  world.add(bound_pod("in-the-way", "n1", 8));
  world.add(bound_pod("in-the-way-too", "n2", 8));
  for (const char* name : {"a", "b", "c"}) world.add(spread_gang(name, 10));
  for (int round = 0; round < 4; ++round) {
    finish(world);
    world.advance(11);
  }
  const int64_t yields = world.scheduler().stats().yields;
  finish(world);
  EXPECT_GT(yields, 0);
  EXPECT_EQ(world.scheduler().stats().yields, yields);
  EXPECT_THAT(world.message("c-0"), HasSubstr("8 of 10 pods fit"));
}

TEST(Steps, ASearchThatGivesUpSaysSoAndIsCounted) {
  SchedulerOptions options = options_from();
  options.thresholds.allowance = 1'000;
  World world(std::move(options));
  add_zoned_nodes(world, 60);
  world.add(spread_gang("g", 45));
  world.add(make_pod("small", 1));
  world.run();
  EXPECT_EQ(world.bound("g-"), 0);
  EXPECT_EQ(world.bound("small"), 1);
  EXPECT_THAT(world.message("g-0"), HasSubstr("search limit reached, so the job may fit"));
  EXPECT_THAT(world.message("g-0"), Not(HasSubstr("pods fit")));
  EXPECT_EQ(world.scheduler().stats().given_up.at("placement"), 1);
}

std::vector<Pod> random_job(Dice& dice, const std::string& name) {
  const int members = dice.pick({1, 1, 2, 4, 7, 14});
  std::vector<Pod> pods =
      queued(dice.pick({"a", "b"}), name, members, dice.pick({1, 4, 8}), dice.pick({0, 0, 5}));
  const int kind = dice.roll(0, 9);
  if (kind == 0) pods = with(pods, &Pod::spread, spread(name, kZone));
  if (kind == 1) pods = with(pods, &Pod::anti_affinity, term(name, kRack));
  for (Pod& pod : pods) {
    if (kind == 2) pod = annotated(pod, marks::kRequiredTopology, kRack);
    if (kind == 3 || kind == 4) pod = in_gang(pod, name, 1);
    if (kind == 5) pod.demand.node_selector = {{kHostname, 'n' + std::to_string(dice.roll(1, 12))}};
  }
  return pods;
}

// Pods and nodes come and go between any two steps, and the invariants are checked after each.
TEST(Steps, LeaveNothingUndoneWhateverHappensInBetween) {
  const std::string config =
      with_queues(team("a", 40) + team("b", 40), "{name: Gang, args: {reserveAfterSeconds: 0}}");
  int64_t yields = 0;
  const int first = setting("PLATOON_SEED", 0);
  // In these, a search and a job with a hold once woke each other for ever.
  std::vector<int> seeds = first == 0 ? std::vector{66, 72, 145, 172} : std::vector<int>();
  for (int i = 0; i < setting("PLATOON_SEEDS", 6); ++i) seeds.push_back(first + i);
  for (const int seed : seeds) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    World world(sliced(dice.pick({1, 200, 2'000}), config));
    add_zoned_nodes(world, 12);
    for (int i = 0; i < 80; ++i) {
      const int roll = dice.roll(0, 9);
      const std::string node = 'n' + std::to_string(dice.roll(1, 14));
      if (roll < 4) world.add(random_job(dice, fmt::format("j{}.", i)));
      if (roll == 4) world.remove(fmt::format("j{}.", dice.roll(0, i)));
      if (roll == 5) world.remove(fmt::format("j{}.-1", dice.roll(0, i)));
      if (roll == 6) {
        const std::string rack = std::to_string(dice.roll(0, 3));
        world.add(labelled(racked_node(node, "b", rack), kZone, std::to_string(dice.roll(0, 2))));
      }
      if (roll == 7 && dice.chance(30)) world.apply(NodeDeleted{node});
      for (int steps = dice.roll(0, 4); steps > 0; --steps) world.step();
    }
    for (int round = 0; round < 12; ++round) {
      finish(world);
      for (const auto& [name, pod] : std::map(world.pods())) {
        if (pod.terminating) world.cluster().apply(PodDeleted{pod.uid});
      }
      world.advance(round < 8 ? 11 : 0);
    }
    finish(world);
    yields += world.scheduler().stats().yields;

    Scheduler twin(options_from(config), *world.scheduler().snapshot());
    const Plan plan = twin.cycle(world.cluster().now());
    EXPECT_THAT(plan.binds, testing::IsEmpty())
        << "seed " << seed << ": " << plan.binds[0].pod.name;
    EXPECT_THAT(plan.evictions, testing::IsEmpty())
        << "seed " << seed << ": " << plan.evictions[0].message;
  }
  EXPECT_GT(yields, 50);
}

}  // namespace
}  // namespace platoon::test
