// Kubernetes' own workloads, older API versions, and what is left out.
#include "input/manifests.h"
#include "model/workload.h"

namespace platoon::test {
namespace {

TEST(BuiltinWorkloads, ANewCronJobStandsForItsFirstRun) {
  const std::string spec = "jobTemplate: {spec: {parallelism: 2, " + kWholeNodeTemplate + "}}";
  const Expanded made(manifest("batch/v1beta1", "CronJob", spec));
  EXPECT_THAT(made.names(), ElementsAre("w-0", "w-1"));
  EXPECT_EQ(made.object<Workload>("Job:default/w").lineage.parent.value().kind, "CronJob");

  const Expanded idle(manifest("batch/v1", "CronJob", spec, "",
                               "status: {lastScheduleTime: '2025-03-01T12:00:00Z'},"));
  EXPECT_THAT(idle.names(), IsEmpty());
  EXPECT_THAT(idle.snapshot.warnings, ElementsAre(HasSubstr("between two runs")));
}

TEST(BuiltinWorkloads, AReplicaSetCountsUnlessItsDeploymentDoes) {
  const std::string spec = "replicas: 2, " + kWholeNodeTemplate;
  const std::string set =
      manifest("apps/v1", "ReplicaSet", spec, "ownerReferences: [{kind: Deployment, name: d}],");
  EXPECT_THAT(Expanded(set).names(), ElementsAre("w-0", "w-1"));
  EXPECT_THAT(
      Expanded(set + manifest("extensions/v1beta1", "Deployment", spec, "", "", "d")).names(),
      ElementsAre("d-0", "d-1"));
}

TEST(BuiltinWorkloads, AnIndexedJobSkipsTheIndexesThatAreDone) {
  const Expanded made(
      manifest("batch/v1", "Job",
               "parallelism: 9, completions: 6, completionMode: Indexed, " + kWholeNodeTemplate, "",
               "status: {succeeded: 4, completedIndexes: '0-2,4'},"));
  EXPECT_EQ(made.labels("batch.kubernetes.io/job-completion-index"), "3 5");
}

TEST(BuiltinWorkloads, AJobsSchedulingBecomesANativeGroup) {
  const std::string job = manifest("batch/v1", "Job",
                                   "parallelism: 2, scheduling: {schedulingPolicy: {gang: {}}, "
                                   "schedulingConstraints: {topology: [{key: rack}]}}, " +
                                       kWholeNodeTemplate);
  EXPECT_EQ(Expanded(nodes_in_racks("ab") + job).racks(), "--");
  EXPECT_EQ(Expanded(nodes_in_racks("abb") + job).racks(), "bb");
}

TEST(BuiltinWorkloads, ABoundPodHasThePriorityOfItsClass) {
  const auto bound = [](const std::string& name, const std::string& spec) {
    return manifest("v1", "Pod", spec + "nodeName: a0, containers: [{name: c}]", "", "", name);
  };
  const Expanded made(
      bound("named", "priorityClassName: high, ") + bound("plain", "") +
      bound("stated", "priorityClassName: high, priority: 3, ") +
      "{kind: PriorityClass, metadata: {name: high}, value: 9}\n---\n"
      "{kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}");
  EXPECT_EQ(made.pod("named").priority, 9);
  EXPECT_EQ(made.pod("plain").priority, 5);
  EXPECT_EQ(made.pod("stated").priority, 3);
}

TEST(Omissions, EachIsNamedOnce) {
  const std::string queued = "labels: {kueue.x-k8s.io/queue-name: q},";
  const struct {
    std::string text;
    std::string warning;
  } cases[] = {
      {manifest("apps/v1", "DaemonSet", kWholeNodeTemplate), "kind DaemonSet (apps)"},
      {manifest("autoscaling/v2", "HorizontalPodAutoscaler", ""), "does not play their controller"},
      {manifest("example.com/v1", "PodGroup", ""), "only in other API groups"},
      {manifest("resource.k8s.io/v1alpha2", "ResourceClaim", ""), "v1alpha2 is too old"},
      {manifest("batch/v1", "Job", kWholeNodeTemplate, queued) +
           manifest("batch/v1", "Job", kWholeNodeTemplate, queued, "", "other"),
       "Job w: the mark kueue.x-k8s.io/queue-name has no effect"},
      {manifest("v1", "Pod", "containers: [{name: c}]",
                "annotations: {gke-gcsfuse/volumes: 'true'},"),
       "would add a sidecar"},
      {manifest("apps/v1", "ReplicaSet", kWholeNodeTemplate, "labels: {platoon.sched/queue: q},"),
       "platoon.sched/queue has no effect here"},
      {manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", "runtimeRef: {name: torch}"),
       "its ClusterTrainingRuntime \"torch\" is not in the files"}};
  for (const auto& [text, warning] : cases)
    EXPECT_THAT(Expanded(text).snapshot.warnings, ElementsAre(HasSubstr(warning)));
}

TEST(BadWorkloads, AreRefusedWithTheirPlaceAndCause) {
  const std::string huge = "replicas: 2000000000";
  const std::string clique =
      "cliques: [{name: c, spec: {" + huge + ", podSpec: " + kWholeNode + "}}]";
  const std::string spark = "sparkoperator.k8s.io/v1beta2";
  const struct {
    std::string text;
    std::string error;
  } cases[] = {
      {manifest("ray.io/v1", "RayJob", ""),
       "in.yaml:1:1: RayJob w: spec.rayClusterSpec is missing"},
      {manifest("ray.io/v1", "RayService", ""),
       "spec.rayClusterConfig.headGroupSpec.template.spec.containers"},
      {manifest("batch.volcano.sh/v1alpha1", "Job",
                "minAvailable: 2, tasks: [{replicas: 1, " + kWholeNodeTemplate + "}]"),
       "spec.minAvailable is above"},
      {manifest("ray.io/v1", "rayjob", ""), "did you mean RayJob?"},
      {manifest(spark, "SparkApplication", "driver: {memory: 4Gi}"),
       "spark.driver.memory: expected a size such as 512m or 4g, found \"4Gi\""},
      {manifest(spark, "SparkApplication", "executor: {instances: 9000000000000000000}"),
       "limit of 500000"},
      {manifest("grove.io/v1alpha1", "PodCliqueSet", huge + ", template: {" + clique + "}"),
       "limit of 500000"},
      {manifest("grove.io/v1alpha1", "PodCliqueSet",
                "replicas: 1, template: {podCliqueScalingGroups: [{name: g, cliqueNames: [x]}], " +
                    clique + "}"),
       "the scaling group \"g\" names \"x\", which is no clique"},
      {manifest("jobset.x-k8s.io/v1alpha2", "JobSet",
                "replicatedJobs: [{" + huge + ", template: {spec: {parallelism: 0, " +
                    kWholeNodeTemplate + "}}}]"),
       "limit of 500000"},
      {manifest("disaggregatedset.x-k8s.io/v1", "DisaggregatedSet",
                "slices: 2000000000, roles: [{spec: {replicas: 0, leaderWorkerTemplate: "
                "{workerTemplate: {spec: " +
                    kWholeNode + "}}}}]"),
       "limit of 500000"}};
  for (const auto& [text, error] : cases) EXPECT_THAT(simulated(text), HasSubstr(error));
}

}  // namespace
}  // namespace platoon::test
