// The console in a browser, on a real API server with a scheduler that it is told nothing of.

#include <fmt/core.h>

#include <csignal>

#include "console/browser.h"
#include "harness/live_cluster.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr const char* kQueues = R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: Queues
        args:
          queues: [{name: vision, namespaces: [NAMESPACE], guaranteed: {nvidia.com/gpu: 12}}])";

// Two nodes, each with a pod that declares two hours, and a pod that waits.
class ConsoleOnCluster : public ConsoleTest {
 protected:
  void SetUp() override {
    ConsoleTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    REQUIRE_CONTROL_PLANE();
    cluster.emplace();
    ns = cluster->ns();
    cluster->add_nodes(2);
    std::string config = kQueues;
    config.replace(config.find("NAMESPACE"), 9, ns);
    scheduler = cluster->start_platoon({"--config=" + folder.write("config.yaml", config)});
    for (const char* name : {"one", "two"}) {
      cluster->add_pod(
          {name, 8, R"({"metadata": {"annotations": {"platoon.sched/expected-runtime": "2h"}}})"});
    }
    ASSERT_TRUE(eventually([&] { return cluster->bound() == 2; })) << scheduler->errors();
    cluster->add_pod({"late", 8});
  }

  void start_as_administrator(const std::string& path) {
    ASSERT_TRUE(eventually([&] {
      return cluster->call("GET", "/api/v1/configmaps?labelSelector=platoon.sched/state")
                 .find("guaranteed") != std::string::npos;
    }));
    start({"--kubeconfig=" + cluster->plane().kubeconfig(), "-n", ns}, path);
  }

  std::optional<LiveCluster> cluster;
  std::unique_ptr<Process> scheduler;
  std::string ns;
};

TEST_F(ConsoleOnCluster, ShowsEachViewAndFollowsTheCluster) {
  start_as_administrator("/jobs");
  Browser& page = browser();
  ASSERT_TRUE(page.shows("tbody", "1 " + ns + "/late Waiting vision " + ns + " 8"));
  page.run("window.isFirstLoad = true");
  page.click("tbody a");
  EXPECT_TRUE(
      page.finds("/^In (2 h|1 h 5\\d min)$/.test(document.querySelector('.start')?.innerText)"));
  EXPECT_TRUE(page.shows(".remedies", "node"));
  EXPECT_EQ(page.run("return location.pathname + location.search"), "/job?name=" + ns + "%2Flate");

  const std::string freed = cluster->pods().at("two").node;
  cluster->delete_pod("two");
  EXPECT_TRUE(page.shows(".place", "Where it runs 1 node: " + freed));
  page.click("nav [href='/map']");
  cluster->add_node("n3");
  EXPECT_TRUE(page.shows(".totals", "16 of 24"));
  page.click("nav [href='/queues']");
  EXPECT_TRUE(page.shows("tbody tr", "vision 16 12 16"));
  page.back();
  EXPECT_TRUE(page.shows("aside", "vision 16"));
  EXPECT_EQ(page.run("return window.isFirstLoad"), true);

  // A scheduler stores its accounts as it ends.
  scheduler->signal(SIGTERM);
  ASSERT_EQ(scheduler->wait(), 0);
  page.open(console->origin + "/queues");
  EXPECT_TRUE(page.finds(R"(Object.values(Chart.instances)[0]?.data.datasets
                              .some(({label, data}) => label === "vision" && data.at(-1) > 0))"));
}

TEST_F(ConsoleOnCluster, WhatIfUsesTheClustersRulesAndChangesNothing) {
  cluster->apply(R"(
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000})");
  start_as_administrator("/what-if");
  Browser& page = browser();
  page.paste("#manifest", job_manifest("rush", 2, "priorityClassName: urgent"));
  page.type("#namespace", keys::kEnter);
  EXPECT_TRUE(page.shows("#outcome", fmt::format("Evicts {0}/one (1 pod) {0}/two (1 pod)", ns)));
  EXPECT_EQ(page.text("#outcome h1"), ns + "/rush|");
  EXPECT_TRUE(page.shows(".place", "2 nodes: n1, n2"));

  page.paste("#manifest", job_manifest("wide", 3));
  page.click("[type=submit]");
  EXPECT_TRUE(page.shows("#outcome .start", "Unknown|"));
  EXPECT_TRUE(page.shows("#outcome .remedies", "node"));
  EXPECT_THAT(cluster->pods(), SizeIs(3));
  EXPECT_EQ(cluster->bound(), 2);
}

TEST_F(ConsoleOnCluster, ANamespacesUserSeesItsJobsAndNoOthers) {
  LiveCluster other;
  other.add_pod({"secret", 8});
  cluster->apply(R"(
{apiVersion: v1, kind: ServiceAccount, metadata: {name: user}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: user},
 rules: [{apiGroups: [""], resources: [pods], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: user},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: user},
 subjects: [{kind: ServiceAccount, name: user}]})");
  start({"--kubeconfig=" + cluster->plane().kubeconfig_for(ns, "user"), "-n", ns});
  Browser& page = browser();
  ASSERT_TRUE(page.shows("tbody", ns + "/late Waiting vision"));
  EXPECT_EQ(page.text("nav a"), "Jobs|");
  page.click(".choice button:last-child");
  EXPECT_EQ(page.text("tbody a"), fmt::format("{0}/late|{0}/one|{0}/two|", ns));
  page.click("tbody a");
  EXPECT_TRUE(page.shows(".start", "In "));
  EXPECT_TRUE(page.shows("main", "With the right to read the whole cluster"));
  page.open(console->origin + "/queues");
  EXPECT_TRUE(page.shows("main", "This view needs the right to read the whole cluster"));
}

TEST_F(ConsoleOnCluster, SaysWhenTheApiServerIsGoneAndRecovers) {
  start_as_administrator("/jobs");
  Browser& page = browser();
  ASSERT_TRUE(page.shows("tbody", "/late Waiting vision"));
  scheduler.reset();
  cluster->plane().stop_server();
  EXPECT_TRUE(page.shows("#alarm", "The API server does not answer"));
  // A new page still has the queues, which only the API server could tell.
  page.open(console->origin + "/jobs");
  EXPECT_TRUE(page.shows("tbody", "/late Waiting vision"));
  EXPECT_TRUE(page.shows(".source", "Offline"));

  cluster->plane().start_server();
  cluster->add_pod({"after", 8});
  EXPECT_TRUE(page.shows("tbody", "/after Waiting vision"));
  EXPECT_EQ(page.text("#alarm"), "|");
}

}  // namespace
}  // namespace platoon::test
