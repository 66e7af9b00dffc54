// The scheduler under the chart's own ServiceAccount, so that a missing permission fails.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "codec/kinds.h"
#include "deploy/deploy_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Permissions : public DeployTest {
 protected:
  bool may(std::string_view verb, std::string_view group, std::string_view resource,
           std::string_view subresource = "") {
    const Json review = {{"spec",
                          {{"user", "system:serviceaccount:" + release->ns() + ":platoon"},
                           {"resourceAttributes",
                            {{"verb", verb},
                             {"group", group},
                             {"resource", resource},
                             {"subresource", subresource}}}}}};
    return Json::parse(cluster->call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                     review.dump()))["status"]["allowed"];
  }

  // Waits until the object, as JSON, holds `text`.
  [[nodiscard]] bool holds(const std::string& path, const std::string& text) {
    return eventually([&] { return cluster->call("GET", path).find(text) != std::string::npos; });
  }

  void expect_group_statuses() {
    for (const char* version : {"scheduling.x-k8s.io/v1alpha1", "scheduling.volcano.sh/v1beta1",
                                "scheduling.run.ai/v2alpha2"}) {
      cluster->call("POST", fmt::format("/apis/{}/namespaces/{}/podgroups", version, cluster->ns()),
                    Json{{"apiVersion", version},
                         {"kind", "PodGroup"},
                         {"metadata", {{"name", "g"}}},
                         {"spec", {{"minMember", 1}}}}
                        .dump());
    }
    cluster->add_pod(
        {"g-0", 0, R"({"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "g"}}})"});
    cluster->add_pod({"g-1", 9, R"({"metadata": {"annotations": {"pod-group-name": "g"}}})"});
    cluster->add_pod({"g-2", 0, R"({"spec": {"schedulerName": "volcano"},
      "metadata": {"annotations": {"scheduling.k8s.io/group-name": "g"}}})"});
    EXPECT_TRUE(binds("g-", 2));
    const std::string group = "/namespaces/" + cluster->ns() + "/podgroups/g";
    EXPECT_TRUE(holds("/apis/scheduling.x-k8s.io/v1alpha1" + group, R"("phase":"Scheduling")"));
    EXPECT_TRUE(holds("/apis/scheduling.volcano.sh/v1beta1" + group, R"("phase":"Running")"));
    EXPECT_TRUE(holds("/apis/scheduling.run.ai/v2alpha2" + group, "UnschedulableOnNodePool"));
    EXPECT_TRUE(may("patch", "scheduling.k8s.io", "compositepodgroups", "status"));
  }

  void expect_preemption() {
    cluster->add_pod({"low"});
    ASSERT_TRUE(binds("low", 1));
    EXPECT_TRUE(eventually([&] { return !cluster->events("low", "Scheduled").empty(); }));
    cluster->add_pod({"high", 8, R"({"spec": {"priorityClassName": "system-cluster-critical"}})"});
    ASSERT_TRUE(eventually([&] { return cluster->pods()["low"].terminating; }));
    EXPECT_TRUE(holds(cluster->pods_path() + "/high", R"("nominatedNodeName":"n1")"));
    cluster->delete_pod("low");
    EXPECT_TRUE(binds("high", 1));
  }

  // One claim gets the volume that exists, and the other a node for its provisioner.
  void expect_volume_writes() {
    cluster->apply(R"(
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late},
 provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: spare},
 spec: {storageClassName: late, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
        csi: {driver: disk.example.com, volumeHandle: spare}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: small}, spec:
 {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: large}, spec:
 {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 9Gi}}}})");
    cluster->call("PATCH", "/api/v1/persistentvolumes/spare/status",
                  R"({"status": {"phase": "Available"}})");
    cluster->add_pod({"stateful", 0, R"({"spec": {"volumes": [
      {"name": "a", "persistentVolumeClaim": {"claimName": "small"}},
      {"name": "b", "persistentVolumeClaim": {"claimName": "large"}}]}})"});
    EXPECT_TRUE(holds("/api/v1/persistentvolumes/spare", R"("name":"small")"));
    EXPECT_TRUE(holds("/api/v1/namespaces/" + cluster->ns() + "/persistentvolumeclaims/large",
                      R"(selected-node":"n1")"));
  }

  void expect_claim_writes() {
    cluster->apply(R"(
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: any}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1},
 spec: {driver: nic.example.com, nodeName: n1, pool: {name: n1, resourceSliceCount: 1}, devices: [{name: a}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: nic},
 spec: {devices: {requests: [{name: r, exactly: {deviceClassName: any}}]}}})");
    cluster->add_pod(
        {"wired", 0,
         R"({"spec": {"resourceClaims": [{"name": "c", "resourceClaimName": "nic"}]}})"});
    EXPECT_TRUE(binds("wired", 1));
  }
};

