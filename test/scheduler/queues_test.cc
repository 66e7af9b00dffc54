// How queues admit, order and limit jobs.
#include "scheduler/teams.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

TEST(Queues, OnlyAGangThatLacksNodesAsksForThem) {
  World world(with_queues("{name: b, limit: {nvidia.com/gpu: 8}}"));
  world.add_nodes(2);
  world.add(make_gang("a", 4, 8));
  world.add(queued("b", "b", 2, 8));
  for (const int gpus : {0, 8}) {
    EXPECT_EQ(world.run(), 0);
    for (const char* name : {"a-0", "a-3"}) EXPECT_EQ(world.reason(name), "Unschedulable");
    EXPECT_EQ(world.reason("b-1"), "WaitingForQuota");
    for (const char* name : {"n3", "n4"}) world.add(make_node(name, gpus));
  }
  EXPECT_EQ(world.run(), 4);
}

TEST(Queues, TakeTurnsWhenSharesDoNotDivideIntoGangs) {
  World world(with_queues("{name: a}, {name: b}"));
  world.add_nodes(3);
  for (const std::string queue : {"a", "b"}) {
    for (int i = 0; i < 10; ++i) world.add(queued(queue, queue + std::to_string(i), 2, 8));
  }
  int turns_of_a = 0;
  for (int hour = 0; hour < 10; ++hour) {
    world.pass(3600);
    ASSERT_EQ(world.bound(""), 2);
    turns_of_a += world.bound("a") / 2;
    world.remove(std::ranges::find_if(world.pods(), [](const auto& pod) {
                   return !pod.second.node_name.empty();
                 })->first.substr(0, 2));
  }
  EXPECT_NEAR(turns_of_a, 5, 1);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST(Queues, ReclaimSettles) {
  World world(with_queues(
      "{name: a, guaranteed: {nvidia.com/gpu: 8}}, {name: b, guaranteed: {nvidia.com/gpu: 8}}",
      "{name: DefaultPreemption, args: {minRuntimeSeconds: 600}}"));
  world.add_nodes(2);
  for (const char* name : {"a1", "a2", "a3", "a4"}) world.add(queued("a", name, 2, 2));
  world.pass(60);
  for (const char* name : {"b1", "b2"}) world.add(queued("b", name, 4, 2));
  world.pass(535);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.pass(10);
  ASSERT_THAT(world.evicted(), SizeIs(4));
  for (const std::string& name : world.evicted()) world.remove(name);
  for (const char* name : {"a5", "a6"}) world.add(queued("a", name, 2, 2));
  for (int i = 0; i < 100; ++i) world.pass(60);
  EXPECT_EQ(world.bound("b1"), 4);
  EXPECT_EQ(world.bound("b2"), 0);
  EXPECT_THAT(world.evicted(), SizeIs(4));
}

TEST(Queues, ShareByWeightDownTheTree) {
  World world(
      with_queues("{name: top, weight: 3}, {name: x, parent: top, weight: 2}, {name: y, parent: "
                  "top}, {name: z}"));
  world.add_nodes(3);
  for (const std::string queue : {"x", "y", "z"}) {
    for (int i = 10; i < 40; ++i) world.add(queued(queue, queue + std::to_string(i), 1, 1));
  }
  EXPECT_EQ(world.run(), 24);
  EXPECT_THAT((std::array{world.bound("x"), world.bound("y"), world.bound("z")}),
              ElementsAre(12, 6, 6));
}

TEST(Queues, ALimitStopsExtrasAndSteersByModel) {
  World world(with_queues("{name: q, limit: {nvidia.com/gpu: 12, nvidia.com/gpu@H100: 4}}"));
  world.add(labelled(make_node("n1"), "nvidia.com/gpu.product", "H100"));
  world.add(labelled(make_node("n2"), "nvidia.com/gpu.product", "A100"));
  world.add(labelled(make_node("n3"), "nvidia.com/gpu.product", "H100"));
  for (const Pod& pod : queued("q", "g", 5, 4))
    world.add(annotated(in_gang(pod, "g", 2), marks::kMixedModels, "true"));
  EXPECT_EQ(world.run(), 3);
  EXPECT_EQ(world.scheduler().stats().queues.back().used["nvidia.com/gpu@H100"], 4);
  EXPECT_EQ(world.reason("g-4"), "WaitingForQuota");
}

TEST(Queues, AStrictOneLetsNoJobPass) {
  World world(with_queues("{name: default, order: StrictFIFO}"));
  world.add_nodes(1);
  world.add(make_gang("first", 2, 8));
  world.add({make_pod("second", 1), make_pod("third", 1)});
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.reason("second"), "WaitingForTurn");
  world.remove("first");
  EXPECT_EQ(world.run(), 2);
}

