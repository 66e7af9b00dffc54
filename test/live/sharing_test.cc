// Evictions and the status of groups, on a real API server.
#include <nlohmann/json.hpp>
#include <thread>

#include "live/live_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Evictions : public LiveTest {
 protected:
  // Only a running pod is under a budget.
  void add_victims(int count) {
    cluster->plane().apply(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: "
        "100}");
    cluster->add_nodes(count);
    for (int i = 1; i <= count; ++i) {
      const std::string name = 'v' + std::to_string(i);
      cluster->add_pod({name, 8,
                        Json{{"metadata", {{"labels", {{"app", name}}}}},
                             {"spec", {{"nodeName", 'n' + std::to_string(i)}}}}
                            .dump()});
      cluster->call(
          "PATCH", cluster->pods_path() + '/' + name + "/status",
          R"({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})");
    }
  }

  void add_urgent(int members) {
    const Json patch = {
        {"metadata",
         {{"labels", {{"platoon.sched/group", "urgent"}}},
          {"annotations", {{"platoon.sched/min-members", std::to_string(members)}}}}},
        {"spec", {{"priorityClassName", "high"}}}};
    for (int i = 0; i < members; ++i)
      cluster->add_pod({"urgent-" + std::to_string(i), 8, patch.dump()});
  }

  std::vector<std::string> terminating() {
    std::vector<std::string> names;
    for (const auto& [name, pod] : cluster->pods()) {
      if (pod.terminating) names.push_back(name);
    }
    return names;
  }

  Json status_of(const std::string& pod) {
    return Json::parse(cluster->call("GET", cluster->pods_path() + '/' + pod))["status"];
  }
};

TEST_F(Evictions, HappenOnceAndTheRoomIsKeptThroughARestart) {
  add_victims(3);
  add_urgent(2);
  platoon = cluster->start_platoon();
  ASSERT_TRUE(eventually([&] {
    return terminating().size() == 2 && status_of("urgent-1").contains("nominatedNodeName");
  }));
  const std::vector<std::string> victims = terminating();
  EXPECT_THAT(status_of(victims[0]).dump(), HasSubstr("DisruptionTarget"));
  EXPECT_TRUE(eventually([&] {
    return testing::Value(cluster->events(victims[0], "Preempted"),
                          ElementsAre(HasSubstr("/urgent")));
  }));
  EXPECT_TRUE(platoon->logs("evicted " + cluster->ns() + '/' + victims[0]));

  platoon = nullptr;
  cluster->delete_pod(victims[0]);
  cluster->add_pod({"again"});
  platoon = cluster->start_platoon();
  ASSERT_TRUE(says("again", "being cleared for"));
  EXPECT_THAT(terminating(), ElementsAre(victims[1]));
  cluster->delete_pod(victims[1]);
  EXPECT_TRUE(binds("urgent", 2));
  EXPECT_THAT(terminating(), IsEmpty());
}

// An admission policy refuses what platoon cannot know to be forbidden.
TEST_F(Evictions, ARefusedDryRunSparesTheWholePlan) {
  add_victims(3);
  const std::string& ns = cluster->ns();
  const std::string head =
      "---\n{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: " + ns + "}, kind: ";
  cluster->plane().apply(
      head +
      "ValidatingAdmissionPolicy, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], "
      "apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], resourceNames: "
      "[v3]}]}, "
      "validations: [{expression: \"request.namespace != '" +
      ns + "'\"}]}}\n" + head +
      "ValidatingAdmissionPolicyBinding, spec: {validationActions: [Deny], policyName: " + ns +
      "}}");
  const kube::Request trial = {
      "POST", cluster->pods_path() + "/v3/eviction?dryRun=All",
      R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "v3"}})"};
  ASSERT_TRUE(eventually([&] { return cluster->plane().client().send(trial).status == 422; }));
  add_urgent(3);
  platoon = cluster->start_platoon();
  ASSERT_TRUE(platoon->logs("cannot evict " + cluster->ns() + "/v3"));
  EXPECT_TRUE(says("urgent-0", "only 2 of 3"));
  EXPECT_THAT(terminating(), IsEmpty());
}

TEST_F(Evictions, KeepToTheirCap) {
  add_victims(3);
  add_urgent(3);
  const TempDir folder;
  platoon = cluster->start_platoon(
      {"--config=" + folder.write("c.yaml",
                                  "{apiVersion: kubescheduler.config.k8s.io/v1, kind: "
                                  "KubeSchedulerConfiguration, evictions: {perMinute: 2}}")});
  ASSERT_TRUE(eventually([&] {
    return cluster->events("v1", "Preempted").size() + cluster->events("v2", "Preempted").size() ==
           2;
  }));
  EXPECT_THAT(terminating(), SizeIs(2));
}

