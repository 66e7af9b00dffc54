// Gangs that no mark has asked for.
#include "model/marks.h"
#include "scheduler/operator_pods.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::string replicas_yaml(int count, const std::string& pattern = template_yaml(8)) {
  return "{replicas: " + std::to_string(count) + ", template: " + pattern + '}';
}

void add_pytorch(World& world, int workers, const std::string& more = "",
                 const std::string& metadata = "") {
  add_object(world, "kubeflow.org/v1", "PyTorchJob", "j",
             "pytorchReplicaSpecs: {Master: " + replicas_yaml(1) +
                 ", Worker: " + replicas_yaml(workers) + "}, " + more,
             metadata);
}

std::vector<Pod> pytorch_pods(int workers) {
  std::vector<Pod> pods = {kubeflow_pod("PyTorchJob", "master", 0)};
  for (int i = 0; i < workers; ++i) pods.push_back(kubeflow_pod("PyTorchJob", "worker", i));
  return pods;
}

void add_ray(World& world, const std::string& groups, const std::string& more = "") {
  add_object(world, "ray.io/v1", "RayCluster", "j",
             "headGroupSpec: {template: " + template_yaml(0) + "}, workerGroupSpecs: [" + groups +
                 "], " + more);
}

std::string ray_group(const std::string& name, const std::string& counts) {
  return "{groupName: " + name + ", template: " + template_yaml(8) + ", " + counts + '}';
}

void let_see(World& world, const std::string& kind, KindAccess::State state = {}) {
  world.add(ObjectChange::of(kind + ':', KindAccess{state}));
}

struct UnmarkedJob {
  std::string api_version;
  std::string kind;
  std::string spec;
  std::vector<Pod> pods;
};

std::vector<UnmarkedJob> unmarked_jobs() {
  std::vector<UnmarkedJob> jobs;
  for (const auto& [kind, field] :
       std::vector<std::pair<std::string, std::string>>{{"PyTorchJob", "pytorch"},
                                                        {"TFJob", "tf"},
                                                        {"XGBoostJob", "xgb"},
                                                        {"JAXJob", "jax"},
                                                        {"PaddleJob", "paddle"}}) {
    jobs.push_back({"kubeflow.org/v1",
                    kind,
                    field + "ReplicaSpecs: {Worker: " + replicas_yaml(3) + '}',
                    {kubeflow_pod(kind, "worker", 0), kubeflow_pod(kind, "worker", 1),
                     kubeflow_pod(kind, "worker", 2)}});
  }
  jobs.push_back(
      {"kubeflow.org/v2beta1",
       "MPIJob",
       "mpiReplicaSpecs: {Launcher: " + replicas_yaml(1) + ", Worker: " + replicas_yaml(2) + '}',
       {kubeflow_pod("MPIJob", "worker", 0), kubeflow_pod("MPIJob", "worker", 1),
        owned_pod("j-launcher", 8, "Job", "j-launcher",
                  {{"training.kubeflow.org/job-name", "j"},
                   {"training.kubeflow.org/job-role", "launcher"}})}});
  jobs.push_back(
      {"jobset.x-k8s.io/v1alpha2",
       "JobSet",
       "replicatedJobs: [" + replicated_job("a", 1, 1) + ", " + replicated_job("b", 2, 1) + ']',
       {job_set_pod("b", 0, 0), job_set_pod("a", 0, 0), job_set_pod("b", 1, 0)}});
  jobs.push_back({"leaderworkerset.x-k8s.io/v1",
                  "LeaderWorkerSet",
                  "leaderWorkerTemplate: {size: 3, workerTemplate: " + template_yaml(8) + '}',
                  {lws_pod("j", 0, 0, 3), lws_pod("j", 0, 1, 3), lws_pod("j", 0, 2, 3)}});
  jobs.push_back({"ray.io/v1",
                  "RayCluster",
                  "headGroupSpec: {template: " + template_yaml(8) + "}, workerGroupSpecs: [" +
                      ray_group("w", "replicas: 2") + ']',
                  {ray_pod("w", 0), ray_pod("", 0), ray_pod("w", 1)}});
  const auto of_grove = [](const char* name, const char* clique) {
    return owned_pod(name, 8, "PodClique", clique,
                     {{"grove.io/podgang", "j"}, {"grove.io/podclique", clique}});
  };
  jobs.push_back({"scheduler.grove.io/v1alpha1",
                  "PodGang",
                  "podgroups: [{name: a, minReplicas: 1}, {name: b, minReplicas: 2}]",
                  {of_grove("j-b0", "b"), of_grove("j-b1", "b"), of_grove("j-a0", "a")}});
  return jobs;
}

