#include "health/ailing_world.h"
#include "scheduler/operator_pods.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

const Labels kInOneRack = {{std::string(marks::kRequiredTopology), kRack}};

class Recovery : public AilingWorld {
 protected:
  void add_job(const std::string& more = "") {
    add_object(world, "batch/v1", "Job", "g",
               "parallelism: 2, template: " + template_yaml(8) + ", " + more);
  }

  // A gang on two of three nodes loses the first, and its controller deletes all its pods.
  std::vector<Pod> lose_a_node() {
    world.add_nodes(3);
    world.add(on({1, 2}, make_gang("g", 2, 8)));
    world.run();
    take_down("n1");
    std::vector<Pod> next = tear_down("g");
    world.add(make_pod("other", 8));
    world.run();
    return next;
  }

  void add_gang_with_a_spare(const std::string& queue = "") {
    for (const Pod& pod : queued(queue, "g", 2, 8, 5))
      world.add(annotated(annotated(pod, marks::kSpares, "1"), marks::kRequiredTopology, kRack));
    world.run();
  }
};

TEST_F(Recovery, OnlyTheFailedNodesAreReplacedAndWithinTheDomain) {
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    world = World();
    add_racks(3, 7);
    add_job();
    const int members = dice.roll(2, 5);
    world.add(make_gang("g", members, 8, seed % 2 == 0 ? kInOneRack : Labels()));
    world.run();
    std::set<std::string> seats = world.nodes_of("g");
    const std::set<std::string> racks = world.domains_of("g", kRack);
    for (int lost = dice.roll(1, std::min(members - 1, 2)); lost > 0; --lost) {
      const std::string name = dice.pick(std::vector(seats.begin(), seats.end()));
      seats.erase(name);
      const int how = dice.roll(0, 3);
      if (how == 3) cordon(name);
      if (how == 0) take_down(name);
      if (how == 1) sicken(name);
      if (how == 2) world.cluster().apply(NodeDeleted{name});
    }
    std::vector<Pod> next;
    for (int i = 0; i < members; ++i) {
      next.push_back(tear_down("g-" + std::to_string(i)).at(0));
      if (dice.chance(30)) world.run();
    }
    // Others would take every node.
    for (int i = 0; i < 21; ++i) world.add(make_pod("other" + std::to_string(i), 8));
    world.pass(30);
    for (const Pod& pod : next) {
      world.add(pod);
      if (dice.chance(30)) world.run();
    }
    world.run();
    ASSERT_EQ(world.bound("g"), members) << "seed " << seed;
    EXPECT_THAT(world.nodes_of("g"), testing::IsSupersetOf(seats)) << "seed " << seed;
    EXPECT_EQ(world.domains_of("g", kRack), racks) << "seed " << seed;
    EXPECT_EQ(holds("seats"), 0);
  }
}

TEST_F(Recovery, AMemberThatFailsOnASoundNodeKeepsAllSeats) {
  world.add_nodes(4);
  world.add(on({2, 4}, make_gang("g", 2, 8)));
  world.run();
  end("g-1", PodPhase::kFailed);
  world.run();
  const std::vector<Pod> next = tear_down("g");
  world.pass(20);
  world.add(next);
  world.run();
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("n2", "n4"));
}

TEST_F(Recovery, NoSeatIsKeptWithoutAFailure) {
  world.add_nodes(2);
  world.add(make_gang("g", 2, 8));
  world.run();
  world.add(make_gang("other", 2, 8));
  world.remove("g");
  EXPECT_EQ(world.run(), 2);
}

TEST_F(Recovery, SeatsAreKeptForAtMostTheRepairTimeout) {
  lose_a_node();
  world.pass(295);
  EXPECT_THAT(world.message("other"), HasSubstr("kept for the missing members of"));
  world.pass(10);
  EXPECT_EQ(world.bound("other"), 1);
  EXPECT_EQ(holds("seats"), 0);
}

TEST_F(Recovery, SeatsGoWhenTheOwnerEndsIsSuspendedOrGoes) {
  for (const int how : {0, 1, 2}) {
    world = World();
    add_job();
    lose_a_node();
    ASSERT_EQ(world.bound("other"), 0);
    if (how == 0) add_job("suspend: true");
    if (how == 1) add_job("}, status: {conditions: [{type: Failed, status: 'True'}]");
    if (how == 2) world.add(ObjectChange{Workload::kKind, "Job:ml/g"});
    EXPECT_EQ(world.run(), 1) << how;
  }
}

TEST_F(Recovery, AJobSetThatDeletesItsJobsKeepsItsSeats) {
  world.add_nodes(3);
  add_job_set(world, replicated_job("w", 1, 2));
  world.add(on({1, 3}, {job_set_pod("w", 0, 0), job_set_pod("w", 0, 1)}));
  world.run();
  take_down("n1");
  std::vector<Pod> next = tear_down("j");
  world.add(make_pod("other", 8));
  world.pass(30);
  for (Pod& pod : next) {
    pod.controller = {"Job", "j-w-0", "second"};
    world.add(labelled(pod, "jobset.sigs.k8s.io/restart-attempt", "1"));
  }
  world.run();
  EXPECT_THAT(world.nodes_of("j"), ElementsAre("n2", "n3"));
}

