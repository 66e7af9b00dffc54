// An example for each law of eviction. test/sharing checks the laws against a brute force.
#include "model/marks.h"
#include "scheduler/teams.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::vector<Pod> protected_job(const std::string& queue, const std::string& name) {
  return {annotated(queued(queue, name, 1, 8)[0], marks::kDoNotPreempt, "true")};
}

TEST(Reclaim, FreesOneRackThoughTheYoungestBorrowersAreInTwo) {
  World world(with_queues(team("a", 16) + team("b", 16)));
  for (int node = 1; node <= 4; ++node) {
    world.add(racked_node('n' + std::to_string(node), "block", node % 2 == 0 ? "even" : "odd"));
    fill(world, "a", "a", node, node);
    world.pass(60);
  }
  for (const Pod& pod : queued("b", "b", 2, 8))
    world.add(annotated(pod, marks::kRequiredTopology, kRack));
  world.run();
  EXPECT_THAT(world.evicted(), testing::UnorderedElementsAre("a2-0", "a4-0"));
  finish_evictions(world);
  EXPECT_THAT(world.domains_of("b", kRack), ElementsAre("even"));
}

TEST(Reclaim, TakesAGangWholeAlsoIfAMemberHasNoGpus) {
  World world(with_queues("{name: a}, " + team("b", 8)));
  world.add_nodes(1);
  std::vector<Pod> mpi = queued("a", "mpi", 2, 8);
  mpi[0].demand = make_pod("", 0, 1).demand;
  world.add(on({1, 1}, mpi));
  world.add(queued("b", "b", 1, 8));
  world.run();
  EXPECT_THAT(world.evicted(), SizeIs(2));
}

TEST(Reclaim, FollowsAGuaranteeByModel) {
  for (const std::string model : {"H100", "A100"}) {
    World world(with_queues("{name: a, guaranteed: {nvidia.com/gpu@" + model +
                            ": 8}}, {name: b, guaranteed: {nvidia.com/gpu@H100: 8}}"));
    world.add(labelled(make_node("n1"), "nvidia.com/gpu.product", "H100"));
    fill(world, "a", "a", 1, 1);
    world.add(queued("b", "b", 1, 8));
    world.run();
    EXPECT_THAT(world.evicted(), SizeIs(model == "H100" ? 0 : 1));
  }
}

TEST(Reclaim, EvensOutSharesThatIdleQueuesAndCordonedNodesDoNotChange) {
  World world(with_queues("{name: a}, {name: b}, {name: c}, {name: d}"));
  world.add_nodes(4);
  Node cordoned = make_node("n5", 32);
  cordoned.unschedulable = true;
  world.add(cordoned);
  fill(world, "a", "a", 1, 4);
  for (const char* name : {"b1", "b2", "b3", "b4"}) world.add(queued("b", name, 1, 8, 100));
  world.run();
  finish_evictions(world);
  EXPECT_EQ(world.bound("b"), 2);
  EXPECT_THAT(world.evicted(), SizeIs(2));
  EXPECT_THAT(world.message("b4-0"), HasSubstr("would put the queue b above its fair share"));
}

// Two runs of 3 hours fill the cluster, and then a job of the queue b comes.
void meet_long_runs(World& world) {
  world.add_nodes(2);
  for (const char* name : {"a1", "a2"}) world.add(queued("a", name, 1, 8));
  world.pass(3 * kHour);
  world.add(queued("b", "b", 1, 8));
  world.run();
}

TEST(Reclaim, AFairShareWaitsFourTimesTheLeadOfALongRun) {
  World world(with_queues("{name: a}, {name: b}"));
  meet_long_runs(world);
  world.pass(8 * kHour - 10);
  EXPECT_THAT(world.evicted(), IsEmpty());
  EXPECT_THAT(world.message("b-0"), HasSubstr("must wait longer to evict jobs that have run"));
  world.pass(20);
  EXPECT_THAT(world.evicted(), SizeIs(1));
}

