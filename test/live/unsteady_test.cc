// The daemon behind a proxy that misbehaves.
#include <fmt/format.h>

#include "harness/unsteady_proxy.h"
#include "live/live_test.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr const char* kQuota = R"({apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota,
  metadata: {name: q}, spec: {max: {nvidia.com/gpu: 2}}})";

class Unsteady : public LiveTest {
 protected:
  void TearDown() override {
    LiveTest::TearDown();
    platoon.reset();
    if (cluster && !definition.empty()) cluster->plane().kubectl({"delete", "crd", definition});
  }

  void start(UnsteadyProxy::Options options) {
    platoon.reset();
    proxy.emplace(cluster->plane(), std::move(options));
    platoon = cluster->start_platoon({"--kubeconfig=" + proxy->kubeconfig()});
  }

  void define(const std::string& kind, const std::string& plural) {
    definition = plural + ".scheduling.x-k8s.io";
    cluster->plane().apply(crd("scheduling.x-k8s.io", "v1alpha1", kind, plural));
    cluster->plane().await_definitions();
  }

  void add_gang(const std::string& name, int members, int gpus, int priority) {
    const std::string patch = fmt::format(
        R"({{"metadata": {{"labels": {{"platoon.sched/group": "{}"}}, "annotations": {{"platoon.sched/min-members": "{}"}}}},
             "spec": {{"priorityClassName": "unsteady-{}"}}}})",
        name, members, priority);
    for (int i = 0; i < members; ++i)
      cluster->add_pod({fmt::format("{}-{}", name, i), gpus, patch});
  }

  std::set<std::string> terminating() {
    std::set<std::string> names;
    for (const auto& [name, pod] : cluster->pods()) {
      if (pod.terminating) names.insert(name);
    }
    return names;
  }

  // Fills a cluster in one go, and preempts in it. Returns where each pod went, and who was
  // evicted.
  std::map<std::string, std::string> play(int percent, int seed) {
    platoon.reset();
    cluster.reset();
    cluster.emplace();
    cluster->add_nodes(8);
    add_gang("cheap", 24, 1, 1);
    add_gang("dear", 10, 4, 2);
    start({.percent = percent, .seed = static_cast<uint64_t>(seed)});
    EXPECT_TRUE(binds("", 34));
    // It needs all their room, so the order in which they go does not matter.
    add_gang("top", 3, 8, 3);
    EXPECT_TRUE(eventually([&] { return terminating().size() >= 24; }));
    EXPECT_TRUE(eventually([&] { return !cluster->events("cheap-0", "Preempted").empty(); }));
    std::map<std::string, std::string> fates;
    for (const auto& [name, pod] : cluster->pods()) fates[name] = pod.node;
    for (const std::string& name : terminating()) {
      fates[name] += " evicted";
      cluster->delete_pod(name);
    }
    EXPECT_TRUE(binds("top", 3));
    for (const auto& [name, pod] : cluster->pods())
      fates[name] = pod.node + (pod.terminating ? " evicted late" : "");
    return fates;
  }

  std::optional<UnsteadyProxy> proxy;
  std::string definition;
};

TEST_F(Unsteady, VictimsAndPlacesAreThoseOfAQuietRun) {
  for (int priority = 1; priority <= 3; ++priority) {
    cluster->plane().apply(
        fmt::format("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: "
                    "unsteady-{0}}}, value: {0}}}",
                    priority));
  }
  const std::map<std::string, std::string> quiet = play(0, 0);
  ASSERT_THAT(quiet.at("cheap-0"), EndsWith("evicted"));
  for (int seed = 0; seed < setting("PLATOON_UNSTEADY_RUNS", 1) && !HasFailure(); ++seed) {
    EXPECT_EQ(play(15, seed), quiet) << "seed " << seed;
    EXPECT_GT(proxy->spoilt(), 10);
  }
}

TEST_F(Unsteady, AQuotaStandsThroughRefusedListsAndWatches) {
  define("ElasticQuota", "elasticquotas");
  cluster->add_nodes(1);
  cluster->apply(kQuota);
  cluster->add_pod({"p"});
  // The first lists fail, and so does all that follows the first good one.
  std::atomic<int> asked = 0;
  start({.refuse = [&](const std::string& /*method*/, const std::string& path) {
    if (path.find("elasticquotas") == std::string::npos) return 0;
    const int count = ++asked;
    return count == 3 ? 0 : count == 2 || count == 6 ? 404 : 403;
  }});
  EXPECT_TRUE(eventually([&] { return asked >= 8; }));
  EXPECT_TRUE(eventually([&] { return cluster->pods()["p"].reason == "WaitingForQuota"; }));
  EXPECT_EQ(cluster->bound(), 0);
  platoon.reset();
  proxy.reset();
}

TEST_F(Unsteady, AQuotaThatMayNotBeReadIsNotTakenForNone) {
  define("ElasticQuota", "elasticquotas");
  cluster->add_nodes(1);
  cluster->add_pod({"p"});
  start({.refuse = [](const std::string& /*method*/, const std::string& path) {
    return path.find("elasticquotas") == std::string::npos ? 0 : 403;
  }});
  EXPECT_TRUE(says("p", "elasticquotas"));
}

TEST_F(Unsteady, AKindThatCannotBeListedStopsOnlyItsOwnJobs) {
  define("PodGroup", "podgroups");
  cluster->add_nodes(2);
  cluster->apply(
      "{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: g}, spec: "
      "{minMember: 1}}");
  cluster->add_pod(
      {"member", 8, R"({"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "g"}}})"});
  cluster->add_pod({"plain"});
  const auto is_broken = std::make_shared<std::atomic<bool>>(true);
  start({.refuse = [is_broken](const std::string& /*method*/, const std::string& path) {
    return *is_broken && path.find("podgroups") != std::string::npos ? 500 : 0;
  }});
  EXPECT_TRUE(binds("plain", 1));
  EXPECT_TRUE(says("member", "podgroups.scheduling.x-k8s.io, which the API server has not listed"));
  *is_broken = false;
  EXPECT_TRUE(binds("member", 1));
}

}  // namespace
}  // namespace platoon::test
