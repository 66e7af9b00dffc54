// Where a gang goes when it names no place: GPU models, cliques and room to grow.

#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr const char* kProduct = "nvidia.com/gpu.product";
constexpr const char* kClique = "nvidia.com/gpu.clique";

std::vector<Pod> elastic_gang(int members, int minimum, const Labels& marks = {}) {
  std::vector<Pod> pods = make_gang("g", members, 8, marks);
  for (Pod& pod : pods) pod = in_gang(pod, "g", minimum);
  return pods;
}

Pod service_on(const std::string& node) {
  Pod pod = bound_pod("service-" + node, node, 8);
  pod.controller = {"ReplicaSet", "service", "service"};
  return pod;
}

class GpuModels : public testing::Test {
 protected:
  // They are named MODEL-RACK-0 and so on.
  void add_nodes(const std::string& model, const std::string& rack, int count) {
    const std::string prefix = model + '-' + rack + '-';
    for (int i = 0; i < count; ++i)
      world.add(labelled(racked_node(prefix + std::to_string(i), "b", rack), kProduct, model));
  }
  std::set<std::string> models(const std::string& prefix = "g-") const {
    return world.domains_of(prefix, kProduct);
  }

  World world;
};

TEST_F(GpuModels, OneModelRanksAboveAPreferredRack) {
  add_nodes("a100", "r1", 3);
  add_nodes("h100", "r1", 1);
  add_nodes("h100", "r2", 3);
  world.add(make_gang("g", 4, 8, {{std::string(marks::kPreferredTopology), kRack}}));
  EXPECT_EQ(world.run(), 4);
  EXPECT_THAT(models(), ElementsAre("h100"));
}

TEST_F(GpuModels, EachRoleHasItsOwn) {
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r1", 2);
  add_nodes("a100", "r2", 1);
  add_nodes("h100", "r2", 1);
  for (const Pod& pod : make_gang("g-big", 3, 8)) world.add(in_gang(pod, "g", 5));
  for (const Pod& pod : make_gang("g-small", 2, 6)) world.add(in_gang(pod, "g", 5));
  EXPECT_EQ(world.run(), 5);
  EXPECT_THAT(models("g-big"), ElementsAre("h100"));
  EXPECT_THAT(models("g-small"), ElementsAre("a100"));
}

TEST_F(GpuModels, PrefillAndDecodeAreTwoRolesThoughTheirPodsAreEqual) {
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r2", 2);
  add_nodes("a100", "r3", 1);
  for (const std::string role : {"prefill", "decode"}) {
    for (int i = 0; i < 2; ++i) {
      Pod pod = make_pod(role + '-' + std::to_string(i), 8);
      pod.labels = {{"disaggregatedset.x-k8s.io/name", "s"},
                    {"disaggregatedset.x-k8s.io/role", role},
                    {"leaderworkerset.sigs.k8s.io/name", role},
                    {"leaderworkerset.sigs.k8s.io/group-index", "0"},
                    {"leaderworkerset.sigs.k8s.io/worker-index", std::to_string(i)}};
      world.add(annotated(pod, "leaderworkerset.sigs.k8s.io/size", "2"));
    }
  }
  EXPECT_EQ(world.run(), 4);
  EXPECT_THAT(models("prefill"), SizeIs(1));
  EXPECT_THAT(models("decode"), SizeIs(1));
}

TEST_F(GpuModels, AGangWaitsForAJobToEndAndSaysSo) {
  add_nodes("a100", "r1", 2);
  add_nodes("h100", "r1", 3);
  world.add(bound_pod("job", "h100-r1-0", 8));
  world.add(make_gang("g", 3, 8));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("g-0"),
            "2 of 3 pods fit. It waits for room on one GPU model for each role. The annotation "
            "platoon.sched/mixed-models: \"true\" lets it mix models");
  world.remove("job");
  EXPECT_EQ(world.run(), 3);
  EXPECT_THAT(models(), ElementsAre("h100"));
}

