// platoon's engine against the real kube-scheduler. PLATOON_VERDICTS sets how many to compare,
// and PLATOON_GATES=1 turns the feature gates on.
#include "live/differential/engine.h"
#include "live/differential/generator.h"
#include "live/differential/witness.h"
#include "live/live_test.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr int kProbes = 25;
constexpr int kChoosers = 15;

constexpr const char* kUpstreamWeights = R"(profiles:
- plugins:
    multiPoint:
      disabled: [{name: SpareGpus}, {name: Topology}]
      enabled: [{name: TaintToleration, weight: 3}, {name: NodeAffinity, weight: 2},
                {name: PodTopologySpread, weight: 2}, {name: InterPodAffinity, weight: 2},
                {name: NodeResourcesBalancedAllocation}, {name: ImageLocality}]
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated}}}])";

class Differential : public LiveTest {
 protected:
  void SetUp() override {
    REQUIRE_CONTROL_PLANE();
    if (setting("PLATOON_GATES", 0) == 0) return LiveTest::SetUp();
    flags = {scheduling_gates()};
    cluster.emplace(gated.emplace(with_gated_apis(flags[0])));
  }
  void TearDown() override { cluster.reset(); }

  void compare_filters(Engine& engine, const Generator& generator,
                       const std::map<std::string, Json>& probes) {
    for (const auto& [uid, object] : probes) {
      engine.await_verdict(uid);
      const Pod& pod = engine.pods.at(uid);
      ASSERT_TRUE(verdicts.compare(engine.feasible(uid), witness.feasible(uid),
                                   generator.leeway(object), !pod.name.ends_with("free")))
          << pod.name << ' ' << object << '\n'
          << engine.verdicts[uid];
    }
  }

  void compare_choice(Engine& engine, Generator& generator, const std::string& name) {
    const Json object = generator.chooser();
    const std::string uid = generator.create(object, name);
    engine.await_verdict(uid);
    const Pod pod = engine.chosen.at(uid);
    std::map<std::string, int64_t> scores;
    const std::vector<Scheduler::Rating> ratings = engine.scheduler.rate(engine.pods.at(uid));
    for (const Scheduler::Rating& rating : ratings) scores[rating.node] = rating.score;
    ASSERT_EQ(scores.size(), witness.feasible(uid).size()) << object << engine.verdicts[uid];
    if (pod.node_name.empty()) {
      cluster->call("DELETE", "/api/v1/namespaces/" + pod.ns + "/pods/" + name);
      return;
    }
    engine.scheduler.apply(pod);
    if (generator.is_misjudged(pod.node_name) || generator.is_misjudged(ratings.at(0).node)) return;
    EXPECT_EQ(scores[pod.node_name], ratings.at(0).score)
        << object << " went to " << pod.node_name << testing::PrintToString(scores);
    choices += ratings.back().score < ratings.front().score ? 1 : 0;
  }

  Witness witness;
  std::vector<std::string> flags;
  std::optional<ControlPlane> gated;
  Verdicts verdicts;
  int choices = 0;
};

TEST_F(Differential, AgreesOnEveryNodeAndOnTheBest) {
  Engine engine(cluster->plane().client(), kUpstreamWeights);
  const int wanted = setting("PLATOON_VERDICTS", 800);
  for (int seed = setting("PLATOON_SEED", 0); verdicts.total() < wanted; ++seed) {
    SCOPED_TRACE("PLATOON_SEED=" + std::to_string(seed));
    Generator generator(*cluster, seed, gated.has_value());
    std::map<std::string, Json> probes;
    for (int i = 0; i < kProbes; ++i) {
      const Json pod = generator.probe(true);
      const std::string name = "probe-" + std::to_string(i) + '-';
      probes[generator.create(pod, name + "free")] = pod;
      for (int n = 1; n <= Generator::kNodes; ++n) {
        const std::string node = 'n' + std::to_string(n);
        probes[generator.create(Generator::pinned(pod, node), name + node)] = pod;
      }
    }
    // Started now, it has every object in its first lists.
    const auto theirs = cluster->plane().start_kube_scheduler(witness.config(), flags);
    engine.catch_up();
    ASSERT_NO_FATAL_FAILURE(compare_filters(engine, generator, probes));
    for (int i = 0; i < kChoosers; ++i) {
      ASSERT_NO_FATAL_FAILURE(compare_choice(engine, generator, "chooser-" + std::to_string(i)));
    }
  }
  std::cout << verdicts.accepted << " feasible, " << verdicts.refused << " not, "
            << verdicts.one_sided << " one-sided, " << choices << " choices among unequal nodes\n";
  EXPECT_GT(std::min(verdicts.accepted, verdicts.refused), wanted / 5);
  EXPECT_GT(choices, wanted / 100);
}

}  // namespace
}  // namespace platoon::test
