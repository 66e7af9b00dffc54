// The chart's policy for the label platoon.sched/user, tried by impersonation.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <filesystem>
#include <set>

#include "codec/kinds.h"
#include "deploy/deploy_test.h"
#include "model/workload.h"

namespace platoon::test {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kWrong = R"(must name its creator; write platoon.sched/user: "ann")";
constexpr const char* kMissing = R"(needs the label of its user; write platoon.sched/user: "ann")";
constexpr const char* kFixed = R"(cannot be changed or removed; keep platoon.sched/user: "ann")";
constexpr const char* kShared = "other people's pods";
constexpr const char* kOperator = "system:serviceaccount:operators:trainer";

// In `body`, ^ stands for labels that pods for platoon need, and ~ for others that reach a pod.
struct Sample {
  std::string api_version;
  std::string kind;
  std::string plural;
  std::string body;
  bool is_shared = false;

  std::string group() const { return api_version.substr(0, api_version.find('/')); }
  bool is_custom() const {
    return group().find('.') != std::string::npos && kind != "PriorityClass";
  }
};

std::vector<Sample> samples() {
  const std::string containers = "schedulerName: SCHEDULER, containers: [{name: c, image: i}]";
  const std::string pod = "{metadata: {labels: {a: b, ^}}, spec: {" + containers + "}}";
  const std::string job =
      "{template: {metadata: {labels: {^}}, spec: {restartPolicy: Never, " + containers + "}}}";
  const std::string apps = "spec: {selector: {matchLabels: {a: b}}, template: " + pod + "}";
  const std::string own = "metadata: {labels: {~}}";
  const std::string jobs = "spec: {replicatedJobs: [{name: a, template: {" + own +
                           ", spec: " + job + "}}, {name: b, template: {spec: " + job + "}}]}";
  const std::string runtime = "spec: {template: {" + own + ", " + jobs + "}}";
  const std::string leader =
      "spec: {leaderWorkerTemplate: {leaderTemplate: " + pod + ", workerTemplate: " + pod + "}}";
  const std::string group = "{labels: {~}, template: " + pod + "}";
  const std::string ray = "{headGroupSpec: " + group + ", workerGroupSpecs: [" + group + "]}";
  const std::string ray_job = "{rayClusterSpec: " + ray + ", submitterPodTemplate: " + pod + "}";
  const std::string volcano =
      "spec: {schedulerName: SCHEDULER, tasks: [{template: {metadata: {labels: {^}}}}]}";
  const std::string roles = "driver: {labels: {^}, template: {" + own +
                            "}}, executor: {labels: {^}, template: {" + own + "}}";
  const std::string clique = "spec: {podSpec: {" + containers + "}}";
  const std::string llm = "spec: {labels: {^}, template: {" + containers +
                          "}, prefill: {labels: {^}, worker: {" + containers + "}}}";
  const auto kubeflow = [&](const std::string& field, const std::string& first) {
    return absl::StrCat("spec: {", field, "ReplicaSpecs: {", first, ": {template: ", pod,
                        "}, Worker: {template: ", pod, "}}}");
  };
  const std::string trainer = "trainer.kubeflow.org/v1alpha1";
  const std::string spark = "sparkoperator.k8s.io/v1beta2";
  return {
      {"v1", "Pod", "pods", "spec: {" + containers + "}"},
      {"v1", "ReplicationController", "replicationcontrollers",
       "spec: {selector: {a: b}, template: " + pod + "}"},
      {"apps/v1", "DaemonSet", "daemonsets", apps},
      {"apps/v1", "Deployment", "deployments", apps},
      {"apps/v1", "ReplicaSet", "replicasets", apps},
      {"apps/v1", "StatefulSet", "statefulsets", apps},
      {"batch/v1", "Job", "jobs", "spec: " + job},
      {"batch/v1", "CronJob", "cronjobs",
       "spec: {schedule: '@daily', jobTemplate: {" + own + ", spec: " + job + "}}"},
      {"jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets", jobs},
      {trainer, "TrainJob", "trainjobs",
       "spec: {runtimeRef: {name: r}, runtimePatches: [{manager: a.b/c, trainingRuntimeSpec: "
       "{template: {" +
           own + ", spec: {replicatedJobs: [{name: a, template: {" + own + ", spec: {template: {" +
           own + "}}}}]}}}}]}"},
      {trainer, "TrainJob", "trainjobs",
       "spec: {labels: {~}, podTemplateOverrides: [{" + own + "}]}"},
      {"kubeflow.org/v1", "PyTorchJob", "pytorchjobs", kubeflow("pytorch", "Master")},
      {"kubeflow.org/v2beta1", "MPIJob", "mpijobs", kubeflow("mpi", "Launcher")},
      {"kubeflow.org/v1", "TFJob", "tfjobs", kubeflow("tf", "Chief")},
      {"kubeflow.org/v1", "XGBoostJob", "xgboostjobs", kubeflow("xgb", "Master")},
      {"kubeflow.org/v1", "JAXJob", "jaxjobs", kubeflow("jax", "Master")},
      {"kubeflow.org/v1", "PaddleJob", "paddlejobs", kubeflow("paddle", "Master")},
      {"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets", leader},
      {"disaggregatedset.x-k8s.io/v1", "DisaggregatedSet", "disaggregatedsets",
       "spec: {roles: [{" + own + ", " + leader + "}]}"},
      {"ray.io/v1", "RayCluster", "rayclusters", "spec: " + ray},
      {"ray.io/v1", "RayJob", "rayjobs", "spec: " + ray_job},
      {"ray.io/v1", "RayCronJob", "raycronjobs", "spec: {jobTemplate: " + ray_job + "}"},
      {"ray.io/v1", "RayService", "rayservices", "spec: {rayClusterConfig: " + ray + "}"},
      {"batch.volcano.sh/v1alpha1", "Job", "jobs", volcano},
      {"batch.volcano.sh/v1alpha1", "Job", "jobs", "spec: {tasks: [{template: " + pod + "}]}"},
      {"batch.volcano.sh/v1alpha1", "CronJob", "cronjobs",
       "spec: {jobTemplate: {" + own + ", " + volcano + "}}"},
      {spark, "SparkApplication", "sparkapplications",
       "spec: {batchScheduler: SCHEDULER, " + roles +
           ", sparkConf: {spark.kubernetes.driver.label.~}}"},
      {spark, "SparkApplication", "sparkapplications",
       "spec: {driver: {schedulerName: SCHEDULER, labels: {^}}, executor: {labels: {^}, template: "
       "{spec: {schedulerName: SCHEDULER}}}, sparkConf: {spark.kubernetes.executor.label.~}}"},
      {spark, "ScheduledSparkApplication", "scheduledsparkapplications",
       "spec: {template: {sparkConf: {spark.kubernetes.scheduler.name: SCHEDULER}, " + roles +
           "}}"},
      {"grove.io/v1alpha1", "PodCliqueSet", "podcliquesets",
       "spec: {template: {cliques: [{labels: {^}, " + clique + "}]}}"},
      {"grove.io/v1alpha1", "PodClique", "podcliques", clique},
      {"grove.io/v1alpha1", "PodCliqueScalingGroup", "podcliquescalinggroups", ""},
      {"serving.kserve.io/v1alpha1", "LLMInferenceService", "llminferenceservices", llm},
      {"scheduler.grove.io/v1alpha1", "PodGang", "podgangs", ""},
      {"scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups", ""},
      {"scheduling.sigs.k8s.io/v1alpha1", "PodGroup", "podgroups", ""},
      {"scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", ""},
      {"scheduling.run.ai/v2alpha2", "PodGroup", "podgroups", ""},
      {"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", "value: 1", true},
      {trainer, "TrainingRuntime", "trainingruntimes", runtime, true},
      {trainer, "ClusterTrainingRuntime", "clustertrainingruntimes", runtime, true},
      {"serving.kserve.io/v1alpha1", "LLMInferenceServiceConfig", "llminferenceserviceconfigs", llm,
       true}};
}

// Objects to create, each with the refusal that it should get, or none.
struct Trials {
  std::string manifest;
  std::vector<std::pair<std::string, std::string>> expected;

