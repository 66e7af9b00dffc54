#include "live/state/move_history_format.h"
#include "room/moving_world.h"
#include "scheduler/operator_pods.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

class Moving : public MovingWorld {
 protected:
  void make_again(const std::string& prefix) {
    world.add(tear_down(prefix));
    world.run();
  }
};

TEST_F(Moving, BothRoomsAreHeldFromTheEvictionUntilTheirPodsStart) {
  fragment(movable(running("small", "n1", 4)));
  world.run();
  ASSERT_THAT(world.evicted(), ElementsAre("small"));
  Pod rival = aged(make_pod("rival", 1), 9 * kHour);
  world.add(rival);
  const std::vector<Pod> next = tear_down("small");
  world.pass(200);
  EXPECT_EQ(world.node_of("big"), "n1");
  EXPECT_THAT(world.message("rival"), HasSubstr("kept for pods of ml/small that are being moved"));
  world.add(next);
  world.run();
  EXPECT_EQ(world.node_of("small"), "n2");
  EXPECT_EQ(holds("moved"), 0);
}

TEST_F(Moving, TheSeatOfASuccessorThatNeverComesIsFreed) {
  fragment(movable(running("small", "n1", 4)));
  world.run();
  world.add(make_pod("rival", 1));
  world.pass(100);
  world.remove("small");
  world.pass(295);
  EXPECT_EQ(world.bound("rival"), 0);
  world.pass(10);
  EXPECT_EQ(world.bound("rival"), 1);
}

TEST_F(Moving, OnlyAJobThatOptsInIsMovedAndItsOwnMarkBeatsItsQueues) {
  for (const auto& [queue, mark, moves] : {std::tuple("false", "", false),
                                           {"false", "true", true},
                                           {"true", "", true},
                                           {"true", "false", false}}) {
    world = World(
        with_queues(fmt::format("{{name: top, movable: {}}}, {{name: q, parent: top}}", queue)));
    Pod pod = running("small", "n1", 4);
    pod.queue = "q";
    fragment(*mark == 0 ? pod : annotated(pod, marks::kMovable, mark));
    world.run();
    EXPECT_EQ(world.evicted().size(), moves ? 1 : 0) << queue << ' ' << mark;
  }
}

TEST_F(Moving, ProtectionsBudgetsAndSwitchesHold) {
  const Pod small = labelled(movable(running("small", "n1", 4)), "app", "small");
  fragment(annotated(small, marks::kDoNotPreempt, "true"));
  world.pass(kHour);
  EXPECT_THAT(world.evicted(), IsEmpty());
  for (const std::string& config :
       {std::string("evictions: {enabled: false}"), with_queues("", "", "maxMovesPerDay: 0")}) {
    world = World(config);
    fragment(small);
    world.pass(kHour);
    EXPECT_THAT(world.evicted(), IsEmpty()) << config;
  }
  world = World();
  DisruptionBudget budget{LabelSelector{{{"app", "small"}}}};
  world.add(ObjectChange::of("ml/b", budget));
  fragment(small);
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());
  budget.allowed = 1;
  world.add(ObjectChange::of("ml/b", budget));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("small"));
}

TEST_F(Moving, AJobHasItsMinimumRunTimeFirst) {
  world = World(
      "profiles: [{pluginConfig: [{name: DefaultPreemption, args: {minRuntimeSeconds: 100}}]}]");
  fragment(movable(running("small", "n1", 4, 60)));
  world.pass(39);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(2);
  EXPECT_THAT(world.evicted(), ElementsAre("small"));
}

TEST_F(Moving, AJobThatTheEvictionWouldEndIsNotMoved) {
  const auto policy = [](const std::string& first, const std::string& action = "Ignore") {
    return "backoffLimit: 0, podFailurePolicy: {rules: [" + first + "{action: " + action +
           ", onPodConditions: [{type: DisruptionTarget}]}]}";
  };
  for (const auto& [spec, moves] : std::map<std::string, bool>{
           {"backoffLimit: 0", false},
           {"backoffLimit: 1", true},
           {"backoffLimit: 9, backoffLimitPerIndex: 0", false},
           {policy(""), true},
           {"backoffLimit: 9," + policy("", "FailJob").substr(16), false},
           {policy("{action: FailJob, onExitCodes: {operator: In, values: [42]}}, "), true},
           {policy("{action: FailJob, onExitCodes: {operator: NotIn, values: [0]}}, "), false}}) {
    world = World();
    add_object(world, "batch/v1", "Job", "small", "template: " + template_yaml(4) + ", " + spec);
    fragment(movable(running("small", "n1", 4)));
    world.run();
    EXPECT_EQ(world.evicted().size(), moves ? 1 : 0) << spec;
    EXPECT_THAT(world.message("big"), HasSubstr(moves ? "being vacated" : "its Job would fail"));
  }
}