TEST(Inference, EachKindStartsWholeOrNotAtAll) {
  for (const UnmarkedJob& job : unmarked_jobs()) {
    SCOPED_TRACE(job.kind);
    World world;
    world.add_nodes(2);
    add_object(world, job.api_version, job.kind, "j", job.spec);
    for (const Pod& pod : job.pods) {
      world.add(pod);
      EXPECT_EQ(world.run(), 0);
    }
    EXPECT_THAT(world.message(job.pods[0].name), StartsWith("2 of 3 pods fit"));
    world.add(make_node("n3"));
    EXPECT_EQ(world.run(), 3);
  }
}

TEST(Inference, EachKindMayOptOutOnItsObject) {
  for (const UnmarkedJob& job : unmarked_jobs()) {
    World world;
    world.add_nodes(2);
    add_object(world, job.api_version, job.kind, "j", job.spec,
               "annotations: {platoon.sched/auto-group: 'false'}");
    world.add(job.pods);
    EXPECT_EQ(world.run(), 2) << job.kind;
  }
}

TEST(Inference, APlainJobAndADeploymentStayApart) {
  World world;
  world.add_nodes(3);
  add_object(world, "batch/v1", "Job", "j", "parallelism: 4, template: " + template_yaml(8));
  for (const char* name : {"a", "b", "c", "d"}) world.add(owned_pod(name, 8, "Job", "j"));
  EXPECT_EQ(world.run(), 3);
}

TEST(Inference, TheOwnerStatesTheMinimum) {
  for (const auto& [policy, nodes] : std::vector<std::pair<std::string, int>>{
           {"elasticPolicy: {minReplicas: 2}", 2},
           {"elasticPolicy: {minReplicas: 2}, runPolicy: {schedulingPolicy: {minAvailable: 3}}",
            3}}) {
    World world;
    world.add_nodes(nodes - 1);
    add_pytorch(world, 4, policy);
    world.add(pytorch_pods(4));
    EXPECT_EQ(world.run(), 0) << policy;
    world.add(make_node("more"));
    world.pass(1);
    EXPECT_EQ(world.bound("j-"), nodes) << policy;
    EXPECT_EQ(world.bound("j-master"), 1);
  }
}

TEST(Inference, AnAutoscalingRayGroupCountsItsLeastEvenIfThatIsNone) {
  for (const auto& [more, counts, expected] :
       std::vector<std::tuple<std::string, std::string, int>>{
           {"enableInTreeAutoscaling: true", "replicas: 2", 2},
           {"", "replicas: 2", 0},
           {"", "replicas: 2, minReplicas: 1", 2},
           {"enableInTreeAutoscaling: true", "replicas: 2, minReplicas: 2", 0}}) {
    World world;
    world.add_nodes(1);
    add_ray(world, ray_group("w", counts) + ", " + ray_group("off", "replicas: 9, suspend: true"),
            more);
    world.add({ray_pod("", 0, 0), ray_pod("w", 0), ray_pod("w", 1)});
    world.pass(1);
    EXPECT_EQ(world.bound("j-"), expected) << more << counts;
  }
}

