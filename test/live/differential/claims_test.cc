// platoon's allocator against the real kube-scheduler's. PLATOON_VERDICTS sets how many to compare,
// and PLATOON_GATES=0 leaves the feature gates off.
#include "live/differential/claim_generator.h"
#include "live/differential/engine.h"
#include "live/differential/generator.h"
#include "live/differential/witness.h"
#include "live/live_test.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr int kClaimProbes = 30;

std::vector<std::string> gates(bool has_shares) {
  return {scheduling_gates() + (has_shares ? "DRAConsumableCapacity=true" : "")};
}

struct Probe {
  std::string asks;  // Its node, its limits and the specs of its claims.
  Leeway leeway;
};

// By uid.
std::map<std::string, Probe> add_claim_probes(LiveCluster& cluster, ClaimGenerator& generator) {
  std::map<std::string, Probe> probes;
  for (int i = 0; i < kClaimProbes; ++i) {
    Json pod = Json::parse(R"({"spec": {"containers": [{"name": "c", "image": "train"}]}})");
    Leeway leeway;
    const Json limits = pod["spec"]["containers"][0]["resources"]["limits"] =
        generator.limits(leeway);
    Json specs;
    const int count = limits.empty() ? (i % 5 == 0 ? 2 : 1) : i % 2;
    for (int claims = count; claims > 0; --claims) {
      const std::string name = 'c' + std::to_string(i) + '-' + std::to_string(claims);
      specs.push_back(generator.add_claim(name, count == 1 && limits.empty(), leeway));
      pod["spec"]["resourceClaims"].push_back({{"name", name}, {"resourceClaimName", name}});
    }
    for (int n = 1; n <= ClaimGenerator::kNodes; ++n) {
      const std::string node = 'n' + std::to_string(n);
      pod["metadata"]["name"] = "probe-" + std::to_string(i) + '-' + node;
      const Json made = Json::parse(
          cluster.call("POST", cluster.pods_path(), Generator::pinned(pod, node).dump()));
      const bool is_served_twice =
          count > 0 && limits.contains("nvidia.com/gpu") && generator.has_plugin(node);
      probes[made["metadata"]["uid"]] = {
          Json{{"node", node}, {"limits", limits}, {"claims", specs}}.dump(),
          {leeway.may_accept || is_served_twice, leeway.may_refuse || generator.lacks_slice(node)}};
    }
  }
  return probes;
}

class ClaimsDifferential : public LiveTest {
 protected:
  void SetUp() override {
    REQUIRE_CONTROL_PLANE();
    if (minor_version() < 34) GTEST_SKIP() << "resource.k8s.io/v1 needs Kubernetes 1.34";
    if (!has_gates) return LiveTest::SetUp();
    static ControlPlane gated(with_gated_apis(gates(true)[0]));
    cluster.emplace(gated);
  }

  const bool has_gates = setting("PLATOON_GATES", 1) != 0;
};

TEST_F(ClaimsDifferential, TheSameClaimsAreSatisfiable) {
  cluster->call("PATCH", "/api/v1/namespaces/" + cluster->ns(),
                R"({"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})");
  Witness witness;
  Engine engine(cluster->plane().client(), "");
  const int wanted = setting("PLATOON_VERDICTS", 400);
  Verdicts verdicts;
  for (int seed = setting("PLATOON_SEED", 0); verdicts.total() < wanted; ++seed) {
    ClaimGenerator generator(*cluster, seed, has_gates);
    const std::map<std::string, Probe> probes = add_claim_probes(*cluster, generator);
    const auto theirs = cluster->plane().start_kube_scheduler(
        witness.config(), has_gates ? gates(generator.has_shares()) : std::vector<std::string>());
    engine.catch_up();
    for (const auto& [uid, probe] : probes) {
      ASSERT_NO_FATAL_FAILURE(engine.await_verdict(uid));
      EXPECT_TRUE(verdicts.compare(engine.feasible(uid), witness.feasible(uid), probe.leeway))
          << "PLATOON_SEED=" << seed << ' ' << probe.asks << '\n'
          << engine.verdicts[uid];
    }
  }
  std::cout << verdicts.accepted << " satisfiable, " << verdicts.refused << " not, "
            << verdicts.one_sided << " one-sided\n";
  EXPECT_GT(std::min(verdicts.accepted, verdicts.refused), wanted / 5);
}

TEST_F(ClaimsDifferential, TheServerTakesTheClaimOfAnInitContainerThatReusesDevices) {
  if (!has_gates) GTEST_SKIP() << "extended resources need their gate";
  cluster->add_node("n1", 0);
  cluster->apply(
      R"({apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1}, spec: {nodeName: n1,
  driver: gpu.nvidia.com, pool: {name: n1, resourceSliceCount: 1}, devices: [{name: a}, {name: b}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {schedulerName: platoon,
  initContainers: [{name: check, image: i, resources: &two {limits: {deviceclass.resource.kubernetes.io/gpu: 2}}}],
  containers: [{name: main, image: i, resources: *two}]}})");
  platoon = cluster->start_platoon();
  EXPECT_TRUE(binds("p", 1));
  EXPECT_EQ(cluster->plane().kubectl(
                {"get", "pod", "p", "-n", cluster->ns(), "-o",
                 "jsonpath={.status.extendedResourceClaimStatus.requestMappings[*].requestName}"}),
            "container-1-request-0 container-1-request-0");
  cluster->plane().kubectl({"delete", "resourceslices,deviceclasses", "--all"});
}

}  // namespace
}  // namespace platoon::test
