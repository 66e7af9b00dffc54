#include <csignal>
#include <nlohmann/json.hpp>

#include "live/live_test.h"
#include "support/dice.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;
using Daemon = LiveTest;

TEST_F(Daemon, BindsTheJobControllersPodsAllOrNone) {
  const auto controllers = cluster->plane().start_controllers("job");
  cluster->add_nodes(3);
  platoon = cluster->start_platoon();
  cluster->apply(read_file(source_path("examples/job.yaml")));
  ASSERT_TRUE(eventually([&] {
    return std::ranges::count_if(cluster->pods(), [](const auto& pod) {
             return pod.second.reason == "Unschedulable" &&
                    pod.second.message.starts_with("3 of 4 pods fit");
           }) == 4;
  }));
  EXPECT_EQ(cluster->bound(), 0);
  const std::string first = cluster->pods().begin()->first;
  EXPECT_TRUE(eventually([&] {
    return testing::Value(cluster->events(first, "FailedScheduling"),
                          Contains(HasSubstr("nvidia.com/gpu")));
  }));

  cluster->add_node("n4");
  ASSERT_TRUE(binds("train", 4));
  EXPECT_TRUE(eventually([&] {
    return testing::Value(cluster->events(first, "Scheduled"), ElementsAre(HasSubstr("4 nodes")));
  }));
}

TEST_F(Daemon, PlacesAsSimulateDoesOnADump) {
  Dice dice(7);
  for (int i = 0; i < 24; ++i) {
    const Json metadata = {
        {"labels", {{"nvidia.com/gpu.clique", std::to_string(i % 5)}}},
        {"annotations",
         {{"platoon.sched/gpu-topology", i % 2 == 0 ? bridged_printout() : pcie_printout()}}}};
    cluster->add_node('n' + std::to_string(i), 8, Json{{"metadata", metadata}}.dump());
  }
  for (int i = 0; i < 30; ++i)
    cluster->add_gang('g' + std::to_string(i), dice.roll(1, 4), dice.pick({1, 2, 4, 8}));
  const TempDir folder;
  const std::string dump = folder.write(
      "dump.yaml", cluster->plane().kubectl({"get", "nodes,pods", "-A", "-o", "yaml"}));
  const Json expected =
      Json::parse(output_of({binary_path("platoon"), "simulate", dump, "-o", "json"}));
  ASSERT_GT(expected["placements"].size(), 30);
  ASSERT_GT(expected["pending"].size(), 0);

  platoon = cluster->start_platoon();
  ASSERT_TRUE(binds("", static_cast<int>(expected["placements"].size())));
  const auto name = [&](const Json& entry) {
    return entry["pod"].get<std::string>().substr(cluster->ns().size() + 1);
  };
  std::map<std::string, LivePod> pods = cluster->pods();
  for (const Json& entry : expected["placements"])
    EXPECT_EQ(pods[name(entry)].node, entry["node"]) << name(entry);
  for (const Json& entry : expected["pending"])
    EXPECT_TRUE(says(name(entry), entry["message"])) << name(entry);
}

TEST_F(Daemon, FindsThePodGroupDefinitionWhenItComesLater) {
  cluster->add_nodes(2);
  for (const char* name : {"p0", "p1"}) {
    cluster->add_pod(
        {name, 8, R"({"metadata": {"labels": {"pod-group.scheduling.sigs.k8s.io": "g"}}})"});
  }
  platoon = cluster->start_platoon();
  ASSERT_TRUE(says("p0", "The PodGroup g does not exist"));
  EXPECT_EQ(cluster->pods()["p0"].reason, "WaitingForMembers");

  cluster->apply(crd("scheduling.x-k8s.io", "v1alpha1", "PodGroup", "podgroups"));
  cluster->plane().await_definitions();
  cluster->apply(
      "{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: g}, spec: "
      "{minMember: 2}}");
  EXPECT_TRUE(binds("p", 2));
  EXPECT_TRUE(eventually([&] { return cluster->events("g", "Scheduled").size() == 1; }));
}