  // The place numbered `odd` names `odd_user`, and the rest `user`. An empty name is no label.
  void add(const Sample& sample, const std::string& scheduler, const std::string& user,
           const std::string& refusal, int odd = -1, const std::string& odd_user = "") {
    const std::string text = absl::StrCat("{apiVersion: ", sample.api_version,
                                          ", kind: ", sample.kind, ", metadata: {name: t",
                                          expected.size(), "x, labels: {~}}, ", sample.body, "}");
    std::string filled;
    int place = 0;
    for (const char letter : text) {
      if (letter != '^' && letter != '~') {
        filled += letter;
        continue;
      }
      const std::string& name = place++ == odd ? odd_user : user;
      filled += name.empty() ? "other: label" : "platoon.sched/user: " + name;
    }
    filled = absl::StrReplaceAll(filled, {{"SCHEDULER", scheduler}});
    manifest += "---\n" + filled + '\n';
    expected.emplace_back(filled, refusal);
  }

  // The object's own labels come first.
  static std::string places(const Sample& sample) {
    std::string found = sample.kind == "Pod" || sample.kind == "PodClique" ? "^" : "~";
    for (const char letter : sample.body) {
      if (letter == '^' || letter == '~') found += letter;
    }
    return found;
  }

  void add_every_case(const Sample& sample) {
    const std::string all = places(sample);
    const std::string user = sample.is_shared ? "" : "ann";
    add(sample, "platoon", user, "");
    add(sample, "other", "", "");
    for (int place = 0; place < std::ssize(all); ++place) {
      if (sample.is_shared) {
        add(sample, "platoon", "", kShared, place, "ann");
        continue;
      }
      add(sample, "platoon", user, kWrong, place, "bob");
      add(sample, "other", "", kWrong, place, "bob");
      add(sample, "platoon", user, all[static_cast<size_t>(place)] == '^' ? kMissing : "", place);
    }
  }
};

class UserPolicy : public LiveTest {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM("helm");
    LiveTest::SetUp();
    static bool is_installed = false;
    if (!cluster || std::exchange(is_installed, true)) return;
    cluster->plane().apply(output_of(
        {find_program("helm").value_or(""), "template", source_path("deploy/helm/platoon"),
         "--kube-version=1.30.0", "-s", "templates/user-policy.yaml", "-f",
         folder.write("values.yaml", absl::StrCat(R"(
userPolicy:
  enabled: true
  namespaceSelector: {matchExpressions: [{key: free, operator: DoesNotExist}]}
  trustedGroups: [trusted]
  stripPrefix: "https://id.example.com#"
  names: {"O'Neil \"Jr\"": oneil}
  alwaysRequiredOn: [replicasets.apps]
  trustedUsers: [")",
                                                  kOperator, "\"]"))}));
    // The server takes a moment to load a policy.
    ASSERT_TRUE(eventually([&] { return !try_create("ann", pod("")).empty(); }));
  }

