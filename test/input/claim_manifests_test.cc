// Resource claims that come from other objects, or in older forms.
#include "input/manifests.h"

namespace platoon::test {
namespace {

// A node with one device of that class.
std::string one_device(const std::string& device_class, const std::string& version = "v1",
                       const std::string& fields = "") {
  return nodes_in_racks("a") +
         manifest("resource.k8s.io/" + version, "DeviceClass", "", "", "", device_class) +
         manifest("resource.k8s.io/" + version, "ResourceSlice",
                  "driver: d, nodeName: a0, pool: {name: p}, devices: [{" + fields + " name: x}]");
}

const std::string kUsesTemplate = "resourceClaims: [{name: c, resourceClaimTemplateName: w}]";

std::string claiming_pod(const std::string& name, const std::string& more = "") {
  return manifest("v1", "Pod", more + kUsesTemplate + ", containers: [{name: c}]", "", "", name);
}

TEST(ClaimManifests, OlderVersionsAreConverted) {
  for (const auto& [version, memory] :
       {std::pair("v1beta1", "{value: 80Gi}"), {"v1alpha3", "80Gi"}}) {
    const std::string text =
        one_device("gpu", version, fmt::format("basic: {{capacity: {{memory: {}}}}},", memory)) +
        manifest(fmt::format("resource.k8s.io/{}", version), "ResourceClaimTemplate",
                 "spec: {devices: {requests: [{name: r, deviceClassName: gpu, selectors: [{cel: "
                 "{expression: \"device.capacity['d'].memory == quantity('80Gi')\"}}]}]}}");
    EXPECT_EQ(Expanded(text + claiming_pod("p") + claiming_pod("q")).racks(), "a-") << version;
  }
}

TEST(ClaimManifests, APodInTheOldestFormIsToldSo) {
  EXPECT_THAT(simulated(kNode + manifest("v1", "Pod",
                                         "containers: [{name: c}], resourceClaims: [{name: gpu, "
                                         "source: {resourceClaimName: x}}]")),
              HasSubstr("has neither resourceClaimName nor resourceClaimTemplateName"));
}

TEST(ClaimManifests, AComputeDomainStandsForItsTemplate) {
  EXPECT_EQ(Expanded(one_device("compute-domain-default-channel.nvidia.com") + claiming_pod("p") +
                     manifest("resource.nvidia.com/v1beta1", "ComputeDomain",
                              "channel: {resourceClaimTemplate: {name: w}}", "", "", "d"))
                .object<DeviceClaimTemplate>("default/w")
                .wish.requests.at(0)
                .at(0)
                .device_class,
            "compute-domain-default-channel.nvidia.com");
}

class GroupClaim : public testing::Test {
 protected:
  static std::string group(const std::string& claims) {
    const std::string member = "schedulingGroup: {podGroupName: g}, ";
    return one_device("gpu") + claiming_pod("p", member) + claiming_pod("q", member) +
           manifest("resource.k8s.io/v1", "ResourceClaimTemplate",
                    "spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}") +
           manifest("scheduling.k8s.io/v1beta1", "PodGroup",
                    "schedulingPolicy: {gang: {minCount: 2}}, " + claims, "uid: u,", "", "g");
  }

  static std::string claim_of_group(const std::string& uid, const std::string& status = "") {
    return manifest("resource.k8s.io/v1", "ResourceClaim",
                    "devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}",
                    "annotations: {resource.kubernetes.io/pod-claim-name: c}, ownerReferences: "
                    "[{kind: PodGroup, name: g, controller: true, uid: " +
                        uid + "}],",
                    status, "g-random");
  }

  static Simulation run(const std::string& text) {
    return simulate(Expanded(text).snapshot, options_from());
  }
};

TEST_F(GroupClaim, IsSharedAndReservedForTheGroup) {
  EXPECT_EQ(Expanded(group("")).racks(), "--");
  const Simulation result = run(group(kUsesTemplate));
  ASSERT_THAT(result.placements, SizeIs(2));
  EXPECT_THAT(result.placements[1].devices, SizeIs(1));
  ASSERT_THAT(result.claims, SizeIs(1));
  const std::vector<DeviceConsumer>& consumers = result.claims[0].as<DeviceClaim>()->consumers;
  ASSERT_THAT(consumers, SizeIs(1));
  EXPECT_EQ(consumers[0].api_group + ' ' + consumers[0].resource + ' ' + consumers[0].uid,
            "scheduling.k8s.io podgroups u");
}

TEST_F(GroupClaim, OneThatExistsIsUsed) {
  const Simulation result = run(group(kUsesTemplate) + claim_of_group("u"));
  ASSERT_THAT(result.claims, SizeIs(1));
  EXPECT_EQ(result.claims[0].key, "default/g-random");
}

TEST_F(GroupClaim, IsFreedWhileTheWholeGroupWaits) {
  const std::string elsewhere =
      "status: {reservedFor: [{apiGroup: scheduling.k8s.io, resource: podgroups, name: g, uid: "
      "u}], "
      "allocation: {nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: gone, operator: "
      "Exists}]}]}}},";
  EXPECT_EQ(Expanded(group(kUsesTemplate) + claim_of_group("u", elsewhere)).racks(), "aa");
}

}  // namespace
}  // namespace platoon::test
