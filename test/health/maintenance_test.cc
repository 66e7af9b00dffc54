#include "health/ailing_world.h"

namespace platoon::test {
namespace {

class Maintenance : public AilingWorld {
 protected:
  void plan_window(const std::string& name, int from, int until) {
    Node changed = node(name);
    changed.windows = {MaintenanceWindow{in(from), in(until)}};
    world.add(changed);
  }

  // The clock starts on the second of January 1970.
  void add_marked(const std::string& name, const std::string& metadata) {
    world.add_yaml("{apiVersion: v1, kind: Node, metadata: {name: " + name + ", " + metadata +
                   "}, status: {allocatable: {pods: 9, nvidia.com/gpu: 8}}}");
  }
};

TEST_F(Maintenance, AJobWithAKnownRunTimeGoesOnlyWhereItEndsInTime) {
  world = World(with_queues("{name: capped, maxRuntime: 12h}"));
  world.add_nodes(1);
  plan_window("n1", 10 * kHour, 11 * kHour);
  world.add(lasting(9 * kHour, make_gang("short", 1, 1)));
  world.add(lasting(11 * kHour, make_gang("long", 1, 1)));
  world.add(queued("capped", "capped", 1, 1));
  std::vector<Pod> willing = lasting(11 * kHour, make_gang("willing", 1, 1));
  willing[0].accepts_eviction = true;
  world.add(willing);
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.bound("short") + world.bound("willing"), 2);
  EXPECT_THAT(world.message("long-0"), HasSubstr("maintenance"));
  world.pass(11 * kHour - 10);
  EXPECT_EQ(world.bound("long"), 0);
  world.pass(20);
  EXPECT_EQ(world.bound("long") + world.bound("capped"), 2);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Maintenance, OthersPreferOtherNodesAndAreRefusedOnlyInTheLastHour) {
  world.add_nodes(3);
  plan_window("n1", 10 * kHour, 11 * kHour);
  world.add(make_pod("first", 8));
  world.run();
  EXPECT_EQ(world.node_of("first"), "n2");
  world.remove("first");
  world.add(make_gang("g", 2, 8));
  world.run();
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("n2", "n3"));
  world.pass(9 * kHour - 10);
  world.add(make_pod("early", 1));
  EXPECT_EQ(world.run(), 1);
  world.pass(20);
  world.add(make_pod("late", 1));
  world.pass(2 * kHour - 20);
  EXPECT_EQ(world.bound("late"), 0);
  world.pass(20);
  EXPECT_EQ(world.bound("late"), 1);
}

TEST_F(Maintenance, WindowsComeFromAnnotationsAndPlatforms) {
  for (const char* marks :
       {"annotations: {platoon.sched/maintenance-start: '1970-01-02T05:00:00Z'}",
        "annotations: {platoon.sched/maintenance-start: '1970-01-02T07:00:00+02:00', "
        "platoon.sched/maintenance-end: '1970-01-02T09:00:00Z'}",
        "annotations: {platoon.sched/maintenance-start: '1970-01-02T05:00:00Z', "
        "platoon.sched/maintenance-end: '1970-01-01T09:00:00Z'}",
        "labels: {cloud.google.com/scheduled-maintenance-time: '104400'}",
        "creationTimestamp: '1970-01-01T23:00:00Z', "
        "labels: {cloud.google.com/gke-max-run-duration-seconds: '21600'}"}) {
    world = World();
    add_marked("n1", marks);
    world.add(lasting(5 * kHour + 60, make_gang("long", 1, 1)));
    world.add(lasting(5 * kHour - 60, make_gang("short", 1, 1)));
    EXPECT_EQ(world.run(), 1) << marks;
    EXPECT_EQ(world.bound("short"), 1) << marks;
  }
}

TEST_F(Maintenance, AWindowThatIsFarOffSplitsNoGang) {
  add_racks(1, 2);
  for (const char* name : {"a", "b"}) world.add(racked_node(name, "b", name));
  plan_window("r0n0", 200 * kDay, 201 * kDay);
  world.add(make_gang("g", 2, 8));
  world.run();
  EXPECT_THAT(world.domains_of("g", kRack), ElementsAre("r0"));
}

TEST_F(Maintenance, AMarkWithoutATimeMeansAvoid) {
  add_marked("n1", "annotations: {platoon.sched/maintenance-start: soon}");
  add_marked("n2", "");
  world.add(make_pod("a", 8));
  world.add(make_pod("b", 8));
  world.run();
  EXPECT_EQ(world.node_of("a"), "n2");
  EXPECT_EQ(world.node_of("b"), "n1");
}

// The gang would fit n1 today, but not any more when its present job ends.
TEST_F(Maintenance, AReservationIsOnNodesThatStayOpenLongEnough) {
  world.add_nodes(3);
  plan_window("n1", 11 * kHour + 60, 40 * kHour);
  world.add(on({1}, lasting(4000, make_gang("a", 1, 4))));
  world.add(on({2}, lasting(5000, make_gang("b", 1, 4))));
  world.add(on({3}, lasting(6000, make_gang("c", 1, 4))));
  world.add(lasting(10 * kHour, make_gang("big", 2, 8)));
  world.pass(kHour);
  ASSERT_EQ(holds("reservation"), 1);
  for (const char* name : {"x", "y"}) world.add(make_pod(name, 4));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.node_of("x"), "n1");
}

TEST_F(Maintenance, NothingIsEvictedFromANodeThatClosesTooSoon) {
  world.add_nodes(1);
  plan_window("n1", 2 * kHour, 3 * kHour);
  world.add(on({1}, make_gang("low", 1, 8)));
  world.add(lasting(5 * kHour, queued("", "high", 1, 8, 10)));
  world.pass(3 * kHour - 10);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(20);
  EXPECT_THAT(world.evicted(), ElementsAre("low-0"));
}

}  // namespace
}  // namespace platoon::test