TEST(Inference, ARayReplicaOfSeveralHostsStartsWhole) {
  World world;
  world.add_nodes(3);
  add_ray(world, ray_group("w", "replicas: 2, minReplicas: 1, numOfHosts: 2"));
  world.add(ray_pod("", 0, 0));
  for (int i = 0; i < 4; ++i)
    world.add(
        labelled(ray_pod("w", i), "ray.io/worker-group-replica-index", std::to_string(i % 2)));
  world.pass(1);
  EXPECT_EQ(world.bound("j-w"), 2);
  EXPECT_EQ(world.node_of("j-w-0").empty(), world.node_of("j-w-2").empty());
}

TEST(Inference, AJobThatWaitsForAnotherToCompleteIsInALaterGang) {
  World world;
  world.add_nodes(2);
  add_job_set(world,
              replicated_job("init", 1, 1) + ", " +
                  replicated_job("node", 1, 2, 8, "dependsOn: [{name: init, status: Complete}]"));
  world.add(job_set_pod("init", 0, 0));
  EXPECT_EQ(world.run(), 1);
  world.add(make_pod("lone", 8));
  EXPECT_EQ(world.run(), 1);
  Pod done = world.pod("j-init-0-0");
  done.phase = PodPhase::kSucceeded;
  world.add({done, job_set_pod("node", 0, 0), job_set_pod("node", 0, 1)});
  EXPECT_EQ(world.run(), 0);
  world.remove("lone");
  EXPECT_EQ(world.run(), 2);
}

TEST(Inference, ARoleThatStandsApartIsNotWaitedFor) {
  for (const std::string& master :
       {template_yaml(8, "", "default-scheduler"),
        template_yaml(8, "labels: {platoon.sched/group: own}"),
        template_yaml(8, "annotations: {platoon.sched/auto-group: 'false'}")}) {
    World world;
    world.add_nodes(2);
    add_object(world, "kubeflow.org/v1", "PyTorchJob", "j",
               "pytorchReplicaSpecs: {Master: " + replicas_yaml(1, master) +
                   ", Worker: " + replicas_yaml(2) + '}');
    world.add(kubeflow_pod("PyTorchJob", "worker", 0));
    EXPECT_EQ(world.run(), 0) << master;
    world.add(kubeflow_pod("PyTorchJob", "worker", 1));
    EXPECT_EQ(world.run(), 2) << master;
  }
}

TEST(Inference, AMarkOnTheJobSetCoversItAllAndOneOnATemplateEachJob) {
  for (const bool is_on_set : {false, true}) {
    World world;
    for (const char* name : {"a1", "a2", "b1", "b2"}) world.add(racked_node(name, "b", {name[0]}));
    add_job_set(world, replicated_job("w", 2, 2),
                is_on_set
                    ? std::string("annotations: {platoon.sched/required-topology: ") + kRack + '}'
                    : "");
    for (int i = 0; i < 4; ++i) {
      const Pod pod = job_set_pod("w", i % 2, i / 2);
      world.add(is_on_set ? pod : annotated(pod, marks::kRequiredTopology, kRack));
    }
    EXPECT_EQ(world.run(), is_on_set ? 0 : 4);
    EXPECT_EQ(world.domains_of("j-w-1", kRack).size(), is_on_set ? 0 : 1);
  }
}

TEST(Inference, AMinimumOnTheJobSetCountsAllItsPods) {
  World world;
  world.add_nodes(2);
  add_job_set(world, replicated_job("w", 2, 2), "annotations: {platoon.sched/min-members: '3'}");
  for (int i = 0; i < 4; ++i) world.add(job_set_pod("w", i % 2, i / 2));
  EXPECT_EQ(world.run(), 0);
  world.add(make_node("n3"));
  EXPECT_EQ(world.run(), 3);
}

TEST(Inference, AMinimumOnTheJobSetHoldsForEachStage) {
  World world;
  world.add_nodes(1);
  add_job_set(world,
              replicated_job("init", 1, 2, 0) + ", " +
                  replicated_job("node", 1, 3, 8, "dependsOn: [{name: init, status: Complete}]"),
              "annotations: {platoon.sched/min-members: '3'}");
  world.add({job_set_pod("init", 0, 0, 0), job_set_pod("init", 0, 1, 0)});
  EXPECT_EQ(world.run(), 2);
  world.remove("j-init");
  world.add(ObjectChange::of("Job:ml/j-init-0", Workload{.finished = 2}));
  for (int i = 0; i < 3; ++i) world.add(job_set_pod("node", 0, i));
  EXPECT_EQ(world.run(), 0);
}

