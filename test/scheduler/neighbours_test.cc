// What other schedulers and the kubelets have to say about a node.
#include "cluster/world.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

Pod of_priority(Pod pod, int priority) {
  pod.priority = priority;
  return pod;
}

Pod nominee(const std::string& name, const std::string& node, int gpus, int priority) {
  Pod pod = of_priority(bound_pod(name, "", gpus), priority);
  pod.nominated_node = node;
  return pod;
}

TEST(Nominations, KeepRoomAgainstPodsOfNoHigherPriority) {
  for (const auto& [gpus, priority, fits] :
       {std::tuple(4, 0, true), {5, 0, false}, {5, 100, false}, {8, 101, true}}) {
    World world;
    world.add_nodes(1);
    world.add({nominee("theirs", "n1", 4, 100), of_priority(make_pod("p", gpus), priority)});
    EXPECT_EQ(world.run() == 1, fits) << gpus << " GPUs at " << priority;
    EXPECT_THAT(world.message("p"), HasSubstr(fits ? "" : "nominated for a pod of another"));
  }
}

TEST(Nominations, KeepHostPorts) {
  World world;
  world.add_nodes(2);
  std::vector<Pod> pods = {nominee("theirs", "n1", 0, 0), make_pod("p", 1)};
  for (Pod& pod : pods) pod.demand.host_ports = {{80}};
  world.add(pods);
  world.run();
  EXPECT_EQ(world.node_of("p"), "n2");
}

TEST(Nominations, EndWithThePodOrItsNomination) {
  const std::vector<std::function<void(World&, Pod)>> ends = {
      [](World& world, const Pod& pod) { world.remove(pod.name); },
      [](World& world, Pod pod) { world.add((pod.nominated_node.clear(), pod)); },
      [](World& world, Pod pod) { world.add((pod.nominated_node = "gone", pod)); },
      [](World& world, Pod pod) { world.add((pod.node_name = "gone", pod)); },
      [](World& world, Pod pod) { world.add((pod.terminating = true, pod)); },
      [](World& world, Pod pod) { world.add((pod.phase = PodPhase::kFailed, pod)); }};
  for (size_t i = 0; i < ends.size(); ++i) {
    World world;
    world.add_nodes(1);
    world.add({nominee("theirs", "n1", 8, 0), make_pod("p", 1)});
    ASSERT_EQ(world.run(), 0);
    ends[i](world, world.pod("theirs"));
    EXPECT_EQ(world.run(), 1) << i;
  }
}

TEST(Nominations, NobodyIsEvictedForRoomThatIsNominated) {
  World world;
  world.add_nodes(2);
  world.add({of_priority(make_pod("cheap", 8), 0)});
  world.run();
  world.add({of_priority(make_pod("dear", 8), 10)});
  world.run();
  world.add({nominee("theirs", world.node_of("cheap"), 8, 100), of_priority(make_pod("p", 8), 50)});
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("dear"));
}

TEST(Nominations, OutlastASnapshot) {
  World world;
  world.add_nodes(1);
  world.add({nominee("theirs", "n1", 8, 0), make_pod("p", 1)});
  world.run();
  Scheduler copy(options_from(), *world.scheduler().snapshot());
  EXPECT_THAT(copy.rate(world.pod("p")), IsEmpty());
}