TEST_F(Evictions, ThoseBehindTheCapAreWithdrawnWhenTheirJobGoes) {
  add_victims(2);
  add_urgent(2);
  const TempDir folder;
  const auto with_cap = [&](int cap) {
    return folder.write("c.yaml",
                        "{apiVersion: kubescheduler.config.k8s.io/v1, kind: "
                        "KubeSchedulerConfiguration, evictions: {perMinute: " +
                            std::to_string(cap) + "}}");
  };
  platoon = cluster->start_platoon({"--config=" + with_cap(1)});
  ASSERT_TRUE(eventually([&] { return terminating().size() == 1; }));
  const std::vector<std::string> victims = terminating();
  for (const char* name : {"urgent-0", "urgent-1"}) cluster->delete_pod(name);
  // Once platoon has answered a later pod, it has seen all that came before.
  cluster->add_pod({"later", 9});
  ASSERT_TRUE(says("later", "Insufficient"));
  with_cap(100);
  ASSERT_TRUE(platoon->logs("reloaded"));
  cluster->add_pod({"last", 9});
  ASSERT_TRUE(says("last", "Insufficient"));
  EXPECT_EQ(terminating(), victims);
}

using GroupStatus = LiveTest;

TEST_F(GroupStatus, FollowsThePodsInEachDialectsOwnDefinition) {
  const auto crds = sample_path("crds");
  if (!crds) GTEST_SKIP() << kNoSamples;
  const TempDir folder;
  platoon = cluster->start_platoon(
      {"--config=" + folder.write("c.yaml",
                                  "{apiVersion: kubescheduler.config.k8s.io/v1, kind: "
                                  "KubeSchedulerConfiguration, writeVolcanoStatus: true}")});
  struct Case {
    std::string group;
    std::string version;
    std::string mark;
    std::string waiting;
    std::string running;
    std::string others;  // What another writer puts in the status.
  };
  const std::string audited = R"("conditions":[{"status":"False","type":"Audited"}])";
  for (const Case& c :
       {Case{"scheduling.x-k8s.io", "v1alpha1",
             R"("labels": {"scheduling.x-k8s.io/pod-group": "g"})", "Scheduling",
             R"("phase":"Running","running":2)", R"("occupiedBy":"Audited")"},
        {"scheduling.volcano.sh", "v1beta1",
         R"("annotations": {"scheduling.k8s.io/group-name": "g"})", "1 of 2 pods fits",
         R"("phase":"Running","running":2)", audited},
        {"scheduling.run.ai", "v2alpha2", R"("annotations": {"pod-group-name": "g"})",
         "UnschedulableOnNodePool", '{' + audited + '}', audited}}) {
    SCOPED_TRACE(c.group);
    cluster->plane().kubectl({"delete", "crd", "podgroups." + c.group, "--ignore-not-found"});
    cluster->plane().kubectl({"create", "-f", *crds + '/' + c.group + "_podgroups.yaml"});
    cluster->plane().await_definitions();
    const std::string path =
        "/apis/" + c.group + '/' + c.version + "/namespaces/" + cluster->ns() + "/podgroups";
    cluster->call("POST", path,
                  Json{{"apiVersion", c.group + '/' + c.version},
                       {"kind", "PodGroup"},
                       {"metadata", {{"name", "g"}}},
                       {"spec", {{"minMember", 2}}}}
                      .dump());
    const auto shows = [&](const std::string& text) {
      return eventually([&] {
        return Json::parse(cluster->call("GET", path + "/g"))["status"].dump().find(text) !=
               std::string::npos;
      });
    };
    // Volcano's operators make no pods before that.
    EXPECT_TRUE(c.version != "v1beta1" || shows("Inqueue"));
    const auto write = [&](const std::string& members) {
      cluster->call("PATCH", path + (c.version == "v1beta1" ? "/g" : "/g/status"),
                    R"({"status": {)" + members + "}}");
    };
    write(c.others);
    cluster->add_node("n1");
    for (const char* name : {"p0", "p1"})
      cluster->add_pod({name, 8, R"({"metadata": {)" + c.mark + "}}"});
    EXPECT_TRUE(shows(c.waiting));
    cluster->add_node("n2");
    ASSERT_TRUE(binds("p", 2));
    for (const char* name : {"/p0", "/p1"})
      cluster->call("PATCH", cluster->pods_path() + name + "/status",
                    R"({"status": {"phase": "Running"}})");
    EXPECT_TRUE(shows(c.running));
    EXPECT_TRUE(shows("Audited"));
    if (c.version == "v1alpha1") {
      // Its controller counts a terminating pod, and those of that group name in other namespaces.
      cluster->call("DELETE", cluster->pods_path() + "/p0");
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      write(R"("running": 3)");
      std::this_thread::sleep_for(std::chrono::milliseconds(2500));
      EXPECT_TRUE(shows(R"("phase":"Running","running":3)"));
    }
    cluster->call("DELETE", cluster->pods_path() + "?gracePeriodSeconds=0");
    cluster->call("DELETE", "/api/v1/nodes");
    cluster->plane().kubectl({"delete", "crd", "podgroups." + c.group});
  }
}

}  // namespace
}  // namespace platoon::test
