// Rules of newer releases than the packaged control planes, which the differential test cannot see.
#include "cluster/world.h"
#include "codec/convert.h"
#include "input/manifests.h"

namespace platoon::test {
namespace {

std::string node_with(const std::string& spec, const std::string& status = "",
                      const std::string& name = "n1") {
  return fmt::format(
      "{{kind: Node, metadata: {{name: {}, labels: {{kubernetes.io/os: linux}}}}, spec: {{{}}}, "
      "status: {{capacity: {{pods: 9, cpu: 8}}, {}}}}}\n---\n",
      name, spec, status);
}

std::string pod_with(const std::string& spec, const std::string& status = "") {
  const std::string containers =
      spec.find("containers:") == std::string::npos ? "containers: [{name: c}], " : "";
  return fmt::format("{{kind: Pod, metadata: {{name: p}}, spec: {{{}{}}}, status: {{{}}}}}\n---\n",
                     containers, spec, status);
}

// The pod's node, or why it waits.
std::string fate(const std::string& yaml) {
  World world;
  world.add_yaml(yaml);
  return world.run() == 1 ? world.node_of("p") : world.message("p");
}

TEST(NewerRules, TolerationsCompareCanonicalNumbers) {
  const struct {
    const char* taint;
    const char* op;
    const char* bound;
    bool is_tolerated;
  } cases[] = {{"950", "Gt", "900", true},   {"900", "Gt", "900", false},
               {"1000", "Lt", "900", false}, {"80", "Lt", "900", true},
               {"900", "Lt", "900", false},  {"0", "Gt", "-1", true},
               {"0950", "Gt", "900", false}, {"950", "Gt", "+9", false},
               {"", "Lt", "1", false},       {"99999999999999999999", "Gt", "1", false},
               {"950", "Ge", "900", false}};
  for (const auto& [taint, op, bound, is_tolerated] : cases) {
    EXPECT_THAT(fate(node_with(fmt::format("taints: [{{key: k, value: '{}', effect: NoSchedule}}]",
                                           taint)) +
                     pod_with(fmt::format("tolerations: [{{key: k, operator: {}, value: '{}'}}]",
                                          op, bound))),
                HasSubstr(is_tolerated ? "n1" : "untolerated taint"))
        << taint << ' ' << op << ' ' << bound;
  }
}

TEST(NewerRules, APodGoesOnlyWhereItsFeaturesAreDeclared) {
  const std::string rule = "[{name: c, restartPolicyRules: [{action: RestartAllContainers}]}]";
  for (const auto& [feature, spec] : std::vector<std::pair<std::string, std::string>>{
           {"RestartAllContainersOnContainerExits", "containers: " + rule},
           {"RestartAllContainersOnContainerExits", "initContainers: " + rule},
           {"UserNamespacesHostNetworkSupport", "hostNetwork: true, hostUsers: false"},
           {"VolumeBindMountOptions",
            "containers: [{volumeMounts: [{name: v, bindMountOptions: [noexec]}]}]"}}) {
    const std::string without = node_with("", "declaredFeatures: [Other]") + pod_with(spec);
    EXPECT_THAT(fate(without), HasSubstr("required features: " + feature));
    const std::string with = node_with("", "declaredFeatures: [Z, " + feature + ", A]", "n2");
    EXPECT_EQ(fate(without + with), "n2");
  }
  for (const char* spec : {"hostNetwork: true", "hostUsers: false",
                           "containers: [{restartPolicyRules: [{action: Restart}]}]"})
    EXPECT_EQ(fate(node_with("") + pod_with(spec)), "n1") << spec;
}

TEST(NewerRules, APodAvoidsAKubeletThatIsCertainToRejectIt) {
  EXPECT_EQ(fate(node_with("") + pod_with("os: {name: linux}")), "n1");
  EXPECT_THAT(fate(node_with("") + pod_with("os: {name: windows}")),
              HasSubstr("another operating system"));
  EXPECT_EQ(fate(node_with("") + node_with("", "features: {supplementalGroupsPolicy: true}", "n2") +
                 pod_with("securityContext: {supplementalGroupsPolicy: Strict}")),
            "n2");
}

TEST(NewerRules, ABoundPodCountsForWhatItStillHolds) {
  const std::string small = "containers: [{name: c, resources: {requests: {cpu: 1}}}]";
  const std::string pod_level = small + ", resources: {requests: {cpu: 4}}";
  const std::string infeasible = "conditions: [{type: PodResizePending, reason: Infeasible}], ";
  const std::string claims = "nodeAllocatableResourceClaimStatuses: ";
  const struct {
    std::string spec;
    std::string status;
    int cpus;
  } cases[] = {
      {pod_level, "resources: {requests: {cpu: 7}}, allocatedResources: {cpu: 4}", 7},
      {pod_level, "resources: {requests: {cpu: 2}}, allocatedResources: {cpu: 6}", 6},
      {pod_level, "resources: {requests: {cpu: 2}}, allocatedResources: {cpu: 2}", 4},
      {pod_level, infeasible + "resources: {requests: {cpu: 2}}, allocatedResources: {cpu: 3}", 3},
      {pod_level + ", overhead: {cpu: 1}", "resources: {requests: {cpu: 7}}", 8},
      {small, "containerStatuses: [{name: c, allocatedResources: {cpu: 5}}]", 5},
      {"containers: [{name: c, resources: {requests: {cpu: 99}}}]",
       "resize: Infeasible, containerStatuses: [{name: c, allocatedResources: {cpu: 2}}]", 2},
      {small + ", initContainers: [{name: i}]",
       "initContainerStatuses: [{name: i, resources: {requests: {cpu: 3}}}]", 3},
      {small, claims + "[{resources: {cpu: 4}}]", 5},
      {small,
       claims + "[{containers: [a, b], mapping: [{name: cpu, quantity: 10}], "
                "overhead: [{name: cpu, perPod: 1, perContainer: 2}]}]",
       16},
      {pod_level, claims + "[{resources: {cpu: 2}}]", 4}};
  for (const auto& [spec, status, cpus] : cases) {
    EXPECT_EQ(Expanded(node_with("") + pod_with(spec + ", nodeName: n1", status)).size("p").first,
              1000 * cpus)
        << spec << " / " << status;
  }
}

TEST(NewerRules, TheKubeletsMessageTellsARejectionFromALaterEnd) {
  const auto rejection = [](const std::string& status) {
    api::Pod pod;
    pod.mutable_status()->set_phase("Failed");
    pod.mutable_status()->set_reason(status.substr(0, status.find(' ')));
    pod.mutable_status()->set_message(status.substr(status.find(' ') + 1));
    return to_model(pod).value.rejection;
  };
  EXPECT_EQ(rejection("OfALaterRelease Pod was rejected: no"), "OfALaterRelease");
  EXPECT_EQ(rejection("Evicted Pod was rejected: The node had condition"), "Evicted");
  EXPECT_EQ(rejection("Evicted The node was low on resource: memory."), "");
  EXPECT_EQ(rejection("DeadlineExceeded Pod was active too long"), "");
}

TEST(NewerRules, AVolumeWaitsForADriverThatAsksForIt) {
  const auto cluster = [](bool prevents, const std::string& more) {
    return node_with("") + node_with("", "", "n2") + more +
           fmt::format(
               "{{kind: CSIDriver, metadata: {{name: disk.csi.azure.com}}, "
               "spec: {{preventPodSchedulingIfMissing: {}}}}}\n---\n",
               prevents) +
           pod_with("volumes: [{name: v, azureDisk: {diskURI: a}}]");
  };
  const auto installed = [](const std::string& limit) {
    return "{kind: CSINode, metadata: {name: n2}, spec: {drivers: [{name: disk.csi.azure.com, " +
           limit + "}]}}\n---\n";
  };
  EXPECT_EQ(fate(cluster(false, "")), "n1");
  EXPECT_THAT(fate(cluster(true, "")), HasSubstr("didn't have the CSI driver disk.csi.azure.com"));
  EXPECT_EQ(fate(cluster(true, installed(""))), "n2");
  EXPECT_THAT(fate(cluster(true, installed("allocatable: {count: 0}"))),
              HasSubstr("exceed max volume count"));
}

TEST(NewerRules, AnImageVolumeDrawsItsPodToTheNodeThatHasIt) {
  EXPECT_EQ(
      fate(node_with("") +
           node_with("", "images: [{names: ['weights:latest'], sizeBytes: 900000000}]", "n2") +
           pod_with("volumes: [{name: v, image: {reference: weights}}]")),
      "n2");
}

}  // namespace
}  // namespace platoon::test
