// Provisioning against the real definition. The test plays Cluster Autoscaler: it reads a request
// and its templates, sets the conditions that upstream sets, and adds the nodes.
#include <csignal>
#include <nlohmann/json.hpp>

#include "live/live_test.h"
#include "model/text.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kNoScaleDown = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
constexpr const char* kNoDisruption = "karpenter.sh/do-not-disrupt";

class Autoscaling : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (IsSkipped()) return;
    const auto definition = sample_path("crds/autoscaling.x-k8s.io_provisioningrequests.yaml");
    if (!definition) GTEST_SKIP() << kNoSamples;
    cluster->plane().kubectl({"apply", "--server-side", "-f", *definition});
    cluster->plane().await_definitions();
    restart();
  }

  void restart() {
    platoon = nullptr;
    platoon = cluster->start_platoon({"--config=" + folder_.write("config.yaml", R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - {name: Provisioning, args: {className: best-effort-atomic-scale-up.autoscaling.x-k8s.io,
                                    parameters: {ValidUntilSeconds: 600}}}
      - {name: Queues, args: {queues: [{name: default, nodeSelector: {pool: gpu}}]}})")});
  }

  void add_gang(int members) {
    for (int i = 0; i < members; ++i) {
      const Json marks = {{"labels", {{"platoon.sched/group", "g"}}},
                          {"annotations",
                           {{"platoon.sched/min-members", std::to_string(members)},
                            {"platoon.sched/required-topology", "rack"}}}};
      cluster->add_pod({"g-" + std::to_string(i), 8, Json{{"metadata", marks}}.dump()});
    }
    ASSERT_TRUE(eventually([&] { return list(requests()).size() == 1; }));
  }
  void add_node(const std::string& name, const Json& annotations = Json::object()) {
    const Json labels = {{"pool", "gpu"}, {"rack", "r"}};
    cluster->add_node(
        name, 8, Json{{"metadata", {{"labels", labels}, {"annotations", annotations}}}}.dump());
  }

  std::string requests() {
    return "/apis/autoscaling.x-k8s.io/v1/namespaces/" + cluster->ns() + "/provisioningrequests";
  }
  std::string templates() { return "/api/v1/namespaces/" + cluster->ns() + "/podtemplates"; }
  Json list(const std::string& path) { return Json::parse(cluster->call("GET", path))["items"]; }
  std::string request_uid() {
    const Json all = list(requests());
    return all.empty() ? "" : all[0]["metadata"]["uid"].get<std::string>();
  }
  Json annotations_of(const std::string& path) {
    return Json::parse(cluster->call("GET", path))["metadata"].value("annotations", Json::object());
  }
  [[nodiscard]] bool is_protected(const std::string& node) {
    return eventually(
        [&] { return annotations_of("/api/v1/nodes/" + node).contains(kNoScaleDown); });
  }

  void set_condition(const std::string& type, const std::string& status, const std::string& reason,
                     int seconds_ago = 0) {
    Json request = list(requests()).at(0);
    Json conditions = Json::array();
    for (const Json& other : request.value("/status/conditions"_json_pointer, Json::array())) {
      if (other["type"] != type) conditions.push_back(other);
    }
    const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
    conditions.push_back(
        {{"type", type},
         {"status", status},
         {"reason", reason},
         {"message", ""},
         {"lastTransitionTime", time_text(now - std::chrono::seconds(seconds_ago))}});
    cluster->call("PATCH",
                  requests() + '/' + request["metadata"]["name"].get<std::string>() + "/status",
                  Json{{"status", {{"conditions", conditions}}}}.dump());
  }

  [[nodiscard]] bool leaves_nothing() {
    return eventually([&] {
      return list(requests()).empty() && list(templates()).empty() &&
             list("/api/v1/nodes?labelSelector=platoon.sched/managed-by").empty();
    });
  }

 private:
  TempDir folder_;
};

TEST_F(Autoscaling, OneRequestStatesTheGangAndItsNodesAreHeldThroughARestart) {
  add_gang(3);
  const Json request = list(requests())[0];
  const std::string name = request["metadata"]["name"];
  EXPECT_EQ(request["spec"]["parameters"], Json({{"ValidUntilSeconds", "600"}}));
  ASSERT_EQ(request["spec"]["podSets"].size(), 1);
  EXPECT_EQ(request["spec"]["podSets"][0]["count"], 3);
  const Json pattern = Json::parse(cluster->call(
      "GET",
      templates() + '/' +
          request["spec"]["podSets"][0]["podTemplateRef"]["name"].get<std::string>()))["template"];
  const Json& affinity = pattern["spec"]["affinity"];
  const Json term = affinity["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0];
  EXPECT_EQ(term["topologyKey"], "rack");
  for (const auto& label : term["labelSelector"]["matchLabels"].items())
    EXPECT_EQ(pattern["metadata"]["labels"][label.key()], label.value());
  EXPECT_THAT(affinity["nodeAffinity"].dump(),
              HasSubstr(R"({"key":"pool","operator":"In","values":["gpu"]})"));
  EXPECT_TRUE(eventually([&] {
    return annotations_of(cluster->pods_path() + "/g-2")
               .value("autoscaling.x-k8s.io/consume-provisioning-request", "") == name;
  }));

  cluster->call("DELETE", templates());
  set_condition("Accepted", "True", "Accepted");
  set_condition("Provisioned", "False", "CapacityIsNotFound");
  ASSERT_TRUE(says("g-0", "CapacityIsNotFound"));
  EXPECT_EQ(cluster->pods()["g-0"].reason, "WaitingForNodes");
  set_condition("Provisioned", "True", "CapacityIsProvisioned");
  add_node("n1", {{kNoDisruption, "true"}});
  ASSERT_TRUE(is_protected("n1"));
  cluster->add_pod({"rival"});
  restart();
  add_node("n2");
  ASSERT_TRUE(is_protected("n2"));
  EXPECT_EQ(request_uid(), request["metadata"]["uid"]);
  EXPECT_TRUE(eventually([&] { return list(templates()).size() == 1; }));
  add_node("n3");
  ASSERT_TRUE(binds("g-", 3));
  EXPECT_TRUE(leaves_nothing());
  EXPECT_EQ(annotations_of("/api/v1/nodes/n1"), Json({{kNoDisruption, "true"}}));
  EXPECT_EQ(annotations_of("/api/v1/nodes/n2"), Json::object());
}

TEST_F(Autoscaling, ARequestThatIsOverIsMadeAgainAfterABackOffThatDoubles) {
  add_gang(2);
  int pause = 60;
  for (const char* type : {"Failed", "BookingExpired", "CapacityRevoked"}) {
    const std::string uid = request_uid();
    set_condition(type, "True", std::string(type) + "Reason", pause / 2 + 1);
    ASSERT_TRUE(says("g-0", std::string(type) + "Reason"));
    if (pause == 120) restart();
    EXPECT_EQ(request_uid(), uid) << type;
    set_condition(type, "True", "Earlier", pause);
    ASSERT_TRUE(eventually([&] {
      const std::string next = request_uid();
      return !next.empty() && next != uid;
    }));
    pause *= 2;
  }
  // A gang that is moved to a queue which does not exist no longer qualifies.
  for (const char* pod : {"/g-0", "/g-1"})
    cluster->call("PATCH", cluster->pods_path() + pod,
                  R"({"metadata": {"labels": {"platoon.sched/queue": "x"}}})");
  EXPECT_TRUE(leaves_nothing());
  EXPECT_TRUE(eventually([&] {
    return !annotations_of(cluster->pods_path() + "/g-0")
                .contains("autoscaling.x-k8s.io/consume-provisioning-request");
  }));
}

TEST_F(Autoscaling, WhatACrashLeavesIsClearedAtTheNextStartAndAStopReleasesTheNodes) {
  add_gang(2);
  add_node("n1");
  ASSERT_TRUE(is_protected("n1"));
  platoon->signal(SIGTERM);
  ASSERT_EQ(platoon->wait(), 0);
  EXPECT_EQ(annotations_of("/api/v1/nodes/n1"), Json::object());
  restart();
  ASSERT_TRUE(is_protected("n1"));
  platoon = nullptr;
  for (const char* pod : {"g-0", "g-1"}) cluster->delete_pod(pod);
  restart();
  EXPECT_TRUE(leaves_nothing());
  EXPECT_EQ(annotations_of("/api/v1/nodes/n1"), Json::object());
}

}  // namespace
}  // namespace platoon::test
