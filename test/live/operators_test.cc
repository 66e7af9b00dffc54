// Jobs without marks, on a real API server with the operators' own CRDs and the real Job and
// StatefulSet controllers. The test plays the operators.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "live/live_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

Json gpu_template(const Json& labels = Json::object(), const Json& annotations = Json::object()) {
  const Json container = {
      {"name", "main"}, {"image", "train"}, {"resources", {{"limits", {{"nvidia.com/gpu", 8}}}}}};
  return {{"metadata", {{"labels", labels}, {"annotations", annotations}}},
          {"spec", {{"schedulerName", "platoon"}, {"containers", Json::array({container})}}}};
}

Json job_spec(int pods, const Json& labels = Json::object()) {
  Json spec = {{"parallelism", pods},
               {"completions", pods},
               {"completionMode", "Indexed"},
               {"template", gpu_template(labels)}};
  spec["template"]["spec"]["restartPolicy"] = "Never";
  return spec;
}

Json replica_spec(int replicas) { return {{"replicas", replicas}, {"template", gpu_template()}}; }

class Operators : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (!sample_path("crds")) GTEST_SKIP() << kNoSamples;
    cluster->add_nodes(2);
    controllers_ = cluster->plane().start_controllers("job,statefulset");
    platoon = cluster->start_platoon();
  }

  void install(const std::string& file) {
    cluster->plane().kubectl({"apply", "--server-side", "--force-conflicts", "-f",
                              sample_path("crds/" + file).value_or("")});
    cluster->plane().await_definitions();
  }

  void install_any(const std::string& definition) {
    cluster->plane().apply(definition);
    cluster->plane().await_definitions();
  }

  // Returns a reference to it for the objects that it controls.
  Json create(const std::string& api_version, const std::string& kind, const std::string& name,
              const Json& spec, const Json& owner = {}, const Json& annotations = Json::object()) {
    Json object = {{"apiVersion", api_version},
                   {"kind", kind},
                   {"metadata", {{"name", name}, {"annotations", annotations}}},
                   {"spec", spec}};
    if (!owner.is_null()) object["metadata"]["ownerReferences"] = Json::array({owner});
    std::string plural = kind + 's';
    std::ranges::transform(plural, plural.begin(), [](unsigned char c) { return std::tolower(c); });
    const Json made = Json::parse(cluster->call(
        "POST", fmt::format("/apis/{}/namespaces/{}/{}", api_version, cluster->ns(), plural),
        object.dump()));
    return {{"apiVersion", api_version},
            {"kind", kind},
            {"name", name},
            {"uid", made["metadata"]["uid"]},
            {"controller", true}};
  }

  void add_pod(const std::string& name, const Json& owner, const Json& labels) {
    cluster->add_pod(
        {name, 8,
         Json{{"metadata", {{"labels", labels}, {"ownerReferences", Json::array({owner})}}}}
             .dump()});
  }

  void add_job_set(const Json& owner = {}) {
    install("jobset.x-k8s.io_jobsets.yaml");
    const Json set = create("jobset.x-k8s.io/v1alpha2", "JobSet", "j",
                            {{"replicatedJobs",
                              {{{"name", "a"}, {"template", {{"spec", job_spec(1)}}}},
                               {{"name", "b"}, {"template", {{"spec", job_spec(2)}}}}}}},
                            owner);
    for (const auto& [role, pods] : {std::pair<std::string, int>("a", 1), {"b", 2}}) {
      create("batch/v1", "Job", "j-" + role + "-0",
             job_spec(pods, {{"jobset.sigs.k8s.io/jobset-name", "j"},
                             {"jobset.sigs.k8s.io/replicatedjob-name", role}}),
             set);
    }
  }

  bool all_say(const std::string& text) {
    return eventually([&] {
      const std::map<std::string, LivePod> pods = cluster->pods();
      return pods.size() == 3 && std::ranges::all_of(pods, [&](const auto& entry) {
               return entry.second.message.starts_with(text);
             });
    });
  }

  // The job has three pods, and there are two nodes.
  void expect_whole_or_none() {
    ASSERT_TRUE(all_say("2 of 3 pods fit"));
    EXPECT_EQ(cluster->bound(), 0);
    cluster->add_node("n3");
    ASSERT_TRUE(binds("j", 3));
    EXPECT_EQ(note_on(cluster->pods().begin()->first), "3");
  }

  std::string note_on(const std::string& pod) {
    return Json::parse(
               cluster->call("GET", cluster->pods_path() + '/' + pod))["metadata"]["annotations"]
        .value("platoon.sched/started-with", "");
  }

 private:
  std::unique_ptr<Process> controllers_;
};