TEST_F(Recovery, KeptSeatsYieldToAHigherPriorityAndOutlastASnapshot) {
  lose_a_node();
  Scheduler copy(options_from(), *world.scheduler().snapshot());
  EXPECT_THAT(copy.cycle(in(10)).binds, IsEmpty());
  world.add(queued("", "urgent", 1, 8, 10));
  world.run();
  EXPECT_EQ(world.bound("urgent"), 1);
}

TEST_F(Recovery, ASpareIsKeptInTheDomainAndTakenAfterAFailure) {
  add_racks(1, 2);
  for (const char* name : {"s0", "s1", "s2"}) world.add(racked_node(name, "b", "s"));
  add_gang_with_a_spare();
  ASSERT_THAT(world.nodes_of("g"), ElementsAre("s0", "s1"));
  for (const char* name : {"a", "b", "c"}) world.add(queued("", name, 1, 8, 5));
  world.pass(kDay);
  EXPECT_THAT(world.message("c-0"), HasSubstr("kept as a spare for"));
  take_down("s0");
  world.add(tear_down("g"));
  world.run();
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("s1", "s2"));
}

TEST_F(Recovery, ASpareIsLentAndRecalled) {
  for (const bool restarts_whole : {false, true}) {
    world = World();
    add_racks(1, 3);
    add_gang_with_a_spare();
    Pod guest = make_pod("guest", 8);
    guest.priority = 5;
    guest.accepts_eviction = true;
    world.add(guest);
    ASSERT_EQ(world.run(), 1);
    take_down("r0n0");
    world.add(tear_down(restarts_whole ? "g-" : "g-0"));
    world.pass(1);
    ASSERT_THAT(world.evicted(), ElementsAre("guest"));
    finish_evictions(world);
    EXPECT_THAT(world.nodes_of("g-"), ElementsAre("r0n1", "r0n2"));
  }
}

TEST_F(Recovery, SparesCountAgainstTheQueue) {
  world = World(with_queues("{name: a, limit: {nvidia.com/gpu: 16}}"));
  add_racks(1, 3);
  add_gang_with_a_spare("a");
  EXPECT_EQ(world.bound("g"), 2);
  EXPECT_EQ(holds("spares"), 0);

  // Beyond its guarantee, a spare gives way like any borrower.
  for (const int guarantee : {16, 24}) {
    world = World(with_queues(team("a", guarantee) + team("b", 24 - guarantee)));
    add_racks(1, 3);
    add_gang_with_a_spare("a");
    ASSERT_EQ(holds("spares"), 1);
    world.add(queued("b", "other", 1, 8));
    EXPECT_EQ(world.run(), guarantee == 16 ? 1 : 0);
  }
}

TEST_F(Recovery, ASpareYieldsToABrokenGangAnEarlierJobAndItsOwnMembers) {
  for (const std::string who : {"broken", "earlier", "g-2"}) {
    world = World();
    add_racks(1, 3);
    if (who == "earlier") {
      Pod pod = queued("", who, 1, 8, 5)[0];
      pod.created = in(-10);
      add_gang_with_a_spare();
      world.add(pod);
    } else if (who == "broken") {
      add_gang_with_a_spare();
      world.add_nodes(2);
      world.add(on({1, 2}, make_gang(who, 2, 8)));
      world.run();
      take_down("n2");
      world.add(tear_down("broken-1"));
    } else {
      add_gang_with_a_spare();
      world.add(in_gang(queued("", "g", 3, 8, 5)[2], "g", 2));
    }
    EXPECT_EQ(world.run(), 1) << who;
  }
}

TEST_F(Recovery, ASpareMovesAsideIfThereIsOtherRoom) {
  add_racks(1, 4);
  add_gang_with_a_spare();
  for (const char* name : {"r0n2", "r0n3"}) {
    Pod pod = queued("", name, 1, 8, 5)[0];
    pod.demand.node_selector = {{"kubernetes.io/hostname", name}};
    world.add(pod);
  }
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.bound("r0n2"), 1);
}

TEST_F(Recovery, ARivalsReasonChangesOnceTheSeatsAreTaken) {
  world.add(lose_a_node());
  world.pass(5);
  EXPECT_EQ(world.reason("other"), "Unschedulable");
}

TEST_F(Recovery, SparesGoWithTheGang) {
  add_racks(1, 3);
  add_gang_with_a_spare();
  for (const char* name : {"g-0", "g-1"}) end(name, PodPhase::kSucceeded);
  world.add(make_gang("all", 3, 8));
  EXPECT_EQ(world.run(), 3);
}

}  // namespace
}  // namespace platoon::test
