#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::string pod_yaml(const std::string& name, const std::string& metadata,
                     const std::string& spec = "", int gpus = 8) {
  return "{kind: Pod, metadata: {name: " + name + ", " + metadata +
         "}, spec: {containers: [{resources: {limits: {nvidia.com/gpu: " + std::to_string(gpus) +
         "}}}], " + spec + "}}\n---\n";
}

std::string group_yaml(const std::string& api_version, const std::string& spec) {
  return "{apiVersion: " + api_version + ", kind: PodGroup, metadata: {name: g}, spec: {" + spec +
         "}}\n---\n";
}

const std::string kVolcano = "scheduling.volcano.sh/v1beta1";
const std::string kInVolcano = "annotations: {scheduling.k8s.io/group-name: g}";

TEST(Dialects, EachMakesAGangOfThree) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"labels: {scheduling.x-k8s.io/pod-group: g}", "",
       group_yaml("scheduling.x-k8s.io/v1alpha1", "minMember: 3")},
      {"labels: {pod-group.scheduling.sigs.k8s.io: g}", "",
       group_yaml("scheduling.sigs.k8s.io/v1alpha1", "minMember: 3")},
      {"labels: {pod-group.scheduling.sigs.k8s.io/name: g, "
       "pod-group.scheduling.sigs.k8s.io/min-available: 3}"},
      {kInVolcano, "", group_yaml(kVolcano, "minMember: 3")},
      {"annotations: {pod-group-name: g}", "",
       group_yaml("scheduling.run.ai/v2alpha2", "minMember: 3")},
      {"annotations: {kueue.x-k8s.io/pod-group-name: g, kueue.x-k8s.io/pod-group-total-count: 3}"},
      {"labels: {kueue.x-k8s.io/pod-group-name: g}, annotations: "
       "{kueue.x-k8s.io/pod-group-total-count: 3}"},
      {"", "workloadRef: {name: w, podGroup: b}",
       "{apiVersion: scheduling.k8s.io/v1alpha1, kind: Workload, metadata: {name: w}, spec: "
       "{podGroups: [{name: a, policy: {basic: {}}}, {name: b, policy: {gang: {minCount: 3}}}]}}"},
      {"", "schedulingGroup: {podGroupName: g}",
       group_yaml("scheduling.k8s.io/v1alpha2", "schedulingPolicy: {gang: {minCount: 3}}")},
      {"annotations: {gang.scheduling.koordinator.sh/name: g, "
       "gang.scheduling.koordinator.sh/min-available: 3}"},
  };
  for (const auto& [metadata, spec, object] : cases) {
    World world;
    world.add_nodes(2);
    world.add_yaml(pod_yaml("p0", metadata, spec) + pod_yaml("p1", metadata, spec) +
                   pod_yaml("p2", metadata, spec) + object);
    EXPECT_EQ(world.run(), 0) << metadata << spec;
    EXPECT_THAT(world.message("p0"), StartsWith("2 of 3 pods fit"));
    world.add(make_node("n3"));
    EXPECT_EQ(world.run(), 3) << metadata << spec;
  }
}

TEST(Dialects, VolcanosRolesEachHaveTheirMinimum) {
  World world;
  world.add_nodes(2);
  const auto role = [](const std::string& name) {
    return kInVolcano + ", labels: {volcano.sh/task-spec: " + name + '}';
  };
  world.add_yaml(group_yaml(kVolcano, "minMember: 2, minTaskMember: {a: 1, z: 1}") +
                 pod_yaml("a0", role("a")) + pod_yaml("a1", role("a")));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("a0"), "0 of 1 members of the role z are ready");
  world.add_yaml(pod_yaml("z0", role("z")));
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.bound("z0"), 1);
}

TEST(Dialects, VolcanosSubgroupsStartWholeWithinItsHyperNodes) {
  World world;
  world.add_nodes(7);
  std::string yaml =
      group_yaml(kVolcano,
                 "minMember: 2, subGroupPolicy: [{name: s, matchLabelKeys: [part], subGroupSize: "
                 "2, minSubGroups: 1, networkTopology: {highestTierAllowed: 1}}]");
  for (const char* name : {"a0", "a1", "b0", "b1", "c0", "c1", "d0"})
    yaml += pod_yaml(name, kInVolcano + ", labels: {part: " + name[0] + '}');
  world.add_yaml(yaml);
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("a0"), HasSubstr("no node has that label"));
  const auto hyper_node = [](const std::string& name, const std::string& pattern) {
    return "{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: {name: " + name +
           "}, spec: {tier: 1, members: [{type: Node, selector: {regexMatch: {pattern: '" +
           pattern + "'}}}]}}\n---\n";
  };
  world.add_yaml(hyper_node("odd", "n[13]") + hyper_node("even", "n[246]"));
  EXPECT_EQ(world.run(), 4);
  EXPECT_THAT(world.nodes_of("a"),
              testing::AnyOf(ElementsAre("n1", "n3"), ElementsAre("n2", "n4")));
  EXPECT_EQ(world.bound("c") + world.bound("d"), 0);
}

