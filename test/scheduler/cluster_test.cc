// The cluster by itself: how it counts GPUs, what vendors tell it, and how it checks its tallies.
#include "scheduler/state/cluster.h"

#include <deque>

#include "cluster/objects.h"
#include "scheduler/queue/quota.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

// The nodes n1, with eight GPUs of a device plugin, and n2, with two GPUs for claims.
class BareCluster : public testing::Test {
 protected:
  BareCluster() {
    DeviceSlice slice{.driver = "gpu.nvidia.com", .pool = "n2"};
    for (const char* name : {"0", "1"}) slice.devices.push_back({.name = name, .node = "n2"});
    cluster.observe(ObjectChange::of("n2", std::move(slice)));
    cluster.observe(ObjectChange::of("gpu", DeviceClass{.extended_resource = "nvidia.com/gpu"}));
    n1 = add(labelled(make_node("n1"), "zone", "a"));
    n2 = add(labelled(make_node("n2", 0), "zone", "b"));
  }

  NodeId add(Node node) {
    cluster.describe(node);
    return cluster.set_node(std::move(node));
  }
  Pod& place(NodeId node, Pod pod) {
    Pod& placed = pods.emplace_back(std::move(pod));
    cluster.add_pod(node, placed, cluster.amounts_of(placed.demand));
    return placed;
  }
  void take_off(NodeId node, const Pod& pod) {
    cluster.remove_pod(node, pod, cluster.amounts_of(pod.demand));
  }

  Pod with_gpu_claim(const std::string& name) {
    DeviceClaim claim;
    claim.wish.requests = {{{.name = "gpu", .device_class = "gpu"}}};
    cluster.observe(ObjectChange::of("ml/" + name, std::move(claim)));
    Pod pod = make_pod(name, 0);
    pod.device_claims = {{"gpu", name}};
    return pod;
  }
  Pod with_volume_claim(const std::string& name) {
    cluster.observe(ObjectChange::of(
        "fast", StorageClass{.provisioner = "example.com/csi", .waits_for_consumer = true}));
    cluster.observe(ObjectChange::of("ml/" + name, Claim{.need = {.storage_class = "fast"}}));
    Pod pod = make_pod(name, 0);
    pod.claims = {{name}};
    return pod;
  }
  // It keeps other such pods out of its zone.
  static Pod with_anti_affinity(const std::string& name) {
    Pod pod = labelled(make_pod(name, 0), "app", "db");
    pod.anti_affinity = {{LabelSelector{{{"app", "db"}}}, {"ml"}, std::nullopt, "zone"}};
    return pod;
  }
  // Has the plugins make the tallies that they would for an attempt.
  void ask_about(const Pod& pod) {
    const Pod* const alone = &pod;
    for (ConstraintPlugin* plugin : options.profiles[0].constraints)
      rules.push_back(plugin->constrain({&alone, 1}, cluster));
  }

  SchedulerOptions options = options_from();
  Cluster cluster{options};
  std::deque<Pod> pods;
  std::vector<Constraints> rules;
  NodeId n1;
  NodeId n2;
};

TEST_F(BareCluster, TheChecksumReturnsOnceATrialIsUndoneInAnyOrder) {
  const std::vector<Pod> all = {make_pod("plain", 0, 4), with_gpu_claim("claims"),
                                with_volume_claim("stores"), with_anti_affinity("repels")};
  std::set<uint64_t> sums = {cluster.checksum()};
  const uint64_t before = cluster.checksum();
  for (const Pod& pod : all) {
    ask_about(pod);
    place(n2, pod);
    EXPECT_TRUE(sums.insert(cluster.checksum()).second) << pod.name;
    EXPECT_EQ(cluster.audit(), "");
  }
  for (const Pod& pod : pods) {
    take_off(n2, pod);
    EXPECT_EQ(cluster.audit(), "");
  }
  EXPECT_EQ(cluster.checksum(), before);
}

TEST_F(BareCluster, BothChecksCatchATraceThatATrialLeavesInAPlugin) {
  for (const auto& [pod, words] :
       {std::pair(with_gpu_claim("claims"), "the device ledger counts a pod that is on no node"),
        {with_volume_claim("stores"), "the users of the volume claim ml/stores"},
        {with_anti_affinity("repels"), "affinity term are miscounted by 'zone'"}}) {
    const uint64_t before = cluster.checksum();
    for (ReservePlugin* tally : options.all(&PluginSet::reserves))
      tally->reserve(pod, cluster.state(n2));
    EXPECT_NE(cluster.checksum(), before) << pod.name;
    EXPECT_THAT(cluster.audit(), HasSubstr(words));
    for (ReservePlugin* tally : options.all(&PluginSet::reserves))
      tally->unreserve(pod, cluster.state(n2));
    EXPECT_EQ(cluster.checksum(), before) << pod.name;
    EXPECT_EQ(cluster.audit(), "");
  }
}

TEST_F(BareCluster, BothChecksCatchAPodThatGivesBackLessThanItTook) {
  const uint64_t before = cluster.checksum();
  Pod& pod = place(n1, make_pod("p", 4));
  set_amount(pod.demand.requests, kNvidiaGpu, 3);
  take_off(n1, pod);
  EXPECT_NE(cluster.checksum(), before);
  EXPECT_EQ(cluster.audit(),
            "node n1: nvidia.com/gpu is counted as 1 used, 0 held and 7 free, but its pods make "
            "that 0, 0 and 8");
}

