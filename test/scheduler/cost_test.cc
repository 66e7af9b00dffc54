// The shortcuts that make cost follow the change. Each gives what the long way does, and spares the
// work that it should. Work is counted, so nothing here depends on the machine.

#include <gmock/gmock.h>

#include "cluster/relations.h"
#include "model/marks.h"
#include "scheduler/teams.h"
#include "support/dice.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

std::string numbered(const char* prefix, int number) { return prefix + std::to_string(number); }

Node node_in_rack(int number) {
  return racked_node(numbered("n", number), "b", std::to_string(number / 4));
}

Pod running(const std::string& name, int node, int gpus) {
  Pod pod = make_pod(name, gpus);
  pod.node_name = numbered("n", node);
  return pod;
}

template <class Change>
int64_t work_of(World& world, Change change) {
  const int64_t before = world.scheduler().work();
  change();
  world.run();
  return world.scheduler().work() - before;
}

// Less than any turn that looks at the nodes.
constexpr int64_t kNoTurn = 100;

ObjectChange budget_of(const std::string& app, int allowed) {
  return ObjectChange::of("ml/" + app, DisruptionBudget{LabelSelector{{{"app", app}}}, allowed});
}

TEST(Cost, AnExitWakesNoJobThatABudgetStillBlocks) {
  World world;
  world.add(node_in_rack(0));
  for (int i = 0; i < 8; ++i) world.add(labelled(running(numbered("low", i), 0, 1), "app", "a"));
  world.add(budget_of("a", 0));
  Pod taker = make_pod("taker", 8);
  taker.priority = 5;
  world.add(taker);
  world.run();
  EXPECT_LT(work_of(world, [&] { world.remove("low0"); }), kNoTurn);
  EXPECT_LT(work_of(world, [&] { world.add(budget_of("a", 0)); }), kNoTurn);
  world.add(budget_of("a", 7));
  world.run();
  EXPECT_EQ(world.evicted().size(), 7U);
}

TEST(Cost, AJobLearnsOfABudgetThatAnExitHasMadeTheLastObstacle) {
  World world;
  world.add(node_in_rack(0));
  world.add(bound_pod("foreign", "n0", 4));
  world.add(labelled(running("low", 0, 4), "app", "a"));
  world.add(budget_of("a", 0));
  Pod taker = make_pod("taker", 8);
  taker.priority = 5;
  world.add(taker);
  world.run();
  world.remove("foreign");
  world.run();
  world.add(budget_of("a", 1));
  world.run();
  EXPECT_THAT(world.evicted(), testing::ElementsAre("low"));
}

TEST(Cost, OnlyANodeWakesAJobThatCanNeverFit) {
  World world;
  for (int i = 0; i < 8; ++i) world.add(node_in_rack(i));
  world.add(running("other", 0, 8));
  world.add(make_gang("g", 5, 8, {{marks::kRequiredTopology, kRack}}));
  world.run();
  EXPECT_LT(work_of(world, [&] { world.remove("other"); }), kNoTurn);
  EXPECT_LT(work_of(world, [&] { world.add(labelled(node_in_rack(1), "checked", "1")); }), kNoTurn);
  world.add(labelled(node_in_rack(4), kRack, "0"));
  EXPECT_EQ(world.run(), 5);
}

TEST(Cost, ALabelWakesOnlyTheJobsThatSelectIt) {
  World world;
  for (int i = 0; i < 3; ++i) world.add(node_in_rack(i));
  world.add(running("other", 0, 8));
  world.add(make_gang("g", 3, 8));
  Pod picky = make_pod("picky", 1);
  picky.demand.node_selector = {{"pool", "a"}};
  world.add(picky);
  world.run();
  EXPECT_LT(work_of(world, [&] { world.add(labelled(node_in_rack(1), "pool", "b")); }), kNoTurn);
  world.add(labelled(node_in_rack(1), "pool", "a"));
  EXPECT_EQ(world.run(), 1);
}

// The work for `make(world, size)` at ten times the size, to that at the size.
template <class Make>
double growth_of(int size, Make make) {
  const auto work_at = [&](int nodes) {
    World world(unchecked(options_from()));
    for (int i = 0; i < nodes; ++i) world.add(node_in_rack(i));
    return static_cast<double>(work_of(world, [&] { make(world, nodes); }));
  };
  return work_at(10 * size) / work_at(size);
}

TEST(Cost, IsLinearInTheMembersThatArePinnedToHosts) {
  const double growth = growth_of(40, [](World& world, int nodes) {
    std::vector<Pod> gang = make_gang("g", nodes, 8);
    for (int i = 0; i < nodes; ++i) gang[i].demand.node_selector = {{kHostname, numbered("n", i)}};
    world.add(gang);
    EXPECT_EQ(world.run(), nodes);
  });
  EXPECT_LT(growth, 12);
}

