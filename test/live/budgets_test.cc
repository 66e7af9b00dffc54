// What platoon makes of pods and disruption budgets, against what a real control plane does.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "codec/kinds.h"
#include "live/live_test.h"
#include "model/workload.h"
#include "snapshot/snapshot.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kReady =
    R"({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})";
constexpr const char* kUnready =
    R"({"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]})";

bool lets_go(const DisruptionBudget& budget, const Pod& pod) {
  return pod.phase != PodPhase::kActive || pod.health == PodHealth::kPending || !budget.selector ||
         !budget.selector->matches(pod.labels) ||
         (pod.health == PodHealth::kUnready && budget.lets_unready_go) || budget.allowed > 0;
}

class Budgets : public LiveTest {
 protected:
  std::string budgets_path() const {
    return "/apis/policy/v1/namespaces/" + cluster->ns() + "/poddisruptionbudgets";
  }

  void set_status(const std::string& path, const Json& status) {
    cluster->call("PATCH", path + "/status", Json{{"status", status}}.dump());
  }

  void add_pod(const std::string& name, const char* status) {
    cluster->add_pod(
        {name, 1, R"({"metadata": {"labels": {"app": "a"}}, "spec": {"nodeName": "n1"}})"});
    set_status(cluster->pods_path() + '/' + name, Json::parse(status));
  }

  bool server_lets_go(const std::string& pod) {
    const Json eviction = {{"apiVersion", "policy/v1"},
                           {"kind", "Eviction"},
                           {"metadata", {{"name", pod}}},
                           {"deleteOptions", {{"dryRun", {"All"}}}}};
    const kube::Response answer =
        cluster->plane().client().send({.method = "POST",
                                        .path = cluster->pods_path() + '/' + pod + "/eviction",
                                        .body = eviction.dump(),
                                        .retries_throttled = false});
    EXPECT_THAT(answer.status, testing::AnyOf(200, 201, 403, 429)) << answer.error;
    return answer.ok();
  }

  // As the daemon reads it.
  DisruptionBudget watched_budget(const std::string& name) {
    const std::string object = cluster->call("GET", budgets_path() + '/' + name);
    return *find_kind("PodDisruptionBudget", "policy")
                ->decode({object})
                .value()
                .as<DisruptionBudget>();
  }

  // The recorder reads protobuf, as the daemon does.
  Snapshot recorded() {
    const std::string file = folder.path() + "/now.jsonl";
    output_of({binary_path("platoon"), "record", "--to", file, "--kubeconfig",
               cluster->plane().kubeconfig()});
    return load_snapshot({file}).value();
  }

  DisruptionBudget budget_in(const Snapshot& snapshot, const std::string& name) const {
    for (const ObjectChange& change : snapshot.objects) {
      if (change.is<DisruptionBudget>() && change.key == cluster->ns() + '/' + name)
        return *change.as<DisruptionBudget>();
    }
    throw std::runtime_error("no budget " + name);
  }

  TempDir folder;
};