TEST_F(BareCluster, TheAuditCatchesAPodThatIsRelabelledInPlace) {
  ask_about(with_anti_affinity("waits"));
  Pod& pod = place(n1, labelled(make_pod("p", 1), "app", "db"));
  ASSERT_EQ(cluster.audit(), "");
  pod.labels = {{"app", "web"}};
  EXPECT_THAT(cluster.audit(), HasSubstr("a selector matches are miscounted"));
}

TEST_F(BareCluster, TheAuditCatchesADeviceThatIsGivenTwice) {
  place(n2, with_gpu_claim("ours"));
  ASSERT_EQ(cluster.audit(), "");
  DeviceClaim other;
  other.allocation.emplace().grants = {{"gpu", "gpu.nvidia.com", "n2", "0"}};
  cluster.observe(ObjectChange::of("ml/other", std::move(other)));
  EXPECT_EQ(cluster.audit(),
            "the device gpu.nvidia.com/n2/0 is given twice, once to the resourceclaim ml/ours");
}

TEST_F(BareCluster, PassesTheAuditWhileAPodOutlivesItsNode) {
  place(n1, make_pod("plain", 4));
  place(n2, with_gpu_claim("claims"));
  for (const char* name : {"n1", "n2"}) cluster.delete_node(name);
  EXPECT_EQ(cluster.audit(), "");
}

TEST_F(BareCluster, CountsAMigSliceForQueuesOnly) {
  Pod pod = make_pod("p", 1);
  set_claimed_gpus(pod.demand.requests, GpuAmount::from_millis(250));
  set_amount(pod.demand.requests, "nvidia.com/mig-3g.40gb", 2);
  EXPECT_EQ(cluster.gpus_of(pod).millis(), 1250);
  EXPECT_EQ(cluster.quota_gpus(pod.demand.requests).millis(), 1250 + 2 * 428);

  for (const auto& [name, millis] : {std::pair("nvidia.com/mig-7g.80gb", 1000),
                                     {"nvidia.com/mig-1g.10gb.me", 142},
                                     {"nvidia.com/mig-2g.12gb", 500},
                                     {"nvidia.com/mig-1g.5gb.shared", 0},
                                     {"nvidia.com/mig-", 0},
                                     {"example.com/nic", 0}}) {
    EXPECT_EQ(cluster.quota_gpus(Resources{{name, 1}}).millis(), millis) << name;
  }
}

TEST_F(BareCluster, CountsTheGpusThatAClassServesOnce) {
  const Node& served = cluster.state(n2).node();
  ASSERT_EQ(amount_of(served.allocatable, kNvidiaGpu), 2);
  QuotaKeys keys(cluster);
  EXPECT_EQ(amount_in(keys.charges_of(served), keys.key_of(kNvidiaGpu)), 2000);
  EXPECT_EQ(cluster.state(n2).gpu_capacity(), 2);
  EXPECT_EQ(amount_in(keys.charges_of(cluster.state(n1).node()), keys.key_of(kNvidiaGpu)), 8000);
}

TEST_F(BareCluster, ReadsTheLabelsOfVendors) {
  for (const auto& [key, noun] : {std::pair("example.com/rack", "rack"),
                                  {"nvidia.com/gpu.clique", "NVLink domain"},
                                  {"oci.oraclecloud.com/rdma.local_block_id", "local block"},
                                  {"topology.k8s.aws/network-node-layer-2", "layer-2 domain"}}) {
    EXPECT_EQ(cluster.level_noun(key), noun);
  }
  const NodeId lost = add(labelled(make_node("lost"), "zone", "no-imds-data"));
  EXPECT_EQ(cluster.domain_name(lost, "zone"), "");
  EXPECT_EQ(cluster.domain_name(n1, "zone"), "a");
  const NodeId amd = add(labelled(make_node("amd"), "amd.com/gpu.product-name", "MI300X"));
  EXPECT_EQ(cluster.state(amd).node().gpu_model, "MI300X");
}

TEST(GpuAmount, RoundsOnlyWhenAsked) {
  const GpuAmount gpus = GpuAmount::whole(2) - GpuAmount::from_millis(500);
  EXPECT_EQ(std::pair(gpus.floor(), gpus.ceil()), std::pair(int64_t{1}, int64_t{2}));
  EXPECT_EQ(std::pair((-gpus).floor(), (-gpus).ceil()), std::pair(int64_t{-2}, int64_t{-1}));
  EXPECT_TRUE(gpus > 1 && gpus < 2 && gpus * 2 == 3);
}

TEST(Profiles, ShareOneDeviceLedger) {
  const std::string off = "plugins: {multiPoint: {disabled: [{name: DynamicResources}]}}";
  const SchedulerOptions three = options_from("profiles: [{schedulerName: a, " + off +
                                              "}, {schedulerName: b}, {schedulerName: c}]");
  const DeviceTracker* ledger = Cluster(three).devices();
  ASSERT_NE(ledger, nullptr);
  EXPECT_EQ(three.profiles[0].devices, nullptr);
  EXPECT_EQ(three.profiles[1].devices, ledger);
  EXPECT_EQ(three.profiles[2].devices, ledger);
  EXPECT_EQ(Cluster(options_from("profiles: [{" + off + "}]")).devices(), nullptr);
}

}  // namespace
}  // namespace platoon::test