TEST(Inference, SlicesOfAWholeJobLeaveOutAHeadWithoutGpus) {
  World world;
  for (const char* name : {"a1", "a2", "b1", "b2"}) world.add(racked_node(name, "b", {name[0]}));
  add_object(
      world, "ray.io/v1", "RayCluster", "j",
      "headGroupSpec: {template: " + template_yaml(0) + "}, workerGroupSpecs: [" +
          ray_group("w", "replicas: 4") + ']',
      std::string(
          "annotations: {platoon.sched/slice-size: '2', platoon.sched/slice-required-topology: ") +
          kRack + '}');
  world.add(
      {ray_pod("", 0, 0), ray_pod("w", 0), ray_pod("w", 1), ray_pod("w", 2), ray_pod("w", 3)});
  ASSERT_EQ(world.run(), 5);
  EXPECT_EQ(world.node_of("j-w-0")[0], world.node_of("j-w-1")[0]);
}

TEST(Inference, AMinimumOnARayJobIsNotThatOfItsSubmitter) {
  World world;
  world.add_nodes(1);
  world.add(ObjectChange::of("RayJob:ml/r",
                             Workload{.lineage = {.annotations = {{marks::kMinMembers, "3"}}}}));
  world.add(ObjectChange::of("Job:ml/r",
                             Workload{.most_pods = 1, .lineage = {Controller{"RayJob", "r"}}}));
  world.add(owned_pod("submitter", 0, "Job", "r"));
  EXPECT_EQ(world.run(), 1);
}

TEST(Inference, PodsOfAnEarlierAttemptDoNotCountForTheNext) {
  World world;
  world.add_nodes(3);
  add_job_set(world, replicated_job("w", 2, 1));
  world.add({job_set_pod("w", 0, 0), job_set_pod("w", 1, 0)});
  ASSERT_EQ(world.run(), 2);
  Pod next = labelled(job_set_pod("w", 0, 0), "jobset.sigs.k8s.io/restart-attempt", "1");
  next.name = next.uid = "next";
  world.add(next);
  EXPECT_EQ(world.run(), 0);
}

TEST(Inference, InAClusterTheGangWaitsForItsOwnerAndNamesOneThatItMayNotRead) {
  World world;
  world.add_nodes(3);
  let_see(world, "PyTorchJob", KindAccess::State::kForbidden);
  world.add(pytorch_pods(1));
  world.pass(60);
  EXPECT_THAT(world.message("j-master-0"), StartsWith("platoon may not read the PyTorchJob j"));
  let_see(world, "PyTorchJob");
  const OwnerCheck check = world.decide().owner_checks.at(0);
  world.apply(ObjectChange::of(check.key, OwnerAbsent{check.pods_until}));
  world.pass(60);
  EXPECT_THAT(world.message("j-master-0"), StartsWith("The PyTorchJob j does not exist"));
  add_pytorch(world, 1);
  EXPECT_EQ(world.run(), 2);
}

TEST(Inference, FilesWithoutTheOwnerHaveTheGangOfThePodsThatAreThere) {
  for (const int nodes : {2, 3}) {
    World world;
    world.add_nodes(nodes);
    world.add(pytorch_pods(2));
    EXPECT_EQ(world.run(), nodes == 3 ? 3 : 0);
  }
}