TEST(Reclaim, AGuaranteeOrNoPatienceTakesALongRunAtOnce) {
  for (const std::string& config :
       {with_queues("{name: a}, " + team("b", 8)),
        with_queues("{name: a}, {name: b}", "", "reclaimPatienceSeconds: 0")}) {
    World world(config);
    meet_long_runs(world);
    EXPECT_THAT(world.evicted(), SizeIs(1)) << config;
  }
}

TEST(Reclaim, QueuesInAPoolShareItUnderAParentWithItsSizeAsLimit) {
  World world(with_queues(
      "{name: pool, limit: {nvidia.com/gpu: 16}}, {name: a, parent: pool, nodeSelector: {pool: x}},"
      "{name: b, parent: pool, nodeSelector: {pool: x}}"));
  for (int node = 1; node <= 6; ++node)
    world.add(labelled(make_node('n' + std::to_string(node)), "pool", node <= 2 ? "x" : "y"));
  fill(world, "a", "a", 1, 2);
  for (const char* name : {"b1", "b2"}) world.add(queued("b", name, 1, 8));
  world.run();
  finish_evictions(world);
  EXPECT_EQ(world.bound("a"), 1);
  EXPECT_EQ(world.bound("b"), 1);
}

TEST(Reclaim, GivesWhatIsNotGuaranteedToTheHigherQueuePriority) {
  World world(with_queues(team("low", 8) + "{name: high, priority: 1}"));
  world.add_nodes(4);
  fill(world, "low", "low", 1, 4);
  for (const char* name : {"h1", "h2", "h3", "h4"}) world.add(queued("high", name, 1, 8));
  world.run();
  finish_evictions(world);
  EXPECT_EQ(world.bound("h"), 3);
  EXPECT_EQ(world.bound("low"), 1);
}

TEST(Reclaim, TakesFromTheQueueFurthestAboveItsShareWhateverThePodPriorities) {
  World world(with_queues(team("pretrain", 32) + team("sweeps", 8) + team("notebooks", 32)));
  world.add_nodes(9);
  world.add(on({1, 2, 3, 4, 5}, queued("pretrain", "llm", 5, 8)));
  fill(world, "sweeps", "sweep", 6, 9, 10);
  world.add(queued("notebooks", "notebook", 1, 1));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre(StartsWith("sweep")));
}

TEST(Reclaim, AnUrgentJobTakesABorrowerBeforeItsOwnQueuesRun) {
  World world(with_queues(team("a", 32) + team("b", 0)));
  world.add_nodes(3);
  world.add(on({1, 2}, queued("a", "llm", 2, 8)));
  fill(world, "b", "sweep", 3, 3, 1000);
  world.add(queued("a", "urgent", 1, 8, 100));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("sweep3-0"));
}

TEST(Reclaim, AnOutsizedPlanWaitsForTurnoverAndThenGoesAhead) {
  for (const bool has_turnover : {true, false}) {
    World world(with_queues(team("a", 8) + team("b", 8) + team("c", 8)));
    world.add_nodes(3);
    world.add(on({1, 2}, queued("a", "llm", 2, 8)));
    fill(world, "b", "b", 3, 3);
    world.pass(60);
    world.add(queued("c", "notebook", 1, 1));
    world.pass(kHour - 10);
    EXPECT_THAT(world.evicted(), IsEmpty());
    EXPECT_THAT(world.message("notebook-0"), HasSubstr("would evict 16 GPUs of other queues"));
    if (has_turnover) world.remove("b3");
    world.pass(20);
    EXPECT_EQ(world.bound("notebook"), has_turnover ? 1 : 0);
    EXPECT_THAT(world.evicted(), SizeIs(has_turnover ? 0 : 2));
  }
}

