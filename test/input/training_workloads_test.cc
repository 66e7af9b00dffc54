// JobSet, Kubeflow, Volcano and Spark.
#include "input/manifests.h"
#include "model/workload.h"

namespace platoon::test {
namespace {

const std::string kTrainer = "trainer.kubeflow.org/v1alpha1";

std::string runtime_job(const std::string& name, bool is_trainer) {
  return fmt::format("{{name: {}, template: {{metadata: {{labels: {{{}}}}}, spec: {{{}}}}}}},",
                     name, is_trainer ? "trainer.kubeflow.org/trainjob-ancestor-step: trainer" : "",
                     kWholeNodeTemplate);
}

std::string training_runtime(const std::string& policies, const std::string& jobs) {
  return manifest(kTrainer, "ClusterTrainingRuntime",
                  policies + ", template: {spec: {replicatedJobs: [" + jobs + "]}}", "", "", "r");
}

TEST(TrainJob, SizesAndPatchesTheJobSetOfItsRuntime) {
  const Expanded made(
      nodes_in_racks("aabb") +
      manifest(
          kTrainer, "TrainJob",
          "runtimeRef: {name: r}, trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 3}}}, "
          "runtimePatches: [{trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, "
          "template: {spec: {template: {spec: {nodeSelector: {rack: b}}}}}}]}}}}]",
          "namespace: ml,") +
      training_runtime("mlPolicy: {numNodes: 1}", runtime_job("node", true)));
  EXPECT_THAT(made.names(), ElementsAre("w-node-0-0", "w-node-0-1"));
  EXPECT_EQ(made.size("w-node-0-1").first, 3000);
  EXPECT_EQ(made.racks(), "bb");
  EXPECT_EQ(made.object<Workload>("Job:ml/w-node-0").lineage.parent.value().kind, "JobSet");
  EXPECT_EQ(made.object<Workload>("JobSet:ml/w").lineage.parent.value().kind, "TrainJob");
}

TEST(TrainJob, AnMpiLauncherThatWorksIsOneOfTheNodesAndOfThePodGroup) {
  const Expanded made(
      manifest(kTrainer, "TrainJob", "runtimeRef: {name: r}, trainer: {numNodes: 3}") +
      training_runtime(
          "mlPolicy: {mpi: {runLauncherAsNode: true}}, podGroupPolicy: {coscheduling: {}}",
          runtime_job("node", false) + runtime_job("launcher", true)));
  EXPECT_THAT(made.names(), ElementsAre("w-node-0-0", "w-node-0-1", "w-launcher-0-0"));
  EXPECT_EQ(made.labels("scheduling.x-k8s.io/pod-group"), "w w w");
  EXPECT_EQ(made.object<PodGroup>("default/w").min_members, 3);
}

TEST(JobSet, OnlyTheJobsThatMountAClaimShareIt) {
  const Expanded made(
      manifest("jobset.x-k8s.io/v1alpha2", "JobSet",
               "volumeClaimPolicies: [{templates: [{metadata: {name: data}}]}], replicatedJobs: [" +
                   runtime_job("a", false) +
                   "{name: b, template: {spec: {template: {spec: {containers: [{volumeMounts: "
                   "[{name: data}]}]}}}}}]"));
  EXPECT_THAT(made.pod("w-a-0-0").claims, IsEmpty());
  EXPECT_THAT(made.pod("w-b-0-0").claims, SizeIs(1));
  EXPECT_EQ(made.object<Claim>("default/data-w").uid, "new/default/data-w");
}

std::string kubeflow_roles(const std::string& field, const std::string& first) {
  return fmt::format("{0}ReplicaSpecs: {{{1}: {{{2}}}, Worker: {{replicas: 2, {2}}}}}", field,
                     first, kWholeNodeTemplate);
}

TEST(Kubeflow, EachKindHasItsRolesAndNoPodGroup) {
  for (const auto& [kind, field] : {std::pair("XGBoostJob", "xgb"),
                                    {"JAXJob", "jax"},
                                    {"PaddleJob", "paddle"},
                                    {"PyTorchJob", "pytorch"}}) {
    const Expanded made(manifest("kubeflow.org/v1", kind, kubeflow_roles(field, "Master")));
    EXPECT_EQ(made.labels("training.kubeflow.org/replica-type"), "master worker worker") << kind;
    EXPECT_EQ(made.labels("scheduling.x-k8s.io/pod-group"), "- - -") << kind;
    // A PyTorch worker waits for its master in an init container.
    EXPECT_EQ(made.size("w-worker-0").first, std::string(field) == "pytorch" ? 50 : 0) << kind;
  }
}

TEST(Kubeflow, TheLauncherDependsOnTheVersionOfTheMpiJob) {
  const Expanded now(manifest("kubeflow.org/v2beta1", "MPIJob", kubeflow_roles("mpi", "Launcher")));
  EXPECT_EQ(now.pod("w-launcher-0").controller->kind, "Job");
  EXPECT_EQ(now.object<Workload>("Job:default/w-launcher").lineage.parent.value().kind, "MPIJob");
  const Expanded old(manifest("kubeflow.org/v1", "MPIJob", kubeflow_roles("mpi", "Launcher")));
  EXPECT_EQ(old.pod("w-launcher").controller->kind, "MPIJob");
  EXPECT_EQ(old.size("w-launcher"), std::pair(100L, 512L));
}

TEST(VolcanoJob, EachPartitionStaysWithinItsTier) {
  std::string job = manifest("batch.volcano.sh/v1alpha1", "Job",
                             "tasks: [{name: t, replicas: 4, partitionPolicy: {partitionSize: 2, "
                             "networkTopology: {mode: hard, highestTierAllowed: 1}}, " +
                                 kWholeNodeTemplate + "}]");
  for (const std::string rack : {"a", "b"}) {
    job += manifest(
        "topology.volcano.sh/v1alpha1", "HyperNode",
        "tier: 1, members: [{type: Node, selector: {regexMatch: {pattern: " + rack + "}}}]", "", "",
        rack);
  }
  EXPECT_EQ(Expanded(job).labels("volcano.sh/partition-id"), "0 0 1 1");
  EXPECT_THAT(Expanded(nodes_in_racks("abab") + job).racks(), testing::AnyOf("aabb", "bbaa"));
  EXPECT_EQ(Expanded(nodes_in_racks("aaab") + job).racks(), "----");
}

Expanded spark(const std::string& spec) {
  return Expanded(manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec));
}

TEST(Spark, MemoryHasItsOverhead) {
  EXPECT_EQ(spark("").size("w-driver"), std::pair(1000L, 1024L + 384));
  EXPECT_EQ(spark("executor: {memory: 10g, cores: 4}").size("w-exec-1"), std::pair(4000L, 11264L));
  EXPECT_EQ(spark("executor: {memory: 512m, memoryOverhead: 100, cores: 4, coreRequest: 1200m}")
                .size("w-exec-1"),
            std::pair(1200L, 612L));
  EXPECT_EQ(spark("type: Python, sparkConf: {spark.executor.memory: 10g, "
                  "spark.executor.pyspark.memory: 1g}")
                .size("w-exec-1")
                .second,
            10240 + 4096 + 1024);
}

TEST(Spark, TheDriverOwnsTheExecutorsThatItAsksForAtItsStart) {
  const Expanded made = spark(
      "batchScheduler: volcano, dynamicAllocation: {enabled: true, minExecutors: 2}, "
      "executor: {instances: 1, gpu: {name: nvidia.com/gpu, quantity: 2}}");
  EXPECT_EQ(made.labels("spark-role"), "driver executor executor");
  EXPECT_EQ(made.pod("w-exec-2").controller->uid, made.pod("w-driver").uid);
  EXPECT_EQ(amount_of(made.pod("w-exec-2").demand.requests, "nvidia.com/gpu"), 2);
  EXPECT_EQ(made.object<PodGroup>("volcano:default/spark-w-pg").min_members, 1);
}

TEST(Spark, WithAPodGroupTheDriverWaitsForRoomForTheExecutors) {
  const std::string app = manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication",
                                   "batchScheduler: volcano, executor: {instances: 2, cores: 60}");
  EXPECT_EQ(Expanded(nodes_in_racks("a") + app).racks(), "---");
  EXPECT_EQ(Expanded(nodes_in_racks("aa") + app).racks(), "aaa");
}

}  // namespace
}  // namespace platoon::test