TEST(Inference, APodThatIsSeenBeforeItsJobStillGetsTheJobsMarks) {
  World world;
  world.add_nodes(1);
  let_see(world, "Job");
  world.add({owned_pod("a", 8, "Job", "j"), owned_pod("b", 8, "Job", "j")});
  world.pass(60);
  add_object(world, "batch/v1", "Job", "j", "parallelism: 2, template: " + template_yaml(8),
             "annotations: {platoon.sched/min-members: '2'}");
  world.pass(60);
  EXPECT_THAT(world.message("a"), StartsWith("1 of 2"));

  world.add(owned_pod("orphan", 8, "Job", "gone"));
  const OwnerCheck check = world.decide().owner_checks.at(0);
  EXPECT_EQ(check.key, "Job:ml/gone");
  world.apply(ObjectChange::of(check.key, OwnerAbsent{check.pods_until}));
  EXPECT_EQ(world.run(), 1);
}

TEST(Inference, ThePodsOfADeletedJobDoNotStartOneByOneBeforeTheyAreCollected) {
  World world;
  world.add_nodes(1);
  let_see(world, "Job");
  add_object(world, "batch/v1", "Job", "j", "parallelism: 2, template: " + template_yaml(8),
             "annotations: {platoon.sched/min-members: '2'}");
  world.add({owned_pod("a", 8, "Job", "j"), owned_pod("b", 8, "Job", "j")});
  EXPECT_EQ(world.run(), 0);
  world.add(ObjectChange{Workload::kKind, "Job:ml/j"});
  EXPECT_THAT(world.decide().owner_checks, IsEmpty());
  world.pass(50);
  EXPECT_EQ(world.bound(""), 0);
}

TEST(Inference, AMarkThatIsTakenOffTheOwnerLeavesItsPods) {
  World world;
  world.add_nodes(1);
  const auto add_job = [&](const std::string& marks) {
    add_object(world, "batch/v1", "CronJob", "c",
               "jobTemplate: {spec: {template: " + template_yaml(8) + "}}", marks);
  };
  add_job("annotations: {platoon.sched/min-member: '2'}");
  add_object(world, "batch/v1", "Job", "j", "template: " + template_yaml(8),
             "ownerReferences: [{kind: CronJob, name: c, uid: c, controller: true}]");
  world.add(owned_pod("a", 8, "Job", "j"));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.reason("a"), "Unsupported");
  add_job("");
  EXPECT_EQ(world.run(), 1);
}

TEST(FirstMembers, ALeaderStartsOnlyIfItsWorkersWouldFitAndTheirRoomIsKeptForAWhile) {
  World world;
  world.add_nodes(3);
  world.add(bound_pod("busy", "n3", 8));
  add_lws(world, "s", 3, "startupPolicy: LeaderReady");
  world.add(lws_pod("s", 0, 0, 3));
  EXPECT_EQ(world.run(), 0);
  world.remove("busy");
  world.add(make_pod("lone", 8));
  world.pass(290);
  EXPECT_EQ(world.bound("s-0"), 1);
  EXPECT_EQ(world.reason("lone"), "WaitingForTurn");
  world.pass(20);
  EXPECT_EQ(world.bound("lone"), 1);
}

TEST(FirstMembers, ALeaderWhoseJobTheNodesCouldNeverHoldStartsForTheAutoscaler) {
  for (const bool is_marked : {false, true}) {
    World world;
    world.add_nodes(2);
    world.add({bound_pod("busy1", "n1", 8), bound_pod("busy2", "n2", 8)});
    add_lws(world, "s", 3, "startupPolicy: LeaderReady");
    const auto add = [&](int index) {
      const Pod pod = lws_pod("s", 0, index, 3);
      world.add(is_marked ? annotated(pod, marks::kMinMembers, "3") : pod);
    };
    add(0);
    EXPECT_EQ(world.run(), 0);
    world.remove("busy1");
    ASSERT_EQ(world.run(), is_marked ? 0 : 1);
    if (is_marked) continue;
    world.remove("busy2");
    add(1);
    EXPECT_EQ(world.run(), 0);
    add(2);
    world.pass(3600);
    EXPECT_EQ(world.reason("s-0-1"), "Unschedulable");
    EXPECT_THAT(world.evicted(), IsEmpty());
    world.add(make_node("n3"));
    EXPECT_EQ(world.run(), 2);
  }
}

