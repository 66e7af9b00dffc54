// Queues and reservations.
#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using std::chrono::minutes;

std::string with_queues(const std::string& queues, const std::string& more = "") {
  return "profiles: [{pluginConfig: [{name: Queues, args: {queues: [" + queues + "]}}, " + more +
         "]}]";
}

std::vector<Pod> queued(const std::string& queue, const std::string& name, int members, int gpus) {
  std::vector<Pod> pods = make_gang(name, members, gpus);
  for (Pod& pod : pods) pod.queue = queue;
  return pods;
}

Pod timed(const std::string& name, int gpus, int length) {
  Pod pod = make_pod(name, gpus);
  pod.runtime = minutes(length);
  return pod;
}

TEST(Reservation, ALargeGangStartsUnderAStreamOfSmallJobsAndShortOnesBackfill) {
  World world("profiles: [{pluginConfig: [{name: Gang, args: {reserveAfterSeconds: 300}}]}]");
  world.add_nodes(2);
  std::multimap<int, std::string> ends;
  std::map<std::string, int> waiting;
  for (int minute = -16; minute <= 21; ++minute, world.advance(60)) {
    for (auto end = ends.begin(); end != ends.end() && end->first <= minute; end = ends.erase(end))
      world.remove(end->second);
    if (minute == 0) world.add(make_gang("gang", 2, 8));
    if (minute == 10) world.add(timed("short", 1, waiting["short"] = 2));
    const std::string name = 's' + std::to_string(100 + minute);
    world.add(timed(name, 1, waiting[name] = 16));
    world.run();
    std::erase_if(waiting, [&](const auto& job) {
      return world.bound(job.first) == 1 &&
             ends.emplace(minute + job.second, job.first)->first < 99;
    });
    if (minute != 10) continue;
    EXPECT_EQ(world.bound("short"), 1);
    EXPECT_EQ(world.message(name), "The room is reserved for ml/gang, which has waited too long");
    EXPECT_EQ(world.reason("gang-0"), "Unschedulable");
    EXPECT_EQ(world.scheduler().gpu_usage().allocated, 11);
  }
  EXPECT_EQ(world.bound("gang"), 2);
}

TEST(Reservation, AGangThatCanNeverFitBlocksNobody) {
  World world(with_queues("{name: default, limit: {nvidia.com/gpu: 24}}"));
  world.add_nodes(2);
  world.add(make_gang("wide", 3, 8));
  world.add(make_gang("tall", 1, 16));
  world.pass(1000);
  world.add(make_gang("small", 2, 4));
  EXPECT_EQ(world.run(), 2);
  EXPECT_THAT(world.message("wide-0"),
              HasSubstr("needs 24 nvidia.com/gpu, and the whole cluster has 16"));
  EXPECT_THAT(world.message("tall-0"), HasSubstr("the largest node has 8"));
}

class Reserved : public testing::Test {
 protected:
  // The gang reserves n2, the emptiest.
  void SetUp() override {
    world.add_nodes(2);
    world.add({bound_pod("a", "n1", 3), bound_pod("b", "n1", 5), bound_pod("c", "n2", 4)});
    world.add(make_gang("gang", 1, 8));
    world.pass(601);
    world.add(make_pod("small", 4));
    ASSERT_EQ(world.run(), 0);
  }

  World world;
};

TEST_F(Reserved, LapsesWhenNothingEnds) {
  world.pass(6 * 3600 - 10);
  EXPECT_EQ(world.bound("small"), 0);
  world.pass(20);
  EXPECT_EQ(world.bound("small"), 1);
}

TEST_F(Reserved, GivesWayToAHigherPriority) {
  Pod pod = make_pod("urgent", 4);
  pod.priority = 1;
  world.add(pod);
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Reserved, LendsItsRoomToAPodThatAcceptsEviction) {
  Pod pod = make_pod("guest", 4);
  pod.accepts_eviction = true;
  world.add(pod);
  EXPECT_EQ(world.run(), 1);
  world.remove("c");
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.evicted(), ElementsAre("guest"));
  world.remove("guest");
  world.run();
  EXPECT_EQ(world.bound("gang"), 1);
}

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
  for (const Pod& pod : queued("q", "g", 5, 4)) world.add(in_gang(pod, "g", 2));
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

}  // namespace
}  // namespace platoon::test