TEST_F(Moving, NoJobIsMovedToWorseNodes) {
  for (const auto& [key, value] : {std::pair("nvidia.com/gpu.product", "T4"),
                                   {"karpenter.sh/capacity-type", "spot"},
                                   {"harmless", "true"}}) {
    world = World();
    fragment(movable(running("small", "n1", 4)));
    world.add(labelled(node("n2"), key, value));
    world.run();
    EXPECT_EQ(world.evicted().size(), key == std::string("harmless") ? 1 : 0) << key;
  }
}

// The first movers would fill the rest of the rack.
TEST_F(Moving, AWholeRackIsClearedAmongManyJobs) {
  for (const int size : {4, 40}) {
    world = World();
    add_racks(3, size);
    for (const auto& [name, object] : std::map(world.cluster().server().nodes())) {
      for (const char* pod : {"a", "b", "c", "d"}) world.add(movable(running(pod + name, name, 1)));
    }
    for (const Pod& pod :
         make_gang("big", size, 8, {{std::string(marks::kRequiredTopology), kRack}}))
      world.add(aged(pod, kHour));
    world.run();
    EXPECT_THAT(world.evicted(), SizeIs(4 * size));
  }
}

// 8 GPUs have waited 7,200 s, and 4 would lose 16,000 and 600. That evens out after 2,200 s.
TEST_F(Moving, AnUnknownWaitCountsAsTheWaitSoFar) {
  fragment(movable(running("small", "n1", 4, 16'000)));
  world.pass(2190);
  EXPECT_THAT(world.evicted(), IsEmpty());
  EXPECT_THAT(world.message("big"), HasSubstr("Moving ml/small would start it"));
  world.pass(15);
  EXPECT_THAT(world.evicted(), ElementsAre("small"));
}

TEST_F(Moving, ACheckpointMakesTheMoveWorthItAtOnce) {
  fragment(movable(running("small", "n1", 4, 20 * kHour)));
  world.pass(5);
  EXPECT_THAT(world.evicted(), IsEmpty());
  report("small", in(0));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("small"));
}

TEST_F(Moving, AKnownWaitCountsInPlaceOfTheWaitSoFar) {
  for (const int left : {120, 5 * kHour}) {
    world = World();
    world.add_nodes(2);
    world.add(lasting(600 + left, {movable(running("small", "n1", 4, 600))}));
    world.add(running("fixed", "n2", 4, 600));
    world.add(aged(make_pod("big", 8), left == 120 ? 9 * kHour : 1));
    world.run();
    EXPECT_EQ(world.evicted().size(), left == 120 ? 0 : 1);
  }
}

TEST_F(Moving, ComesBeforeAPreemption) {
  world.add_nodes(3);
  world.add(urgent(movable(running("small", "n1", 4, 600))));
  world.add(urgent(running("fixed", "n2", 4)));
  world.add(running("low", "n3", 8));
  world.add(urgent(make_pod("big", 8)));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("small"));
}

TEST_F(Moving, AGangGoesWholeAndKeepsItsRack) {
  add_racks(3, 2);
  const Labels marks = {{std::string(marks::kRequiredTopology), kRack}};
  for (Pod pod : make_gang("g", 2, 4, marks)) {
    pod.node_name = pod.name == "g-0" ? "r0n0" : "r0n1";
    world.add(movable(aged(pod, 60)));
  }
  world.add(running("a", "r1n0", 8));
  world.add(running("b", "r1n1", 2));
  world.add(running("c", "r2n0", 4));
  world.add(running("d", "r2n1", 4));
  for (const Pod& pod : make_gang("big", 2, 8, marks)) world.add(aged(pod, kHour));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("g-0", "g-1"));
  make_again("g-0");
  make_again("g-1");
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("r2n0", "r2n1"));
  EXPECT_THAT(world.nodes_of("big"), ElementsAre("r0n0", "r0n1"));
}

TEST_F(Moving, AMemberAboveTheMinimumGoesAlone) {
  world.add_nodes(3);
  for (const Pod& pod : on({1, 2, 2}, make_gang("g", 3, 4)))
    world.add(movable(aged(in_gang(pod, "g", 2), 60)));
  world.add(running("fixed", "n3", 4));
  world.add(aged(make_pod("big", 8), kHour));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("g-0"));
  make_again("g-0");
  EXPECT_EQ(world.node_of("g-0"), "n3");
}

