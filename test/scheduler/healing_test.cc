#include "cluster/world.h"
#include "model/marks.h"
#include "scheduler/operator_pods.h"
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

  // The PodGroup g gets this minimum and as many pods, as an operator scales it.
  void scale_to(int size) {
    world.add(PodGroup{.ns = "ml", .name = "g", .min_members = size});
    for (int i = 0; i < 4; ++i) {
      const std::string name = "g-" + std::to_string(i);
      if (i >= size) world.remove(name);
      if (i < size && !world.pods().contains(name))
        world.add(owned_pod(name, 8, "Scaler", "g", {{"scheduling.x-k8s.io/pod-group", "g"}}));
    }
    world.pass(10);
  }

  void add_revision(const std::string& hash, int first, int end, int minimum, int gpus = 8) {
    for (int i = first; i < end; ++i) {
      world.add(annotated(owned_pod(hash + std::to_string(i), gpus, "ReplicaSet", "d-" + hash,
                                    {{"pod-template-hash", hash}}),
                          marks::kMinMembers, std::to_string(minimum)));
    }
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

TEST_F(Healing, RaisingTheMinimumEvictsNothingAndJumpsNoQueue) {
  for (const bool restarts : {false, true}) {
    world = World();
    world.add_nodes(2);
    scale_to(2);
    Pod earlier = make_pod("earlier", 8);
    earlier.priority = 1;
    earlier.never_preempts = true;
    world.add(earlier);
    scale_to(3);
    if (restarts) world.restart();
    world.pass(1000);
    EXPECT_THAT(world.evicted(), IsEmpty());
    world.add(make_node("n3"));
    world.run();
    EXPECT_EQ(world.bound("earlier"), 1);
  }
}

TEST_F(Healing, AGangThatShrinksAndGrowsAgainIsNotBrokenForTheNextLeader) {
  world.add_nodes(4);
  scale_to(4);
  scale_to(2);
  world.add({bound_pod("x", "n3", 8), bound_pod("y", "n4", 8)});
  scale_to(4);
  world.restart();
  world.pass(1000);
  EXPECT_EQ(world.bound("g-"), 2);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Healing, ARaisedGangThatLosesAMemberIsBroken) {
  world.add_nodes(2);
  scale_to(2);
  scale_to(3);
  world.restart();
  world.apply(NodeDeleted{world.node_of("g-1")});
  end("g-1", PodPhase::kFailed);
  replace("g-1");
  world.pass(400);
  EXPECT_THAT(world.evicted(), ElementsAre("g-0"));
}

TEST_F(Healing, ARaisedGangGetsALostMemberBackWithoutWaitingToGrow) {
  world.add_nodes(2);
  scale_to(2);
  scale_to(4);
  world.remove("g-1");
  world.pass(10);
  scale_to(4);
  world.pass(1000);
  EXPECT_EQ(world.bound("g-"), 2);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Healing, AnInferredGangIsRolledBackOnlyIfItsStartWasNoted) {
  for (const bool is_noted : {false, true}) {
    world = World();
    world.add_nodes(1);
    Pod leader = lws_pod("s", 0, 0, 2);
    leader.node_name = "n1";
    leader.started_with = is_noted ? 2 : 0;
    world.add({leader, lws_pod("s", 0, 1, 2)});
    world.pass(400);
    EXPECT_EQ(world.evicted().size(), is_noted ? 1 : 0);
  }
}

TEST_F(Healing, AMemberThatCannotFinishTerminatingIsLostAndANodeThatIsDownLosesNone) {
  world.add_nodes(2);
  world.add(make_gang("g", 2, 8));
  world.run();
  Node dead = make_node(world.node_of("g-1"));
  dead.taints = {{"node.kubernetes.io/unreachable", "", "NoSchedule"}};
  world.add(dead);
  world.pass(1000);
  Pod stuck = world.pod("g-1");
  stuck.terminating = true;
  stuck.leaves_by = stuck.started + std::chrono::seconds(1600);
  world.add(stuck);
  world.pass(400);
  world.restart();
  world.pass(490);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(20);
  EXPECT_THAT(world.evicted(), ElementsAre("g-0"));
}

TEST_F(Healing, ARollbackTakesAllOrWaitsForABudgetThatLetsIt) {
  const auto allow = [&](int evictions) {
    world.add(ObjectChange::of("ml/b", DisruptionBudget{LabelSelector(), evictions}));
  };
  allow(2);
  lose_a_node();
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
  allow(3);
  world.pass(30);
  EXPECT_EQ(world.evicted().size(), 3);
}

TEST_F(Healing, MembersThatHaveEndedAndWereCollectedStillCount) {
  for (const char* status : {"succeeded: 3", "succeeded: 1, failedIndexes: '0-1'"}) {
    world = World();
    world.add_nodes(1);
    world.add_yaml(
        "{apiVersion: batch/v1, kind: Job, metadata: {namespace: ml, name: g}, spec: {parallelism: "
        "4, template: " +
            template_yaml(8) + "}, status: {" + status + "}}",
        /*with_pods=*/false);
    world.add(make_gang("g", 4, 8).back());
    EXPECT_EQ(world.run(), 1) << status;
  }
}

TEST_F(Healing, YesterdaysMembersDoNotHideALoss) {
  world.add_nodes(2);
  for (const std::string day : {"monday", "tuesday"}) {
    for (const Pod& pod : make_gang(day, 2, 8)) world.add(labelled(pod, marks::kGroup, "daily"));
    world.pass(3600);
    if (day == "monday") end("monday-0", PodPhase::kSucceeded);
    if (day == "monday") end("monday-1", PodPhase::kSucceeded);
  }
  world.apply(NodeDeleted{world.node_of("tuesday-1")});
  end("tuesday-1", PodPhase::kFailed);
  replace("tuesday-1");
  world.pass(400);
  EXPECT_THAT(world.evicted(), ElementsAre("tuesday-0"));
}

TEST_F(Healing, ARollingUpdateThatIsStuckTakesNoOldMemberDown) {
  world.add_nodes(3);
  add_revision("old", 0, 3, 3);
  world.run();
  world.remove("old2");
  add_revision("new", 0, 1, 3, 16);
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Healing, ARollingUpdateMayLowerTheMinimum) {
  world.add_nodes(4);
  add_revision("old", 0, 4, 4);
  world.run();
  for (const char* name : {"old1", "old2", "old3"}) world.remove(name);
  add_revision("new", 0, 1, 2);
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Healing, ASuspendedGangHoldsNothingAndResumesWhole) {
  world.add_nodes(2);
  world.add(make_gang("g", 2, 8));
  world.add(make_pod("lone", 8));
  world.run();
  for (const char* name : {"g-0", "g-1"}) {
    world.remove(name);
    world.run();
  }
  EXPECT_EQ(world.bound("lone"), 1);
  world.add(make_gang("g", 2, 8));
  EXPECT_EQ(world.run(), 0);
  world.remove("lone");
  EXPECT_EQ(world.run(), 2);
}

}  // namespace
}  // namespace platoon::test
