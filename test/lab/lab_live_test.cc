#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "live/live_test.h"
#include "snapshot/recording.h"
#include "support/dice.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Lab : public LiveTest {
 protected:
  // A kubeconfig that may only list and watch `resources`.
  std::string reader(const std::string& resources = "'*'") {
    const std::string& name = cluster->ns();
    const std::string rbac =
        "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: " + name + "}, ";
    cluster->apply("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}\n---\n" +
                   rbac + "kind: ClusterRole, rules: [{apiGroups: ['*'], resources: [" + resources +
                   "], verbs: [list, watch]}]}\n---\n" + rbac +
                   "kind: ClusterRoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: "
                   "ClusterRole, name: " +
                   name + "}, subjects: [{kind: ServiceAccount, name: reader, namespace: " + name +
                   "}]}");
    return cluster->plane().kubeconfig_for(name, "reader");
  }

  static std::vector<std::string> recorder(const std::string& to, const std::string& kubeconfig,
                                           std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(),
                 {binary_path("platoon"), "record", "--to", to, "--kubeconfig", kubeconfig});
    return flags;
  }

  static Json ask(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), binary_path("kubectl-platoon"));
    arguments.emplace_back("--output=json");
    return Json::parse(output_of(arguments));
  }

  // The placements, with each pod and node as its place among the sorted names.
  static std::vector<std::string> placements_by_order(const std::string& path) {
    const Snapshot snapshot = load_snapshot({path}).value();
    std::vector<std::string> found;
    const Json result = ask({"simulate", path});
    for (const Json& entry : result["placements"]) {
      const std::string pod = entry["pod"];
      const std::string node = entry["node"];
      found.push_back(Json{
          std::ranges::count_if(snapshot.pods, [&](const Pod& other) { return other.key() < pod; }),
          std::ranges::count_if(snapshot.nodes,
                                [&](const Node& other) { return other.name < node; }),
          entry.value("gpus", Json())}
                          .dump());
    }
    return found;
  }

  TempDir folder;
  std::string path = folder.path() + "/cluster.jsonl";
};

TEST_F(Lab, ARecordingPlacesAsTheDaemonDoesAnonymizedOrNot) {
  Dice dice(3);
  const std::vector<std::string> words = {"secret", "secrets", "zebra", "apple", "mango"};
  for (int i = 0; i < 15; ++i) {
    const Json metadata = {
        {"labels", {{"nvidia.com/gpu.clique", words[i % 4]}, {"pool", words[i % 3]}}},
        {"annotations",
         {{"platoon.sched/gpu-topology", bridged_printout()}, {"note", "unrelated"}}}};
    cluster->add_node(words[i % 5] + '-' + std::to_string(i), 8,
                      Json{{"metadata", metadata}}.dump());
  }
  cluster->add_pod({"secret-old", 2, R"({"spec": {"nodeName": "zebra-2"}})"});
  cluster->call("PATCH", "/api/v1/nodes/zebra-2",
                Json{{"metadata",
                      {{"annotations",
                        {{"platoon.sched/gpus-in-use",
                          Json{{cluster->ns() + "/secret-old", {0, 1}}}.dump()}}}}}}
                    .dump());
  cluster->add_pod({"a-picky", 2, R"({"spec": {"nodeSelector": {"pool": "zebra"}}})"});
  cluster->add_pod(
      {"a-plain", 0,
       R"({"spec": {"containers": [{"name": "c", "image": "secret", "command": ["unrelated"], "env": [{"name": "A", "value": "unrelated"}]}]}})"});
  for (int i = 0; i < 20; ++i)
    cluster->add_gang(words[i % 5] + std::to_string(i), dice.roll(1, 4), dice.pick({1, 2, 4, 8}));
  const std::string kubeconfig = reader();
  const std::string hidden = folder.path() + "/hidden.jsonl";
  output_of(recorder(path, kubeconfig));
  output_of(recorder(hidden, kubeconfig, {"--anonymize"}));
  EXPECT_THAT(read_file(path), AllOf(HasSubstr("secret"), Not(HasSubstr("unrelated"))));
  for (const std::string& word : words) EXPECT_THAT(read_file(hidden), Not(HasSubstr(word)));
  EXPECT_EQ(placements_by_order(hidden), placements_by_order(path));

  const Json expected = ask({"simulate", path});
  ASSERT_GT(expected["placements"].size(), 20);
  ASSERT_GT(expected["pending"].size(), 0);
  platoon = cluster->start_platoon();
  ASSERT_TRUE(binds("", static_cast<int>(expected["placements"].size()) + 1));
  std::map<std::string, LivePod> pods = cluster->pods();
  for (const Json& entry : expected["placements"])
    EXPECT_EQ(pods[entry["pod"].get<std::string>().substr(cluster->ns().size() + 1)].node,
              entry["node"])
        << entry;
}