TEST(Dialects, KaisSubgroupsNestAndHaveTopologiesOfTheirOwn) {
  World world;
  for (const auto& [name, rack] : {std::pair("n1", "1"), {"n2", "2"}, {"n3", "2"}})
    world.add(racked_node(name, "b", rack));
  const auto in = [](const std::string& name) {
    return "annotations: {pod-group-name: g}, labels: {kai.scheduler/subgroup-name: " + name + '}';
  };
  world.add_yaml(
      "{apiVersion: kai.scheduler/v1alpha1, kind: Topology, metadata: {name: t}, spec: {levels: "
      "[{alias: rack, nodeLabel: " +
      std::string(kRack) + "}]}}\n---\n" +
      group_yaml("scheduling.run.ai/v2alpha2",
                 "subGroups: [{name: head, minMember: 1}, {name: work, topologyConstraint: "
                 "{topology: t, requiredTopologyLevel: rack}}, "
                 "{name: x, parent: work, minMember: 1}, {name: y, parent: work, minMember: 1}]") +
      pod_yaml("p0", in("x")) + pod_yaml("p1", in("head")));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("p0"), HasSubstr("subgroup y"));
  world.add_yaml(pod_yaml("p2", in("y")));
  EXPECT_EQ(world.run(), 3);
  EXPECT_EQ(world.node_of("p1"), "n1");
}

Pod of_owner(Pod pod, const std::string& kind, int minimum) {
  pod.controller = {kind, "w", "uid"};
  return annotated(labelled(std::move(pod), marks::kGroup, "g"), marks::kMinMembers,
                   std::to_string(minimum));
}

TEST(LateMembers, TheFirstStartsOnlyIfAllWouldFitAndTheirSeatsAreKept) {
  const std::vector<std::pair<std::string, std::string>> marks = {
      {"alpha.jobset.sigs.k8s.io/exclusive-topology", kRack},
      {"leaderworkerset.sigs.k8s.io/exclusive-topology", kRack},
      {"kueue.x-k8s.io/pod-group-fast-admission", "true"},
      {"ordered", "StatefulSet"}};
  for (const auto& [key, value] : marks) {
    World world;
    world.add_nodes(2);
    world.add(ObjectChange::of("StatefulSet:ml/w", Workload{3, true}));
    const auto add = [&, key = key, value = value](const char* name) {
      world.add(
          annotated(of_owner(make_pod(name, 8), key == "ordered" ? value : "Job", 3), key, value));
    };
    add("p0");
    EXPECT_EQ(world.run(), 0) << key;
    EXPECT_THAT(world.message("p0"), StartsWith("2 of 3 pods fit"));
    world.add(make_node("n3"));
    world.add(make_pod("lone", 8));
    EXPECT_EQ(world.run(), 1) << key;
    EXPECT_EQ(world.reason("lone"), "WaitingForTurn");
    for (const char* name : {"p1", "p2"}) {
      world.pass(200);
      add(name);
      EXPECT_EQ(world.run(), 1) << key;
    }
    EXPECT_EQ(world.bound("p"), 3);
  }
}

TEST(LateMembers, HaveTheShapeOfTheirOwnTemplate) {
  const std::string small = "{spec: {containers: [{resources: {limits: {cpu: 1}}}]}}";
  const std::string large = "{spec: {containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}}";
  struct Case {
    std::string owner;
    Pod first;
  };
  const auto labels = [](Pod pod, const Labels& all) {
    pod.labels = all;
    return pod;
  };
  const std::vector<Case> cases = {
      {"apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {launcherCreationPolicy: "
       "WaitForWorkersReady, mpiReplicaSpecs: {Launcher: {template: " +
           small + "}, Worker: {replicas: 1, template: " + large + "}}}",
       labels(make_pod("p", 8), {{"training.kubeflow.org/job-role", "worker"}})},
      {"apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {replicatedJobs: [{name: init, "
       "template: {spec: {template: " +
           small + "}}}, {name: node, dependsOn: [{name: init}], template: {spec: {template: " +
           large + "}}}]}",
       labels(make_pod("p", 0, 1), {{"jobset.sigs.k8s.io/jobset-name", "w"},
                                    {"jobset.sigs.k8s.io/replicatedjob-name", "init"}})},
      {"apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, spec: {startupPolicy: "
       "LeaderReady, leaderWorkerTemplate: {size: 2, leaderTemplate: " +
           small + ", workerTemplate: " + large + "}}",
       labels(make_pod("p", 0, 1), {{"leaderworkerset.sigs.k8s.io/name", "w"},
                                    {"leaderworkerset.sigs.k8s.io/worker-index", "0"}})},
  };
  for (const auto& [owner, first] : cases) {
    World world;
    world.add(make_node("n1", 4));
    world.add_yaml("{metadata: {name: w, namespace: ml}, " + owner + '}', /*with_pods=*/false);
    world.add(of_owner(first, "MPIJob", 2));
    EXPECT_EQ(world.run(), 0) << owner;
    world.add(make_node("n1", 8));
    EXPECT_EQ(world.run(), 1) << owner;
  }
}

TEST(LateMembers, AMinimumOutOfReachIsNamed) {
  World world;
  world.add_nodes(4);
  world.add_yaml(
      "{kind: Job, metadata: {name: train}, spec: {parallelism: 2, template: {metadata: "
      "{annotations: {platoon.sched/min-members: 3}}, spec: {containers: [{}]}}}}");
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("train-0"),
            "2 of 3 members exist. The Job train never has more than 2 at once");
}

}  // namespace
}  // namespace platoon::test
