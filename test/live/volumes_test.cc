#include "live/live_test.h"

namespace platoon::test {
namespace {

constexpr const char* kZone = "topology.kubernetes.io/zone";

// Zones z1 and z2 have two nodes each. Of a gang of two, g-0 has a volume in z2, and g-1 the claim
// "scratch". The real controller binds volumes, and the test plays the provisioner.
class GangVolumes : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (!cluster) return;
    controllers = cluster->plane().start_controllers("persistentvolume-binder,ephemeral-volume");
    for (int i = 1; i <= 4; ++i) {
      cluster->add_node('n' + std::to_string(i), 8,
                        R"({"metadata": {"labels": {")" + std::string(kZone) +
                            (i <= 2 ? R"(": "z1"}}})" : R"(": "z2"}}})"));
    }
    cluster->apply(
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: "
        "disk.example.com, volumeBindingMode: WaitForFirstConsumer}");
    add_volume("data", "z2", "storageClassName: ''");
    add_claim("data", "volumeName: data, storageClassName: ''");
    const std::string config = folder.write(
        "config.yaml",
        R"({apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
      profiles: [{pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: )" +
            std::string(timeout()) + "}}]}]}");
    platoon = cluster->start_platoon({"--config=" + config});
  }

  void TearDown() override {
    LiveTest::TearDown();
    if (cluster)
      cluster->plane().kubectl({"delete", "pv,pvc,storageclass", "--all", "-A", "--wait=false"});
  }

  virtual const char* timeout() const { return "600"; }

  void add_volume(const std::string& name, const std::string& zone, const std::string& more) {
    cluster->apply(
        "{apiVersion: v1, kind: PersistentVolume, metadata: {name: " + name + "}, spec: {" + more +
        ", capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, "
        "volumeHandle: " +
        name + "}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " +
        kZone + ", operator: In, values: [" + zone + "]}]}]}}}}");
  }

  void add_claim(const std::string& name, const std::string& more = "storageClassName: late") {
    cluster->apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name +
                   "}, spec: {" + more +
                   ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}");
  }

  void add_gang(
      const std::string& second = R"("persistentVolumeClaim": {"claimName": "scratch"})") {
    int rank = 0;
    for (const std::string& source :
         {std::string(R"("persistentVolumeClaim": {"claimName": "data"})"), second}) {
      cluster->add_pod(
          {"g-" + std::to_string(rank++), 8,
           R"({"metadata": {"labels": {"platoon.sched/group": "g"}, "annotations": {"platoon.sched/min-members": "2"}},
                            "spec": {"volumes": [{"name": "v", )" +
               source + "}]}}"});
    }
  }

  std::string of_scratch(const std::string& path) {
    return cluster->plane().kubectl(
        {"get", "pvc", "scratch", "-n", cluster->ns(), "-o", "jsonpath={.metadata." + path + '}'});
  }
  std::string selected_node() {
    return of_scratch(R"(annotations.volume\.kubernetes\.io/selected-node)");
  }

  TempDir folder;
  std::unique_ptr<Process> controllers;
};

TEST_F(GangVolumes, NoMemberBindsUntilAllClaimsAreBoundAndOthersGoOn) {
  add_claim("scratch");
  add_gang();
  ASSERT_TRUE(eventually([&] { return !selected_node().empty(); }));
  ASSERT_TRUE(says("g-0", "Waiting for persistentvolumeclaim \"scratch\""));
  cluster->add_pod({"other"});
  ASSERT_TRUE(binds("other", 1));
  EXPECT_EQ(cluster->bound("g-"), 0);

  const std::string node = selected_node();
  add_volume("made", node <= "n2" ? "z1" : "z2",
             "storageClassName: late, claimRef: {name: scratch, namespace: " + cluster->ns() +
                 ", uid: " + of_scratch("uid") + '}');
  ASSERT_TRUE(binds("g-", 2));
  EXPECT_EQ(cluster->pods()["g-1"].node, node);
  EXPECT_GE(cluster->pods()["g-0"].node, "n3");
}

TEST_F(GangVolumes, AnEphemeralClaimGetsAVolumeThatExists) {
  add_volume("spare", "z1", "storageClassName: late");
  ASSERT_TRUE(eventually([&] {
    return cluster->plane().kubectl({"get", "pv", "spare", "-o", "jsonpath={.status.phase}"}) ==
           "Available";
  }));
  cluster->call("PATCH", "/api/v1/nodes/n4", R"({"spec": {"unschedulable": true}})");
  add_gang(
      R"("ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": "late", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}})");
  ASSERT_TRUE(binds("g-", 2));
  EXPECT_EQ(cluster->plane().kubectl(
                {"get", "pv", "spare", "-o", "jsonpath={.spec.claimRef.name} {.status.phase}"}),
            "g-1-v Bound");
}

TEST_F(GangVolumes, AMissingClaimIsNamedAndNothingIsHeld) {
  add_gang();
  ASSERT_TRUE(says("g-0", "persistentvolumeclaim \"scratch\" not found"));
  cluster->add_gang("other", 4);
  EXPECT_TRUE(binds("other", 4));
}

class ImpatientGangVolumes : public GangVolumes {
  const char* timeout() const override { return "1"; }
};

TEST_F(ImpatientGangVolumes, AVolumeThatNeverComesIsNamedAndTheSeatsAreGivenUp) {
  add_claim("scratch");
  add_gang();
  ASSERT_TRUE(says("g-0", "timed out: Waiting for persistentvolumeclaim \"scratch\""));
  cluster->add_gang("other", 4);
  EXPECT_TRUE(binds("other", 4));
}

}  // namespace
}  // namespace platoon::test