TEST(Reclaim, WhatCannotBeEvictedHoldsOnlyItsGuaranteeAndWhatNobodyIsGuaranteed) {
  World world(with_queues(team("a", 8) + team("b", 16)));
  world.add_nodes(4);
  for (const char* name : {"a1", "a2", "a3"}) world.add(protected_job("a", name));
  world.add(queued("a", "plain", 1, 8));
  EXPECT_EQ(world.run(), 3);
  EXPECT_EQ(world.reason("a3-0"), "WaitingForQuota");
  EXPECT_THAT(world.message("a3-0"), HasSubstr("What cannot be evicted does not borrow"));
}

TEST(Reclaim, MembersAboveTheMinimumReclaimAsLonePodsWould) {
  World world(with_queues(team("a", 8) + team("b", 24)));
  world.add_nodes(4);
  fill(world, "a", "a", 1, 3);
  for (const Pod& pod : on({4}, queued("b", "b", 4, 8))) world.add(in_gang(pod, "b", 1));
  world.run();
  finish_evictions(world);
  EXPECT_EQ(world.bound("b"), 3);
  EXPECT_THAT(world.evicted(), SizeIs(2));
}

TEST(Reclaim, NamesWhatStandsInTheWay) {
  const auto message_with = [](const std::string& settings, const std::vector<Pod>& borrower) {
    World world(with_queues(team("a", 0, settings) + team("b", 8)));
    world.add_nodes(1);
    world.add(on({1}, borrower));
    world.add(queued("b", "b", 1, 8));
    world.pass(10);
    EXPECT_THAT(world.evicted(), IsEmpty());
    return world.message("b-0");
  };
  EXPECT_THAT(message_with("reclaimable: false", queued("a", "job", 1, 8)),
              HasSubstr("not reclaimable: a"));
  EXPECT_THAT(message_with("minRuntime: 1h", queued("a", "job", 1, 8)),
              HasSubstr("their minimum run time: ml/job"));
  EXPECT_THAT(message_with("", protected_job("a", "job")),
              HasSubstr("never to be evicted: ml/job"));
}

TEST(Reclaim, WaitsForAQueuesMinimumRunTime) {
  World world(with_queues("{name: top, minRuntime: 10m}, {name: a, parent: top}, " + team("b", 8)));
  world.add_nodes(1);
  world.add(queued("a", "a", 1, 8));
  ASSERT_EQ(world.run(), 1);
  world.add(queued("b", "b", 1, 8));
  world.pass(595);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(10);
  EXPECT_THAT(world.evicted(), ElementsAre("a-0"));
}

