#include "cluster/relations.h"

#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

// Nodes a1, a2, ... in zone a, and so on.
class Zones : public testing::Test {
 protected:
  void add_zones(const std::vector<int>& sizes) {
    for (size_t zone = 0; zone < sizes.size(); ++zone) {
      const std::string name(1, static_cast<char>('a' + zone));
      for (int i = 1; i <= sizes[zone]; ++i)
        world.add(labelled(make_node(name + std::to_string(i)), kZone, name));
    }
  }

  World world;
};

TEST_F(Zones, MembersThatShunEachOtherTakeANodeEach) {
  add_zones({3});
  world.add(with(make_gang("g", 4, 1), &Pod::anti_affinity, term("g", kHost)));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("g-0"), StartsWith("3 of 4 pods fit"));
  world.add(make_node("z"));
  EXPECT_EQ(world.run(), 4);
  EXPECT_THAT(world.nodes_of("g-"), SizeIs(4));
}

TEST_F(Zones, AGangThatFailsLeavesNoCountBehind) {
  add_zones({2, 2});
  world.add(with(make_gang("g", 3, 1), &Pod::anti_affinity, term("g", kZone)));
  world.add(labelled(make_pod("lone", 1), "job", "g"));
  EXPECT_EQ(world.run(), 1);
  EXPECT_THAT(world.message("g-0"), AllOf(StartsWith("1 of 3"), HasSubstr("pod anti-affinity")));
}

TEST_F(Zones, ARunningPodKeepsOthersOutOfItsZoneUntilItGoes) {
  add_zones({2});
  Pod hermit = bound_pod("hermit", "a1", 0);
  hermit.anti_affinity = {term("g", kZone)};
  world.add(hermit);
  world.add(bound_pod("filler", "a1", 8));
  world.add(make_gang("g", 1, 8));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("g-0"), HasSubstr("existing pods anti-affinity"));
  world.remove("hermit");
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Zones, APodStartsOnceThePodThatItWantsHasCome) {
  add_zones({2, 2});
  world.add(with(make_gang("follower", 1, 8), &Pod::affinity, term("cache", kZone)));
  EXPECT_EQ(world.run(), 0);
  world.add(labelled(bound_pod("cache", "b1", 8), "job", "cache"));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.node_of("follower-0"), "b2");
}

TEST_F(Zones, ANamespacesLabelsDecideAndMayChange) {
  add_zones({1});
  world.add(labelled(bound_pod("cache", "a1", 0), "job", "cache"));
  PodAffinityTerm elsewhere = term("cache", kZone);
  elsewhere.namespaces.clear();
  elsewhere.namespace_selector = LabelSelector{{{"team", "vision"}}};
  world.add(with(make_gang("g", 1, 1), &Pod::affinity, elsewhere));
  EXPECT_EQ(world.run(), 0);
  world.add(ObjectChange::of("ml", Namespace{{{"team", "vision"}}}));
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Zones, MembersThatAttractEachOtherFindTheZoneThatHoldsThem) {
  add_zones({2, 2, 4, 3});
  world.add(with(make_gang("g", 3, 8), &Pod::affinity, term("g", kZone)));
  EXPECT_EQ(world.run(), 3);
  EXPECT_THAT(world.domains_of("g-", kZone), ElementsAre("d"));
}

TEST_F(Zones, ALeaderGoesWhereItsWorkersCanFollow) {
  add_zones({2, 2, 10, 2});
  world.add(in_gang(labelled(make_pod("leader", 0, 1), "job", "leader"), "g", 11));
  for (const Pod& pod : with(make_gang("g", 10, 8), &Pod::affinity, term("leader", kZone)))
    world.add(in_gang(pod, "g", 11));
  EXPECT_EQ(world.run(), 11);
  EXPECT_THAT(world.domains_of("", kZone), ElementsAre("c"));
}

// As the webhooks of JobSet and LeaderWorkerSet write it.
TEST_F(Zones, ExclusivePlacementGivesEachJobAZoneOfItsOwn) {
  add_zones({2, 4, 3});
  for (const auto& [job, members] : {std::pair("x", 3), {"y", 6}, {"z", 8}}) {
    const PodAffinityTerm others{LabelSelector{{}, {{"job", "Exists"}, {"job", "NotIn", {job}}}},
                                 {},
                                 LabelSelector(),
                                 kZone};
    for (const Pod& pod : with(with(make_gang(job, members, 4), &Pod::affinity, term(job, kZone)),
                               &Pod::anti_affinity, others)) {
      world.add(in_gang(pod, "set", 17));
    }
  }
  EXPECT_EQ(world.run(), 17);
  EXPECT_THAT(world.domains_of("x-", kZone), ElementsAre("a"));
  EXPECT_THAT(world.domains_of("y-", kZone), ElementsAre("c"));
  EXPECT_THAT(world.domains_of("z-", kZone), ElementsAre("b"));
  world.add(make_gang("other", 1, 1));
  EXPECT_EQ(world.run(), 0);
}