TEST_F(Daemon, OneBadObjectStopsNothingElse) {
  cluster->add_node(
      "n1", 8,
      R"({"metadata": {"annotations": {"platoon.sched/gpu-topology": "garbled\n\u001b[2J"}}})");
  cluster->add_pod(
      {"bad", 1, R"({"metadata": {"annotations": {"platoon.sched/min-members": "\n-1"}}})"});
  cluster->add_pod(
      {"gated", 1, R"({"spec": {"schedulingGates": [{"name": "example.com/gate"}]}})"});
  cluster->add_pod({"theirs", 1, R"({"spec": {"schedulerName": "other"}})"});
  cluster->add_pod({"good", 2});
  platoon = cluster->start_platoon();
  ASSERT_TRUE(binds("good", 1));
  EXPECT_TRUE(says("bad", "not a number"));
  EXPECT_EQ(cluster->bound(), 1);
  EXPECT_EQ(cluster->pods()["theirs"].reason, "");
  EXPECT_THAT(platoon->errors(), AllOf(HasSubstr("node n1: "), Not(HasSubstr("\x1b"))));

  cluster->call("PATCH", cluster->pods_path() + "/gated", R"({"spec": {"schedulingGates": null}})");
  EXPECT_TRUE(binds("gated", 1));
}

TEST_F(Daemon, ARestartRewritesNothing) {
  cluster->add_nodes(1);
  cluster->add_gang("g", 2);
  platoon = cluster->start_platoon();
  ASSERT_TRUE(eventually([&] { return cluster->events("g-1", "FailedScheduling").size() == 1; }));
  const std::string version = cluster->pods()["g-1"].version;

  platoon = nullptr;
  platoon = cluster->start_platoon();
  cluster->add_pod({"later", 9});
  ASSERT_TRUE(eventually([&] { return !cluster->events("later", "FailedScheduling").empty(); }));
  EXPECT_EQ(cluster->pods()["g-1"].version, version);
  EXPECT_THAT(cluster->events("g-1", "FailedScheduling"), SizeIs(1));
}

TEST_F(Daemon, RetriesABindThatAdmissionRefused) {
  cluster->add_nodes(2);
  cluster->plane().apply(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-binds}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]}
  validations: [{expression: "object.metadata.name != 'g-1'", message: not today}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-binds}
spec: {policyName: no-binds, validationActions: [Deny]})");
  cluster->add_gang("g", 2);
  ASSERT_TRUE(eventually([&] {
    return !cluster->plane()
                .client()
                .send({"POST", cluster->pods_path() + "/g-1/binding?dryRun=All",
                       R"({"metadata": {"name": "g-1"}, "target": {"name": "n1"}})"})
                .ok();
  }));
  cluster->add_pod({"younger"});
  platoon = cluster->start_platoon();
  EXPECT_TRUE(says("g-1", "not today"));
  cluster->plane().kubectl({"delete", "validatingadmissionpolicybinding", "no-binds"});
  EXPECT_TRUE(binds("g-", 2));
  EXPECT_EQ(cluster->bound("younger"), 0);
}

TEST_F(Daemon, ADryRunWritesNothing) {
  cluster->add_nodes(1);
  cluster->add_pod({"fits"});
  cluster->add_pod({"waits"});
  platoon = cluster->start_platoon({"--dry-run", "--leader-elect=true"});
  ASSERT_TRUE(platoon->logs("/fits to n1"));
  platoon->signal(SIGTERM);
  EXPECT_EQ(platoon->wait(), 0);
  EXPECT_EQ(cluster->bound(), 0);
  EXPECT_EQ(cluster->pods()["waits"].reason, "");
  EXPECT_THAT(platoon->errors(), Not(HasSubstr("Lease")));
}

TEST_F(Daemon, IsReadyOnlyOnceItHasListedAndGoesOnAfterAnOutage) {
  cluster->add_nodes(2);
  cluster->plane().stop_server();
  platoon = cluster->start_platoon();
  const int port = port_of(*platoon);
  EXPECT_EQ(http_get(port, "/healthz").body, "ok");
  EXPECT_EQ(http_get(port, "/readyz").status, 503);

  cluster->plane().start_server();
  EXPECT_TRUE(eventually([&] { return http_get(port, "/readyz").ok(); }));
  cluster->plane().stop_server();
  cluster->plane().start_server();
  cluster->add_gang("g", 2);
  EXPECT_TRUE(binds("g-", 2));

  platoon->signal(SIGTERM);
  EXPECT_EQ(platoon->wait(), 0);
}

}  // namespace
}  // namespace platoon::test