TEST_F(GpuModels, ASmallGangWaitsOnALargeClusterUnlessServicesFillIt) {
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r1", 40);
  for (int i = 1; i < 40; ++i) world.add(service_on("h100-r1-" + std::to_string(i)));
  world.add(make_gang("g", 2, 8));
  EXPECT_EQ(world.run(), 2);

  world.remove("g-");
  world.remove("service-h100-r1-10");
  world.add(bound_pod("job", "h100-r1-10", 8));
  world.add(make_gang("g", 2, 8));
  EXPECT_EQ(world.run(), 0);
}

TEST_F(GpuModels, AMarkedGangMixesThemThoughAnEqualOneWaits) {
  add_nodes("a100", "r1", 2);
  add_nodes("h100", "r1", 3);
  world.add({bound_pod("job", "h100-r1-0", 8), bound_pod("brief", "a100-r1-0", 8),
             bound_pod("brief2", "a100-r1-1", 8)});
  world.add(make_gang("first", 3, 8));
  world.add(make_gang("g", 3, 8, {{std::string(marks::kMixedModels), "true"}}));
  EXPECT_EQ(world.run(), 0);
  world.remove("brief");
  EXPECT_EQ(world.run(), 3);
  EXPECT_THAT(models(), SizeIs(2));
}

TEST_F(GpuModels, ARoleIsSplitIfServicesOrItsOwnRulesLeaveNoModelEnough) {
  add_nodes("a100", "r1", 2);
  add_nodes("h100", "r1", 3);
  world.add(service_on("h100-r1-0"));
  world.add(make_gang("g", 3, 8));
  EXPECT_EQ(world.run(), 3);

  world.remove("g-");
  add_nodes("h100", "r2", 2);
  world.add(make_gang("g", 3, 8, {{std::string(marks::kRequiredTopology), kRack}}));
  EXPECT_EQ(world.run(), 3);
}

TEST_F(GpuModels, ARoleIsSplitOnceTheJobInItsWaySeemsEndless) {
  world = World("profiles: [{pluginConfig: [{name: Gang, args: {reserveAfterSeconds: 0}}]}]");
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r1", 2);
  Pod service = service_on("h100-r1-0");
  service.runtime = std::chrono::hours(1);
  world.add(service);
  world.add(make_gang("g", 2, 8));
  world.pass(3500);
  EXPECT_EQ(world.bound("g-"), 0);
  world.pass(500);
  EXPECT_EQ(world.bound("g-"), 2);
}

TEST_F(GpuModels, AnElasticGangTakesTheRoomierAndStaysOnIt) {
  add_nodes("a100", "r1", 2);
  add_nodes("h100", "r2", 4);
  world.add(elastic_gang(6, 2));
  EXPECT_EQ(world.run(), 4);
  EXPECT_THAT(models(), ElementsAre("h100"));
  EXPECT_THAT(world.message("g-5"), HasSubstr("the GPU model that its role runs on, h100"));
}

TEST_F(GpuModels, AReplacementStaysOnTheModel) {
  add_nodes("h100", "r1", 2);
  const std::vector<Pod> gang = make_gang("g", 2, 8);
  world.add(gang);
  ASSERT_EQ(world.run(), 2);
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r2", 1);
  world.apply(NodeDeleted{world.node_of("g-1")});
  world.remove("g-1");
  world.add(gang[1]);
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.node_of("g-1"), "h100-r2-0");
}

TEST_F(GpuModels, AGangPreemptsOnOneModel) {
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r2", 2);
  world.add(make_pod("low-1", 8));
  world.add(make_pod("low-2", 8));
  world.add(make_pod("low-3", 8));
  ASSERT_EQ(world.run(), 3);
  for (const char* name : {"low-1", "low-2", "low-3"}) {
    if (world.node_of(name) == "a100-r1-0") {
      world.remove(name);
      break;
    }
  }
  for (Pod& pod : make_gang("g", 2, 8)) {
    pod.priority = 10;
    world.add(pod);
  }
  world.pass(2);
  EXPECT_THAT(world.evicted(), SizeIs(2));
  world.remove("low");
  world.run();
  EXPECT_EQ(world.bound("g-"), 2);
  EXPECT_THAT(models(), ElementsAre("h100"));
}

