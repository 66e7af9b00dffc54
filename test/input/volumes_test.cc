// Volumes and quotas, offline.
#include <fmt/core.h>
#include "input/simulated.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::string nodes(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) {
    text += fmt::format(
        "{{kind: Node, metadata: {{name: n{0}, labels: {{kubernetes.io/hostname: n{0}}}}}, "
        "status: {{allocatable: {{cpu: 8, pods: 9, nvidia.com/gpu: 8}}}}}}\n---\n",
        i);
  }
  return text;
}

std::string job(int members, int gpus, const std::string& spec) {
  const std::string count = std::to_string(members);
  return "{kind: Job, metadata: {name: g}, spec: {parallelism: " + count +
         ", template: {metadata: {annotations: {platoon.sched/min-members: " + count +
         "}}, spec: {containers: [{resources: {limits: {nvidia.com/gpu: " + std::to_string(gpus) +
         "}}}], " + spec + "}}}}\n---\n";
}

std::string storage_class(const std::string& provisioner) {
  return "{kind: StorageClass, metadata: {name: c, annotations: "
         "{storageclass.kubernetes.io/is-default-class: 'true'}}, volumeBindingMode: "
         "WaitForFirstConsumer, provisioner: " +
         provisioner + "}\n---\n";
}

std::string volume(const std::string& name, const std::string& hosts) {
  return "{kind: PersistentVolume, metadata: {name: " + name +
         "}, spec: {storageClassName: c, capacity: {storage: 1Gi}, nodeAffinity: {required: "
         "{nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, "
         "values: [" +
         hosts + "]}]}]}}}}\n---\n";
}

std::string claim(const std::string& mode) {
  return "{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [" + mode +
         "]}}\n---\n";
}

const std::string kEphemeral =
    "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {resources: {requests: {storage: "
    "1Gi}}}}}}]";
const std::string kShared = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";

TEST(Volumes, NoVolumeServesTwoMembers) {
  for (const char* hosts : {"n2", "n2, n3"}) {
    const std::string cluster = nodes(3) + storage_class("kubernetes.io/no-provisioner") +
                                volume("a", hosts) + volume("b", hosts);
    EXPECT_THAT(simulated(cluster + job(3, 1, kEphemeral), false), HasSubstr("2 of 3 pods fit"))
        << hosts;
    EXPECT_THAT(simulated(cluster + volume("c", "n1") + job(3, 1, kEphemeral), false),
                HasSubstr("3      n1, n2 "))
        << hosts;
  }
}

TEST(Volumes, MembersOnSeveralNodesCanShareAClaimThatIsStillOpen) {
  const std::string gang = nodes(3) + claim("ReadWriteMany") + job(2, 8, kShared);
  EXPECT_THAT(simulated(gang + storage_class("nfs.example.com"), false),
              HasSubstr("Pods placed: 2"));
  EXPECT_THAT(simulated(gang + storage_class("kubernetes.io/no-provisioner") +
                            "{kind: PersistentVolume, metadata: {name: a}, spec: "
                            "{storageClassName: c, accessModes: [ReadWriteMany]}}",
                        false),
              HasSubstr("Pods placed: 2"));
}

TEST(Volumes, OnlyOneMemberGetsAClaimForOnePod) {
  EXPECT_THAT(
      simulated(nodes(2) + storage_class("x") + claim("ReadWriteOncePod") + job(2, 1, kShared),
                false),
      AllOf(HasSubstr("1 of 2"), HasSubstr("ReadWriteOncePod")));
}

TEST(Volumes, AnAttachLimitCountsEachMembersVolume) {
  const std::string limit =
      "{kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: x, allocatable: {count: "
      "2}}]}}\n---\n";
  const std::string cluster = nodes(1) + storage_class("x") + limit;
  EXPECT_THAT(simulated(cluster + job(3, 1, kEphemeral), false), HasSubstr("2 of 3 pods fit"));
  EXPECT_THAT(simulated(cluster + claim("ReadWriteMany") + job(3, 1, kShared), false),
              HasSubstr("Pods placed: 3"));
}

TEST(ResourceQuota, RefusesThePodsBeyondIt) {
  const auto quota = [](const std::string& more) {
    return "{kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.nvidia.com/gpu: "
           "4}" +
           more + "}\n---\n";
  };
  const std::string cluster = nodes(1) + job(2, 2, "");
  const std::string running =
      "{kind: Pod, metadata: {name: p}, spec: {nodeName: n1, containers: [{resources: {limits: "
      "{nvidia.com/gpu: 1}}}]}}\n---\n";
  EXPECT_THAT(simulated(cluster + quota("}"), false), HasSubstr("Pods placed: 2"));
  EXPECT_THAT(simulated(cluster + running + quota("}"), false),
              AllOf(HasSubstr("Pods placed: 0"), HasSubstr("WaitingForQuota"),
                    HasSubstr("used: requests.nvidia.com/gpu=3")));
  EXPECT_THAT(
      simulated(cluster + running + quota("}, status: {used: {requests.nvidia.com/gpu: 2}}"),
                false),
      HasSubstr("used: requests.nvidia.com/gpu=4"));
  EXPECT_THAT(simulated(cluster + running + quota(", scopes: [Terminating]}"), false),
              HasSubstr("Pods placed: 2"));
}

}  // namespace
}  // namespace platoon::test