TEST_F(Permissions, TwoReplicasMakeEveryKindOfWrite) {
  const std::string kind = "PodGroup";
  cluster->apply(crd("scheduling.x-k8s.io", "v1alpha1", kind, "podgroups") + "---\n" +
                 crd("scheduling.volcano.sh", "v1beta1", kind, "podgroups", false) + "---\n" +
                 crd("scheduling.run.ai", "v2alpha2", kind, "podgroups"));
  install("{schedulerNames: [platoon, volcano], writeVolcanoStatus: true, log: {format: json}}");
  cluster->add_nodes(1);
  start_both();
  expect_volume_writes();
  expect_claim_writes();
  expect_preemption();
  expect_group_statuses();

  for (const Process* replica : {platoon.get(), standby.get()}) {
    std::istringstream log(replica->errors());
    for (std::string line; std::getline(log, line);) {
      EXPECT_TRUE(Json::accept(line)) << line;
      EXPECT_THAT(line, Not(HasSubstr("HTTP 403")));
    }
  }
  EXPECT_THAT(standby->errors(), Not(HasSubstr("binding")));
  EXPECT_THAT(cluster->call("GET", "/metrics"),
              AllOf(HasSubstr(R"(flow_schema="platoon-lease",priority_level="leader-election")"),
                    HasSubstr(R"(flow_schema="platoon",priority_level="workload-high")")));
}

TEST_F(Permissions, TheRightsToProvisionComeWithAClassAndAreEnough) {
  cluster->apply(crd("autoscaling.x-k8s.io", "v1", "ProvisioningRequest", "provisioningrequests"));
  install("pluginConfig: [{name: Provisioning, args: {className: atomic}}]");
  platoon = release->start();
  cluster->add_gang("g", 2);
  EXPECT_TRUE(holds(cluster->pods_path() + "/g-1", "consume-provisioning-request"));
  cluster->add_node("n1");
  EXPECT_TRUE(holds("/api/v1/nodes/n1", "scale-down-disabled"));
  cluster->add_node("n2");
  EXPECT_TRUE(holds("/api/v1/namespaces/" + cluster->ns() + "/podtemplates", R"("items":[])"));
  EXPECT_THAT(platoon->errors(), Not(HasSubstr("HTTP 403")));

  release->upgrade("pluginConfig: [{name: Provisioning, args: {}}]");
  EXPECT_TRUE(eventually([&] { return !may("patch", "", "nodes"); }));
  EXPECT_FALSE(may("create", "", "podtemplates"));
}

TEST_F(Permissions, CoverOnlyTheLeadersOwnConfigMaps) {
  install();
  const auto may_use = [&](const char* verb, const std::string& name) {
    const Json review = {{"spec",
                          {{"user", "system:serviceaccount:" + release->ns() + ":platoon"},
                           {"resourceAttributes",
                            {{"verb", verb},
                             {"resource", "configmaps"},
                             {"namespace", release->ns()},
                             {"name", name}}}}}};
    return Json::parse(cluster->call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                     review.dump()))["status"]["allowed"] == true;
  };
  for (const char* name : {"node-history", "moves", "view", "usage", "usage-00", "usage-13"}) {
    const std::string own = std::string("platoon-") + name;
    EXPECT_TRUE(eventually([&] { return may_use("get", own) && may_use("update", own); })) << own;
    EXPECT_FALSE(may_use("delete", own)) << own;
  }
  EXPECT_FALSE(may_use("update", "platoon-usage-14"));
  EXPECT_FALSE(may_use("update", "platoon"));
}

TEST_F(Permissions, CoverEveryWatchedKindAndADryRunMayNotWrite) {
  install();
  for (const ObjectKind& kind : object_kinds()) {
    for (const char* verb : {"list", "watch"})
      EXPECT_TRUE(may(verb, kind.group, kind.plural)) << kind.plural << '.' << kind.group;
  }
  EXPECT_TRUE(may("patch", "resource.k8s.io", "resourceclaims", "status"));
  EXPECT_FALSE(may("patch", "scheduling.volcano.sh", "podgroups"));
  EXPECT_FALSE(may("delete", "", "pods"));
  EXPECT_FALSE(may("patch", "", "nodes"));
  EXPECT_FALSE(may("list", "", "secrets"));
  EXPECT_FALSE(may("update", "coordination.k8s.io", "leases"));

  release->upgrade("dryRun: true");
  EXPECT_TRUE(eventually([&] { return !may("create", "", "pods", "binding"); }));
  cluster->add_nodes(1);
  cluster->add_pod({"p"});
  platoon = release->start();
  EXPECT_TRUE(platoon->logs("would bind " + cluster->ns() + "/p"));
}

}  // namespace
}  // namespace platoon::test
