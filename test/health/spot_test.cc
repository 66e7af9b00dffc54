#include "health/ailing_world.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

constexpr const char* kCapacityType = "karpenter.sh/capacity-type";

class Spot : public AilingWorld {
 protected:
  void add_node(const std::string& name, const std::string& type) {
    world.add(labelled(make_node(name), kCapacityType, type));
  }

  int on_spot(const std::string& prefix) {
    return static_cast<int>(std::ranges::count_if(world.pods(), [&](const auto& entry) {
      return entry.first.starts_with(prefix) && entry.second.node_name.starts_with("spot");
    }));
  }
};

TEST_F(Spot, AMinimumIsAllOffSpotOrElseAllOnItOrElseMixed) {
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    world = World();
    const int gpus = dice.pick({2, 4, 8});
    std::map<bool, int> room;
    for (int i = dice.roll(2, 8); i > 0; --i) {
      const bool is_spot = dice.chance(50);
      const std::string name = (is_spot ? "spot" : "n") + std::to_string(i);
      world.add(labelled(racked_node(name, "b", dice.pick({"r0", "r1"})), kCapacityType,
                         is_spot ? "spot" : dice.pick({"on-demand", "reserved"})));
      const int used = dice.pick({0, 0, 4});
      if (used > 0) world.add(bound_pod("u" + name, name, used));
      room[is_spot] += (8 - used) / gpus;
    }
    const int members = dice.roll(1, std::max(room[false] + room[true], 1));
    world.add(make_gang("g", members, gpus));
    ASSERT_EQ(world.run(), members <= room[false] + room[true] ? members : 0) << "seed " << seed;
    if (members > room[false] && members > room[true]) continue;
    EXPECT_EQ(on_spot("g"), members <= room[false] ? 0 : members) << "seed " << seed;
  }
}

TEST_F(Spot, ASoundSpotNodeComesBeforeAnAvoidedOne) {
  world.add_nodes(2);
  for (const char* name : {"spot1", "spot2"}) add_node(name, "spot");
  set_condition("n1", "MaintenancePlanned", "True");
  world.add(make_gang("g", 2, 8));
  world.run();
  EXPECT_EQ(on_spot("g"), 2);
}

TEST_F(Spot, MembersAboveTheMinimumMayTakeSpot) {
  world.add_nodes(2);
  for (const char* name : {"spot1", "spot2", "spot3", "spot4"}) add_node(name, "spot");
  for (const Pod& pod : make_gang("g", 4, 8)) world.add(in_gang(pod, "g", 2));
  EXPECT_EQ(world.run(), 4);
  EXPECT_EQ(on_spot("g-0") + on_spot("g-1"), 0);
}

TEST_F(Spot, EachRoleChoosesForItself) {
  world.add(make_node("n1", 0));
  for (const char* name : {"spot1", "spot2"}) add_node(name, "spot");
  for (const Pod& pod : make_gang("g", 2, 8)) world.add(in_gang(pod, "g", 3));
  world.add(in_gang(make_pod("g-launcher", 0, 2), "g", 3));
  EXPECT_EQ(world.run(), 3);
  EXPECT_EQ(world.node_of("g-launcher"), "n1");
}

TEST_F(Spot, OnlyTheMarkIsARuleAndSelectorsWin) {
  add_node("spot1", "spot");
  world.add(annotated(make_pod("safe", 1), marks::kCapacity, "on-demand"));
  world.add(make_pod("plain", 1));
  EXPECT_EQ(world.run(), 1);
  EXPECT_THAT(world.message("safe"), HasSubstr("spot capacity"));
  world.add_nodes(2);
  world.add(make_gang("cheap", 2, 1, {{std::string(marks::kCapacity), "spot"}}));
  for (Pod& pod : make_gang("chooser", 2, 1)) {
    pod.demand.node_selector = {{kCapacityType, "spot"}};
    world.add(pod);
  }
  EXPECT_EQ(world.run(), 5);
  EXPECT_EQ(on_spot("safe"), 0);
  EXPECT_EQ(on_spot("c"), 4);
}

TEST_F(Spot, AnInterruptionMarkHoldsTheReplacementSeatAtOnce) {
  for (const char* name : {"spot1", "spot2", "spot3"}) add_node(name, "spot");
  world.add(make_gang("g", 2, 8));
  world.run();
  ASSERT_EQ(world.node_of("g-0"), "spot1");
  taint("spot1", "aws-node-termination-handler/spot-itn");
  world.add(make_pod("other", 8));
  world.pass(100);
  EXPECT_THAT(world.message("other"), HasSubstr("whose node is about to go"));
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.apply(NodeDeleted{"spot1"});
  const std::vector<Pod> next = tear_down("g-0");
  world.pass(10);
  world.add(next);
  world.run();
  EXPECT_EQ(world.node_of("g-0"), "spot3");
  EXPECT_EQ(health().faults, 0);
}

}  // namespace
}  // namespace platoon::test
