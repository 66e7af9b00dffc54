#include "health/ailing_world.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

using Signals = AilingWorld;

constexpr const char* kEvacuates = "extraSignals: [{condition: Burning, action: evacuate}]";

TEST_F(Signals, EachMonitorHasItsOwnPolarity) {
  for (const auto& [type, bad, good] : {std::tuple("GpuMemWatch", "True", "False"),
                                        {"KernelDeadlock", "True", "Unknown"},
                                        {"GPUMissing", "True", "False"},
                                        {"AcceleratedHardwareReady", "False", "True"},
                                        {"NetworkingReady", "False", "Unknown"}}) {
    world = World();
    const std::string head =
        std::string("{apiVersion: v1, kind: Node, metadata: {name: n1}, ") +
        "status: {allocatable: {pods: 9, nvidia.com/gpu: 8}, conditions: " + "[{type: " + type +
        ", status: '";
    world.add_yaml(head + bad + "'}]}}");
    world.add(make_pod("p", 8));
    EXPECT_EQ(world.run(), 0) << type;
    EXPECT_THAT(world.message("p"), HasSubstr(std::string("excluded for the condition ") + type));
    world.add_yaml(head + good + "'}]}}");
    EXPECT_EQ(world.run(), 1) << type;
  }
}

TEST_F(Signals, OnlyATolerationByNameLetsAPodOntoASickNode) {
  world.add_nodes(1);
  sicken("n1");
  Pod pod = make_pod("any", 1);
  pod.demand.tolerations = {{.op = "Exists"}};
  world.add(pod);
  pod = make_pod("probe", 1);
  pod.demand.tolerations = {{.key = std::string(marks::kUnhealthy), .op = "Exists"}};
  world.add(pod);
  world.run();
  EXPECT_EQ(world.node_of("any"), "");
  EXPECT_EQ(world.node_of("probe"), "n1");
}

TEST_F(Signals, TheTableCanBeExtendedReplacedOrOff) {
  const auto starts = [&](const std::string& config, const std::string& condition) {
    world = World(config);
    world.add_nodes(1);
    set_condition("n1", condition, "True");
    world.add(make_pod("p", 8));
    return world.run() == 1;
  };
  const std::string own = "[{condition: Mine, action: exclude}]";
  EXPECT_TRUE(starts("", "Mine"));
  EXPECT_FALSE(starts(with_health("extraSignals: " + own), "Mine"));
  EXPECT_FALSE(starts(with_health("extraSignals: " + own), "GpuMemWatch"));
  EXPECT_TRUE(starts(with_health("signals: " + own), "GpuMemWatch"));
  EXPECT_TRUE(starts(with_health("extraSignals: [{condition: GpuMemWatch, action: ignore}]"),
                     "GpuMemWatch"));
  EXPECT_TRUE(starts(kWithoutHealth, "GpuMemWatch"));
  EXPECT_THROW(World(with_health("signals: [{condition: A, label: b, action: avoid}]")),
               std::runtime_error);
}

TEST_F(Signals, AnAvoidedNodeIsTheLastChoice) {
  world.add_nodes(3);
  world.add(bound_pod("half", "n1", 4));
  set_condition("n1", "MaintenancePlanned", "True");
  world.add(make_pod("small", 4));
  world.run();
  EXPECT_EQ(world.node_of("small"), "n2");
  world.add(make_gang("g", 3, 4));
  world.run();
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("n2", "n3"));
  world.add(make_pod("last", 4));
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Signals, AtMostAFifthIsExcludedAndAtLeastOne) {
  for (int seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    world = World();
    const int nodes = dice.roll(1, 24);
    world.add_nodes(nodes);
    std::set<std::string> sick;
    for (int step = 0; step < 30; ++step) {
      const std::string name = 'n' + std::to_string(dice.roll(1, nodes));
      sick.erase(name) > 0 ? cure(name) : sicken(*sick.insert(name).first);
      const int excluded = std::min(static_cast<int>(sick.size()), std::max(nodes / 5, 1));
      for (int i = 0; i < nodes; ++i) world.add(make_pod('p' + std::to_string(i), 8));
      ASSERT_EQ(world.run(), nodes - excluded) << "seed " << seed;
      ASSERT_EQ(health().over_limit, std::ssize(sick) - excluded);
      world.remove("p");
    }
  }
}

TEST_F(Signals, TheLimitHoldsForTheGpuNodesByThemselves) {
  world.add_nodes(5);
  for (int i = 1; i <= 45; ++i) world.add(make_node("cpu" + std::to_string(i), 0));
  for (int i = 1; i <= 5; ++i) sicken('n' + std::to_string(i));
  world.run();
  EXPECT_EQ(health().excluded, 1);
}

