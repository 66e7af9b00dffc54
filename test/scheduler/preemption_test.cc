#include <bit>

#include "cluster/relations.h"
#include "cluster/world.h"
#include "model/marks.h"
#include "model/workload.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

Pod running(const std::string& name, const std::string& node, int gpus, int priority) {
  Pod pod = labelled(make_pod(name, gpus), "job", name);
  pod.node_name = node;
  pod.priority = priority;
  return pod;
}

std::vector<Pod> urgent(int members, int gpus, int priority = 100) {
  std::vector<Pod> pods = make_gang("urgent", members, gpus);
  for (Pod& pod : pods) pod.priority = priority;
  return pods;
}

ObjectChange budget(const std::string& job, int allowed) {
  return ObjectChange::of("ml/keep-" + job,
                          DisruptionBudget{LabelSelector{{{"job", job}}}, allowed});
}

class Preempting : public testing::Test {
 protected:
  void add_victim_gang(int minimum) {
    world.add_nodes(3);
    for (const Pod& pod : make_gang("v", 3, 8)) world.add(in_gang(pod, "v", minimum));
    ASSERT_EQ(world.run(), 3);
  }

  World world;
};

TEST_F(Preempting, EvictsNothingUnlessTheWholeGangThenFits) {
  world.add_nodes(3);
  world.add({running("a", "n1", 6, 100), running("b", "n1", 2, 0), running("c", "n2", 6, 100),
             running("d", "n2", 2, 0), running("e", "n3", 8, 0)});
  world.add(urgent(2, 6, 50));
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());
  EXPECT_THAT(world.message("urgent-0"), HasSubstr("Preemption makes room for only 1 of 2"));
  world.remove("a");
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("e"));
}

TEST_F(Preempting, EvictsOnceAndKeepsTheRoomThroughARestart) {
  for (const bool is_stuck : {false, true}) {
    world = World();
    world.add_nodes(3);
    world.add({running("a", "n1", 8, 0), running("b", "n2", 8, 0), running("c", "n3", 8, 0)});
    world.add(urgent(2, 8));
    world.pass(10);
    const std::vector<std::string> victims = world.evicted();
    ASSERT_THAT(victims, SizeIs(2));
    world.remove(victims[0]);
    world.add(make_pod("again", 8));
    world.pass(50);
    world.restart();
    world.pass(60);
    EXPECT_EQ(world.reason("urgent-0"), "WaitingForPermit");
    EXPECT_EQ(world.bound("again") + world.bound("urgent"), 0);
    EXPECT_EQ(world.evicted(), victims);
    if (is_stuck) world.pass(70);
    ASSERT_THAT(world.evicted(), SizeIs(is_stuck ? 3 : 2));
    world.remove(world.evicted().back());
    EXPECT_EQ(world.run(), 2);
    EXPECT_EQ(world.bound("urgent"), 2);
  }
}

TEST_F(Preempting, AVictimGangGoesWholeOrStaysViable) {
  for (const auto& [minimum, victims] : {std::pair(3, 3), {2, 1}}) {
    world = World();
    add_victim_gang(minimum);
    world.add(urgent(1, 8));
    world.run();
    EXPECT_THAT(world.evicted(), SizeIs(victims));
  }
}

TEST_F(Preempting, ALonePodGoesRatherThanAWholeGang) {
  add_victim_gang(3);
  world.add(make_node("n4"));
  world.add(running("lone", "n4", 8, 0));
  world.add(urgent(1, 8));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("lone"));
}

TEST_F(Preempting, LosesTheLeastWork) {
  world.add_nodes(2);
  world.add(running("old", "n2", 8, 0));
  world.advance(5000);
  world.add(running("new", "n1", 8, 0));
  world.add(urgent(1, 8));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("new"));
}

TEST_F(Preempting, BudgetsHoldAndAreNamed) {
  world.add_nodes(2);
  world.add({running("x", "n1", 8, 0), running("y", "n2", 8, 10)});
  world.add(budget("x", 0));
  world.add(budget("y", 0));
  world.add(urgent(1, 8));
  world.run();
  EXPECT_THAT(world.message("urgent-0"), HasSubstr("ml/keep-x, ml/keep-y"));
  world.add(budget("y", 1));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("y"));
}

TEST_F(Preempting, ABudgetIsSharedByAllNodesOfAPlan) {
  world.add_nodes(2);
  world.add({labelled(running("a", "n1", 8, 0), "job", "x"),
             labelled(running("b", "n2", 8, 0), "job", "x")});
  world.add(budget("x", 1));
  world.add(urgent(2, 8));
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Preempting, ARefusedEvictionLeadsToANewPlan) {
  world.add_nodes(2);
  world.add({running("x", "n1", 8, 0), running("y", "n2", 8, 10)});
  world.add(urgent(1, 8));
  ASSERT_EQ(world.decide().evictions.at(0).victims.at(0).pod.name, "x");
  world.apply(EvictionFailed{"x", true});
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("y"));
}

