#include <nlohmann/json.hpp>

#include "live/live_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

// Two nodes with two GPUs each. The real controller makes the claims, and frees them.
class LiveDevices : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (!cluster) return;
    controllers = cluster->plane().start_controllers("resourceclaim-controller");
    cluster->apply(R"({apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu},
        spec: {config: [{opaque: {driver: gpu.nvidia.com, parameters: {mode: 1}}}]}})");
    cluster->apply(
        R"({apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: two},
        spec: {spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu, count: 2}}]}}}})");
    for (const char* name : {"n1", "n2"}) add_node(name);
  }

  void add_node(const std::string& name) {
    cluster->add_node(name, 0);
    Json slice =
        Json::parse(R"({"spec": {"driver": "gpu.nvidia.com", "pool": {"resourceSliceCount": 1},
          "devices": [{"name": "a"}, {"name": "b"}]}})");
    slice["metadata"]["name"] = slice["spec"]["nodeName"] = slice["spec"]["pool"]["name"] = name;
    cluster->call("POST", "/apis/resource.k8s.io/v1/resourceslices", slice.dump());
  }

  void TearDown() override {
    LiveTest::TearDown();
    if (cluster) cluster->plane().kubectl({"delete", "resourceslices,deviceclasses", "--all"});
  }

  void add_gang(const std::string& name, int members) {
    const Json patch = {
        {"metadata",
         {{"labels", {{"platoon.sched/group", name}}},
          {"annotations", {{"platoon.sched/min-members", std::to_string(members)}}}}},
        {"spec",
         {{"resourceClaims",
           Json::array({{{"name", "c"}, {"resourceClaimTemplateName", "two"}}})}}}};
    for (int i = 0; i < members; ++i) cluster->add_pod({name + std::to_string(i), 0, patch.dump()});
  }

  std::string claims_path() {
    return "/apis/resource.k8s.io/v1/namespaces/" + cluster->ns() + "/resourceclaims";
  }

  std::vector<Json> allocations() {
    std::vector<Json> found;
    Json list = Json::parse(cluster->call("GET", claims_path()));
    for (Json& claim : list["items"]) {
      if (claim["status"].contains("allocation")) found.push_back(claim["status"]);
    }
    return found;
  }

  std::unique_ptr<Process> controllers;
};

TEST_F(LiveDevices, AreAllocatedForWholeGangsAndFreedAgain) {
  platoon = cluster->start_platoon();
  add_gang("a", 3);
  ASSERT_TRUE(says("a0", "2 of 3 pods fit"));
  EXPECT_THAT(allocations(), IsEmpty());
  add_gang("b", 2);
  ASSERT_TRUE(binds("b", 2));
  ASSERT_THAT(allocations(), SizeIs(2));
  Json status = allocations()[0];
  EXPECT_EQ(status["allocation"]["devices"]["results"][0]["pool"],
            cluster->pods()[status["reservedFor"][0]["name"]].node);
  EXPECT_EQ(status["allocation"]["devices"]["config"][0]["opaque"]["parameters"]["mode"], 1);
  add_gang("c", 2);
  for (const char* name : {"b0", "b1"}) cluster->delete_pod(name);
  EXPECT_TRUE(binds("c", 2));
}

TEST_F(LiveDevices, APodWhoseClaimTheServerWillNotRecordWaitsWithoutDevices) {
  cluster->add_pod({"p", 0, R"({"spec": {"containers": [{"name": "c", "image": "i",
      "resources": {"limits": {"deviceclass.resource.kubernetes.io/gpu": 2}}}]}})"});
  platoon = cluster->start_platoon();
  EXPECT_TRUE(says("p", "DRAExtendedResource is off"));
  EXPECT_TRUE(eventually([&] { return allocations().empty(); }));
}

TEST_F(LiveDevices, AGangLeavesANodeForWhichItsBindOrItsClaimIsRefused) {
  for (const char* name : {"n3", "n4"}) add_node(name);
  const auto forbid = [&](const std::string& name, const std::string& rule,
                          const std::string& check) {
    cluster->plane().apply(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: "
        "{name: " +
        name +
        "}, spec: {matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], "
        "operations: ['*'], resources: [" +
        rule + "]}]}, validations: [{expression: \"" + check + "\"}]}}\n---\n" +
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, "
        "metadata: {name: " +
        name + "}, spec: {policyName: " + name +
        ", validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: "
        "{kubernetes.io/metadata.name: " +
        cluster->ns() + "}}}}}");
  };
  forbid(
      "no-claims", "resourceclaims/status",
      "!has(object.status.allocation) || object.status.allocation.devices.results[0].pool != 'n1'");
  forbid("no-binds-to", "pods/binding", "object.target.name != 'n2'");
  add_gang("a", 2);
  ASSERT_TRUE(eventually([&] {
    return !cluster->plane()
                .client()
                .send({"POST", cluster->pods_path() + "/a0/binding?dryRun=All",
                       R"({"metadata": {"name": "a0"}, "target": {"name": "n2"}})"})
                .ok();
  }));
  const TempDir folder;
  platoon = cluster->start_platoon(
      {"--config=" + folder.write("config",
                                  "{apiVersion: kubescheduler.config.k8s.io/v1, kind: "
                                  "KubeSchedulerConfiguration, podMaxBackoffSeconds: 1}")});
  EXPECT_TRUE(says("a0", "denied request"));
  ASSERT_TRUE(binds("a", 2));
  EXPECT_THAT((std::set{cluster->pods()["a0"].node, cluster->pods()["a1"].node}),
              ElementsAre("n3", "n4"));
}

// Python's client writes such JSON, and the server then takes any JSON write for a change of it.
TEST_F(LiveDevices, AClaimWithSpacesInItsParametersIsAllocated) {
  cluster->call("POST", claims_path(), R"({"metadata": {"name": "c"}, "spec": {"devices": {
      "requests": [{"name": "g", "exactly": {"deviceClassName": "gpu"}}],
      "config": [{"opaque": {"driver": "gpu.nvidia.com", "parameters": {"a":  1}}}]}}})");
  cluster->add_pod(
      {"p", 0, R"({"spec": {"resourceClaims": [{"name": "c", "resourceClaimName": "c"}]}})"});
  platoon = cluster->start_platoon();
  EXPECT_TRUE(binds("p", 1));
  EXPECT_THAT(Json::parse(cluster->call("GET", claims_path() + "/c"))["metadata"]["finalizers"],
              SizeIs(1));
}

TEST_F(LiveDevices, WhatACrashLeftAllocatedIsFreed) {
  add_gang("a", 3);
  Json list;
  ASSERT_TRUE(eventually([&] {
    return (list = Json::parse(cluster->call("GET", claims_path())))["items"].size() == 3;
  }));
  Json& metadata = list["items"][0]["metadata"];
  Json status = Json::parse(
      R"({"allocation": {"devices": {"results": [{"request": "g", "driver": "gpu.nvidia.com", "pool": "n1", "device": "a"}]}},
                                "reservedFor": [{"resource": "pods"}]})");
  for (const char* key : {"name", "uid"})
    status["reservedFor"][0][key] = metadata["ownerReferences"][0][key];
  cluster->call("PATCH", claims_path() + '/' + metadata["name"].get<std::string>() + "/status",
                Json{{"status", status}}.dump());
  platoon = cluster->start_platoon();
  EXPECT_TRUE(eventually([&] { return allocations().empty(); }));
  EXPECT_EQ(cluster->bound(), 0);
}

}  // namespace
}  // namespace platoon::test