TEST(Reclaim, AChildTakesNothingFromWithinItsParentsGuarantee) {
  World world(with_queues(team("research", 8) + "{name: vision, parent: research}"));
  world.add_nodes(1);
  fill(world, "research", "prod", 1, 1);
  world.add(queued("vision", "new", 1, 1, 100));
  world.pass(2 * kHour);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST(Reclaim, WaitsForTheBindOfAFarCheaperVictim) {
  World world;
  world.add_nodes(2);
  world.add(on({1}, make_gang("old", 1, 8)));
  world.pass(kDay);
  world.add(make_gang("young", 1, 8));
  const Plan started = world.decide();
  ASSERT_THAT(started.binds, SizeIs(1));
  world.add(queued("", "urgent", 1, 8, 10));
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.confirm(started.binds[0]);
  world.pass(2);
  EXPECT_THAT(world.evicted(), ElementsAre("young-0"));
}

// Both queues are empty, so only the sizes of their jobs tell them apart.
TEST(Reclaim, FreeRoomGoesToAJobWithinItsGuaranteeBeforeOneThatWouldLoseIt) {
  World world(with_queues(team("a", 4) + team("b", 4)));
  world.add_nodes(1);
  world.add(queued("a", "beyond", 1, 8));
  world.add(queued("b", "within", 1, 4));
  world.pass(10);
  EXPECT_EQ(world.bound("within"), 1);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST(Reclaim, AGuaranteeByModelHoldsWhileTheQueueBorrowsAnotherModel) {
  World world(with_queues("{name: a, weight: 0, guaranteed: {nvidia.com/gpu@H100: 8}}, {name: b}"));
  world.add(labelled(make_node("n1"), "nvidia.com/gpu.product", "H100"));
  world.add(labelled(make_node("n2"), "nvidia.com/gpu.product", "A100"));
  fill(world, "b", "b", 1, 1);
  fill(world, "a", "a", 2, 2);
  world.add(queued("a", "new", 1, 8));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("b1-0"));
}

// Otherwise the queue reclaims the node by its guarantee, and loses it again.
TEST(Reclaim, AFairShareTakesNothingThatIsGuaranteedByModel) {
  World world(with_queues("{name: a, weight: 0, guaranteed: {nvidia.com/gpu@H100: 6}}, {name: b}"));
  world.add(labelled(make_node("n1"), "nvidia.com/gpu.product", "H100"));
  world.add(labelled(make_node("n2"), "nvidia.com/gpu.product", "A100"));
  fill(world, "a", "a", 1, 1);
  world.add(on({2}, protected_job("a", "kept")));
  world.add(queued("b", "b", 1, 8));
  world.pass(10);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

// On the other model it would be a borrower, whom the gang could evict in turn.
TEST(Reclaim, AJobStartsOnTheModelThatItHasReclaimedThoughAnotherIsFreeFirst) {
  World world(with_queues("{name: a, guaranteed: {nvidia.com/gpu@H100: 8}}, {name: b}"));
  world.add(labelled(make_node("n1"), "nvidia.com/gpu.product", "A100"));
  world.add(labelled(make_node("n2"), "nvidia.com/gpu.product", "H100"));
  world.add(on({1, 2}, queued("b", "gang", 2, 8)));
  world.add(queued("a", "taker", 1, 8));
  world.run();
  ASSERT_THAT(world.evicted(), SizeIs(2));
  world.remove("gang-0");
  EXPECT_EQ(world.run(), 0);
  world.remove("gang-1");
  world.run();
  EXPECT_EQ(world.node_of("taker-0"), "n2");
}

TEST(Reclaim, AJobThatCanNeverStartUsesUpNoPatienceAndIsPromisedNothing) {
  World world(with_queues(team("c", 16) + "{name: a}"));
  world.add_nodes(2);
  world.add(on({1, 2}, queued("a", "llm", 2, 8)));
  world.add(queued("c", "huge", 1, 9));
  world.add(queued("c", "huger", 1, 17));
  world.pass(2 * kHour);
  world.add(queued("c", "notebook", 1, 1));
  world.pass(60);
  EXPECT_THAT(world.evicted(), IsEmpty());
  for (const char* pod : {"huge-0", "huger-0"}) {
    EXPECT_THAT(world.message(pod), testing::Not(HasSubstr("Preemption")));
    EXPECT_THAT(world.message(pod), testing::Not(HasSubstr("share")));
  }
}

// The eviction frees more than the taker needs. The rest goes by the line, with no second victim.
TEST(Reclaim, RoomThatAnEvictionLeavesOverGoesToTheFirstInLine) {
  World world(with_queues(team("a", 8) + "{name: b}"));
  world.add_nodes(1);
  fill(world, "b", "b", 1, 1);
  std::vector<Pod> first = queued("a", "first", 1, 4, 9);
  first[0].never_preempts = true;
  world.add(first);
  world.add(queued("a", "taker", 1, 4, 5));
  world.add(queued("a", "last", 1, 4));
  world.run();
  finish_evictions(world);
  EXPECT_EQ(world.bound("first"), 1);
  EXPECT_EQ(world.bound("last"), 0);
}

TEST(MaxRuntime, AnOverdueJobRunsOnUntilAnotherWaitsAndThenStaysBehindIt) {
  World world(with_queues("{name: default, maxRuntime: 1h}"));
  world.add_nodes(1);
  world.add(make_gang("old", 1, 8));
  world.pass(3 * kHour);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.add(make_gang("new", 1, 8));
  world.run();
  ASSERT_THAT(world.evicted(), ElementsAre("old-0"));
  world.remove("old");
  world.add(make_gang("old", 1, 8));
  world.pass(10 * kHour);
  EXPECT_EQ(world.bound("new"), 1);
  EXPECT_THAT(world.evicted(), SizeIs(1));
}

// Otherwise `low` never starts, and evicts one overdue job after another for the sake of `old`.
TEST(MaxRuntime, AnEvictedJobDoesNotTakeRoomThatALowerPriorityHasClearedOfAnother) {
  World world(with_queues("{name: default, maxRuntime: 1h}",
                          "{name: Gang, args: {reserveAfterSeconds: 0}}"));
  world.add_nodes(1);
  std::vector<Pod> old = queued("", "old", 1, 8, 9);
  old[0].never_preempts = true;
  world.add(old);
  world.pass(2 * kHour);
  world.add(make_gang("next", 1, 8));
  world.run();
  finish_evictions(world);
  ASSERT_EQ(world.bound("next"), 1);
  world.add(old);
  world.pass(2 * kHour);
  world.add(make_gang("low", 1, 8));
  world.run();
  ASSERT_THAT(world.evicted(), ElementsAre("old-0", "next-0"));
  world.remove("next");
  world.run();
  EXPECT_EQ(world.bound("low"), 1);
}

// The victim could reclaim the room from the larger job, and the smaller would evict it again.
TEST(Reclaim, RoomClearedByAGuaranteeDoesNotGoToAHigherPriorityThatWouldBorrowIt) {
  World world(with_queues(team("a", 4) + "{name: b}"));
  world.add_nodes(1);
  world.add(on({1}, queued("b", "b", 1, 8)));
  world.add(queued("a", "small", 1, 2));
  world.run();
  ASSERT_THAT(world.evicted(), ElementsAre("b-0"));
  world.add(queued("a", "large", 1, 8, 9));
  world.add(queued("b", "next", 1, 8));
  world.run();
  world.remove("b-");
  world.run();
  EXPECT_EQ(world.bound("small"), 1);
}

// It was told no while the other job had only a promise.
TEST(MaxRuntime, AJobThatStartsInClearedRoomIsEvictedOnceItIsOverdue) {
  World world(with_queues(team("a", 8, "maxRuntime: 1h") + "{name: b}, {name: c, weight: 0}",
                          "{name: Gang, args: {reserveAfterSeconds: 0}}"));
  world.add_nodes(1);
  fill(world, "b", "b", 1, 1);
  world.add(queued("a", "a", 1, 8));
  world.run();
  world.add(queued("c", "c", 1, 8));
  world.run();
  finish_evictions(world);
  ASSERT_EQ(world.bound("a"), 1);
  world.pass(2 * kHour);
  EXPECT_THAT(world.evicted(), ElementsAre("b1-0", "a-0"));
}

TEST(MaxRuntime, AJobWhoseEvictionWasWithdrawnKeepsItsRights) {
  World world(with_queues("{name: default, maxRuntime: 1h}"));
  world.add_nodes(2);
  world.add(on({1}, queued("", "spared", 1, 8)));
  world.pass(kHour);
  world.add(on({2}, queued("", "young", 1, 8)));
  world.pass(kHour / 2);
  world.add(queued("", "taker", 1, 8));
  ASSERT_EQ(world.decide().evictions.at(0).victims.at(0).pod.name, "spared-0");
  world.remove("taker");
  world.apply(EvictionFailed{"spared-0"});
  world.add(in_gang(make_pod("spared-1", 8), "spared", 1));
  world.pass(kHour);
  EXPECT_THAT(world.evicted(), ElementsAre("young-0"));
}

}  // namespace
}  // namespace platoon::test