TEST_F(Budgets, LetGoThePodsThatTheEvictionApiDoes) {
  for (const auto& [name, status] : {std::pair("ready", kReady),
                                     {"unready", kUnready},
                                     {"silent", R"({"phase": "Running"})"},
                                     {"unknown", R"({"phase": "Unknown"})"},
                                     {"pending", R"({"phase": "Pending"})"},
                                     {"succeeded", R"({"phase": "Succeeded"})"},
                                     {"failed", R"({"phase": "Failed"})"}})
    add_pod(name, status);
  Json crowd;
  for (int i = 0; i <= 2000; ++i) crowd[fmt::format("p{}", i)] = "2025-01-01T00:00:00Z";

  // Patches of a budget that is current, and has no more healthy pods than it wants.
  const std::vector<Json> cases = {
      Json::object(),
      R"({"status": {"disruptionsAllowed": 1, "currentHealthy": 3}})"_json,
      R"({"status": {"currentHealthy": 1}})"_json,
      R"({"status": {"currentHealthy": 0, "desiredHealthy": 0}})"_json,
      R"({"status": {"currentHealthy": 1}, "spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}})"_json,
      R"({"status": {"currentHealthy": 1}, "spec": {"unhealthyPodEvictionPolicy": "IfHealthyBudget"}})"_json,
      R"({"status": {"disruptionsAllowed": 1, "observedGeneration": 0}})"_json,
      R"({"spec": {"selector": null}})"_json,
      R"({"spec": {"selector": {"matchLabels": null}}})"_json,
      R"({"spec": {"selector": {"matchLabels": {"app": "other"}}}})"_json,
      {{"status", {{"disruptionsAllowed", 1}, {"disruptedPods", crowd}}}}};
  std::map<bool, int> answers;
  for (const Json& patch : cases) {
    SCOPED_TRACE(patch.dump().substr(0, 120));
    Json budget = R"({"metadata": {"name": "b"},
      "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "a"}}},
      "status": {"observedGeneration": 1, "currentHealthy": 2, "desiredHealthy": 2}})"_json;
    budget.merge_patch(patch);
    cluster->call("POST", budgets_path(), budget.dump());
    set_status(budgets_path() + "/b", budget["status"]);
    const DisruptionBudget watched = watched_budget("b");
    const Snapshot snapshot = recorded();
    for (const Pod& pod : snapshot.pods) {
      if (pod.ns != cluster->ns()) continue;
      const bool expected = server_lets_go(pod.name);
      ++answers[expected];
      const std::string object = cluster->call("GET", cluster->pods_path() + '/' + pod.name);
      EXPECT_EQ(lets_go(watched, decode_pod({object}).value().value), expected) << pod.name;
      EXPECT_EQ(lets_go(budget_in(snapshot, "b"), pod), expected) << pod.name << ", recorded";
    }
    cluster->call("DELETE", budgets_path() + "/b");
  }
  EXPECT_EQ(answers[true] + answers[false], 7 * std::ssize(cases));
  EXPECT_GT(answers[false], 10);
}

TEST_F(Budgets, AManifestGetsTheStatusThatTheControllerGivesIt) {
  const auto controllers = cluster->plane().start_controllers("disruption,statefulset,job");
  const auto pattern = [](const char* app, const char* restarts) {
    return fmt::format(
        "template: {{metadata: {{labels: {{app: {}}}}}, spec: {{nodeName: n1, restartPolicy: {}, "
        "containers: [{{name: c, image: i}}]}}}}",
        app, restarts);
  };
  cluster->apply(
      "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: set}, spec: {replicas: 5, "
      "podManagementPolicy: Parallel, selector: {matchLabels: {app: set}}, " +
      pattern("set", "Always") +
      "}}\n---\n{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {parallelism: 2, " +
      pattern("job", "Never") + "}}");
  ASSERT_TRUE(eventually([&] { return cluster->pods().size() == 7; }));
  for (const auto& [name, pod] : cluster->pods())
    set_status(cluster->pods_path() + '/' + name, Json::parse(name == "set-0" ? kUnready : kReady));
  for (const char* name : {"bare-0", "bare-1"}) add_pod(name, kReady);

  std::string manifests;
  int count = 0;
  for (const char* app : {"set", "job", "a"}) {
    for (const char* spec : {"minAvailable: 1", "minAvailable: 5", "minAvailable: 50%",
                             "maxUnavailable: 1", "maxUnavailable: 50%", "maxUnavailable: 9", ""}) {
      manifests += fmt::format(
          "---\n{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: b{}, "
          "namespace: {}}}, spec: {{selector: {{matchLabels: {{app: {}}}}}, {}}}}}\n",
          count++, cluster->ns(), app, spec);
    }
  }
  cluster->apply(manifests);
  const Snapshot offline =
      load_snapshot({folder.write("pods.json", cluster->call("GET", cluster->pods_path())),
                     folder.write("budgets.yaml", manifests)})
          .value();
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("b{}", i);
    const DisruptionBudget ours = budget_in(offline, name);
    std::string object;
    EXPECT_TRUE(eventually([&] {
      // The controller adds a condition once it has looked at the budget.
      object = cluster->call("GET", budgets_path() + '/' + name);
      const DisruptionBudget theirs = watched_budget(name);
      return Json::parse(object)["status"].contains("conditions") &&
             theirs.allowed == ours.allowed && theirs.lets_unready_go == ours.lets_unready_go;
    })) << ours.allowed
        << ' ' << ours.lets_unready_go << ' ' << object;
  }
  cluster->call("DELETE", "/apis/apps/v1/namespaces/" + cluster->ns() + "/statefulsets");
  cluster->call("DELETE", budgets_path());
}

}  // namespace
}  // namespace platoon::test
