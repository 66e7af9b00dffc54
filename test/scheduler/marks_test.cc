// Marks that are misspelled, and those of other schedulers.
#include "model/marks.h"
#include "scheduler/operator_pods.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::string marked_yaml(const std::string& name, const std::string& metadata,
                        const std::string& spec = "") {
  return "{kind: Pod, metadata: {namespace: ml, name: " + name + ", " + metadata +
         "}, spec: {schedulerName: platoon, containers: [{resources: {limits: {nvidia.com/gpu: "
         "8}}}], " +
         spec + "}}\n---\n";
}

std::string annotation_yaml(const std::string& key, const std::string& value) {
  return "annotations: {" + key + ": '" + value + "'}";
}

std::string object_yaml(const std::string& type, const std::string& name, const std::string& spec,
                        const std::string& metadata = "") {
  return "{apiVersion: " + type + ", metadata: {namespace: ml, name: " + name + ", " + metadata +
         "}, spec: {" + spec + "}}\n---\n";
}

const std::string kKaiGroup = "scheduling.run.ai/v2alpha2, kind: PodGroup";
const std::string kNativeGroup = "scheduling.k8s.io/v1alpha3, kind: PodGroup";
const std::string kCompositeGroup = "scheduling.k8s.io/v1alpha3, kind: CompositePodGroup";

void add_racks(World& world, std::initializer_list<const char*> names) {
  for (const char* name : names) world.add(racked_node(name, "b", {name[0]}));
}

Pod urgent_pod() {
  Pod pod = make_pod("urgent", 8);
  pod.priority = 1000;
  return pod;
}

TEST(Spelling, ANearMissLeavesTheJobWaitingWithTheRightName) {
  for (const auto& [mark, right] : std::vector<std::pair<std::string, std::string>>{
           {"annotations: {platoon.sched/min-member: '3'}", "annotation platoon.sched/min-members"},
           {"annotations: {platoon.sched/minMembers: '3'}", "annotation platoon.sched/min-members"},
           {"annotations: {platoon.sched/min_members: '3'}",
            "annotation platoon.sched/min-members"},
           {"labels: {platoon.sched/min-members: '3'}", "annotation platoon.sched/min-members"},
           {"annotations: {platoon.sched.io/min-members: '3'}",
            "annotation platoon.sched/min-members"},
           {"annotations: {platon.sched/do-not-preempt: 'true'}",
            "annotation platoon.sched/do-not-preempt"},
           {"annotations: {platoon.sched/queue: a}", "label platoon.sched/queue"},
           {"labels: {platoon.sched/gruop: a}", "label platoon.sched/group"},
           {"annotations: {platoon.sched/do-not-preempt: 'yes'}", "not true or false"}}) {
    World world;
    world.add_nodes(1);
    world.add_yaml(marked_yaml("p", mark));
    EXPECT_EQ(world.run(), 0) << mark;
    EXPECT_THAT(world.message("p"), testing::EndsWith(right));
  }
}

TEST(Spelling, AnUnknownMarkOnlyWarnsAndOtherDomainsAreLeftAlone) {
  World world;
  world.add_nodes(1);
  world.add_yaml(
      marked_yaml("p", "annotations: {platoon.sched/colour: red, platform.example/queue: a}"));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.notices(Notice::Kind::kMarkIgnored), 1);
}

TEST(Spelling, ASlipInTheProtectionOfARunningPodStillProtects) {
  for (const char* mark : {"annotations: {platoon.sched/do-not-preempt: 'True'}",
                           "labels: {platoon.sched/do-not-preempt: 'true'}",
                           "annotations: {platoon.sched/do-not-prempt: 'true'}"}) {
    World world;
    world.add_nodes(1);
    world.add_yaml(marked_yaml("v", mark, "nodeName: n1"));
    world.add(urgent_pod());
    world.pass(10);
    EXPECT_THAT(world.evicted(), IsEmpty()) << mark;
  }
}