std::vector<Pod> urgent(std::vector<Pod> gang) {
  for (Pod& pod : gang) pod.priority = 5;
  return gang;
}

void fill(World& world, int nodes) {
  for (int i = 0; i < 2 * nodes; ++i) world.add(running(numbered("low", i), i / 2, 4));
}

TEST(Cost, IsLinearInTheMembersOfAVictim) {
  for (const bool is_elastic : {false, true}) {
    const double growth = growth_of(150, [&](World& world, int nodes) {
      for (int i = 0; i < nodes; ++i)
        world.add(in_gang(running(numbered("low", i), i, 8), "low", is_elastic ? 2 : nodes));
      world.add(urgent(make_gang("g", 8, 8)));
      world.run();
      EXPECT_EQ(world.evicted().size(), is_elastic ? 8 : nodes);
    });
    EXPECT_LT(growth, 25);
  }
}

TEST(Cost, IsLinearInTheElasticMembersThatPreempt) {
  const double growth = growth_of(150, [](World& world, int nodes) {
    fill(world, nodes);
    for (const Pod& pod : urgent(make_gang("g", nodes / 3, 8))) world.add(in_gang(pod, "g", 1));
    world.run();
    for (const std::string& victim : world.evicted()) world.cluster().apply(PodDeleted{victim});
    world.run();
    EXPECT_EQ(world.evicted().size(), nodes / 3 * 2);
  });
  EXPECT_LT(growth, 25);
}

TEST(Cost, ALargeGangWhoseRoomIsHardToEstimateTakesNoNeedlessVictim) {
  for (const bool spreads : {false, true}) {
    World world(unchecked(options_from()));
    for (int i = 0; i < 800; ++i) world.add(node_in_rack(i));
    fill(world, 800);
    std::vector<Pod> gang = urgent(make_gang("g", 200, spreads ? 4 : 8));
    for (int i = 0; i < 200 && !spreads; ++i)
      set_amount(gang[i].demand.requests, kMemory, 1000 + i);
    world.add(spreads ? with(gang, &Pod::spread, spread("g", kRack)) : gang);
    world.run();
    EXPECT_EQ(world.evicted().size(), spreads ? 200 : 400);
  }
}

TEST(Cost, TheExitOfAMemberElsewhereWakesAJobThatCanNowEvictItsGang) {
  for (const bool has_budget : {false, true}) {
    World world;
    for (int i = 0; i < 2; ++i) {
      world.add(node_in_rack(i));
      Pod pod = labelled(in_gang(running(numbered("low", i), i, 8), "low", 2), "app", "a");
      if (i == 1 && !has_budget)
        pod.annotations = pod.annotations.with(marks::kDoNotPreempt, "true");
      world.add(pod);
    }
    if (has_budget) world.add(budget_of("a", 1));
    std::vector<Pod> taker = urgent({make_pod("taker", 8)});
    taker[0].demand.node_selector = {{kHostname, "n0"}};
    world.add(taker);
    world.run();
    EXPECT_THAT(world.evicted(), testing::IsEmpty());
    world.remove("low1");
    world.run();
    EXPECT_THAT(world.evicted(), testing::ElementsAre("low0"));
  }
}

TEST(Cost, ACordonWakesAGangThatWaitedForThatNodesModel) {
  World world;
  const auto node = [](int i) {
    return labelled(node_in_rack(i), "nvidia.com/gpu.product", i < 2 ? "A" : "B");
  };
  for (int i = 0; i < 3; ++i) world.add(node(i));
  world.add(running("other", 1, 8));
  world.add(make_gang("g", 2, 8));
  EXPECT_EQ(world.run(), 0);
  Node cordoned = node(1);
  cordoned.unschedulable = true;
  world.add(cordoned);
  EXPECT_EQ(world.run(), 2);
}