TEST_F(Zones, ASpreadGangStaysWithinItsSkewOnFewNodes) {
  add_zones({4, 4, 4});
  world.add(with(make_gang("g", 12, 2), &Pod::spread, spread("g", kZone)));
  EXPECT_EQ(world.run(), 12);
  EXPECT_THAT(world.domains_of("g-", kZone), SizeIs(3));
  EXPECT_THAT(world.nodes_of("g-"), SizeIs(3));
  EXPECT_EQ(world.node_of("g-0"), world.node_of("g-3"));
}

TEST_F(Zones, AFullZoneHoldsASpreadGangBack) {
  add_zones({4, 1});
  world.add(with(make_gang("g", 4, 8), &Pod::spread, spread("g", kZone)));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("g-0"), AllOf(StartsWith("3 of 4"), HasSubstr("topology spread")));
}

TEST_F(Zones, APreferredNodeBeatsPackingAndCompactness) {
  add_zones({2, 4});
  world.add(bound_pod("busy", "b1", 7));
  const PreferredNodes cache{{{{kZone, "In", {"a"}}}}, 1};
  world.add(with(make_gang("lone", 1, 1), &Pod::preferred_nodes, cache));
  world.add(with(make_gang("g", 4, 4), &Pod::preferred_nodes, cache));
  EXPECT_EQ(world.run(), 5);
  EXPECT_EQ(world.node_of("lone-0"), "a1");
  EXPECT_THAT(world.nodes_of("g-"), ElementsAre("a1", "a2", "b2"));
}

TEST_F(Zones, APreferenceNeverKeepsAGangFromStarting) {
  for (const auto& [name, rack] : {std::pair("n1", "1"), {"n2", "2"}, {"n3", "2"}})
    world.add(racked_node(name, "b", rack));
  world.add(with(make_gang("g", 2, 8, {{marks::kRequiredTopology, kRack}}), &Pod::preferred_nodes,
                 {{{{kRack, "In", {"1"}}}}, 100}));
  EXPECT_EQ(world.run(), 2);
}

TEST_F(Zones, SoftRulesSpreadAGangAsFarAsTheyCan) {
  add_zones({2, 2});
  world.add(with(make_gang("apart", 5, 1), &Pod::preferred_pods, {term("apart", kHost), -10}));
  world.add(with(make_gang("even", 2, 1), &Pod::spread, spread("even", kZone, false)));
  EXPECT_EQ(world.run(), 7);
  EXPECT_THAT(world.nodes_of("apart-"), SizeIs(4));
  EXPECT_THAT(world.domains_of("even-", kZone), SizeIs(2));
}

TEST_F(Zones, ASoftTaintOutweighsPackingAndAnImageOnlyBreaksTies) {
  add_zones({3});
  Node tainted = make_node("a1");
  tainted.taints = {{"leaving", "", "PreferNoSchedule"}};
  Node warm = make_node("a3");
  warm.images = {{image_id("train:1"), int64_t{9} << 30}};
  world.add(tainted);
  world.add(warm);
  world.add(bound_pod("busy", "a1", 7));
  world.add(with(make_gang("first", 1, 1), &Pod::images, image_id("train:1")));
  world.run();
  EXPECT_EQ(world.node_of("first-0"), "a3");
  world.add(bound_pod("fuller", "a2", 2));
  world.add(with(make_gang("second", 1, 1), &Pod::images, image_id("train:1")));
  world.run();
  EXPECT_EQ(world.node_of("second-0"), "a2");
}

TEST(DefaultSpreading, IsOffUnlessConfigured) {
  for (const auto& [config, nodes] :
       {std::pair("", 1),
        {"profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: System}}]}]",
         3}}) {
    World world(config);
    world.add_nodes(3);
    for (const char* name : {"p1", "p2", "p3"}) {
      Pod pod = make_pod(name, 1);
      pod.controller = {"ReplicaSet", "web", "uid"};
      world.add(pod);
    }
    world.run();
    EXPECT_THAT(world.nodes_of("p"), SizeIs(nodes));
  }
}

TEST(Extenders, LeaveOnlyTheirOwnPodsUnsupported) {
  World world(
      "extenders: [{urlPrefix: x, filterVerb: filter, managedResources: [{name: "
      "nvidia.com/gpu}]}]");
  world.add_nodes(1);
  world.add(make_pod("gpu", 1));
  world.add(make_pod("cpu", 0, 1));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.reason("gpu"), "Unsupported");
}

}  // namespace
}  // namespace platoon::test