TEST(PeersMarks, OptionalSubgroupsAreEvictedWholeAndNoMoreThanTheGangCanSpare) {
  for (const auto& [nodes, victims] : {std::pair(1, 2), {2, 2}, {3, 4}, {5, 6}}) {
    World world;
    world.add_nodes(6);
    world.add_yaml(object_yaml(kKaiGroup, "g",
                               "minSubGroup: 1, subGroups: [{name: a, minMember: 2}, {name: b, "
                               "minMember: 2}, {name: c, minMember: 2}]"));
    for (const std::string name : {"a0", "a1", "b0", "b1", "c0", "c1"})
      world.add(
          annotated(labelled(make_pod(name, 8), "kai.scheduler/subgroup-name", name.substr(0, 1)),
                    "pod-group-name", "g"));
    world.pass(10);
    for (Pod pod : make_gang("urgent", nodes, 8)) {
      pod.priority = 10;
      world.add(pod);
    }
    world.pass(10);
    const std::vector<std::string> evicted = world.evicted();
    ASSERT_EQ(evicted.size(), victims) << nodes;
    for (size_t i = 0; i < evicted.size(); i += 2) EXPECT_EQ(evicted[i][0], evicted[i + 1][0]);
  }
}

TEST(PeersMarks, SubgroupsThatAreEachOthersParentAreNamed) {
  World world;
  world.add_nodes(1);
  world.add_yaml(
      object_yaml(kKaiGroup, "g", "subGroups: [{name: a, parent: b}, {name: b, parent: a}]") +
      marked_yaml("p", "annotations: {pod-group-name: g}"));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("p"), HasSubstr("cycle"));
}

TEST(PeersMarks, KueueTakesEachJobOfAJobSetForASlice) {
  World world;
  add_racks(world, {"a1", "a2", "a3", "b1", "b2"});
  add_job_set(world, replicated_job("w", 2, 2));
  for (int i = 0; i < 4; ++i)
    world.add(annotated(job_set_pod("w", i / 2, i % 2),
                        "kueue.x-k8s.io/podset-slice-required-topology", kRack));
  ASSERT_EQ(world.run(), 4);
  for (const char* job : {"j-w-0", "j-w-1"}) EXPECT_EQ(world.domains_of(job, kRack).size(), 1);
}

TEST(PeersMarks, AHardRuleThatCannotBeHonouredLeavesThePodWaiting) {
  for (const auto& [key, hard, soft] : std::vector<std::array<std::string, 3>>{
           {"volcano.sh/numa-topology-policy", "single-numa-node", "none"},
           {"gang.scheduling.koordinator.sh/network-topology-spec",
            std::string(600, ' ') + "MustGather", "PreferGather"},
           {"gang.scheduling.koordinator.sh/match-policy", "only-waiting", "once-satisfied"},
           {"scheduling.koordinator.sh/resource-spec", "requiredCPUBindPolicy",
            "preferredCPUBindPolicy"}}) {
    World world;
    world.add_nodes(2);
    world.add_yaml(marked_yaml("hard", annotation_yaml(key, hard)));
    world.add_yaml(marked_yaml("soft", annotation_yaml(key, soft)));
    EXPECT_EQ(world.run(), 1) << key;
    EXPECT_THAT(world.message("hard"), HasSubstr(key));
  }
}

TEST(PeersMarks, KaisNodePoolSelectsNodes) {
  World world;
  world.add(make_node("a"));
  world.add(labelled(make_node("b"), "kai.scheduler/node-pool", "x"));
  world.add_yaml(object_yaml(kKaiGroup, "g", "", "labels: {kai.scheduler/node-pool: x}") +
                 marked_yaml("p", "annotations: {pod-group-name: g}"));
  world.run();
  EXPECT_EQ(world.node_of("p"), "b");
}

