// Failing nodes, on a real API server with the real Job controller. The test plays the monitors.
#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "live/live_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kHistories = "/api/v1/namespaces/kube-system/configmaps";

class FailingNodes : public LiveTest {
 protected:
  void TearDown() override {
    LiveTest::TearDown();
    platoon = nullptr;
    if (cluster) cluster->call("DELETE", histories());
  }

  static std::string histories() {
    return std::string(kHistories) + "?labelSelector=platoon.sched/state";
  }
  std::string history() { return cluster->call("GET", histories()); }

  void report(const std::string& node, const std::string& status) {
    cluster->call(
        "PATCH", "/api/v1/nodes/" + node + "/status",
        Json{{"status", {{"conditions", {{{"type", "GpuMemWatch"}, {"status", status}}}}}}}.dump());
  }

  void add_job(int pods) {
    controllers_ = cluster->plane().start_controllers("job");
    cluster->apply(fmt::format(R"(
{{apiVersion: batch/v1, kind: Job, metadata: {{name: g}}, spec: {{parallelism: {0}, completions: {0},
 completionMode: Indexed, template: {{metadata: {{annotations: {{platoon.sched/min-members: "{0}"}}}},
 spec: {{schedulerName: platoon, restartPolicy: Never,
        containers: [{{name: main, image: train, resources: {{limits: {{nvidia.com/gpu: 8}}}}}}]}}}}}}}})",
                               pods));
  }

  std::set<std::string> seats() {
    std::set<std::string> nodes;
    for (const auto& [name, pod] : cluster->pods()) {
      if (name.starts_with("g-") && !pod.terminating && !pod.node.empty()) nodes.insert(pod.node);
    }
    return nodes;
  }

  [[nodiscard]] bool counts(const std::string& line) {
    return eventually([&] {
      return http_get(port_of(*platoon), "/metrics").body.find(line + '\n') != std::string::npos;
    });
  }

 private:
  std::unique_ptr<Process> controllers_;
};

TEST_F(FailingNodes, AGangIsWholeAgainOnItsOtherSeats) {
  cluster->add_nodes(4);
  platoon = cluster->start_platoon();
  add_job(3);
  ASSERT_TRUE(binds("g-", 3));
  ASSERT_THAT(seats(), ElementsAre("n1", "n2", "n3"));
  const std::map<std::string, LivePod> members = cluster->pods();
  cluster->add_gang("other", 2);
  ASSERT_TRUE(says("other-1", "1 of 2"));

  report("n2", "True");
  ASSERT_TRUE(counts(R"(platoon_unhealthy_nodes{state="excluded"} 1)"));
  for (const auto& [name, pod] : members) cluster->delete_pod(name);
  // The Job controller waits ten seconds and more before it replaces failed pods.
  EXPECT_TRUE(says("other-1", "kept for the missing members of"));
  EXPECT_TRUE(eventually([&] { return seats() == std::set<std::string>{"n1", "n3", "n4"}; }));
  EXPECT_EQ(cluster->bound("other"), 0);
}

TEST_F(FailingNodes, AFlappingMonitorEvictsNothingAndItsFaultOutlastsARestart) {
  cluster->add_nodes(5);
  platoon = cluster->start_platoon();
  cluster->add_gang("g", 4);
  ASSERT_TRUE(binds("g-", 4));
  for (int i = 0; i < 20; ++i) report("n2", i % 2 == 0 ? "True" : "False");
  report("n2", "True");
  ASSERT_TRUE(counts("platoon_node_faults_total 1"));
  report("n2", "False");
  ASSERT_TRUE(counts(R"(platoon_unhealthy_nodes{state="excluded"} 0)"));
  EXPECT_THAT(seats(), ElementsAre("n1", "n2", "n3", "n4"));
  platoon->signal(SIGTERM);
  ASSERT_EQ(platoon->wait(), 0);

  for (const auto& [name, pod] : cluster->pods()) cluster->delete_pod(name);
  cluster->add_gang("g", 4);
  platoon = cluster->start_platoon();
  ASSERT_TRUE(binds("g-", 4));
  EXPECT_THAT(seats(), ElementsAre("n1", "n3", "n4", "n5"));
}

TEST_F(FailingNodes, AHistoryOfALaterVersionIsLeftAsItIs) {
  cluster->call("POST", kHistories, R"({"data": {"state.json": "{\"version\": 99}"}, "metadata":
    {"name": "platoon-node-history", "labels": {"platoon.sched/state": "node-history"}}})");
  cluster->add_nodes(1);
  report("n1", "True");
  cluster->add_pod({"p"});
  platoon = cluster->start_platoon();
  EXPECT_TRUE(says("p", "excluded for the condition GpuMemWatch"));
  platoon->signal(SIGTERM);
  ASSERT_EQ(platoon->wait(), 0);
  EXPECT_THAT(platoon->errors(), HasSubstr("it has version 99"));
  EXPECT_THAT(history(), Not(HasSubstr("lastFault")));
}

TEST_F(FailingNodes, NodeResourceTopologyIsReadFromTheRealDefinition) {
  const auto definition = sample_path("crds/topology.node.k8s.io_noderesourcetopologies.yaml");
  if (!definition) GTEST_SKIP() << kNoSamples;
  cluster->plane().kubectl({"apply", "--server-side", "-f", *definition});
  cluster->plane().await_definitions();
  cluster->add_node("numa");
  const auto report_free = [&](int free) {
    cluster->plane().apply(fmt::format(R"(
{{apiVersion: topology.node.k8s.io/v1alpha2, kind: NodeResourceTopology, metadata: {{name: numa}},
 attributes: [{{name: topologyManagerPolicy, value: single-numa-node}}],
 zones: [{{name: node-0, type: Node, resources: [{{name: nvidia.com/gpu, capacity: 2, allocatable: 2, available: 2}}]}},
         {{name: node-1, type: Node, resources: [{{name: nvidia.com/gpu, capacity: "{0}", allocatable: "{0}", available: "{0}"}}]}}]}})",
                                       free));
  };
  report_free(2);
  cluster->add_pod({"p", 4});
  platoon = cluster->start_platoon();
  EXPECT_TRUE(says("p", "NUMA policy single-numa-node"));
  report_free(6);
  EXPECT_TRUE(binds("p", 1));
}

}  // namespace
}  // namespace platoon::test