// All but the last rack look cheap by their resources, and are dear by the taker's rules.
TEST(Cost, VictimsThatOnlyLookCheapAreNotTaken) {
  constexpr int kNodes = 400;
  const Labels slices = {{marks::kSliceSize, "4"}, {marks::kSliceRequiredTopology, kRack}};
  for (const std::vector<Pod>& gang :
       {with({make_pod("g", 8)}, &Pod::anti_affinity, term("x", kRack)),
        with(make_gang("g", 4, 8), &Pod::affinity, term("g", kRack)),
        make_gang("g", 4, 8, slices)}) {
    World world(unchecked(options_from()));
    world.advance(80'000);
    std::vector<std::string> last;
    for (int i = 0; i < kNodes; ++i) {
      world.add(node_in_rack(i));
      Pod pod = running(numbered("low", i), i, 8);
      const bool is_last = i >= kNodes - 4;
      pod.created = pod.started = Time(std::chrono::seconds(is_last ? 79'000 : 79'900));
      pod.priority = !is_last && gang.size() > 1 && i % 4 == 0 ? 1 : 0;
      world.add(is_last ? pod : labelled(pod, "job", "x"));
      if (is_last) last.push_back(pod.name);
    }
    world.add(urgent(gang));
    world.run();
    EXPECT_EQ(world.evicted().size(), gang.size());
    EXPECT_THAT(world.evicted(), testing::IsSubsetOf(last));
  }
}

TEST(Cost, AResourceNameThatWasForgottenCountsAgainWhenItReturns) {
  World world(with_queues(team("a", 8)));
  Node node = make_node("n1");
  set_amount(node.allocatable, "example.com/kept", 1);
  world.add(node);
  const auto asking = [](const std::string& name, const std::string& resource) {
    Pod pod = make_pod(name, 1);
    set_amount(pod.demand.requests, resource, 1);
    return pod;
  };
  world.add(asking("waits", "example.com/late"));
  world.add(asking("runs", "example.com/kept"));
  for (int i = 0; i < 300; ++i) {
    world.add(asking("passing", numbered("example.com/r", i)));
    world.run();
    world.remove("passing");
  }
  world.add(asking("second", "example.com/kept"));
  world.add(asking("back", "example.com/r0"));
  set_amount(node.allocatable, "example.com/late", 1);
  set_amount(node.allocatable, "example.com/r0", 1);
  world.add(node);
  world.run();
  EXPECT_EQ(world.bound("runs") + world.bound("waits") + world.bound("back"), 3);
  EXPECT_EQ(world.bound("second"), 0);
}

World world_with(const Thresholds& thresholds, const std::string& config = "") {
  SchedulerOptions options = options_from(config);
  options.thresholds = thresholds;
  return World(std::move(options));
}

TEST(Cost, KeepingCountOfAnElasticGangGivesWhatItsPluginWould) {
  int64_t spared = 0;
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 20); ++seed) {
    const std::string config = with_queues(team("a", 16) + team("b", 16));
    std::array worlds = {world_with({}, config), world_with({.large_gang = 8}, config)};
    for (World& world : worlds) {
      Dice dice(seed);
      for (int i = 0; i < 4; ++i) world.add(node_in_rack(i));
      const int minimum = dice.roll(1, 20);
      for (Pod& pod : queued("a", "g", 90, 1)) world.add(in_gang(pod, "g", minimum));
      for (int step = 0; step < 40; ++step) {
        world.run();
        for (const std::string& victim : world.evicted()) world.cluster().apply(PodDeleted{victim});
        if (dice.chance(70)) world.cluster().apply(PodDeleted{numbered("g-", dice.roll(0, 60))});
        if (dice.chance(15))
          world.add(queued("b", numbered("j", step) + '.', 1, dice.pick({1, 4})));
        if (dice.chance(30)) world.remove(numbered("j", dice.roll(0, step)) + '.');
        world.advance(dice.roll(0, 5));
      }
    }
    ASSERT_EQ(worlds[1].evicted(), worlds[0].evicted()) << "seed " << seed;
    ASSERT_EQ(worlds[1].pods(), worlds[0].pods()) << "seed " << seed;
    spared += 2 * worlds[1].scheduler().work() < worlds[0].scheduler().work() ? 1 : 0;
  }
  EXPECT_GT(spared, 5);
}

TEST(Cost, AShortlistFindsTheVictimsThatASearchOfAllNodesDoes) {
  int64_t shorter = 0;
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 30); ++seed) {
    std::array worlds = {world_with({}), world_with({.shortlist_nodes = 2})};
    for (World& world : worlds) {
      Dice dice(seed);
      for (int node = 0; node < 48; ++node) {
        world.add(node_in_rack(node));
        const int gpus = dice.pick({1, 2, 4, 8});
        for (int i = 0; i < 8 / gpus; ++i) {
          Pod pod = running(fmt::format("low{}-{}", node, i), node, gpus);
          pod.priority = dice.pick({0, 0, 0, 1, 9});
          pod.created = pod.started = Time(std::chrono::seconds(dice.roll(1, 80'000)));
          world.add(labelled(pod, "app", numbered("a", dice.roll(0, 9))));
        }
      }
      world.add(budget_of("a0", 0));
      const int members = dice.pick({1, 1, 2, 3});
      const Labels marks = dice.chance(50) ? Labels{{marks::kRequiredTopology, kRack}} : Labels();
      std::vector<Pod> gang =
          make_gang("g", members, members > 1 ? 8 : dice.pick({1, 4, 8}), marks);
      for (Pod& pod : gang) pod.priority = 5;
      world.add(gang);
      world.run();
    }
    EXPECT_EQ(worlds[1].evicted(), worlds[0].evicted()) << "seed " << seed;
    shorter += worlds[1].scheduler().work() < worlds[0].scheduler().work() ? 1 : 0;
  }
  EXPECT_GT(shorter, 20);
}

}  // namespace
}  // namespace platoon::test