TEST(PeersMarks, SayWhoIsSparedAndForHowLong) {
  constexpr int kNever = -1;
  const std::string classes =
      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: build}, value: "
      "100}\n---\n"
      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: train}, value: "
      "50}\n---\n"
      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: tolerant, "
      "annotations: {"
      "preemption-toleration.scheduling.x-k8s.io/minimum-preemptable-priority: '2000', "
      "preemption-toleration.scheduling.x-k8s.io/toleration-seconds: '600'}}, value: 1}\n---\n";
  const std::string in_kai = marked_yaml("v", "annotations: {pod-group-name: g}");
  for (const auto& [victim, seconds] : std::vector<std::pair<std::string, int>>{
           {object_yaml(kKaiGroup, "g", "priorityClassName: build") + in_kai, kNever},
           {object_yaml(kKaiGroup, "g", "priorityClassName: train") + in_kai, 0},
           {object_yaml(kKaiGroup, "g", "priorityClassName: build, preemptibility: preemptible") +
                in_kai,
            0},
           {marked_yaml("v", "labels: {kai.scheduler/queue: default}", "priorityClassName: build"),
            kNever},
           {marked_yaml("v", "", "priorityClassName: build"), 0},
           {object_yaml("scheduling.volcano.sh/v1beta1, kind: PodGroup", "g", "",
                        "labels: {volcano.sh/preemptable: 'false'}") +
                marked_yaml("v", "annotations: {scheduling.k8s.io/group-name: g}"),
            kNever},
           {marked_yaml("v", "annotations: {volcano.sh/preemptable: 'TRUE'}"), 0},
           {marked_yaml("v", "labels: {volcano.sh/cooldown-time: 10m}"), 600},
           {marked_yaml("v", "", "priorityClassName: tolerant"), 600},
           {marked_yaml("v", "labels: {quota.scheduling.koordinator.sh/preemptible: 'false'}"),
            kNever},
           {marked_yaml("v", "annotations: {yunikorn.apache.org/allow-preemption: 'false'}"),
            kNever}}) {
    World world;
    world.add_nodes(1);
    world.add_yaml(classes + victim);
    ASSERT_EQ(world.run(), 1) << victim << world.message("v");
    world.add(urgent_pod());
    world.pass(590);
    EXPECT_EQ(world.evicted().empty(), seconds != 0) << victim;
    world.pass(20);
    EXPECT_EQ(world.evicted().empty(), seconds == kNever) << victim;
  }
}

TEST(PeersMarks, SayWhenAJobMayEvict) {
  for (const auto& [taker, ever] : std::vector<std::pair<std::string, bool>>{
           {object_yaml(kKaiGroup, "g", "preemptionDelay: 10m") +
                marked_yaml("p", "annotations: {pod-group-name: g}", "priority: 9"),
            true},
           {marked_yaml("p", "annotations: {kai.scheduler/preemption-delay: 10m}", "priority: 9"),
            true},
           {object_yaml(kNativeGroup, "g", "preemptionPolicy: Never") +
                marked_yaml("p", "", "priority: 9, schedulingGroup: {podGroupName: g}"),
            false}}) {
    World world;
    world.add_nodes(1);
    world.add(make_pod("v", 8));
    world.run();
    world.add_yaml(taker);
    world.pass(590);
    EXPECT_THAT(world.evicted(), IsEmpty()) << taker;
    world.pass(20);
    EXPECT_EQ(world.evicted().size(), ever ? 1 : 0) << taker;
  }
}

TEST(PeersMarks, ANativeGroupMayGoOnlyWhole) {
  for (const auto& [mode, victims] : std::vector<std::pair<std::string, int>>{
           {"{all: {}}", 2}, {"PodGroup", 2}, {"{single: {}}", 1}, {"Pod", 1}}) {
    World world;
    world.add_nodes(2);
    world.add_yaml(object_yaml(kNativeGroup, "g", "disruptionMode: " + mode) +
                   marked_yaml("a", "", "schedulingGroup: {podGroupName: g}") +
                   marked_yaml("b", "", "schedulingGroup: {podGroupName: g}"));
    world.pass(10);
    world.add(urgent_pod());
    world.pass(10);
    EXPECT_EQ(world.evicted().size(), victims) << mode;
  }
}