// A nominee that outranks a gang is to that gang what a bound pod would be.
TEST(Nominations, AGangFitsExactlyWhenItWouldBesideBoundPods) {
  int started = 0;
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    World nominated;
    World bound;
    for (World* world : {&nominated, &bound}) world->add_nodes(3);
    for (int i = 0; i < 4; ++i) {
      const std::string name = "theirs" + std::to_string(i);
      const std::string node = 'n' + std::to_string(dice.roll(1, 3));
      const int gpus = dice.roll(1, 5);
      const int priority = dice.pick({-1, 0, 1});
      nominated.add(nominee(name, node, gpus, priority));
      if (priority >= 0) bound.add(bound_pod(name, node, gpus));
    }
    const int size = dice.roll(2, 5);
    for (int i = 0; i < size; ++i) {
      const Pod pod = in_gang(make_pod("g" + std::to_string(i), dice.pick({2, 4, 5})), "g", size);
      for (World* world : {&nominated, &bound}) world->add(pod);
    }
    const int binds = nominated.run();
    ASSERT_EQ(binds, bound.run()) << seed;
    started += binds > 0 ? 1 : 0;
  }
  EXPECT_THAT(started, AllOf(testing::Gt(10), testing::Lt(50)));
}

TEST(DeviceClassName, CanHaveALimitInAQueue) {
  World world(
      "profiles: [{pluginConfig: [{name: Queues, args: {queues: [{name: default, limit: "
      "{deviceclass.resource.kubernetes.io/c: 1}}]}}]}]");
  world.add_nodes(1);
  std::string yaml = R"(
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: c}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: s},
 spec: {driver: d, nodeName: n1, pool: {name: p}, devices: [{name: a}, {name: b}]}})";
  for (const std::string name : {"p1", "p2"}) {
    yaml += "\n---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name +
            "}, spec: {schedulerName: platoon, containers: [{name: c, resources: {limits: "
            "{deviceclass.resource.kubernetes.io/c: 1}}}]}}";
  }
  world.add_yaml(yaml);
  for (int i = 0; i < 8; ++i) world.run();
  EXPECT_EQ(world.bound("p"), 1);
  EXPECT_EQ(world.reason("p2"), "WaitingForQuota");
}

class Rejected : public testing::Test {
 protected:
  // Returns the node that a new pod of the job gets.
  std::string place(const std::string& job) {
    Pod pod = make_pod(job + std::to_string(++pods_), 1);
    pod.controller = Controller{"ReplicaSet", job, job};
    world.add(pod);
    world.run();
    last_ = pod.name;
    return world.node_of(last_);
  }
  void reject(const std::string& reason) {
    Pod pod = world.pod(last_);
    pod.phase = PodPhase::kFailed;
    pod.rejection = reason;
    world.add(pod);
  }

  World world;
  std::string last_;
  int pods_ = 0;
};

TEST_F(Rejected, WhatOneJobAsksForClosesNodesToThatJobAlone) {
  world.add_nodes(2);
  for (const char* node : {"n1", "n1", "n2", "n2"}) {
    ASSERT_EQ(place("bad"), node);
    reject("SysctlForbidden");
  }
  EXPECT_EQ(place("bad"), "");
  const std::string waiting = last_;
  EXPECT_THAT(world.message(waiting), HasSubstr("set aside for rejecting this job's pods"));
  EXPECT_EQ(place("good"), "n1");
  EXPECT_EQ(world.notices(Notice::Kind::kRejected), 4);
  EXPECT_EQ(world.notices(Notice::Kind::kNodeSetAside), 0);
  world.pass(601);
  EXPECT_EQ(world.node_of(waiting), "n1");
}

TEST_F(Rejected, OneJobAloneNeverClosesANodeToOthers) {
  for (const char* reason : {"TopologyAffinityError", "UnexpectedAdmissionError", "OutOfcpu"}) {
    world = World();
    world.add_nodes(2);
    for (const char* node : {"n1", "n1", "n2", "n2"}) {
      ASSERT_EQ(place("bad"), node);
      reject(reason);
    }
    EXPECT_EQ(place("good"), "n1") << reason;
  }
}

TEST_F(Rejected, ANodeUnderPressureIsSetAsideForAll) {
  world.add_nodes(2);
  for (const char* job : {"a", "b"}) {
    ASSERT_EQ(place(job), "n1");
    reject("Evicted");
  }
  EXPECT_EQ(place("c"), "n2");
}

}  // namespace
}  // namespace platoon::test
