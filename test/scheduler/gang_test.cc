#include "cluster/world.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

Pod in_pod_group(Pod pod, const std::string& group) {
  return labelled(std::move(pod), "scheduling.x-k8s.io/pod-group", group);
}

TEST(Gang, OfTwoInterleavedGangsTheOlderBindsWholeAndTheOtherHoldsNothing) {
  World world;
  world.add_nodes(4);
  const std::vector<Pod> a = make_gang("a", 3, 8);
  const std::vector<Pod> b = make_gang("b", 3, 8);
  for (int i = 0; i < 3; ++i) {
    world.add(a[i]);
    world.add(b[i]);
    EXPECT_EQ(world.run(), i < 2 ? 0 : 3);
  }
  EXPECT_EQ(world.bound("a-"), 3);
  EXPECT_EQ(world.scheduler().gpu_usage().allocated, 24);
  EXPECT_EQ(world.reason("b-0"), "Unschedulable");

  world.remove("a-");
  EXPECT_EQ(world.run(), 3);
}

TEST(Gang, WaitsForALatePodGroupAndThenForALateMember) {
  World world;
  world.add_nodes(2);
  for (const char* name : {"p0", "p1", "p2"}) world.add(in_pod_group(make_pod(name, 4), "train"));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.reason("p0"), "WaitingForMembers");
  EXPECT_EQ(world.message("p0"), "The PodGroup train does not exist");

  world.advance(60);
  world.add(PodGroup{.uid = "g", .ns = "ml", .name = "train", .min_members = 4});
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("p0"), "3 of 4 members exist");

  world.advance(60);
  world.add(in_pod_group(make_pod("p3", 4), "train"));
  EXPECT_EQ(world.run(), 4);
}

TEST(Gang, AGatedMemberKeepsAllWaitingWithEmptyHands) {
  World world;
  world.add_nodes(3);
  std::vector<Pod> gang = make_gang("g", 3, 8);
  gang[2].gates = {"example.com/quota"};
  world.add(gang);
  world.add(make_pod("lone", 8));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.bound("lone"), 1);
  EXPECT_EQ(world.reason("g-2"), "SchedulingGated");
  EXPECT_THAT(world.message("g-0"), HasSubstr("example.com/quota"));

  world.remove("lone");
  EXPECT_EQ(world.run(), 0);
  Pod ungated = world.pod("g-2");
  ungated.gates.clear();
  world.add(ungated);
  EXPECT_EQ(world.run(), 3);
}

TEST(Gang, ARecreatedGroupInheritsNeitherMembersNorAge) {
  World world;
  world.add_nodes(3);
  world.add(PodGroup{.uid = "old", .ns = "ml", .name = "train", .min_members = 2});
  for (const char* name : {"old-0", "old-1"}) world.add(in_pod_group(make_pod(name, 8), "train"));
  ASSERT_EQ(world.run(), 2);
  world.add(make_gang("other", 2, 8));
  for (const char* name : {"old-0", "old-1"}) {
    Pod pod = world.pod(name);
    pod.terminating = true;
    world.add(pod);
  }
  for (const char* name : {"new-0", "new-1"}) {
    world.add(in_pod_group(make_pod(name, 8), "train"));
    EXPECT_EQ(world.run(), 0);
  }
  world.apply(ObjectChange{PodGroup::kKind, "ml/train"});
  world.add(PodGroup{.uid = "new", .ns = "ml", .name = "train", .min_members = 2});
  EXPECT_EQ(world.run(), 0);

  world.remove("old-0");
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.bound("other"), 2);
  world.remove("other");
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.bound("new"), 2);
}

TEST(Gang, MinimumsComeBeforeExtras) {
  World world;
  world.add_nodes(1);
  for (const Pod& pod : make_gang("a", 6, 2)) world.add(in_gang(pod, "a", 2));
  world.add(make_gang("b", 1, 2));
  world.run();
  EXPECT_EQ(world.bound("a-"), 3);
  EXPECT_EQ(world.bound("b-"), 1);
  EXPECT_THAT(world.message("a-5"), AllOf(HasSubstr("gang is running"), HasSubstr("3 extra"),
                                          HasSubstr("nvidia.com/gpu")));
}