TEST_F(Preempting, SomePodsAreNeverVictims) {
  world.add_nodes(5);
  Pod daemon = running("daemon", "n1", 8, 0);
  daemon.controller = {"DaemonSet", "d", "d"};
  const std::vector<Pod> pods = {
      daemon, annotated(running("marked", "n2", 8, 0), marks::kDoNotPreempt, "true"),
      bound_pod("theirs", "n3", 8), running("equal", "n4", 8, 100),
      annotated(running("mirror", "n5", 8, 0), "kubernetes.io/config.mirror", "x")};
  world.add(pods);
  world.add(urgent(1, 8));
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());

  world = World(
      "profiles: [{pluginConfig: [{name: DefaultPreemption, args: {victims: All, "
      "minRuntimeSeconds: 100}}]}]");
  world.add_nodes(5);
  world.add(pods);
  Pod polite = urgent(1, 8)[0];
  polite.never_preempts = true;
  world.add(polite);
  world.pass(50);
  world.add(urgent(1, 8));
  world.pass(49);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(2);
  EXPECT_THAT(world.evicted(), ElementsAre("theirs"));
}

TEST_F(Preempting, KeepsTopologyAndAntiAffinity) {
  for (const auto& [name, rack] : {std::pair("n1", "1"), {"n2", "2"}, {"n3", "2"}})
    world.add(racked_node(name, "b", rack));
  world.add({running("a", "n1", 8, 0), running("b", "n2", 8, 1), running("c", "n3", 0, 2),
             running("d", "n3", 0, 0)});
  for (const Pod& pod : with(urgent(2, 8), &Pod::anti_affinity, term("c", kHost)))
    world.add(annotated(pod, marks::kRequiredTopology, kRack));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("b", "c"));
}

// Lone pods and gangs without spare members, on four nodes.
struct SmallCluster {
  struct Job {
    std::vector<int> nodes;
    int gpus;
    int priority;
  };

  SmallCluster(Dice& dice, World& world) : members(dice.roll(1, 3)), gpus(dice.pick({2, 4, 8})) {
    world.add_nodes(4);
    while (jobs.size() < 11) {
      Job job{{}, dice.pick({1, 2, 4, 4}), dice.pick({0, 0, 1, 2, 200})};
      for (int i = dice.chance(25) ? 2 : 1; i > 0; --i) {
        const int node = dice.roll(0, 3);
        if (used[node] + job.gpus > 8) continue;
        used[node] += job.gpus;
        job.nodes.push_back(node);
      }
      const std::string name(1, static_cast<char>('a' + jobs.size()));
      for (size_t i = 0; i < job.nodes.size(); ++i) {
        world.add(in_gang(running(name + std::to_string(i), 'n' + std::to_string(job.nodes[i] + 1),
                                  job.gpus, job.priority),
                          name, static_cast<int>(job.nodes.size())));
      }
      jobs.push_back(job);
    }
    world.add(urgent(members, gpus));
  }

  // The highest priority and the GPUs of a set of jobs, if the gang fits without them.
  std::optional<std::pair<int, int>> cost_of(unsigned set) const {
    std::array<int, 4> left = used;
    std::pair cost(-1, 0);
    for (size_t i = 0; i < jobs.size(); ++i) {
      for (const int node : (set >> i & 1) != 0 ? jobs[i].nodes : std::vector<int>()) {
        left[node] -= jobs[i].gpus;
        cost = {std::max(cost.first, jobs[i].priority), cost.second + jobs[i].gpus};
      }
    }
    int room = 0;
    for (const int in_use : left) room += (8 - in_use) / gpus;
    return room >= members && cost.first < 100 ? std::optional(cost) : std::nullopt;
  }

  int members;
  int gpus;
  std::array<int, 4> used{};
  std::vector<Job> jobs;
};

TEST(VictimChoice, IsNeverNeedlessAndMostlyOptimal) {
  int cases = 0;
  int optimal = 0;
  for (int seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    World world;
    const SmallCluster cluster(dice, world);
    world.run();
    unsigned chosen = 0;
    for (const std::string& name : world.evicted()) chosen |= 1U << (name[0] - 'a');
    std::optional<std::pair<int, int>> best;
    for (unsigned set = 0; set < 1U << cluster.jobs.size(); ++set) {
      if (const auto cost = cluster.cost_of(set); cost && (!best || cost < best)) best = cost;
    }
    ASSERT_EQ(cluster.cost_of(chosen).has_value(), best.has_value()) << "seed " << seed;
    if (chosen == 0) continue;
    ASSERT_EQ(cluster.cost_of(chosen)->first, best->first) << "seed " << seed;
    size_t pods = 0;
    for (unsigned left = chosen; left != 0; left &= left - 1) {
      ASSERT_FALSE(cluster.cost_of(chosen ^ (left & -left))) << "seed " << seed;
      pods += cluster.jobs[std::countr_zero(left)].nodes.size();
    }
    ASSERT_THAT(world.evicted(), SizeIs(pods)) << "seed " << seed;
    ++cases;
    optimal += cluster.cost_of(chosen) == best ? 1 : 0;
  }
  std::cout << optimal << " of " << cases << " sets of victims were optimal\n";
  EXPECT_GT(optimal, std::max(cases * 3 / 4, 150));
}