TEST_F(Signals, ASeatIsHeldWhileTheSignalIsYoungAndDiagnosticsStay) {
  world = World(with_health(kEvacuates));
  world.add_nodes(3);
  world.add(on({1, 2}, make_gang("g", 2, 4)));
  std::vector<Pod> probe = on({1}, make_gang("probe", 1, 1));
  probe[0].demand.tolerations = {{.key = std::string(marks::kUnhealthy), .op = "Exists"}};
  world.add(probe);
  world.add(bound_pod("full", "n2", 4));
  set_condition("n1", "Burning", "True");
  world.add(make_pod("rival", 8));
  world.pass(130);
  EXPECT_THAT(world.evicted(), ElementsAre("g-0"));
}

TEST_F(Signals, ReachingTheLimitIsSaidOnce) {
  world.add_nodes(5);
  sicken("n1");
  world.run();
  EXPECT_EQ(world.notices(Notice::Kind::kExclusionLimit), 0);
  for (const char* name : {"n2", "n3"}) {
    sicken(name);
    world.run();
  }
  EXPECT_EQ(world.notices(Notice::Kind::kExclusionLimit), 1);
  world.add(make_gang("g", 2, 8));
  world.run();
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("n4", "n5"));
}

TEST_F(Signals, AFlappingMonitorEvictsNothingAndCountsOnce) {
  for (const auto& [config, type] : {std::pair<std::string, std::string>("", "GpuMemWatch"),
                                     {with_health(kEvacuates), "Burning"}}) {
    world = World(config);
    world.add_nodes(5);
    world.add(make_gang("g", 2, 8));
    world.run();
    for (int i = 0; i < 30; ++i) {
      set_condition(world.node_of("g-0"), type, i % 2 == 0 ? "True" : "False");
      world.pass(60);
    }
    EXPECT_THAT(world.evicted(), IsEmpty());
    EXPECT_EQ(health().faults, 1);
  }
}

TEST_F(Signals, ANodeIsEvacuatedOnlyOnceThereIsAPlaceToGo) {
  world = World(with_health(kEvacuates));
  world.add_nodes(2);
  world.add(on({1, 2}, make_gang("g", 2, 8)));
  set_condition("n1", "Burning", "True");
  world.pass(kHour);
  EXPECT_THAT(world.evicted(), IsEmpty());

  world.add(make_node("n3"));
  world.pass(1);
  ASSERT_THAT(world.evicted(), ElementsAre("g-0"));
  world.add(make_pod("other", 8));
  const std::vector<Pod> next = tear_down("g-0");
  EXPECT_EQ(world.run(), 0);
  world.add(next);
  world.run();
  EXPECT_EQ(world.node_of("g-0"), "n3");
}

TEST_F(Signals, ALonePodIsEvacuatedToASeatThatIsKeptForIt) {
  world = World(with_health(kEvacuates));
  world.add_nodes(3);
  for (const auto& [name, is_protected] : {std::pair("web", "false"), {"kept", "true"}}) {
    Pod pod = annotated(make_pod(name, 2), marks::kDoNotPreempt, is_protected);
    pod.controller = {"ReplicaSet", name, name};
    world.add(on({1}, {pod}));
  }
  world.add(on({1}, {make_pod("bare", 2)}));
  set_condition("n1", "Burning", "True");
  world.pass(200);
  ASSERT_THAT(world.evicted(), ElementsAre("web"));
  const std::vector<Pod> next = tear_down("web");
  world.add(make_gang("big", 2, 8));
  EXPECT_EQ(world.run(), 0);
  world.add(next);
  world.run();
  EXPECT_THAT(world.node_of("web"), AnyOf("n2", "n3"));
}

TEST_F(Signals, AnEvacuationThatIsNotSentIsWithdrawnWhenTheSignalEnds) {
  world = World(with_health(kEvacuates));
  world.add_nodes(3);
  world.add(on({1, 2}, make_gang("g", 2, 8)));
  set_condition("n1", "Burning", "True");
  world.run();
  world.advance(130);
  const Plan plan = world.decide();
  ASSERT_THAT(plan.evictions, SizeIs(1));
  set_condition("n1", "Burning", "False");
  EXPECT_THAT(world.decide().withdrawals, ElementsAre(plan.evictions[0].id));
}

TEST_F(Signals, NothingIsEvacuatedWhileTheLimitIsReached) {
  world = World(with_health(kEvacuates));
  world.add_nodes(5);
  world.add(on({1, 2}, make_gang("g", 2, 8)));
  for (const char* name : {"n1", "n2"}) set_condition(name, "Burning", "True");
  world.pass(kHour);
  EXPECT_THAT(world.evicted(), IsEmpty());
  set_condition("n2", "Burning", "False");
  world.pass(1);
  EXPECT_THAT(world.evicted(), ElementsAre("g-0"));
}

}  // namespace
}  // namespace platoon::test