TEST_F(Moving, EachReplicaOfAControllerGetsASeat) {
  world.add_nodes(3);
  for (const char* name : {"web-a", "web-b"}) {
    Pod pod = movable(running(name, "n1", 2));
    pod.controller = {"ReplicaSet", "web", "rs"};
    world.add(pod);
  }
  world.add(running("f2", "n2", 6));
  world.add(running("f3", "n3", 6));
  world.add(aged(make_pod("big", 8), kHour));
  world.run();
  world.add(aged(make_pod("rival", 2), 9 * kHour));
  make_again("web-a");
  make_again("web-b");
  EXPECT_THAT(world.nodes_of("web"), ElementsAre("n2", "n3"));
}

TEST_F(Moving, NoJobIsMovedMoreOftenThanItsCap) {
  world.add_nodes(2);
  world.add(movable(running("small", "n1", 4)));
  for (size_t round = 1; round <= 4; ++round) {
    world.add(running("fixed", world.node_of("small") == "n1" ? "n2" : "n1", 4));
    world.add(aged(make_pod("big", 8), 2 * kHour));
    world.pass(100);
    ASSERT_EQ(world.evicted().size(), std::min<size_t>(round, 3));
    if (round == 4) break;
    make_again("small");
    world.remove("big");
    world.remove("fixed");
  }
  world.pass(kDay);
  EXPECT_EQ(world.evicted().size(), 4);
}

TEST_F(Moving, AMoveThatLosesItsSeatOrItsConsentIsWithdrawn) {
  for (int how = 0; how < 6; ++how) {
    SCOPED_TRACE(how);
    world = World();
    fragment(asking(movable(running("small", "n1", 4)), "2m"));
    world.pass(10);
    ASSERT_TRUE(has_notice("small"));
    EXPECT_THAT(world.message("big"), HasSubstr("given notice"));
    if (how == 0) world.cluster().apply(NodeDeleted{"n2"});
    if (how == 1) take_down("n2");
    if (how == 2) taint("n2", "team");
    if (how == 3) world.add(bound_pod("foreign", "n2", 1));
    if (how == 4) world.add(annotated(world.pod("small"), marks::kDoNotPreempt, "true"));
    if (how == 5)
      add_object(world, "batch/v1", "Job", "small", "template: " + template_yaml(4),
                 "annotations: {platoon.sched/movable: 'false'}");
    world.pass(kHour);
    EXPECT_THAT(world.evicted(), IsEmpty());
    EXPECT_FALSE(has_notice("small"));
    EXPECT_EQ(holds("moved"), 0);
  }
}

TEST_F(Moving, ANewLeaderGoesOnWithAMoveThatHasBeenAnnounced) {
  fragment(asking(movable(running("small", "n1", 4)), "2m"));
  world.pass(100);
  world.restart();
  world.pass(15);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(10);
  EXPECT_THAT(world.evicted(), ElementsAre("small"));
  EXPECT_EQ(holds("moved"), 1);
}

TEST_F(Moving, ANewLeaderKeepsTheStoredSeatsAndCountsTheStoredMoves) {
  const MoveHistory stored =
      read_move_history(read_file(source_path("test/room/moves-v1.json"))).value();
  const MoveHistory again = read_move_history(write_move_history(stored)).value();
  EXPECT_EQ(again.seats, stored.seats);
  EXPECT_EQ(again.moves, stored.moves);

  world = World(with_queues("", "", "maxMovesPerDay: 1"));
  world.add(ObjectChange::of("", stored));
  world.add_nodes(2);
  world.add(running("other", "n1", 8));
  world.add(running("fixed", "n2", 4));
  world.add(aged(make_pod("rival", 4), kHour));
  Pod successor = movable(running("small", "", 4, 0));
  successor.uid = "next";
  world.add(successor);
  world.pass(100);
  EXPECT_EQ(world.node_of("small"), "n2");

  for (const char* gone : {"rival", "other", "fixed"}) world.remove(gone);
  world.add(running("half", "n1", 4));
  world.add(aged(make_pod("big", 8), kHour));
  world.run();
  EXPECT_THAT(world.message("big"), HasSubstr("has had its moves for the day"));
}

TEST(StoredMoves, DamagedOrNewerStateIsAnError) {
  for (const auto& [text, cause] :
       {std::pair(R"({"version": 2})", "version 2"),
        {R"({"version": 1, "moves": []})", "no lists"},
        {R"({"version": 1, "moves": [3], "seats": []})", "move number 1 is damaged"},
        {R"({"version": 1, "moves": [], "seats": [{"job": "ml/a"}]})", "seat number 1 is damaged"}})
    EXPECT_THAT(read_move_history(text).error().message, HasSubstr(cause));
}

}  // namespace
}  // namespace platoon::test