TEST_F(Preempting, ARollbackSpendsTheBudgetThatAPlanWouldCountOn) {
  world.add_nodes(2);
  for (const Pod& pod : make_gang("broken", 2, 4)) world.add(labelled(pod, "job", "x"));
  ASSERT_EQ(world.run(), 2);
  world.add(labelled(running("a", "n2", 8, 0), "job", "x"));
  world.add(budget("x", 1));
  Pod lost = world.pod("broken-1");
  lost.phase = PodPhase::kFailed;
  world.add(lost);
  world.add(in_gang(make_pod("broken-2", 9), "broken", 2));
  world.pass(400);
  ASSERT_THAT(world.evicted(), ElementsAre("broken-0"));
  world.add(urgent(2, 8));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("broken-0"));
}

// It would be incomplete again before the victims had left.
TEST_F(Preempting, AGangEvictsNothingWhileAMemberIsOnADeletedNode) {
  world.add_nodes(2);
  world.add(running("x", "n1", 8, 0));
  std::vector<Pod> gang = urgent(2, 4);
  gang[0].node_name = "n2";
  world.add(gang);
  world.apply(NodeDeleted{"n2"});
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.remove("urgent-0");
  world.add(urgent(2, 4)[0]);
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("x"));
}

TEST(EvictionsOff, AJobThatCouldPreemptIsToldSo) {
  World world("evictions: {enabled: false}");
  world.add_nodes(1);
  world.add(running("x", "n1", 8, 0));
  world.add(urgent(1, 8));
  world.add(make_pod("peer", 8));
  world.run();
  EXPECT_THAT(world.message("urgent-0"), HasSubstr("evictions.enabled"));
  EXPECT_THAT(world.message("peer"), Not(HasSubstr("evictions.enabled")));
}

TEST_F(Preempting, AVictimThatWasGoneAlreadyLeavesItsBudgetWhole) {
  world.add_nodes(2);
  world.add({labelled(running("a", "n1", 8, 0), "job", "x"),
             labelled(running("b", "n2", 8, 1), "job", "x")});
  world.add(budget("x", 1));
  world.add(urgent(1, 8));
  ASSERT_EQ(world.decide().evictions.at(0).victims.at(0).pod.name, "a");
  world.remove("a");
  world.apply(EvictionFailed{.uid = "a", .was_gone = true});
  Pod next = make_pod("next", 8);
  next.priority = 50;
  world.add(next);
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("b"));
}

// Once the victim counts as leaving, both extras fit n2. Moving there would withdraw its eviction.
TEST(PreemptingExtras, KeepTheNodeThatTheirEvictionIsFor) {
  for (const std::string small : {"n1", "n3"}) {
    World world;
    world.add(make_node("first", 4));
    world.add(make_node(small, 4));
    world.add(make_node("n2"));
    std::vector<Pod> victim = make_gang("v", 3, 4);
    for (Pod& pod : victim) pod.node_name = pod.name == "v-0" ? small : "n2";
    world.add(victim);
    std::vector<Pod> gang = urgent(3, 4);
    gang[0].node_name = "first";
    for (const Pod& pod : gang) world.add(in_gang(pod, "urgent", 1));
    const Plan plan = world.decide();
    EXPECT_THAT(plan.evictions, SizeIs(1));
    EXPECT_THAT(plan.withdrawals, IsEmpty());
  }
}

TEST_F(Preempting, NothingIsEvictedForRoomThatARollbackHasNoBudgetToFree) {
  world.add_nodes(1);
  for (const Pod& pod : make_gang("broken", 3, 2)) world.add(labelled(pod, "job", "x"));
  ASSERT_EQ(world.run(), 3);
  world.add(running("a", "n1", 2, 0));
  world.add(budget("x", 1));
  Pod lost = world.pod("broken-2");
  lost.phase = PodPhase::kFailed;
  world.add(lost);
  world.add(in_gang(make_pod("broken-3", 9), "broken", 3));
  world.run();
  world.advance(400);
  world.add(urgent(1, 8));
  EXPECT_THAT(world.decide().evictions, IsEmpty());
}

}  // namespace
}  // namespace platoon::test
