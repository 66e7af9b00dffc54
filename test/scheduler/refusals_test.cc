// An API server that refuses binds, or cannot list a kind.
#include "model/marks.h"
#include "scheduler/operator_pods.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

Pod urgent(Pod pod) {
  pod.priority = 100;
  return pod;
}

class RefusingNode : public testing::Test {
 protected:
  void refuse(const std::set<std::string>& nodes, const std::string& job = "") {
    world.fail_binds([nodes, job](const Bind& bind) -> std::optional<BindFailed> {
      if (!nodes.contains(bind.node) || !bind.pod.name.starts_with(job)) return std::nullopt;
      return BindFailed{bind.pod.uid, true, "a policy says no", true};
    });
  }

  World world;
};

TEST_F(RefusingNode, IsSetAsideForThatJobAlone) {
  world.add_nodes(3);
  refuse({"n1"}, "g");
  world.add(make_gang("g", 2, 8));
  world.pass(10);
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("n2", "n3"));
  EXPECT_EQ(world.notices(Notice::Kind::kNodeSetAside), 1);
  world.add(make_pod("other", 8));
  world.run();
  EXPECT_EQ(world.node_of("other"), "n1");
}

TEST_F(RefusingNode, IsAvoidedByTheControllersNextPod) {
  world.add_nodes(3);
  refuse({"n1"});
  world.add(owned_pod("a", 8, "Job", "j"));
  world.pass(10);
  world.add(owned_pod("b", 8, "Job", "j"));
  world.run();
  EXPECT_THAT(world.nodes_of(""), ElementsAre("n2", "n3"));
}

TEST_F(RefusingNode, IsTriedAgainIfThereIsNoOther) {
  world.add_nodes(2);
  refuse({"n1"}, "g");
  world.add(make_gang("g", 2, 8));
  world.add(make_pod("younger", 8));
  world.pass(100);
  EXPECT_THAT(world.message("g-0"), HasSubstr("a policy says no"));
  refuse({});
  world.pass(10);
  EXPECT_EQ(world.bound("g"), 2);
}

TEST_F(RefusingNode, KeepsALonePodsSeatThroughAHiccupButNotForEver) {
  world.add_nodes(1);
  refuse({"n1"}, "first");
  world.add(make_pod("first", 8));
  world.add(make_pod("second", 8));
  world.pass(2);
  EXPECT_EQ(world.bound("second"), 0);
  world.pass(20);
  EXPECT_EQ(world.bound("second"), 1);
}

TEST_F(RefusingNode, IsNotBlamedForABusyServer) {
  world.add_nodes(2);
  world.fail_binds_of("p", {.refused = true, .message = "too many requests"});
  world.add(make_pod("p", 8));
  world.pass(60);
  refuse({});
  world.pass(10);
  EXPECT_EQ(world.node_of("p"), "n1");
}

TEST_F(RefusingNode, IsLeftOnceAnEarlierBindCanNoLongerLand) {
  world.add_nodes(2);
  world.add(make_pod("p", 8));
  world.fail_binds_of("p", {.refused = false, .message = "timeout"});
  world.run();
  refuse({"n1"});
  world.pass(290);
  EXPECT_EQ(world.bound("p"), 0);
  world.pass(40);
  EXPECT_EQ(world.node_of("p"), "n2");
}

TEST_F(RefusingNode, MakesAJobPreemptElsewhereButNotEverywhere) {
  for (const bool is_everywhere : {false, true}) {
    world = World();
    world.add_nodes(8);
    for (int i = 0; i < 7; ++i) world.add(make_pod("low" + std::to_string(i), 8));
    world.run();
    refuse(is_everywhere ? std::set<std::string>{"n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"}
                         : std::set<std::string>{"n8"});
    world.add(urgent(make_pod("p", 8)));
    for (int i = 0; i < 50; ++i) {
      world.pass(10);
      for (const std::string& victim : world.evicted()) world.remove(victim);
    }
    EXPECT_EQ(world.bound("p"), is_everywhere ? 0 : 1);
    EXPECT_THAT(world.evicted(), SizeIs(is_everywhere ? 2 : 1));
  }
}

TEST_F(RefusingNode, SendsAGangToAnotherRackAfterOneRollback) {
  for (const char* name : {"a1", "a2"}) world.add(racked_node(name, "b", "a"));
  for (const char* name : {"b1", "b2"}) world.add(racked_node(name, "b", "b"));
  refuse({"a2"});
  const std::vector<Pod> gang =
      make_gang("g", 2, 8, Labels().with(marks::kRequiredTopology, kRack));
  world.add(gang);
  world.pass(310);
  ASSERT_THAT(world.evicted(), ElementsAre("g-0"));
  world.remove("g");
  world.run();
  world.add(gang);
  world.pass(5);
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("b1", "b2"));
}