TEST(Gang, MixedRolesFindTheOneLayoutInEveryOrder) {
  std::string names = "abc";
  do {
    for (const int launcher_cpus : {8, 16}) {
      World world;
      world.add_nodes(2);
      world.add(bound_pod("system", "n1", 0, 8));
      const std::string launcher = {'g', names[0]};
      world.add(in_gang(make_pod(launcher, 0, launcher_cpus), "g", 3));
      for (int i : {1, 2}) world.add(in_gang(make_pod({'g', names[i]}, 8, 56), "g", 3));
      if (launcher_cpus == 8) {
        EXPECT_EQ(world.run(), 3);
        EXPECT_EQ(world.node_of(launcher), "n2");
      } else {
        EXPECT_EQ(world.run(), 0);
        EXPECT_THAT(world.message(launcher),
                    AllOf(HasSubstr("Insufficient cpu"), Not(HasSubstr("gpu"))));
      }
    }
  } while (std::ranges::next_permutation(names).found);
}

TEST(Gang, TakesAsFewNodesAsItCan) {
  World world;
  world.add_nodes(5);
  for (const char* node : {"n1", "n2", "n3", "n4"})
    world.add(bound_pod(std::string("on-") + node, node, 6));
  world.add(make_gang("g", 4, 2));
  world.run();
  EXPECT_THAT(world.nodes_of("g-"), ElementsAre("n5"));
}

TEST(Gang, AHigherPriorityGoesBeforeAnOlderGang) {
  World world;
  world.add_nodes(2);
  world.add(make_gang("old", 2, 8));
  for (Pod& pod : make_gang("urgent", 2, 8)) {
    pod.priority = 10;
    world.add(pod);
  }
  world.run();
  EXPECT_EQ(world.bound("urgent"), 2);
}

TEST(Gang, TheReplicaSetsOfADeploymentAreOneGang) {
  World world;
  world.add_nodes(2);
  for (const std::string hash : {"aaa", "bbb"}) {
    Pod pod = labelled(in_gang(make_pod("web-" + hash, 8), "", 2), "pod-template-hash", hash);
    pod.controller = {"ReplicaSet", "web-" + hash, hash};
    world.add(pod);
  }
  EXPECT_EQ(world.run(), 2);
}

TEST(Gang, ABadMinimumStopsOnlyItsOwnGang) {
  World world;
  world.add_nodes(2);
  world.add(annotated(make_pod("bad", 8), "platoon.sched/min-members", "two"));
  world.add(make_pod("good", 8));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.reason("bad"), "Unsupported");
  EXPECT_THAT(world.message("bad"), HasSubstr("\"two\", not a number"));
}

TEST(Gang, TheMessageNamesTheRealCause) {
  World world;
  for (int i = 0; i < 16; ++i) world.add(make_node("other" + std::to_string(i)));
  for (const auto& [name, used] : {std::pair("a", 0), {"b", 2}, {"c", 2}, {"d", 4}}) {
    world.add(labelled(make_node(name), "pool", "train"));
    world.add(bound_pod(std::string("on-") + name, name, used));
  }
  for (Pod& pod : make_gang("g", 3, 8)) {
    pod.demand.node_selector = {{"pool", "train"}};
    world.add(pod);
  }
  const Plan plan = world.decide();
  ASSERT_THAT(plan.waits, SizeIs(3));
  for (const Wait& wait : plan.waits) {
    EXPECT_EQ(wait.status.reason, WaitReason::kUnschedulable);
    EXPECT_THAT(
        wait.status.message,
        AllOf(StartsWith("1 of 3 pods fits"), HasSubstr("24 are free, but only 1 node has 8"),
              EndsWith("16 node(s) didn't match Pod's node affinity/selector")));
  }
  world.advance(500);
  EXPECT_THAT(world.decide().waits, IsEmpty());
}

}  // namespace
}  // namespace platoon::test
