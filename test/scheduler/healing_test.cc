#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

class Healing : public testing::Test {
 protected:
  void end(const std::string& name, PodPhase phase, const std::string& rejection = "") {
    Pod pod = world.pod(name);
    pod.phase = phase;
    pod.rejection = rejection;
    world.add(pod);
  }

  // Returns the replacement's name.
  std::string replace(const std::string& name) {
    Pod pod = world.pod(name);
    pod.name = pod.uid = name + "x";
    pod.node_name.clear();
    pod.rejection.clear();
    pod.terminating = false;
    pod.leaves_by.reset();
    pod.phase = PodPhase::kActive;
    pod.created = {};
    world.add(pod);
    return pod.name;
  }

  // Four members that require one rack and fill it. Another rack has one node, and n4 is lost.
  void lose_a_node(const Labels& more = {}) {
    for (const char* name : {"n1", "n2", "n3", "n4"}) world.add(racked_node(name, "b", "r1"));
    world.add(racked_node("other", "b", "r2"));
    world.add(make_gang("g", 4, 8, more.with(marks::kRequiredTopology, kRack)));
    ASSERT_EQ(world.run(), 4);
    world.apply(NodeDeleted{"n4"});
    end("g-3", PodPhase::kFailed);
    replace("g-3");
    ASSERT_EQ(world.run(), 0);
    ASSERT_THAT(world.message("g-3x"), StartsWith("3 of 4"));
  }

  World world;
};

TEST_F(Healing, SucceededMembersStillCount) {
  for (const bool restarts : {false, true}) {
    world = World();
    world.add_nodes(1);
    world.add(make_gang("g", 4, 2));
    world.run();
    end("g-0", PodPhase::kSucceeded);
    end("g-1", PodPhase::kSucceeded);
    world.pass(400);
    if (restarts) world.restart();
    end("g-2", PodPhase::kFailed);
    replace("g-2");
    EXPECT_EQ(world.run(), 1);
    world.pass(400);
    EXPECT_THAT(world.evicted(), IsEmpty());
  }
}

TEST_F(Healing, ABindThatIsAlwaysRefusedEndsInARollback) {
  for (const bool is_refused : {true, false}) {
    world = World();
    world.add_nodes(4);
    world.add(make_gang("g", 4, 8));
    world.add(make_pod("lone", 8));
    world.fail_binds_of("g-3", {"", is_refused, "the webhook said no"});
    world.pass(290);
    EXPECT_EQ(world.bound("lone"), 0);
    EXPECT_THAT(world.evicted(), IsEmpty());
    world.pass(25);
    EXPECT_THAT(world.evicted(), testing::IsSupersetOf({"g-0", "g-1", "g-2"}));
    for (const std::string& name : world.evicted()) world.remove(name);
    world.run();
    EXPECT_EQ(world.bound("lone"), 1);
  }
}

TEST_F(Healing, ANewNodeInTheRackRepairsTheGang) {
  lose_a_node();
  world.pass(200);
  world.add(racked_node("n5", "b", "r1"));
  EXPECT_EQ(world.run(), 1);
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
  EXPECT_EQ(world.notices(Notice::Kind::kRepaired), 1);
}

TEST_F(Healing, TheSurvivorsGoTogetherAndTheGangKeepsItsPlace) {
  lose_a_node();
  world.add(make_gang("younger", 4, 8));
  world.pass(299);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(1);
  EXPECT_THAT(world.evicted(), ElementsAre("g-0", "g-1", "g-2"));
  for (const std::string& name : world.evicted()) replace(name);
  world.pass(60);
  world.add(racked_node("n5", "b", "r1"));
  for (const std::string& name : world.evicted()) world.apply(PodDeleted{name});
  EXPECT_EQ(world.run(), 4);
  EXPECT_EQ(world.bound("younger"), 0);
}

TEST_F(Healing, AGangMayOptOutAndAnOperatorMayStopAllEvictions) {
  lose_a_node({{marks::kRollback, "false"}});
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
  EXPECT_EQ(world.notices(Notice::Kind::kLeftShort), 1);

  world = World("evictions: {enabled: false}");
  lose_a_node();
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Healing, APodWithoutAControllerIsNeverRolledBack) {
  world.add_nodes(2);
  for (Pod pod : make_gang("g", 2, 8)) {
    pod.controller.reset();
    world.add(labelled(pod, marks::kGroup, "g"));
  }
  world.run();
  world.apply(NodeDeleted{"n2"});
  end("g-1", PodPhase::kFailed);
  replace("g-1");
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Healing, ALostMembersSeatIsKeptUntilTheTimeout) {
  for (const bool is_replaced : {true, false}) {
    world = World();
    world.add_nodes(2);
    world.add(make_gang("g", 2, 8));
    world.add(make_pod("lone", 8));
    world.pass(3600);
    end("g-1", PodPhase::kFailed);
    world.pass(10);
    EXPECT_EQ(world.message("lone"), "The room is kept for the missing members of ml/g");
    if (is_replaced) replace("g-1");
    world.pass(300);
    EXPECT_EQ(world.bound("g-1x"), is_replaced ? 1 : 0);
    EXPECT_EQ(world.bound("lone"), is_replaced ? 0 : 1);
    EXPECT_THAT(world.evicted(), IsEmpty());
  }
}

TEST_F(Healing, ANodeThatKeepsRejectingPodsIsSetAsideForAWhile) {
  world.add_nodes(2);
  world.add(bound_pod("busy", "n1", 4));
  std::string name = "p";
  world.add(make_pod(name, 2));
  for (int i = 0; i < 2; ++i) {
    world.run();
    ASSERT_EQ(world.node_of(name), "n1");
    end(name, PodPhase::kFailed, "UnexpectedAdmissionError");
    name = replace(name);
  }
  world.run();
  EXPECT_EQ(world.node_of(name), "n2");
  EXPECT_EQ(world.notices(Notice::Kind::kNodeSetAside), 1);
  world.add(make_pod("later", 4));
  world.advance(600);
  world.run();
  EXPECT_EQ(world.node_of("later"), "n1");
}

TEST_F(Healing, AMemberThatLostARaceForItsNodeGoesElsewhere) {
  world.add_nodes(3);
  world.add(make_gang("g", 2, 8));
  world.run();
  world.add(bound_pod("theirs", "n2", 1));
  end("g-1", PodPhase::kFailed, "OutOfnvidia.com/gpu");
  replace("g-1");
  world.run();
  EXPECT_EQ(world.node_of("g-1x"), "n3");
  EXPECT_EQ(world.notices(Notice::Kind::kConflict), 1);
  EXPECT_EQ(world.scheduler().stats().holds["seats"], 0);
}

}  // namespace
}  // namespace platoon::test