  // What kubectl complains of. Everybody is an administrator, whom the policy does not spare.
  std::string as(const std::string& user, Words words) {
    words.insert(words.begin(),
                 {find_program("kubectl").value_or(""),
                  "--kubeconfig=" + cluster->plane().kubeconfig(), "--cache-dir=" + folder.path(),
                  "--namespace=" + cluster->ns(), "--as=" + user, "--as-group=system:masters"});
    Process kubectl(words);
    return kubectl.wait() == 0 ? "" : "failed: " + kubectl.errors();
  }

  std::string create(const std::string& user, const std::string& manifest,
                     const std::string& flag = "--dry-run=none") {
    return as(user, {"create", "--validate=false", flag, "-f", folder.write("new.yaml", manifest)});
  }

  std::string try_create(const std::string& user, const std::string& manifest) {
    return create(user, manifest, "--dry-run=server");
  }

  std::string patch(const std::string& user, const std::string& object, const std::string& body,
                    const std::string& flag = "--dry-run=none") {
    return as(user, {"patch", object, "--type=merge", flag, "-p", body});
  }

  static std::string labels(const std::string& user) {
    return user.empty() ? "labels: {a: b}" : "labels: {a: b, platoon.sched/user: " + user + '}';
  }

  static std::string pod_spec(const std::string& scheduler = "platoon") {
    return "spec: {schedulerName: " + scheduler + ", containers: [{name: c, image: i}]";
  }

