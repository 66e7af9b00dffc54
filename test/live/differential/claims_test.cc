// platoon's allocator against the real kube-scheduler's. PLATOON_VERDICTS sets how many to compare.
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

std::string gates(bool has_shares) {
  return std::string("--feature-gates=DRAPartitionableDevices=true,DRADeviceTaints=true") +
         (has_shares ? ",DRAConsumableCapacity=true" : "");
}

// By uid, the node that each probe is pinned to and the specs of its claims.
std::map<std::string, Json> add_claim_probes(LiveCluster& cluster, ClaimGenerator& generator) {
  std::map<std::string, Json> probes;
  for (int i = 0; i < kClaimProbes; ++i) {
    Json pod = Json::parse(R"({"spec": {"containers": [{"name": "c", "image": "train"}]}})");
    Json specs;
    const bool is_alone = i % 5 != 0;
    for (int claims = is_alone ? 1 : 2; claims > 0; --claims) {
      const std::string name = 'c' + std::to_string(i) + '-' + std::to_string(claims);
      specs.push_back(generator.add_claim(name, is_alone));
      pod["spec"]["resourceClaims"].push_back({{"name", name}, {"resourceClaimName", name}});
    }
    for (int n = 1; n <= ClaimGenerator::kNodes; ++n) {
      const std::string node = 'n' + std::to_string(n);
      pod["metadata"]["name"] = "probe-" + std::to_string(i) + '-' + node;
      const Json made = Json::parse(
          cluster.call("POST", cluster.pods_path(), Generator::pinned(pod, node).dump()));
      probes[made["metadata"]["uid"]] = {{"node", node}, {"claims", specs}};
    }
  }
  return probes;
}

TEST(ClaimsDifferential, TheSameClaimsAreSatisfiable) {
  REQUIRE_CONTROL_PLANE();
  ControlPlane plane({gates(true), "--runtime-config=resource.k8s.io/v1alpha3=true"});
  LiveCluster cluster(plane);
  cluster.call("PATCH", "/api/v1/namespaces/" + cluster.ns(),
               R"({"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})");
  Witness witness;
  Engine engine(plane.client(), "");
  const int wanted = setting("PLATOON_VERDICTS", 500);
  int accepted = 0;
  int refused = 0;
  for (int seed = setting("PLATOON_SEED", 0); accepted + refused < wanted; ++seed) {
    ClaimGenerator generator(cluster, seed);
    const std::map<std::string, Json> probes = add_claim_probes(cluster, generator);
    const auto theirs =
        plane.start_kube_scheduler(witness.config(), {gates(generator.has_shares())});
    engine.catch_up();
    for (const auto& [uid, probe] : probes) {
      ASSERT_NO_FATAL_FAILURE(engine.await_verdict(uid));
      const std::set<std::string> ours = engine.feasible(uid);
      EXPECT_EQ(ours, witness.feasible(uid)) << "PLATOON_SEED=" << seed << ' ' << probe << '\n'
                                             << engine.verdicts[uid];
      ++(ours.empty() ? refused : accepted);
    }
  }
  std::cout << accepted << " satisfiable, " << refused << " not\n";
  EXPECT_GT(std::min(accepted, refused), wanted / 5);
}

}  // namespace
}  // namespace platoon::test
