#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

// Nodes RACK-0 and on, of which the first `free` are empty.
void add_rack(World& world, const std::string& block, const std::string& rack, int free,
              int size = 0) {
  for (int i = 0; i < std::max(size, free); ++i) {
    const std::string name = rack + '-' + std::to_string(i);
    world.add(racked_node(name, block, rack));
    if (i >= free) world.add(bound_pod("on-" + name, name, 8));
  }
}

std::string racks_by_rank(const World& world, const std::string& gang, int members) {
  std::string racks;
  for (int i = 0; i < members; ++i)
    racks += world.node_of(gang + '-' + std::to_string(i)).substr(0, 1);
  return racks;
}

const Labels kOneRack = {{marks::kRequiredTopology, kRack}};

TEST(Network, SmallJobsLeaveWholeRacksWhole) {
  World world;
  add_rack(world, "b", "r1", 4, 4);
  add_rack(world, "b", "r2", 3, 4);
  add_rack(world, "b", "r3", 2, 4);
  world.add(make_pod("lone", 8));
  world.add(make_gang("three", 3, 8, kOneRack));
  world.add(make_gang("four", 4, 8, kOneRack));
  EXPECT_EQ(world.run(), 8);
  EXPECT_THAT(world.domains_of("lone", kRack), ElementsAre("r3"));
  EXPECT_THAT(world.domains_of("three", kRack), ElementsAre("r2"));
  EXPECT_THAT(world.domains_of("four", kRack), ElementsAre("r1"));
}

TEST(Network, APreferredRackThatIsNotToBeHadGivesWayToABlock) {
  World world;
  add_rack(world, "b1", "p", 3);
  add_rack(world, "b1", "q", 3);
  add_rack(world, "b2", "x", 2);
  add_rack(world, "b2", "y", 2);
  add_rack(world, "b2", "z", 1);
  world.add(make_gang("g", 5, 8, {{marks::kPreferredTopology, kRack}}));
  EXPECT_EQ(world.run(), 5);
  EXPECT_THAT(racks_by_rank(world, "g", 5), testing::MatchesRegex("p+q+"));
  EXPECT_EQ(world.locality_of("g-0"), "1 block, 2 subblocks, 5 nodes");
}

TEST(Network, ARequiredRackIsNeverRelaxedAndUnusableNodesDoNotCount) {
  World world;
  add_rack(world, "b", "r1", 2);
  add_rack(world, "b", "r2", 1);
  Node cordoned = racked_node("cordoned", "b", "r1");
  cordoned.unschedulable = true;
  world.add(cordoned);
  world.add_nodes(3);
  world.add(make_gang("g", 3, 8, kOneRack));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("g-0"), HasSubstr("best subblock fits 2 of 3"));
}

TEST(Network, RacksOfOneNameInTwoBlocksAreTwoRacks) {
  World world;
  world.add(racked_node("n1", "b1", "1"));
  world.add(racked_node("n2", "b2", "1"));
  world.add(make_gang("g", 2, 8, kOneRack));
  EXPECT_EQ(world.run(), 0);
}

TEST(Network, AReplacementStaysInItsGangsRack) {
  World world;
  add_rack(world, "b", "r1", 2);
  add_rack(world, "b", "r2", 1);
  const std::vector<Pod> gang = make_gang("g", 2, 8, kOneRack);
  world.add(gang);
  ASSERT_EQ(world.run(), 2);
  world.apply(NodeDeleted{world.node_of("g-1")});
  world.remove("g-1");
  world.add(gang[1]);
  EXPECT_EQ(world.run(), 0);
  world.add(racked_node("spare", "b", "r1"));
  world.run();
  EXPECT_EQ(world.node_of("g-1"), "spare");
}

TEST(Network, EachSliceSharesADomainInEitherDialect) {
  for (const Labels& slices :
       {Labels{{marks::kSliceSize, "2"}, {marks::kSliceRequiredTopology, kRack}},
        Labels{{"kueue.x-k8s.io/podset-slice-size", "2"},
               {"kueue.x-k8s.io/podset-slice-required-topology", kRack}}}) {
    World world;
    add_rack(world, "b", "p", 3);
    add_rack(world, "b", "q", 3);
    world.add(make_gang("g", 6, 8, slices));
    EXPECT_EQ(world.run(), 0);
    add_rack(world, "b", "r", 2);
    EXPECT_EQ(world.run(), 6);
    EXPECT_EQ(racks_by_rank(world, "g", 6), "ppqqrr");
  }
}

TEST(Network, FindsTheLevelsOfEachProviderAndOfTheConfiguration) {
  for (const std::string key :
       {"topology.k8s.aws/network-node-layer-3", "oci.oraclecloud.com/rdma.local_block_id",
        "network.topology.nvidia.com/leaf", "nvidia.com/gpu.clique", "example.com/row"}) {
    World world(
        key != "example.com/row"
            ? ""
            : "profiles: [{pluginConfig: [{name: Topology, args: {levels: [example.com/row]}}]}]");
    for (const char* name : {"a1", "b2", "c3", "d2"})
      world.add(labelled(make_node(name), key, name + 1));
    world.add(make_gang("g", 2, 8));
    world.run();
    EXPECT_THAT(world.nodes_of("g-"), ElementsAre("b2", "d2")) << key;
  }
}

TEST(Network, ARequiredKeyNeedNotBeALevel) {
  World world;
  for (const char* name : {"a1", "b2", "c2"})
    world.add(labelled(make_node(name), "power", name + 1));
  world.add(make_gang("g", 2, 8, {{"kueue.x-k8s.io/podset-required-topology", "power"}}));
  world.add(make_gang("h", 1, 8, {{marks::kRequiredTopology, "typo"}}));
  world.run();
  EXPECT_THAT(world.nodes_of("g-"), ElementsAre("b2", "c2"));
  EXPECT_THAT(world.message("h-0"), HasSubstr("no node has that label"));
}

}  // namespace
}  // namespace platoon::test