  static std::string pod(const std::string& user) {
    return "---\n{apiVersion: v1, kind: Pod, metadata: {name: p, " + labels(user) + "}, " +
           pod_spec() + "}}";
  }

  static std::string replicated(const std::string& kind, const std::string& user,
                                const std::string& scheduler = "platoon") {
    return "---\n{apiVersion: apps/v1, kind: " + kind +
           ", metadata: {name: d}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {" +
           labels(user) + "}, " + pod_spec(scheduler) + "}}}}";
  }

  static std::string relabel(const std::string& value) {
    return "metadata: {labels: {platoon.sched/user: " + value + "}}";
  }

  void run(const Trials& trials) {
    const Words lines = absl::StrSplit(try_create("ann", trials.manifest), '\n');
    size_t refused = 0;
    for (size_t i = 0; i < trials.expected.size(); ++i) {
      const auto& [object, refusal] = trials.expected[i];
      const std::string name = absl::StrCat("\"t", i, "x\"");
      std::string answer;
      for (const std::string& line : lines) {
        if (line.find(name) != std::string::npos) answer += line;
      }
      if (refusal.empty()) {
        EXPECT_EQ(answer, "") << object;
      } else {
        EXPECT_THAT(answer, HasSubstr(refusal)) << object;
        ++refused;
      }
    }
    EXPECT_EQ(lines.size(), refused + 1) << "some complaints name no object";
  }

  void remove_definitions() { cluster->plane().kubectl({"delete", "crd", "--all"}); }