TEST_F(Operators, AJobSet) {
  add_job_set();
  expect_whole_or_none();
}

TEST_F(Operators, ATrainJobWhoseMarksCountForItsPods) {
  install("trainer.kubeflow.org_trainjobs.yaml");
  add_job_set(create("trainer.kubeflow.org/v1alpha1", "TrainJob", "j",
                     {{"runtimeRef", {{"name", "torch"}}}}, {},
                     {{"platoon.sched/slice-sise", "1"}}));
  ASSERT_TRUE(all_say("platoon does not read the annotation platoon.sched/slice-sise"));
  cluster->call("PATCH",
                "/apis/trainer.kubeflow.org/v1alpha1/namespaces/" + cluster->ns() + "/trainjobs/j",
                R"({"metadata": {"annotations": null}})");
  expect_whole_or_none();
}

TEST_F(Operators, APyTorchJobThatShrinksAndGrowsThroughAFailover) {
  install("kubeflow.org_pytorchjobs.yaml");
  const Json job =
      create("kubeflow.org/v1", "PyTorchJob", "j",
             {{"pytorchReplicaSpecs", {{"Master", replica_spec(1)}, {"Worker", replica_spec(2)}}}});
  const auto add = [&](const std::string& role, int index) {
    add_pod(
        fmt::format("j-{}-{}", role, index), job,
        {{"training.kubeflow.org/job-name", "j"}, {"training.kubeflow.org/replica-type", role}});
  };
  const auto scale = [&](int workers) {
    cluster->call(
        "PATCH", "/apis/kubeflow.org/v1/namespaces/" + cluster->ns() + "/pytorchjobs/j",
        Json{{"spec", {{"pytorchReplicaSpecs", {{"Worker", {{"replicas", workers}}}}}}}}.dump());
  };
  add("master", 0);
  add("worker", 0);
  add("worker", 1);
  ASSERT_NO_FATAL_FAILURE(expect_whole_or_none());

  scale(1);
  cluster->call("DELETE", "/api/v1/nodes/" + cluster->pods()["j-worker-1"].node);
  cluster->delete_pod("j-worker-1");
  ASSERT_TRUE(
      eventually([&] { return note_on("j-master-0") == "2" && note_on("j-worker-0") == "2"; }));
  platoon = nullptr;
  scale(2);
  add("worker", 1);
  const TempDir folder;
  platoon = cluster->start_platoon(
      {"--config=" +
       folder.write("config.yaml",
                    "{apiVersion: kubescheduler.config.k8s.io/v1, kind: "
                    "KubeSchedulerConfiguration, profiles: [{schedulerName: platoon, "
                    "pluginConfig: [{name: Gang, args: {repairTimeoutSeconds: 1}}]}]}")});
  ASSERT_TRUE(says("j-worker-1", "2 of 3"));
  std::this_thread::sleep_for(std::chrono::seconds(3));
  EXPECT_FALSE(cluster->pods()["j-master-0"].terminating);
}

TEST_F(Operators, AnMpiJob) {
  install("kubeflow.org_mpijobs.yaml");
  const Json job =
      create("kubeflow.org/v2beta1", "MPIJob", "j",
             {{"mpiReplicaSpecs", {{"Launcher", replica_spec(1)}, {"Worker", replica_spec(2)}}}});
  for (const char* name : {"j-worker-0", "j-worker-1"})
    add_pod(
        name, job,
        {{"training.kubeflow.org/job-name", "j"}, {"training.kubeflow.org/job-role", "worker"}});
  ASSERT_TRUE(says("j-worker-1", "2 of 3 members exist"));
  create("batch/v1", "Job", "j-launcher",
         job_spec(1, {{"training.kubeflow.org/job-name", "j"},
                      {"training.kubeflow.org/job-role", "launcher"}}),
         job);
  expect_whole_or_none();
}