TEST(FirstMembers, LeadersThatStartedForTheAutoscalerDoNotKeepEachOthersNodes) {
  World world;
  world.add_nodes(2);
  add_lws(world, "s", 3, "replicas: 2, startupPolicy: LeaderReady");
  for (const int index : {0, 1, 2}) {
    world.add({lws_pod("s", 0, index, 3), lws_pod("s", 1, index, 3)});
    world.pass(1000);
  }
  ASSERT_EQ(world.bound("s-"), 2);
  world.add(make_node("n3"));
  world.pass(301);
  EXPECT_THAT(world.evicted(), Not(IsEmpty()));
  EXPECT_EQ(world.notices(Notice::Kind::kLeftShort), 0);
}

TEST(FirstMembers, AStartInStagesIsNoRepair) {
  World world;
  world.add_nodes(2);
  add_lws(world, "s", 2, "startupPolicy: LeaderReady");
  for (const int index : {0, 1}) {
    world.add(lws_pod("s", 0, index, 2));
    world.pass(1000);
  }
  EXPECT_EQ(world.bound("s-"), 2);
  EXPECT_EQ(world.notices(Notice::Kind::kRepaired) + world.notices(Notice::Kind::kLeftShort), 0);
}

TEST(FirstMembers, PodsThatAreOnlySlowToComeAreWaitedFor) {
  World world;
  world.add_nodes(3);
  add_job_set(world, replicated_job("a", 1, 2) + ", " +
                         replicated_job("b", 1, 1, 8, "dependsOn: [{name: a, status: Ready}]"));
  world.add(job_set_pod("a", 0, 0));
  EXPECT_EQ(world.run(), 0);
  world.add(job_set_pod("a", 0, 1));
  EXPECT_EQ(world.run(), 2);
}

TEST(FirstMembers, ElasticWorkersKeepASeatForTheirLateLauncher) {
  World world;
  world.add_nodes(3);
  add_object(world, "kubeflow.org/v2beta1", "MPIJob", "j",
             "launcherCreationPolicy: WaitForWorkersReady, runPolicy: {schedulingPolicy: "
             "{minAvailable: 2}}, "
             "mpiReplicaSpecs: {Launcher: " +
                 replicas_yaml(1) + ", Worker: " + replicas_yaml(2) + '}');
  world.add({kubeflow_pod("MPIJob", "worker", 0), kubeflow_pod("MPIJob", "worker", 1),
             make_pod("lone", 8)});
  world.pass(100);
  world.add(kubeflow_pod("MPIJob", "launcher", 0));
  world.pass(1);
  EXPECT_EQ(world.bound("j-launcher"), 1);
}

TEST(FirstMembers, ADriverStartsOnlyIfItsGroupsResourcesAreFreeAndEachExecutorTakesItsShare) {
  World world;
  world.add_nodes(3);
  world.add({bound_pod("busy2", "n2", 8), bound_pod("busy3", "n3", 8)});
  add_object(world, "scheduling.volcano.sh/v1beta1", "PodGroup", "g",
             "minMember: 1, minResources: {cpu: 5, nvidia.com/gpu: 16, pods: 5, "
             "requests.nvidia.com/gpu: 99}");
  const auto add = [&](const std::string& name, int gpus) {
    world.add(annotated(
        labelled(make_pod(name, gpus, 1), "spark-role", gpus == 0 ? "driver" : "executor"),
        "scheduling.k8s.io/group-name", "g"));
  };
  add("driver", 0);
  EXPECT_EQ(world.run(), 0);
  world.remove("busy2");
  world.add(make_pod("lone", 4));
  for (const char* name : {"e1", "e2", "e3", "e4"}) {
    world.pass(20);
    EXPECT_EQ(world.bound("lone"), 0);
    add(name, 4);
  }
  world.pass(1);
  EXPECT_EQ(world.bound("e"), 4);
  EXPECT_EQ(world.scheduler().stats().holds["expected"], 0);
}