  TempDir folder;
};

TEST_F(UserPolicy, ChecksEveryPlaceFromWhichTheLabelReachesAPod) {
  std::set<std::string> definitions;
  Trials trials;
  for (const Sample& sample : samples()) {
    trials.add_every_case(sample);
    if (!sample.is_custom()) continue;
    const std::string version = sample.api_version.substr(sample.group().size() + 1);
    definitions.insert(crd(sample.group(), version, sample.kind, sample.plural, true,
                           sample.kind.starts_with("Cluster") ? "Cluster" : "Namespaced"));
  }
  std::string manifest;
  for (const std::string& definition : definitions) manifest += "---\n" + definition;
  ASSERT_EQ(create("ann", manifest), "");
  cluster->plane().await_definitions();
  run(trials);

  // The operator is trusted with names, but not to make a TrainJob's pods without one.
  const auto job_set = [](const std::string& owner, const std::string& user) {
    return "---\n{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: s, "
           "ownerReferences: [{apiVersion: a/v1, name: o, uid: u, kind: " +
           owner + "}]}, spec: {replicatedJobs: [{template: {spec: {template: {metadata: {" +
           labels(user) + "}, " + pod_spec() + "}}}}}]}}";
  };
  EXPECT_THAT(try_create(kOperator, job_set("TrainJob", "")), HasSubstr("runtimePatches"));
  EXPECT_EQ(try_create(kOperator, job_set("TrainJob", "ann")), "");
  EXPECT_EQ(try_create(kOperator, job_set("Other", "")), "");

  // CEL has a budget, and a job that exceeded it would be refused whatever its scheduler.
  std::string roles;
  for (int i = 0; i < 300; ++i)
    roles += "{template: {spec: {template: {metadata: {" + labels("ann") + "}}}}},";
  ASSERT_EQ(create("ann",
                   "---\n{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: "
                   "{name: large}, spec: {replicatedJobs: [" +
                       roles + "]}}"),
            "");
  EXPECT_EQ(patch("bob", "jobset/large", "spec: {suspend: true}"), "");
  remove_definitions();
}

TEST_F(UserPolicy, FitsTheOperatorsOwnDefinitions) {
  if (!sample_path("crds")) GTEST_SKIP() << kNoSamples;
  std::set<std::string> defined;
  Trials trials;
  for (const Sample& sample : samples()) {
    const std::string file =
        sample_path("crds/" + sample.group() + '_' + sample.plural + ".yaml").value_or("");
    if (sample.body.empty() || !std::filesystem::exists(file) || !defined.insert(file).second)
      continue;
    cluster->plane().kubectl({"create", "--validate=false", "-f", file});
    trials.add_every_case(sample);
  }
  ASSERT_GE(defined.size(), 5);
  cluster->plane().await_definitions();
  run(trials);
  remove_definitions();
}

TEST_F(UserPolicy, CoversEveryKindThatAPodInheritsFrom) {
  const std::string covered = cluster->plane().kubectl(
      {"get", "validatingadmissionpolicies", "-o",
       "go-template={{range .items}}{{range .spec.matchConstraints.resourceRules}}"
       "{{$group := index .apiGroups 0}}{{range "
       ".resources}}[{{.}}.{{$group}}]{{end}}{{end}}{{end}}"});
  for (const ObjectKind& kind : object_kinds()) {
    if (kind.model_kind == Workload::kKind || kind.model_kind == PodGroup::kKind ||
        kind.model_kind == PriorityClass::kKind) {
      EXPECT_THAT(covered, HasSubstr('[' + kind.resource() + ']'));
    }
  }
}

TEST_F(UserPolicy, TellsEveryUserTheirOwnLabel) {
  for (const auto& [user, label] : {std::pair<std::string, std::string>("ann_lee", "ann_lee"),
                                    {"ann_lee@example.com", "ann__lee_at_example.com"},
                                    {"ann_at_example.com", "ann__at__example.com"},
                                    {"https://id.example.com#ann", "ann"},
                                    {"a:b/c+d|e#f", "a_c_b_s_c_p_d_b_e_h_f"},
                                    {"system:serviceaccount:team:ci", "team_sa_ci"},
                                    {"team_sa_ci", "team__sa__ci"},
                                    {"O'Neil \"Jr\"", "oneil"}}) {
    EXPECT_THAT(try_create(user, pod("")), HasSubstr("write platoon.sched/user: \"" + label + '"'));
    EXPECT_EQ(try_create(user, pod(label)), "");
  }
  EXPECT_THAT(try_create("ann", pod("''")), HasSubstr(kWrong));
  EXPECT_THAT(try_create(std::string(64, 'a'), pod(std::string(63, 'a'))),
              HasSubstr("userPolicy.names"));
  EXPECT_EQ(try_create("Zoë", replicated("Deployment", "", "other")), "");
}

TEST_F(UserPolicy, AColleagueManagesAJobButNobodyRelabelsIt) {
  ASSERT_EQ(create("ann", pod("ann") + '\n' + replicated("Deployment", "ann")), "");
  const std::string status = "--subresource=status";
  EXPECT_THAT(patch("bob", "pod/p", relabel("bob")), HasSubstr(kFixed));
  EXPECT_THAT(patch("ann", "pod/p", relabel("bob")), HasSubstr(kWrong));
  EXPECT_THAT(patch("ann", "pod/p", relabel("null")), HasSubstr(kFixed));
  EXPECT_THAT(patch("ann", "pod/p", relabel("bob"), status), HasSubstr(kWrong));
  EXPECT_THAT(patch("ann", "pod/p", relabel("null"), status), HasSubstr(kFixed));
  EXPECT_THAT(patch("bob", "deployment/d", "spec: {template: {" + relabel("bob") + "}}"),
              HasSubstr(kFixed));
  EXPECT_THAT(patch("ann", "deployment/d", relabel("bob")), HasSubstr(kWrong));

  const auto bind = [&](const std::string& path, const std::string& more) {
    return as("bob", {"create", "--raw", path, "-f",
                      folder.write("binding.json", R"({"apiVersion": "v1", "kind": "Binding",
                        "target": {"name": "n"}, "metadata": {"name": "p")" +
                                                       more + "}}")});
  };
  const std::string label = R"(, "labels": {"platoon.sched/user": "bob"})";
  EXPECT_THAT(bind(cluster->pods_path() + "/p/binding", label), HasSubstr(kShared));
  EXPECT_THAT(bind("/api/v1/namespaces/" + cluster->ns() + "/bindings", label), HasSubstr(kShared));
  EXPECT_EQ(bind(cluster->pods_path() + "/p/binding", ""), "");

  EXPECT_EQ(patch("bob", "pod/p", "status: {phase: Running}", status), "");
  EXPECT_EQ(patch("bob", "deployment/d", "spec: {replicas: 3, paused: true}"), "");
  EXPECT_EQ(as("bob", {"scale", "deployment/d", "--replicas=0"}), "");
  EXPECT_EQ(as("bob", {"delete", "deployment/d"}), "");
}

TEST_F(UserPolicy, AJobNeedsTheLabelOnceItIsMeantForPlatoon) {
  EXPECT_THAT(try_create("ann", replicated("ReplicaSet", "", "default-scheduler")),
              HasSubstr(kMissing));
  ASSERT_EQ(create("ann", replicated("Deployment", "", "default-scheduler")), "");
  const std::string move = "spec: {template: {spec: {schedulerName: platoon}}}";
  EXPECT_THAT(patch("ann", "deployment/d", move), HasSubstr(kMissing));

  // As a job that is older than the policy.
  ASSERT_EQ(patch(kOperator, "deployment/d", move), "");
  EXPECT_EQ(patch("bob", "deployment/d", "spec: {replicas: 0}"), "");
  EXPECT_THAT(patch("ann", "deployment/d", relabel("bob")), HasSubstr(kWrong));
  EXPECT_EQ(patch("ann", "deployment/d", "spec: {template: {" + relabel("ann") + "}}"), "");

  cluster->plane().kubectl({"label", "namespace", cluster->ns(), "free=yes"});
  EXPECT_TRUE(eventually([&] { return try_create("ann", pod("bob")).empty(); }));
}

TEST_F(UserPolicy, ControllersPassTheLabelOn) {
  EXPECT_THAT(try_create("system:serviceaccount:operators:other", pod("ann")),
              HasSubstr("userPolicy.trustedUsers"));
  EXPECT_EQ(try_create("system:kube-controller-manager", pod("ann")), "");
  EXPECT_EQ(as("bob", {"create", "--as-group=trusted", "--dry-run=server", "-f",
                       folder.write("pod.yaml", pod("ann"))}),
            "");

  const Process controllers({find_program("kube-controller-manager").value_or(""),
                             "--kubeconfig=" + cluster->plane().kubeconfig(), "--secure-port=0",
                             "--leader-elect=false", "--use-service-account-credentials",
                             "--controllers=job"});
  ASSERT_EQ(create("ann",
                   "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: "
                   "{template: {metadata: {" +
                       labels("ann") + "}, " + pod_spec() + ", restartPolicy: Never}}}}"),
            "");
  const auto has_pod = [&] {
    return cluster->call("GET", cluster->pods_path()).find(R"("platoon.sched/user":"ann")") !=
           std::string::npos;
  };
  EXPECT_TRUE(eventually(has_pod)) << controllers.errors();
  EXPECT_EQ(patch("bob", "job/j", "spec: {suspend: true}"), "");
  EXPECT_TRUE(eventually([&] { return !has_pod(); }));
  EXPECT_THAT(patch("ann", "job/j", relabel("bob"), "--subresource=status"), HasSubstr(kWrong));
}

}  // namespace
}  // namespace platoon::test