TEST_F(Operators, ALeaderWorkerSet) {
  install("leaderworkerset.x-k8s.io_leaderworkersets.yaml");
  const Json set =
      create("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "j",
             {{"leaderWorkerTemplate", {{"size", 3}, {"workerTemplate", gpu_template()}}}});
  for (const auto& [name, pods] : {std::pair<std::string, int>("j", 1), {"j-0", 2}}) {
    const Json labels = {{"leaderworkerset.sigs.k8s.io/name", "j"},
                         {"leaderworkerset.sigs.k8s.io/group-index", "0"},
                         {"leaderworkerset.sigs.k8s.io/worker-index", pods == 1 ? "0" : "1"}};
    create("apps/v1", "StatefulSet", name,
           {{"replicas", pods},
            {"podManagementPolicy", "Parallel"},
            {"serviceName", "j"},
            {"selector", {{"matchLabels", labels}}},
            {"template", gpu_template(labels, {{"leaderworkerset.sigs.k8s.io/size", "3"}})}},
           set);
  }
  expect_whole_or_none();
  cluster->call("DELETE", "/apis/apps/v1/namespaces/" + cluster->ns() + "/statefulsets");
}

TEST_F(Operators, AGrovePodGang) {
  install("scheduler.grove.io_podgangs.yaml");
  const Json gang =
      create("scheduler.grove.io/v1alpha1", "PodGang", "j",
             {{"podgroups",
               {{{"name", "a"}, {"minReplicas", 1}, {"podReferences", Json::array()}},
                {{"name", "b"}, {"minReplicas", 2}, {"podReferences", Json::array()}}}}});
  for (const std::string name : {"j-a0", "j-b0", "j-b1"})
    add_pod(name, gang, {{"grove.io/podgang", "j"}, {"grove.io/podclique", name.substr(2, 1)}});
  expect_whole_or_none();
}

TEST_F(Operators, ARayClusterWhoseOwnerMayNotBeReadAtFirst) {
  install_any(crd("ray.io", "v1", "RayCluster", "rayclusters"));
  const auto grant = [&](const std::string& groups) {
    cluster->apply(
        fmt::format("{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: "
                    "{{name: {0}}}, rules: [{{apiGroups: "
                    "['', apps, batch, policy, storage.k8s.io, scheduling.k8s.io, "
                    "events.k8s.io{1}], resources: ['*'], verbs: ['*']}}]}}\n---\n"
                    "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: platoon}}}}\n---\n"
                    "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, "
                    "metadata: {{name: {0}}}, roleRef: {{kind: ClusterRole, name: {0}}}, "
                    "subjects: [{{kind: ServiceAccount, name: platoon, namespace: {0}}}]}}",
                    cluster->ns(), groups));
  };
  grant("");
  platoon = nullptr;
  platoon = cluster->start_platoon(
      {"--kubeconfig=" + cluster->plane().kubeconfig_for(cluster->ns(), "platoon")});
  const Json ray =
      create("ray.io/v1", "RayCluster", "j",
             {{"headGroupSpec", {{"template", gpu_template()}}},
              {"workerGroupSpecs",
               {{{"groupName", "w"}, {"replicas", 2}, {"template", gpu_template()}}}}});
  add_pod("j-head", ray, {{"ray.io/node-type", "head"}});
  for (const char* name : {"j-w0", "j-w1"})
    add_pod(name, ray, {{"ray.io/node-type", "worker"}, {"ray.io/group", "w"}});
  ASSERT_TRUE(all_say("platoon may not read the RayCluster j"));
  grant(", ray.io");
  expect_whole_or_none();
}

TEST_F(Operators, APlainJobThatIsMarkedItselfAndIsSuspendedAndResumed) {
  create("batch/v1", "Job", "j", job_spec(3), {}, {{"platoon.sched/min-members", "3"}});
  ASSERT_NO_FATAL_FAILURE(expect_whole_or_none());
  const std::string path = "/apis/batch/v1/namespaces/" + cluster->ns() + "/jobs/j";
  cluster->call("PATCH", path, R"({"spec": {"suspend": true}})");
  ASSERT_TRUE(eventually([&] {
    return std::ranges::all_of(cluster->pods(),
                               [](const auto& entry) { return entry.second.terminating; });
  }));
  cluster->call("DELETE", cluster->pods_path() + "?gracePeriodSeconds=0");
  cluster->call("DELETE", "/api/v1/nodes/n3");
  ASSERT_TRUE(eventually([&] { return cluster->pods().empty(); }));
  cluster->call("PATCH", path, R"({"spec": {"suspend": false}})");
  expect_whole_or_none();
}

}  // namespace
}  // namespace platoon::test