TEST_F(Lab, ARecordingWithClaimsPlacesAsTheClusterAndReplays) {
  cluster->apply(R"({apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu},
      spec: {config: [{opaque: {driver: gpu.nvidia.com, parameters: {key: unrelated}}}],
             selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].model == 'h100'"}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: secret},
 spec: {spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu}}]}}}})");
  for (const std::string model : {"a100", "h100"}) {
    const std::string node = "secret-" + model.substr(0, 1);
    cluster->add_node(node, 0);
    const Json device = {{"name", "d"}, {"attributes", {{"model", {{"string", model}}}}}};
    const Json slice = {{"metadata", {{"name", node}}},
                        {"spec",
                         {{"driver", "gpu.nvidia.com"},
                          {"nodeName", node},
                          {"pool", {{"name", node}, {"resourceSliceCount", 1}}},
                          {"devices", Json::array({device})}}}};
    cluster->call("POST", "/apis/resource.k8s.io/v1/resourceslices", slice.dump());
  }
  for (const char* name : {"p", "q"})
    cluster->add_pod(
        {name, 0,
         R"({"spec": {"resourceClaims": [{"name": "c", "resourceClaimTemplateName": "secret"}]}})"});
  const std::string kubeconfig = reader();
  Process process(recorder(path, kubeconfig, {"--duration", "1h", "--anonymize"}));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path); })) << process.errors();
  const auto controllers = cluster->plane().start_controllers("resourceclaim-controller");
  platoon = cluster->start_platoon();
  ASSERT_TRUE(binds("", 1));
  ASSERT_TRUE(eventually([&] {
    return std::ranges::any_of(load_recording({path}).value().events, [](const TimedEvent& timed) {
      const Pod* pod = std::get_if<Pod>(&timed.event);
      return pod != nullptr && !pod->node_name.empty();
    });
  }));
  process.signal(SIGINT);
  EXPECT_EQ(process.wait(), 0);
  cluster->plane().kubectl({"delete", "resourceslices,deviceclasses", "--all"});

  EXPECT_THAT(read_file(path), AllOf(Not(HasSubstr("secret")), Not(HasSubstr("unrelated"))));
  EXPECT_THAT(placements_by_order(path), ElementsAre("[0,1,null]"));
  const Json replayed = ask({"replay", path});
  ASSERT_THAT(replayed["runs"], SizeIs(2));
  for (const Json& run : replayed["runs"]) EXPECT_GT(run["utilization"], 0) << run;
}

TEST_F(Lab, EventsFollowUntilAnInterruptAndForbiddenKindsAreSkipped) {
  cluster->add_nodes(1);
  Process process(recorder(path, reader("nodes, pods"), {"--duration", "1h"}));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path); })) << process.errors();
  cluster->call("PATCH", "/api/v1/nodes/n1",
                R"({"metadata": {"annotations": {"heartbeat": "1"}}})");
  cluster->add_pod({"late"});
  const std::string uid = cluster->pods()["late"].uid;
  cluster->delete_pod("late");
  ASSERT_TRUE(eventually([&] { return read_file(path).find("\"deleted\"") != std::string::npos; }));
  process.signal(SIGINT);
  EXPECT_EQ(process.wait(), 0);
  EXPECT_THAT(process.errors(), HasSubstr("forbidden, so placements may differ: limitranges"));

  const Recording recording = load_recording({path}).value();
  EXPECT_THAT(recording.start.warnings, IsEmpty());
  ASSERT_GE(recording.events.size(), 2);
  EXPECT_EQ(std::get<Pod>(recording.events.front().event).name, "late");
  EXPECT_EQ(std::get<PodDeleted>(recording.events.back().event).uid, uid);
}

TEST_F(Lab, AFailedRunLeavesTheOldFile) {
  folder.write("cluster.jsonl", "old");
  Process process(recorder(path, reader("nodes")));
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.errors(), HasSubstr("cannot list pods"));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Lab, ARecordingThatRunsOutOfSpaceOpensWithAWarning) {
  cluster->add_nodes(1);
  Process process(recorder(path, reader(), {"--duration", "1h"}));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path); })) << process.errors();
  const rlim_t bytes = std::filesystem::file_size(path) + 3000;
  const rlimit limit{bytes, bytes};
  ASSERT_EQ(prlimit(process.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  cluster->add_gang("g", 20);
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.errors(), HasSubstr("what was recorded is in " + path));
  const Recording recording = load_recording({path}).value();
  EXPECT_THAT(recording.start.warnings, ElementsAre(HasSubstr("last whole event")));
  EXPECT_THAT(recording.events, Not(IsEmpty()));
}

TEST_F(Lab, ExplainSaysOfAJobBeforeItIsSubmittedWhatItsConditionSaysAfter) {
  cluster->add_nodes(2);
  for (const char* node : {"n1", "n2"})
    cluster->add_pod({std::string("on-") + node, 8, Json{{"spec", {{"nodeName", node}}}}.dump()});
  cluster->add_gang("a", 2);
  platoon = cluster->start_platoon();
  const std::string kubeconfig = reader();
  output_of(recorder(path + ".gz", kubeconfig));
  const std::string job = folder.write(
      "b.yaml",
      "{apiVersion: batch/v1, kind: Job, metadata: {name: b, namespace: " + cluster->ns() + R"(},
    spec: {parallelism: 2, template: {metadata: {annotations: {platoon.sched/min-members: "2"}},
                                      spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 8}}}]}}}})");
  const Json before = ask({"explain", cluster->ns() + "/b", path + ".gz", job});
  EXPECT_EQ(before["place"], 2);

  cluster->add_gang("b", 2);
  const Json after = ask({"explain", cluster->ns() + "/b-1", "--kubeconfig", kubeconfig});
  EXPECT_EQ(after, before);
  EXPECT_TRUE(says("b-1", after["message"]));
  EXPECT_EQ(cluster->pods()["b-1"].reason, after["reason"]);
  EXPECT_EQ(ask({"queues", "--kubeconfig", kubeconfig})["queues"][0]["waitingJobs"], 2);
}

}  // namespace
}  // namespace platoon::test