TEST(Queues, ALabelCannotSpendAnotherTeamsShareAndAReloadCounts) {
  World world(with_queues("{name: vision, namespaces: [vision]}"));
  world.add_nodes(1);
  world.add(queued("vision", "thief", 1, 1));
  world.add(queued("new", "early", 1, 1));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("thief-0"),
            "The queue \"vision\" does not take pods of the namespace ml");
  EXPECT_EQ(world.message("early-0"), "The queue \"new\" does not exist");
  world.apply(options_from(with_queues("{name: new}")).policy);
  EXPECT_EQ(world.run(), 1);
  world.apply(Policy());
  EXPECT_EQ(world.run(), 1);
}

TEST(Queues, ANamespaceThatIsListedCannotUseAnOpenQueue) {
  World world(
      with_queues("{name: ours, namespaces: [ml], limit: {nvidia.com/gpu: 0}}, {name: open}"));
  world.add_nodes(1);
  for (const char* queue : {"default", "open"}) world.add(queued(queue, queue, 1, 1));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("default-0"), HasSubstr("belongs to the queue \"ours\""));
  EXPECT_EQ(world.reason("open-0"), "WaitingForQuota");
}

TEST(Queues, ANodeSelectorHoldsBelowItAndFollowsAReload) {
  const auto with_pool = [](const std::string& pool) {
    return with_queues("{name: top, nodeSelector: {pool: " + pool + "}}, {name: q, parent: top}");
  };
  World world(with_pool("b"));
  world.add(labelled(make_node("n1"), "pool", "a"));
  world.add(labelled(make_node("n2"), "pool", "b"));
  for (const char* name : {"first", "second"}) world.add(queued("q", name, 1, 8));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.node_of("first-0"), "n2");
  EXPECT_THAT(world.message("second-0"), HasSubstr("queue top"));
  world.apply(options_from(with_pool("a")).policy);
  EXPECT_EQ(world.run(), 1);
}

TEST(Queues, MigSlicesCountAsPartsOfAGpu) {
  World world(with_queues("{name: default, limit: {nvidia.com/gpu: 1}}"));
  std::string yaml =
      "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {pods: 9, "
      "nvidia.com/mig-3g.40gb: 4}}}";
  for (const char* name : {"a", "b", "c"}) {
    yaml += fmt::format(
        "\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}}}, spec: {{containers: [{{name: "
        "c, resources: {{limits: {{nvidia.com/mig-3g.40gb: 1}}}}}}]}}}}",
        name);
  }
  world.add_yaml(yaml);
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.reason("c"), "WaitingForQuota");
}

TEST(Queues, ComeFromOtherSchedulersObjects) {
  for (const char* object : {"apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, spec: "
                             "{capability: {nvidia.com/gpu: 2}}",
                             "apiVersion: scheduling.run.ai/v2, kind: Queue, spec: {resources: "
                             "{gpu: {limit: 2}, cpu: {limit: -1}}}",
                             "apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, spec: "
                             "{max: {nvidia.com/gpu: 2}}"}) {
    World world;
    world.add_nodes(1);
    world.add_yaml("{metadata: {name: ml, namespace: ml}, " + std::string(object) + '}');
    for (const char* name : {"a", "b", "c"}) world.add(queued("ml", name, 1, 1));
    EXPECT_EQ(world.run(), 2) << object;
    EXPECT_EQ(world.reason("c-0"), "WaitingForQuota");
  }
}

TEST(Queues, AClosedQueueClosesThoseBelowIt) {
  World world;
  world.add_nodes(1);
  world.add(ObjectChange::of("top", QueueSpec{.name = "top", .is_open = false}));
  world.add(ObjectChange::of("team", QueueSpec{.name = "team", .parent = "top"}));
  world.add(queued("team", "job", 1, 1));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("job-0"), AllOf(HasSubstr("top"), HasSubstr("closed")));
}

}  // namespace
}  // namespace platoon::test