TEST(PeersMarks, KaisSegmentsCoverTheWorkersOnlyAndGoByAliases) {
  World world;
  add_racks(world, {"a1", "a2", "b1", "b2", "c1"});
  world.add_yaml(object_yaml("kai.scheduler/v1alpha1, kind: Topology", "t",
                             std::string("levels: [{alias: rack, nodeLabel: ") + kRack + "}]"));
  world.add(kubeflow_pod("PyTorchJob", "master", 0));
  for (int i = 0; i < 4; ++i) {
    Pod pod = kubeflow_pod("PyTorchJob", "worker", i);
    pod.annotations = {{"kai.scheduler/topology", "t"},
                       {"kai.scheduler/segment-size", "2"},
                       {"kai.scheduler/segment-topology-required-placement", "rack"}};
    world.add(pod);
  }
  ASSERT_EQ(world.run(), 5);
  EXPECT_EQ(world.node_of("j-master-0"), "c1");
  EXPECT_EQ(world.node_of("j-worker-0")[0], world.node_of("j-worker-1")[0]);
}

TEST(PeersMarks, AReplicasLeaderIsAnExtraMemberOfTheFirstSegment) {
  World world;
  add_racks(world, {"a1", "a2", "b1", "b2", "b3"});
  for (int i = 0; i < 5; ++i) {
    world.add(annotated(
        annotated(lws_pod("s", 0, i, 5), "leaderworkerset.sigs.k8s.io/subgroup-size", "2"),
        "kai.scheduler/segment-topology-required-placement", kRack));
  }
  ASSERT_EQ(world.run(), 5);
  for (const char* name : {"s-0", "s-0-1", "s-0-2"}) EXPECT_EQ(world.node_of(name)[0], 'b') << name;
}

TEST(PeersMarks, APodSetsRuleHoldsBesideTheGangsSlices) {
  World world;
  add_racks(world, {"a1", "a2", "b1", "b2", "b3", "b4", "c1", "c2"});
  for (Pod pod :
       make_gang("g", 6, 8, {{marks::kSliceSize, "2"}, {marks::kSliceRequiredTopology, kRack}})) {
    if (pod.name >= "g-2") pod = annotated(pod, "kueue.x-k8s.io/podset-required-topology", kRack);
    world.add(pod);
  }
  ASSERT_EQ(world.run(), 6) << world.message("g-0");
  EXPECT_EQ(world.node_of("g-0")[0], world.node_of("g-1")[0]);
  for (const char* name : {"g-2", "g-3", "g-4", "g-5"}) EXPECT_EQ(world.node_of(name)[0], 'b');
}

TEST(PeersMarks, KueuesIndexIsTheRank) {
  for (const std::string label : {"kueue.x-k8s.io/pod-group-pod-index", "own/index"}) {
    World world;
    add_racks(world, {"a1", "a2", "b1", "b2"});
    for (const auto& [name, index] : {std::pair("p", "0"), {"q", "2"}, {"r", "1"}, {"s", "3"}}) {
      Pod pod = make_pod(name, 8);
      pod.labels = {{"kueue.x-k8s.io/pod-group-name", "g"}, {label, index}};
      pod.annotations = {{"kueue.x-k8s.io/pod-group-total-count", "4"},
                         {"kueue.x-k8s.io/podset-slice-size", "2"},
                         {"kueue.x-k8s.io/podset-slice-required-topology", kRack},
                         {"kueue.x-k8s.io/pod-group-pod-index-label", "own/index"}};
      world.add(pod);
    }
    ASSERT_EQ(world.run(), 4);
    EXPECT_EQ(world.node_of("p")[0], world.node_of("r")[0]) << label;
  }
}

std::string child_yaml(const std::string& name, const std::string& parent) {
  return object_yaml(
             kNativeGroup, name,
             "schedulingPolicy: {gang: {minCount: 1}}, parentCompositePodGroupName: " + parent) +
         marked_yaml(name, "", "schedulingGroup: {podGroupName: " + name + '}');
}

