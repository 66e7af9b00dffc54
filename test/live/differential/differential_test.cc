// platoon's engine against the real kube-scheduler. PLATOON_VERDICTS sets how many to compare.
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
  void compare_filters(Engine& engine, const std::map<std::string, Json>& probes) {
    for (const auto& [uid, object] : probes) {
      engine.await_verdict(uid);
      const Pod& pod = engine.pods.at(uid);
      const std::set<std::string> ours = engine.feasible(uid);
      ASSERT_EQ(ours, witness.feasible(uid)) << pod.name << ' ' << object << '\n'
                                             << engine.verdicts[uid];
      if (pod.name.ends_with("free")) continue;
      ++(ours.empty() ? refused : accepted);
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
    EXPECT_EQ(scores[pod.node_name], ratings.at(0).score)
        << object << " went to " << pod.node_name << testing::PrintToString(scores);
    choices += ratings.back().score < ratings.front().score ? 1 : 0;
    engine.scheduler.apply(pod);
  }

  Witness witness;
  int accepted = 0;
  int refused = 0;
  int choices = 0;
};

TEST_F(Differential, AgreesOnEveryNodeAndOnTheBest) {
  Engine engine(cluster->plane().client(), kUpstreamWeights);
  const int wanted = setting("PLATOON_VERDICTS", 800);
  for (int seed = setting("PLATOON_SEED", 0); accepted + refused < wanted; ++seed) {
    SCOPED_TRACE("PLATOON_SEED=" + std::to_string(seed));
    Generator generator(*cluster, seed);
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
    const auto theirs = cluster->plane().start_kube_scheduler(witness.config());
    engine.catch_up();
    ASSERT_NO_FATAL_FAILURE(compare_filters(engine, probes));
    for (int i = 0; i < kChoosers; ++i) {
      ASSERT_NO_FATAL_FAILURE(compare_choice(engine, generator, "chooser-" + std::to_string(i)));
    }
  }
  std::cout << accepted << " feasible, " << refused << " not, " << choices
            << " choices among unequal nodes\n";
  EXPECT_GT(std::min(accepted, refused), wanted / 5);
  EXPECT_GT(choices, wanted / 100);
}

}  // namespace
}  // namespace platoon::test
