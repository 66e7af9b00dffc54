// Ray, LeaderWorkerSet, KServe and Grove.
#include "input/manifests.h"

namespace platoon::test {
namespace {

const std::string kRayCluster =
    "headGroupSpec: {template: {spec: {containers: [{resources: {requests: {cpu: 1, memory: "
    "1Gi}}}]}}}, "
    "workerGroupSpecs: [{groupName: g, replicas: 2, " +
    kWholeNodeTemplate + "}]";

TEST(Ray, InjectedContainersCount) {
  const auto cluster = [](const std::string& more) {
    return Expanded(manifest("ray.io/v1alpha1", "RayCluster", more + kRayCluster));
  };
  EXPECT_EQ(cluster("").size("w-head"), std::pair(1000L, 1024L));
  EXPECT_EQ(cluster("").size("w-g-worker-0"), std::pair(200L, 256L));
  EXPECT_EQ(cluster("enableInTreeAutoscaling: true, ").size("w-head"), std::pair(1500L, 1536L));
  EXPECT_EQ(
      cluster("enableInTreeAutoscaling: true, autoscalerOptions: {resources: {limits: {cpu: 2}}}, ")
          .size("w-head"),
      std::pair(3000L, 1024L));
}

TEST(Ray, AJobsSubmitterComesOnceItsClusterRuns) {
  const std::string spec = "rayClusterSpec: {" + kRayCluster + "}";
  const std::string job = manifest("ray.io/v1", "RayJob", spec);
  EXPECT_THAT(Expanded(job).names(), ElementsAre("w-head", "w-g-worker-0", "w-g-worker-1", "w-0"));
  EXPECT_EQ(Expanded(nodes_in_racks("aa") + job).racks(), "aaaa");
  EXPECT_EQ(Expanded(nodes_in_racks("a") + job).racks(), "----");
  const Expanded sidecar(manifest("ray.io/v1", "RayJob", "submissionMode: SidecarMode, " + spec));
  EXPECT_THAT(sidecar.names(), SizeIs(3));
  EXPECT_EQ(sidecar.size("w-head"), std::pair(1500L, 1224L));
}

TEST(Ray, AClusterThatIsInTheFilesIsNotMadeAgain) {
  const std::string service =
      manifest("ray.io/v1", "RayService", "rayClusterConfig: {" + kRayCluster + "}");
  const auto cluster = [](const std::string& metadata, const std::string& name) {
    return manifest("ray.io/v1", "RayCluster", kRayCluster, metadata, "", name);
  };
  EXPECT_EQ(Expanded(service + cluster("ownerReferences: [{kind: RayService, name: w}],", "x"))
                .labels("ray.io/cluster"),
            "x x x");
  EXPECT_EQ(Expanded(service + cluster("", "w")).labels("ray.io/cluster"),
            "w-new w-new w-new w w w");
}

std::string lws_spec(const std::string& fields) {
  return "leaderWorkerTemplate: {" + fields + ", workerTemplate: {spec: " + kWholeNode + "}}";
}

std::string lws(const std::string& fields, const std::string& metadata = "") {
  return manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", lws_spec(fields), metadata);
}

TEST(LeaderWorkerSet, SubgroupsGoByWhetherTheLeaderIsAnExtra) {
  for (const auto& [fields, indexes] :
       {std::pair("size: 4, subGroupPolicy: {subGroupSize: 2}", "0 0 1 1"),
        {"size: 5, subGroupPolicy: {subGroupSize: 2}", "0 0 0 1 1"},
        {"size: 5, subGroupPolicy: {subGroupSize: 2, subGroupPolicyType: LeaderExcluded}",
         "- 0 0 1 1"}})
    EXPECT_EQ(Expanded(lws(fields)).labels("leaderworkerset.sigs.k8s.io/subgroup-index"), indexes);
}

TEST(LeaderWorkerSet, ExclusiveSubgroupsGetARackEach) {
  const std::string set =
      lws("size: 4, subGroupPolicy: {subGroupSize: 2}",
          "annotations: {leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology: rack},");
  EXPECT_THAT(Expanded(nodes_in_racks("aabb") + set).racks(), testing::AnyOf("aabb", "bbaa"));
  EXPECT_EQ(Expanded(nodes_in_racks("aaaa") + set).racks(), "----");
}

TEST(LeaderWorkerSet, EachPodHasItsOwnClaim) {
  const Expanded made(lws("size: 2, volumeClaimTemplates: [{metadata: {name: data}}]"));
  EXPECT_THAT(made.pod("w-0").claims, SizeIs(1));
  EXPECT_EQ(made.object<Claim>("default/data-w-0-1").uid, "new/default/data-w-0-1");
}

TEST(DisaggregatedSet, EachSliceGetsARackForItsRoles) {
  const std::string set = manifest(
      "disaggregatedset.x-k8s.io/v1", "DisaggregatedSet",
      fmt::format("slices: 2, placementPolicy: {{type: ExclusiveSlice, topology: rack}}, roles: "
                  "[{{name: prefill, spec: {{{0}}}}}, {{name: decode, spec: {{{0}}}}}]",
                  lws_spec("size: 1")));
  EXPECT_EQ(Expanded(set).labels("disaggregatedset.x-k8s.io/slice"), "0 1 0 1");
  EXPECT_THAT(Expanded(nodes_in_racks("aabb") + set).racks(), testing::AnyOf("abab", "baba"));
  EXPECT_THAT(Expanded(nodes_in_racks("aaaa") + set).racks(), testing::AnyOf("a-a-", "-a-a"));
}

TEST(DisaggregatedSet, AFurtherReplicaOfOnePodWaitsForTheFirstOfEachRole) {
  const std::string set = manifest(
      "disaggregatedset.x-k8s.io/v1", "DisaggregatedSet",
      fmt::format(
          "roles: [{{name: prefill, spec: {{replicas: 2, {0}}}}}, {{name: decode, spec: {{{0}}}}}]",
          lws_spec("size: 1")));
  EXPECT_EQ(Expanded(nodes_in_racks("a") + set).racks(), "---");
  EXPECT_EQ(Expanded(nodes_in_racks("aaa") + set).racks(), "aaa");
}

TEST(KServe, PrefillAndDecodeStartTogether) {
  const std::string service = manifest(
      "serving.kserve.io/v1alpha2", "LLMInferenceService",
      fmt::format("model: {{uri: 'hf://m'}}, template: {0}, prefill: {{parallelism: {{data: 16, "
                  "dataLocal: 8}}, template: {0}, worker: {0}}}",
                  kWholeNode));
  const Expanded made(service);
  EXPECT_THAT(made.names(),
              ElementsAre("w-kserve-0", "w-kserve-mn-prefill-0", "w-kserve-mn-prefill-0-1"));
  EXPECT_EQ(made.size("w-kserve-0"), std::pair(100L, 100L));
  EXPECT_EQ(Expanded(nodes_in_racks("aa") + service).racks(), "---");
  EXPECT_EQ(Expanded(nodes_in_racks("aaa") + service).racks(), "aaa");
}

// A router, and three replicas of a worker, of which two are needed.
std::string grove(const std::string& more = "", const std::string& metadata = "") {
  return manifest(
      "grove.io/v1alpha1", "PodCliqueSet",
      fmt::format(
          "replicas: 1, template: {{{1} cliques: [{{name: router, spec: {{podSpec: {0}}}}}, "
          "{{name: worker, spec: {{podSpec: {0}}}}}], podCliqueScalingGroups: [{{name: g, "
          "cliqueNames: [worker], replicas: 3, minAvailable: 2}}]}}",
          kWholeNode, more),
      metadata);
}

TEST(Grove, AScaledGangWaitsForItsBaseGang) {
  EXPECT_EQ(Expanded(grove()).labels("grove.io/podgang"), "w-0 w-0 w-0 w-0-g-0");
  EXPECT_EQ(Expanded(nodes_in_racks("aa") + grove()).racks(), "----");
  EXPECT_EQ(Expanded(nodes_in_racks("aaa") + grove()).racks(), "aaa-");
  EXPECT_EQ(Expanded(nodes_in_racks("aaaa") + grove()).racks(), "aaaa");
}

TEST(Grove, DomainsAreThoseOfItsTopologyBinding) {
  const std::string set = grove("topologyConstraint: {topologyName: t, pack: {required: block}},");
  EXPECT_THAT(Expanded(set).snapshot.warnings,
              ElementsAre(HasSubstr("ClusterTopologyBinding \"t\" is not in the files")));
  const std::string bound = set + manifest("grove.io/v1alpha1", "ClusterTopologyBinding",
                                           "levels: [{domain: block, key: rack}]", "", "", "t");
  EXPECT_EQ(Expanded(nodes_in_racks("aabb") + bound).racks(), "----");
  EXPECT_EQ(Expanded(nodes_in_racks("abbb") + bound).racks(), "bbba");
}

TEST(Grove, AnNvlinkGroupGivesItsPodsAChannel) {
  const Expanded made(grove("", "annotations: {grove.io/mnnvl-group: fast},"));
  EXPECT_EQ(made.pod("w-0-router-0").device_claims.at(0).pattern, "w-0-fast");
  EXPECT_THAT(made.object<DeviceClaimTemplate>("default/w-0-fast").wish.requests, SizeIs(1));
}

}  // namespace
}  // namespace platoon::test