TEST_F(GpuModels, AGangReservesOneModel) {
  add_nodes("a100", "r1", 1);
  add_nodes("h100", "r1", 2);
  Pod job = bound_pod("job", "h100-r1-0", 8);
  job.runtime = std::chrono::hours(1);
  world.add(job);
  world.add(make_gang("g", 2, 8));
  world.pass(3000);
  EXPECT_THAT(world.message("g-0"), HasSubstr("It has reserved nodes"));
  world.add({make_pod("late-1", 8), make_pod("late-2", 8)});
  EXPECT_EQ(world.run(), 1);
  EXPECT_THAT(models("late-"), ElementsAre("a100"));
  world.remove("job");
  EXPECT_EQ(world.run(), 2);
  EXPECT_THAT(models(), ElementsAre("h100"));
}

TEST(ElasticGang, StartsInTheRackThatHoldsTheMostOfIt) {
  World world;
  for (int i = 0; i < 8; ++i)
    world.add(racked_node('n' + std::to_string(i), "b", i < 2 ? "r1" : "r2"));
  world.add(elastic_gang(8, 2, {{std::string(marks::kRequiredTopology), kRack}}));
  EXPECT_EQ(world.run(), 6);
}

class Cliques : public testing::Test {
 protected:
  // They are named CLIQUE-0 and so on.
  void add_clique(const std::string& name, int nodes) {
    for (int i = 0; i < nodes; ++i)
      world.add(labelled(make_node(name + '-' + std::to_string(i)), kClique, name));
  }
  void add_gang(std::vector<Pod> gang) {
    gang.back().needs_clique = true;
    world.add(gang);
  }

  World world;
};

TEST_F(Cliques, NodesWithoutTheLabelAreAllAlike) {
  world.add_nodes(2);
  add_gang(make_gang("g", 2, 8));
  EXPECT_EQ(world.run(), 2);
}

TEST_F(Cliques, AGangThatOneCouldHoldWaitsForIt) {
  add_clique("a", 2);
  add_clique("b", 3);
  world.add(service_on("b-0"));
  add_gang(make_gang("g", 3, 8));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("g-0"),
            "2 of 3 pods fit: best NVLink domain fits 2 of 3. The pods must share one NVLink "
            "domain (nvidia.com/gpu.clique)");
  world.remove("service");
  EXPECT_EQ(world.run(), 3);
  EXPECT_THAT(world.domains_of("g-", kClique), ElementsAre("b"));
}

TEST_F(Cliques, ALargerGangTakesTheFewest) {
  add_clique("a", 2);
  add_clique("b", 3);
  add_clique("c", 1);
  add_clique("d", 3);
  add_gang(make_gang("g", 6, 8));
  EXPECT_EQ(world.run(), 6);
  EXPECT_THAT(world.domains_of("g-", kClique), ElementsAre("b", "d"));
}

TEST_F(Cliques, ASlicedGangDoesNotWaitAndKeepsEachSliceInOne) {
  add_clique("a", 4);
  add_clique("b", 1);
  add_clique("c", 2);
  world.add(service_on("a-0"));
  add_gang(make_gang("g", 4, 8,
                     {{std::string(marks::kSlicePreferredTopology), kRack},
                      {std::string(marks::kSliceSize), "2"}}));
  ASSERT_EQ(world.run(), 4);
  EXPECT_EQ(world.node_of("g-0")[0], world.node_of("g-1")[0]);
  EXPECT_EQ(world.node_of("g-2")[0], world.node_of("g-3")[0]);
}

TEST_F(Cliques, APinnedGangGoesWhereItIsPinned) {
  add_clique("a", 2);
  add_clique("b", 2);
  std::vector<Pod> gang = make_gang("g", 2, 8);
  gang[0].demand.node_selector = {{kClique, "a"}};
  gang[1].demand.node_selector = {{kClique, "b"}};
  add_gang(gang);
  EXPECT_EQ(world.run(), 2);
}

TEST_F(Cliques, ALauncherWithoutGpusMayRunOutside) {
  add_clique("a", 2);
  world.add(labelled(make_node("cpu", 0), "pool", "cpu"));
  std::vector<Pod> gang = make_gang("g", 3, 8);
  gang[0] = in_gang(make_pod("g-0", 0), "g", 3);
  gang[0].demand.node_selector = {{"pool", "cpu"}};
  add_gang(gang);
  EXPECT_EQ(world.run(), 3);
}

}  // namespace
}  // namespace platoon::test
