#include "cluster/world.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

TEST(Packing, ATerminatingPodHoldsItsGpusUntilItEnds) {
  World world;
  world.add_nodes(1);
  Pod old = bound_pod("old", "n1", 8);
  old.terminating = true;
  world.add(old);
  world.add(make_pod("new", 8));
  EXPECT_EQ(world.run(), 0);
  world.advance(120);
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("new"), HasSubstr("being vacated"));
  old.phase = PodPhase::kFailed;
  world.add(old);
  EXPECT_EQ(world.run(), 1);
}

TEST(Packing, RequestsAddUpAsTheKubeletAddsThem) {
  World world;
  world.add(make_node("n1", 8, 10));
  world.add_yaml(R"(
kind: Pod
metadata: {name: p}
spec:
  overhead: {cpu: 250m}
  initContainers: [{name: side, restartPolicy: Always, resources: {requests: {cpu: 2}}}]
  containers: [{name: main, resources: {requests: {cpu: 8}}}]
---
kind: Pod
metadata: {name: q}
spec:
  initContainers: [{name: side, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 1}}}]
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]
---
kind: Pod
metadata: {name: r}
spec:
  initContainers: [{name: init, resources: {limits: {nvidia.com/gpu: 8}}}]
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]
)");
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.node_of("r"), "n1");
  EXPECT_THAT(world.message("p"), HasSubstr("cpu on 1 node(s): a pod needs 10250m"));
  EXPECT_THAT(world.message("q"), HasSubstr("nvidia.com/gpu on 1 node(s): a pod needs 9"));
}

TEST(Packing, CpuPodsDoNotStrandGpus) {
  World world;
  world.add(make_node("c1", 0));
  world.add_nodes(2);
  world.add(bound_pod("busy", "n1", 8, 32));
  for (int i = 0; i < 6; ++i) world.add(make_pod("cpu" + std::to_string(i), 0, 16));
  world.add(make_pod("gpu", 8, 56));
  EXPECT_EQ(world.run(), 7);
  EXPECT_EQ(world.node_of("cpu3"), "c1");
  EXPECT_EQ(world.node_of("cpu4"), "n1");
  EXPECT_EQ(world.node_of("gpu"), "n2");
}

TEST(Packing, TheFullestNodeWinsWhereverItSits) {
  for (const int fullest : {1000, 1500, 1999}) {
    for (const int first : {0, 500, 999}) {
      World world;
      for (int i = 0; i < 1000; ++i)
        world.add(make_node(std::to_string(1000 + (first + i) % 1000)));
      world.add(bound_pod("busy", std::to_string(fullest), 7));
      world.add(make_pod("p", 1));
      world.run();
      EXPECT_EQ(world.node_of("p"), std::to_string(fullest));
      EXPECT_EQ(world.scheduler().gpu_usage().free_nodes, 999);
    }
  }
}

TEST(Packing, PacksAnyExtendedResource) {
  World world;
  for (const char* name : {"a", "b"}) {
    Node node = make_node(name, 0);
    set_amount(node.allocatable, "nvidia.com/mig-1g.5gb", 7);
    world.add(node);
  }
  world.add(bound_pod("cpu", "a", 0, 32));
  for (Pod pod : {bound_pod("old", "b", 0), make_pod("new", 0)}) {
    set_amount(pod.demand.requests, "nvidia.com/mig-1g.5gb", 2);
    world.add(pod);
  }
  world.run();
  EXPECT_EQ(world.node_of("new"), "b");
}

// cpu 10/64, memory 100/512 and GPUs 3/8 after the pod, with the weights 1, 1 and 4.
TEST(Packing, ScoresWithUpstreamsArithmetic) {
  const std::string curve =
      "RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 20, score: 0}, "
      "{utilization: 100, score: 10}]}";
  for (const auto& [strategy, score] :
       {std::pair<std::string, int>("MostAllocated", 30), {"LeastAllocated", 68}, {curve, 21}}) {
    SchedulerOptions options = options_from(
        "profiles: [{plugins: {score: {disabled: [{name: '*'}], enabled: [{name: BinPack, weight: "
        "1}]}}, "
        "pluginConfig: [{name: BinPack, args: {scoringStrategy: {resources: [{name: cpu}, "
        "{name: memory}, {name: nvidia.com/gpu, weight: 4}], type: " +
        strategy + "}}}]}]");
    World world(std::move(options));
    world.add_nodes(1);
    Pod pod = make_pod("p", 3, 10);
    pod.demand.scored_memory_bytes = int64_t{100} << 30;
    EXPECT_EQ(world.scheduler().rate(pod).at(0).score, score) << strategy;
  }
}

TEST(Packing, APodThatOutlivesItsNodeCountsAgainWhenTheNodeReturns) {
  World world;
  world.add(bound_pod("early", "n1", 8));
  world.add_nodes(1);
  world.apply(NodeDeleted{"n1"});
  world.add_nodes(1);
  world.add(make_pod("p", 1));
  EXPECT_EQ(world.run(), 0);
  world.remove("early");
  EXPECT_EQ(world.run(), 1);
}

}  // namespace
}  // namespace platoon::test
