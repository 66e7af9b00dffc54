#include <nlohmann/json.hpp>

#include "deploy/deploy_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Chart : public DeployTest {
 protected:
  // The API server's answer to a pod from the workload's template.
  kube::Response try_pod(const std::string& workload, const std::string& ns) {
    Json pod = Json::parse(release->get(workload, ".spec.template"));
    pod["metadata"]["name"] = "tried";
    return cluster->plane().client().send(
        {"POST", "/api/v1/namespaces/" + ns + "/pods?dryRun=All", pod.dump()});
  }
};

TEST_F(Chart, InstallsWithEveryOptionAndTheSchedulerIsRestricted) {
  define_monitors();
  install(R"(
agent: {enabled: true}
monitoring:
  tlsSecret: certificate
  serviceMonitor: {enabled: true, tokenSecret: scraper}
  prometheusRule: {enabled: true}
  dashboard: {enabled: true})");
  EXPECT_EQ(try_pod("deployment/platoon", release->ns()).error, "");
  EXPECT_EQ(try_pod("daemonset/platoon-agent", cluster->ns()).error, "");
  EXPECT_THAT(try_pod("daemonset/platoon-agent", release->ns()).error, HasSubstr("PodSecurity"));

  const std::string labels = release->get("deployment/platoon", ".spec.template.metadata.labels");
  EXPECT_EQ(release->get("pdb/platoon", ".spec.selector.matchLabels"), labels);
  EXPECT_EQ(release->get("service/platoon", ".spec.selector"), labels);
  EXPECT_EQ(release->get("servicemonitor/platoon", ".spec.selector.matchLabels"), labels);
  EXPECT_EQ(release->get("servicemonitor/platoon", ".spec.endpoints[0].authorization.credentials"),
            R"({"key":"token","name":"scraper"})");
  EXPECT_THAT(release->get("prometheusrule/platoon", ".spec.groups"), HasSubstr("NoLeader"));
  EXPECT_EQ(Json::parse(release->get("configmap/platoon-dashboard", R"(.data.platoon\.json)")),
            Json::parse(read_file(source_path("deploy/helm/platoon/files/dashboard.json"))));
}

TEST_F(Chart, RefusesBadValuesByName) {
  for (const auto& [value, complaint] : {std::pair("replica=3", "replica"),
                                         {"evictions.perMinute=0", "perMinute"},
                                         {"queues[0].weight=1", "name"},
                                         {"pluginConfig[0].name=Queues", "pluginConfig"},
                                         {"userPolicy.names.ann=a@b", "userPolicy"},
                                         {"schedulerNames={default-scheduler}", "would race"}}) {
    Process helm({find_program("helm").value_or(""), "template", source_path("deploy/helm/platoon"),
                  "--kube-version=1.30.0", "--set", value});
    EXPECT_EQ(helm.wait(), 1) << value;
    EXPECT_THAT(helm.errors(), HasSubstr(complaint));
  }
}

TEST_F(Chart, PassesOnEverySettingOfTheQueues) {
  install(R"(
reclaimPatienceSeconds: 0
idleBudgetPercent: 0.5
maxEvictionNotice: 2m
maxMovesPerDay: 1
queues: [{name: q, priority: 2, nodeSelector: {pool: a}, minRuntime: 10m, defaultRuntime: 1d,
          maxRuntime: 1d12h, maxEvictionNotice: 10m, movable: true}])");
  EXPECT_THAT(read_file(release->config_file()),
              AllOf(HasSubstr("reclaimPatienceSeconds: 0\n"), HasSubstr("idleBudgetPercent: 0.5\n"),
                    HasSubstr("maxRuntime: 1d12h\n"), HasSubstr("maxEvictionNotice: 2m\n"),
                    HasSubstr("maxMovesPerDay: 1\n")));
  EXPECT_THAT(output_of({binary_path("platoon"), "config", "check", release->config_file()}),
              HasSubstr("is valid"));
}

TEST_F(Chart, QueuesReloadABadEditIsRefusedAndOtherChangesRestart) {
  const auto checksum = [&] {
    return release->get("deployment/platoon", ".spec.template.metadata.annotations");
  };
  const auto limit = [&](int gpus) {
    return "queues: [{name: q, namespaces: [" + cluster->ns() +
           "], limit: {nvidia.com/gpu: " + std::to_string(gpus) + "}}]\n";
  };
  install(limit(8));
  const std::string before = checksum();
  platoon = release->start();
  release->write_config(read_file(release->config_file()) + "\nevictons: {}\n");
  ASSERT_TRUE(platoon->logs("keeping the last good configuration"));
  EXPECT_THAT(platoon->errors(), HasSubstr("evictons"));
  EXPECT_TRUE(exports(*platoon, R"(platoon_config_reloads_total{result="error"} 1)"));
  cluster->add_nodes(2);
  cluster->add_gang("g", 2);
  ASSERT_TRUE(eventually([&] { return cluster->pods()["g-0"].reason == "WaitingForQuota"; }));

  release->upgrade(limit(16) + "evictions: {enabled: false}");
  EXPECT_TRUE(binds("g-", 2));
  EXPECT_EQ(checksum(), before);
  release->upgrade(limit(16) + "schedulerNames: [platoon, volcano]");
  EXPECT_NE(checksum(), before);
}

}  // namespace
}  // namespace platoon::test