TEST(FirstMembers, WorkersThatExistAlreadyMakeUpTheGroupsResources) {
  World world;
  world.add_nodes(2);
  for (const int replica : {0, 1}) {
    const std::string name = "s-" + std::to_string(replica);
    add_object(world, "scheduling.volcano.sh/v1beta1", "PodGroup", name,
               "minMember: 1, minResources: {nvidia.com/gpu: 16}");
    for (const int index : {0, 1})
      world.add(annotated(lws_pod("s", replica, index, 2), "scheduling.k8s.io/group-name", name));
  }
  world.pass(1);
  EXPECT_EQ(world.bound("s-0") * world.bound("s-1"), 0);
  EXPECT_EQ(world.bound("s-"), 2);
}

TEST(FirstMembers, LateWorkersOfOtherSubgroupsMayGoToOtherDomains) {
  const std::string key = "leaderworkerset.sigs.k8s.io/subgroup-key";
  World world;
  for (const char* name : {"a1", "a2", "b1", "b2"}) world.add(racked_node(name, "b", {name[0]}));
  add_lws(world, "s", 4, "startupPolicy: LeaderReady");
  Pod leader = annotated(labelled(lws_pod("s", 0, 0, 4), key, "k"),
                         "leaderworkerset.sigs.k8s.io/subgroup-size", "2");
  leader.affinity = {{LabelSelector{{}, {{key, "In", {"k"}}}}, {"ml"}, {}, kRack}};
  leader.anti_affinity = {
      {LabelSelector{{}, {{key, "Exists"}, {key, "NotIn", {"k"}}}}, {"ml"}, {}, kRack}};
  world.add(annotated(leader, marks::kMinMembers, "4"));
  EXPECT_EQ(world.run(), 1);
}

Pod serving_pod(const std::string& role, int replica, int index) {
  Pod pod = lws_pod("d-0-r-" + role, replica, index, 2);
  for (const auto& [key, value] : {std::pair<std::string, std::string>("name", "d"),
                                   {"slice", "0"},
                                   {"revision", "r"},
                                   {"role", role}})
    pod = labelled(pod, "disaggregatedset.x-k8s.io/" + key, value);
  return pod;
}

TEST(Serving, OneReplicaOfEachRoleStartsTogetherAndBeforeAnyOther) {
  World world;
  world.add_nodes(3);
  add_object(
      world, "disaggregatedset.x-k8s.io/v1", "DisaggregatedSet", "d",
      "roles: [{name: prefill, spec: {leaderWorkerTemplate: {workerTemplate: " + template_yaml(8) +
          "}}}, {name: decode, spec: {leaderWorkerTemplate: {workerTemplate: " + template_yaml(8) +
          "}}}]");
  world.add({serving_pod("prefill", 0, 0), serving_pod("prefill", 0, 1),
             serving_pod("prefill", 1, 0), serving_pod("prefill", 1, 1)});
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("d-0-r-prefill-0"), HasSubstr("role decode"));
  world.add({serving_pod("decode", 0, 0), serving_pod("decode", 0, 1)});
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("d-0-r-prefill-1"), HasSubstr("first replica"));
  for (const char* name : {"n4", "n5", "n6"}) world.add(make_node(name));
  EXPECT_EQ(world.run(), 6);
}

TEST(Serving, KServesPrefillStartsWithItsDecode) {
  for (const bool has_prefill : {false, true}) {
    World world;
    world.add_nodes(1);
    for (const std::string end : {"", "-prefill"}) {
      if (!end.empty() && !has_prefill) continue;
      add_object(world, "apps/v1", "Deployment", "m-kserve" + end, "template: " + template_yaml(8));
      world.add(owned_pod("m" + end, 8, "ReplicaSet", "m-kserve" + end + "-h",
                          {{"pod-template-hash", "h"},
                           {"app.kubernetes.io/name", "m"},
                           {"app.kubernetes.io/component", "llminferenceservice-workload" + end}}));
    }
    EXPECT_EQ(world.run(), has_prefill ? 0 : 1);
    world.add(make_node("n2"));
    EXPECT_EQ(world.run(), has_prefill ? 2 : 0);
  }
}

}  // namespace
}  // namespace platoon::test