// Whatever refuses, every job runs in the end if the other nodes can hold them all.
TEST_F(RefusingNode, NeverStopsJobsThatFitElsewhere) {
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 60); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    world = World();
    world.add_nodes(10);
    std::set<std::string> refusing;
    for (int i = dice.roll(1, 4); i > 0; --i)
      refusing.insert('n' + std::to_string(dice.roll(1, 10)));
    refuse(refusing);
    const int gpus = dice.pick({2, 4, 8});
    int pods = 0;
    for (int left = (10 - static_cast<int>(refusing.size())) * 8 / gpus; left > 0;) {
      const int members = dice.roll(1, std::min(left, 5));
      world.add(make_gang('g' + std::to_string(left), members, gpus));
      left -= members;
      pods += members;
    }
    world.pass(280);
    EXPECT_EQ(world.bound("g"), pods);
    EXPECT_THAT(world.evicted(), IsEmpty());
  }
}

class Unlisted : public testing::Test {
 protected:
  Unlisted() { world.add_nodes(4); }

  void hide(std::string_view model_kind, std::string_view prefix = "") {
    world.add(ObjectChange::of("things.example", UnlistedKind{model_kind, prefix}));
  }
  void list() { world.add(ObjectChange{UnlistedKind::kKind, "things.example"}); }

  World world;
};

TEST_F(Unlisted, OwnersStopOnlyTheirOwnPods) {
  hide(Workload::kKind, "JobSet:");
  world.add({job_set_pod("w", 0, 0), make_pod("plain", 8), kubeflow_pod("TFJob", "worker", 0)});
  world.run();
  EXPECT_EQ(world.bound("plain") + world.bound("j-worker"), 2);
  EXPECT_THAT(world.message("j-w-0-0"), HasSubstr("things.example"));
  add_job_set(world, replicated_job("w", 1, 1));
  list();
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Unlisted, GroupsAreNotEvictedWhileTheirMinimumIsUnknown) {
  hide(PodGroup::kKind);
  for (int i = 1; i <= 4; ++i) {
    Pod member = make_pod('g' + std::to_string(i), 8);
    member.node_name = 'n' + std::to_string(i);
    world.add(labelled(member, "scheduling.x-k8s.io/pod-group", "g"));
  }
  world.add(urgent(make_pod("p", 8)));
  world.run();
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.add(PodGroup{.ns = "ml", .name = "g", .min_members = 4});
  list();
  world.run();
  EXPECT_THAT(world.evicted(), SizeIs(4));
}

TEST_F(Unlisted, QuotasStopAllJobsAndQueuesThoseThatNameOne) {
  Pod named = make_pod("named", 1);
  named.queue = "default";
  world.add({named, make_pod("plain", 1)});
  hide(QueueSpec::kKind, "elastic:");
  EXPECT_EQ(world.run(), 0);
  hide(QueueSpec::kKind, "volcano:");
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.bound("plain"), 1);
  list();
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Unlisted, QuotasStopNothingWithoutTheQueuesPlugin) {
  world = World("profiles: [{plugins: {multiPoint: {disabled: [{name: Queues}]}}}]");
  world.add_nodes(1);
  hide(QueueSpec::kKind, "elastic:");
  world.add(make_pod("p", 1));
  EXPECT_EQ(world.run(), 1);
}

TEST_F(Unlisted, TaintRulesStopOnlyPodsThatGetDevices) {
  hide(DeviceTaintRule::kKind);
  world.add_yaml(R"(
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: c}, spec: {extendedResourceName: example.com/x}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: s},
 spec: {driver: d, nodeName: n1, pool: {name: p}, devices: [{name: a}, {name: b}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: c, namespace: ml},
 spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c}}]}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: by-claim, namespace: ml},
 spec: {schedulerName: platoon, containers: [{name: c}], resourceClaims: [{name: c, resourceClaimName: c}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: by-name, namespace: ml},
 spec: {schedulerName: platoon, containers: [{name: c, resources: {limits: {example.com/x: 1}}}]}})");
  world.add(make_pod("plain", 8));
  for (int i = 0; i < 8; ++i) world.run();
  EXPECT_EQ(world.bound("by-"), 0);
  EXPECT_EQ(world.bound("plain"), 1);
  list();
  for (int i = 0; i < 8; ++i) world.run();
  EXPECT_EQ(world.bound("by-"), 2);
}

}  // namespace
}  // namespace platoon::test