TEST(LinkedGroups, ACompositesChildrenStartAsItsPolicySays) {
  for (const auto& [policy, nodes, started] :
       std::vector<std::tuple<std::string, int, int>>{{"gang: {minGroupCount: 3}", 2, 0},
                                                      {"gang: {minGroupCount: 3}", 3, 3},
                                                      {"gang: {minGroupCount: 2}", 2, 2},
                                                      {"basic: {}", 1, 1}}) {
    World world;
    world.add_nodes(nodes);
    world.add_yaml(child_yaml("pa", "top") + child_yaml("pb", "top") + child_yaml("pc", "top"));
    EXPECT_EQ(world.run(), 0);
    EXPECT_EQ(world.message("pa"), "The CompositePodGroup top does not exist");
    world.add_yaml(object_yaml(kCompositeGroup, "top", "schedulingPolicy: {" + policy + '}'));
    world.pass(1);
    EXPECT_EQ(world.bound("p"), started) << policy;
  }
}

TEST(LinkedGroups, AParentsTopologyCoversItsSubtree) {
  World world;
  add_racks(world, {"a1", "b1", "b2"});
  world.add_yaml(
      object_yaml(kCompositeGroup, "top", "schedulingPolicy: {gang: {minGroupCount: 2}}") +
      object_yaml(kCompositeGroup, "mid",
                  std::string("parentCompositePodGroupName: top, schedulingPolicy: {gang: "
                              "{minGroupCount: 2}}, schedulingConstraints: {topology: [{key: ") +
                      kRack + "}]}") +
      child_yaml("pa", "mid") + child_yaml("pb", "top") + child_yaml("pc", "mid"));
  ASSERT_EQ(world.run(), 3);
  EXPECT_EQ(world.node_of("pb"), "a1");
}

TEST(LinkedGroups, ACycleOfParentsIsNamed) {
  World world;
  world.add_nodes(1);
  world.add_yaml(object_yaml(kCompositeGroup, "one", "parentCompositePodGroupName: two") +
                 object_yaml(kCompositeGroup, "two", "parentCompositePodGroupName: one") +
                 child_yaml("p", "one"));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("p"), HasSubstr("cycle"));
}

TEST(LinkedGroups, KoordinatorsGangsStartTogetherWithinANamespace) {
  const auto member = [](const std::string& name, const std::string& list) {
    Pod pod = make_pod(name, 8);
    pod.annotations = {{"gang.scheduling.koordinator.sh/name", name.substr(0, 1)},
                       {"gang.scheduling.koordinator.sh/min-available", name[0] == 'a' ? "2" : "1"},
                       {"gang.scheduling.koordinator.sh/groups", list}};
    return pod;
  };
  World world;
  world.add_nodes(3);
  world.add({member("a0", R"(["ml/a","ml/b"])"), member("a1", R"(["ml/a","ml/b"])"),
             member("c0", R"(["ml/c","other/d"])"), member("e0", "ml/e")});
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("a0"), HasSubstr("gang b"));
  EXPECT_THAT(world.message("c0"), HasSubstr("one namespace"));
  EXPECT_THAT(world.message("e0"), HasSubstr("JSON"));
  world.add(member("b0", R"(["ml/b", "ml/a"])"));
  EXPECT_EQ(world.run(), 3);
}

TEST(LinkedGroups, APodGangsConstraintsHold) {
  World world;
  add_racks(world, {"a1", "b1", "b2"});
  add_object(world, "scheduler.grove.io/v1alpha1", "PodGang", "g",
             std::string("podgroups: [{name: p, minReplicas: 1}, {name: q, minReplicas: 1}, {name: "
                         "r, minReplicas: 1}], "
                         "topologyConstraintGroupConfigs: [{name: p, podGroupNames: [p, r], "
                         "topologyConstraint: {packConstraint: {required: ") +
                 kRack + "}}}]");
  for (const char* name : {"p", "q", "r"})
    world.add(owned_pod(name, 8, "PodClique", name,
                        {{"grove.io/podgang", "g"}, {"grove.io/podclique", name}}));
  ASSERT_EQ(world.run(), 3);
  EXPECT_EQ(world.node_of("q"), "a1");
}

}  // namespace
}  // namespace platoon::test
