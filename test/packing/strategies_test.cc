// LeastFragmented and BestFit in the engine.
#include "cluster/objects.h"
#include "config/config.h"
#include "packing/strategy_config.h"
#include "plugins/binpack/pod_mix.h"
#include "scheduler/state/cluster.h"
#include "scheduler/workload_plugin.h"
#include "sim/virtual_cluster.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr const char* kSharedDriver = "gpu.nvidia.com";

// An engine whose writes succeed, with plain GPUs and with GPUs that can be shared.
class PackedCluster {
 public:
  explicit PackedCluster(SchedulerOptions options) : cluster_(std::move(options), {}) {
    apply(ObjectChange::of("gpu", DeviceClass()));
  }
  explicit PackedCluster(const std::string& type)
      : PackedCluster(options_from(config_with(type))) {}

  void apply(Event event) { cluster_.apply(std::move(event)); }

  void add_shared_node(const std::string& name, int gpus, const std::string& model = "a") {
    DeviceSlice slice{.driver = kSharedDriver, .pool = name};
    for (int i = 0; i < gpus; ++i) {
      slice.devices.push_back({.name = std::to_string(i),
                               .attributes = {{"gpu.nvidia.com/model", {model}}},
                               .capacity = {{"memory", {.value = 1000}}},
                               .node = name,
                               .is_shareable = true});
    }
    apply(ObjectChange::of(name, std::move(slice)));
    apply(make_node(name, 0));
  }

  Pod with_share(Pod pod, int millis, const std::string& model = "") {
    DeviceWish::Choice choice{
        .name = "gpu", .device_class = "gpu", .capacity = {{"memory", millis}}};
    if (!model.empty())
      choice.selectors = {"device.attributes['gpu.nvidia.com'].model == '" + model + "'"};
    DeviceClaimTemplate pattern;
    pattern.wish.requests = {{choice}};
    apply(ObjectChange::of(pod.key(), std::move(pattern)));
    pod.device_claims = {{"gpu", "", pod.name}};
    return pod;
  }

  // Copies named NAME-0, NAME-1 and so on, which are in the mix but never placed.
  void add_waiting(const Pod& pod, int count) {
    for (int i = 0; i < count; ++i) {
      Pod copy = pod;
      copy.uid = copy.name = pod.name + '-' + std::to_string(i);
      copy.gates = {"later"};
      apply(std::move(copy));
    }
  }

  // "node", or "node/GPU" for a claim, by pod.
  std::map<std::string, std::string> run() {
    std::map<std::string, std::string> seats;
    do {
      for (const Bind& bind : cluster_.cycle().binds) {
        std::string& seat = seats[bind.pod.name] = bind.node;
        for (const ClaimedDevice& device : cluster_.claims().devices_of(bind.pod.uid))
          seat += '/' + device.grant.device;
      }
    } while (!cluster_.is_settled());
    return seats;
  }

  std::string place(const Pod& pod) {
    apply(pod);
    return run()[pod.name];
  }

  // Best first.
  std::vector<std::string> scores(const Pod& pod) {
    std::vector<std::string> all;
    for (const auto& [node, score] : cluster_.scheduler().rate(pod))
      all.push_back(node + ' ' + std::to_string(score));
    return all;
  }

 private:
  VirtualCluster cluster_;
};

TEST(LeastFragmented, LeavesFreeGpusTheCpuThatTheRunningPodsNeed) {
  for (const auto& [type, node] :
       {std::pair("MostAllocated", "small"), {"LeastFragmented", "large"}}) {
    PackedCluster cluster(type);
    cluster.apply(make_node("small", 2, 16));
    cluster.apply(make_node("large", 8, 128));
    cluster.apply(make_node("full", 8, 64));
    for (int i = 0; i < 8; ++i) cluster.apply(bound_pod(std::to_string(i), "full", 1, 8));
    EXPECT_EQ(cluster.place(make_pod("hungry", 1, 14)), node) << type;
  }
}

TEST(LeastFragmented, ScoresByTheRootOfTheLossBeyondThePodsOwnGpus) {
  PackedCluster cluster("LeastFragmented");
  cluster.apply(make_node("roomy", 2, 64));
  cluster.apply(make_node("tight", 2, 16));
  cluster.add_waiting(make_pod("usual", 1, 8), 10);
  // Both nodes are worth 1980. Then one is worth 990 and the other 0: losses of -10 and 980.
  EXPECT_THAT(cluster.scores(make_pod("hungry", 1, 14)), ElementsAre("roomy 53", "tight 19"));
}

TEST(LeastFragmented, KeepsRoomForTheWaitingPodsUntilTheyAreGone) {
  PackedCluster cluster("LeastFragmented");
  cluster.apply(make_node("five", 5));
  cluster.apply(make_node("four", 4));
  cluster.add_waiting(make_pod("large", 4), 2);
  EXPECT_EQ(cluster.place(make_pod("first", 1)), "five");
  for (const char* uid : {"first", "large-0", "large-1"}) cluster.apply(PodDeleted{uid});
  // Nothing is lost on either, so the one that ends up fuller wins.
  EXPECT_EQ(cluster.place(make_pod("second", 1)), "four");
}

TEST(LeastFragmented, SparesTheNodesThatOtherPodsAreTiedTo) {
  for (const auto& [wanted, other] : {std::pair("a", "b"), {"b", "a"}}) {
    PackedCluster cluster("LeastFragmented");
    for (const char* name : {"a", "b"}) cluster.apply(labelled(make_node(name), "model", name));
    Pod tied = make_pod("tied", 1);
    tied.demand.node_selector = {{"model", wanted}};
    cluster.add_waiting(tied, 4);
    EXPECT_EQ(cluster.place(make_pod("free", 1)), other);
  }
}

TEST(LeastFragmented, ValuesANodeAnewWhenItsLabelsChange) {
  PackedCluster cluster("LeastFragmented");
  Pod tied = make_pod("tied", 1);
  tied.demand.node_selector = {{"model", "a"}};
  cluster.add_waiting(tied, 4);
  // The mix loses 990, and then nothing.
  for (const auto& [model, score] : {std::pair("a", "n 53"), {"b", "n 81"}}) {
    cluster.apply(labelled(make_node("n"), "model", model));
    EXPECT_THAT(cluster.scores(make_pod("free", 1)), ElementsAre(score));
  }
}

TEST(LeastFragmented, SparesTheDevicesThatOtherClaimsSelect) {
  for (const auto& [wanted, seat] : {std::pair("a", "b/0"), {"b", "a/0"}}) {
    PackedCluster cluster("LeastFragmented");
    for (const char* name : {"a", "b"}) cluster.add_shared_node(name, 2, name);
    cluster.add_waiting(cluster.with_share(make_pod("tied", 0), 1000, wanted), 2);
    EXPECT_EQ(cluster.place(cluster.with_share(make_pod("free", 0), 1000)), seat);
  }
}

TEST(LeastFragmented, IgnoresAWaitingPodThatNoNodeCouldEverTake) {
  PackedCluster cluster("LeastFragmented");
  cluster.apply(make_node("n", 2, 64));
  cluster.add_waiting(make_pod("usual", 1, 8), 10);
  cluster.add_waiting(make_pod("typo", 1, 8000), 10);
  EXPECT_THAT(cluster.scores(make_pod("next", 1, 8)), ElementsAre("n 53"));
}

TEST(LeastFragmented, KeepsTheOrderOfTheQueue) {
  PackedCluster cluster("LeastFragmented");
  cluster.apply(make_node("n", 4));
  Pod odd = make_pod("odd", 3);
  odd.priority = 1;
  cluster.apply(make_pod("exact", 4));
  cluster.apply(odd);
  EXPECT_THAT(cluster.run(), ElementsAre(testing::Pair("odd", "n")));
}

// Leaves 400 and 550 free on the first two GPUs, with shares of 400 to come.
void leave_two_gaps(PackedCluster& cluster) {
  cluster.place(cluster.with_share(make_pod("first", 0), 600));
  cluster.place(cluster.with_share(make_pod("second", 0), 450));
  cluster.add_waiting(cluster.with_share(make_pod("usual", 0), 400), 8);
}

TEST(LeastFragmented, PutsAShareWhereTheRestOfTheGpuStaysUseful) {
  for (const auto& [type, seat] : {std::pair("MostAllocated", "n/0"), {"LeastFragmented", "n/1"}}) {
    PackedCluster cluster(type);
    cluster.add_shared_node("n", 2);
    leave_two_gaps(cluster);
    EXPECT_EQ(cluster.place(cluster.with_share(make_pod("small", 0), 150)), seat) << type;
  }
}

TEST(LeastFragmented, ChoosesTheNodeOfAShareByItsGaps) {
  PackedCluster cluster("LeastFragmented");
  for (const char* name : {"a", "b"}) cluster.add_shared_node(name, 1);
  leave_two_gaps(cluster);
  EXPECT_EQ(cluster.place(cluster.with_share(make_pod("small", 0), 150)), "b/0");
}

TEST(LeastFragmented, AnotherProfileKnowsWhichGpuItTook) {
  PackedCluster cluster(options_from("profiles: [" + profile_with("MostAllocated") + ", " +
                                     profile_with("LeastFragmented", "tidy") + "]"));
  cluster.add_shared_node("n", 2);
  leave_two_gaps(cluster);
  Pod small = cluster.with_share(make_pod("small", 0), 150);
  small.scheduler_name = "tidy";
  Pod large = cluster.with_share(make_pod("large", 0), 550);
  large.created = Time(Duration(1));
  cluster.apply(small);
  cluster.apply(large);
  EXPECT_THAT(cluster.run(), ElementsAre(testing::Pair("small", "n/1")));
}

// Gives all nodes 0, but has every node rated anew for every question.
class Forgetful final : public PreferencePlugin {
 public:
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) override {
    Preferences answer(pods.size(), rule_);
    return answer;
  }

 private:
  struct NeverValid final : Preference {
    std::optional<int64_t> raw_score(const NodeState& /*node*/) const override { return 0; }
    int normalize(int64_t /*raw*/, const Range& /*range*/) const override { return 0; }
    bool is_stated() const override { return false; }
    uint64_t epoch() const override { return ++asked; }

    mutable uint64_t asked = 0;
  };

  std::shared_ptr<const Preference> rule_ = std::make_shared<NeverValid>();
};

void change_at_random(PackedCluster& cluster, Dice dice, int step) {
  const std::string name = 'p' + std::to_string(step);
  const std::string node = 'n' + std::to_string(dice.roll(0, 5));
  const std::string model = dice.pick({"a", "b"});
  const int what = step < 6 ? dice.roll(0, 9) : dice.roll(0, 99);
  if (what < 5) {
    cluster.apply(labelled(make_node(node, dice.pick({2, 8}), dice.pick({16, 64})), "m", model));
  } else if (what < 10) {
    cluster.add_shared_node("shared-" + node, 2, model);
  } else if (what < 30) {
    cluster.apply(PodDeleted{'p' + std::to_string(dice.roll(0, step))});
  } else if (what < 60) {
    cluster.apply(cluster.with_share(make_pod(name, 0, 2), dice.pick({160, 470, 810, 1000}),
                                     dice.chance(30) ? model : ""));
  } else if (what < 65) {
    for (const Pod& member : make_gang(name, 2, 2)) cluster.apply(member);
  } else {
    Pod pod = make_pod(name, dice.pick({0, 1, 1, 4}), dice.pick({2, 12}));
    if (dice.chance(30)) pod.demand.node_selector = {{"m", model}};
    cluster.apply(std::move(pod));
  }
}

TEST(LeastFragmented, DecidesAsItWouldWithoutCaches) {
  size_t placed = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    PackedCluster cached("LeastFragmented");
    SchedulerOptions options = options_from(config_with("LeastFragmented"));
    options.profiles[0].add(std::make_unique<Forgetful>());
    PackedCluster fresh(std::move(options));
    for (int step = 0; step < 60; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      for (PackedCluster* cluster : {&cached, &fresh})
        change_at_random(*cluster, Dice(seed * 1000 + step), step);
      // A node that comes and goes voids what the mix remembers of all nodes.
      fresh.apply(make_node("passing"));
      fresh.apply(NodeDeleted{"passing"});
      const auto seats = cached.run();
      ASSERT_EQ(seats, fresh.run());
      ASSERT_EQ(cached.scores(make_pod("probe", 1, 2)), fresh.scores(make_pod("probe", 1, 2)));
      placed += seats.size();
    }
  }
  EXPECT_GT(placed, 200);
}

TEST(PodMix, LearnsRarelyWhileItGrowsAndNeverWhileItOnlyTurnsOver) {
  const Cluster cluster(options_from());
  Inventory inventory;
  PodMix mix(inventory);
  const std::vector<Pod> pods(1000);
  for (const Pod& pod : pods) {
    mix.add(pod, {{1}});
    mix.learn_if_due(cluster);
  }
  // At 1, 2, 3, 4, 6, 8, 11, 14 and so on, up to 887.
  EXPECT_EQ(mix.epoch(), 26);
  for (const Pod& pod : pods) {
    mix.remove(pod);
    mix.learn_if_due(cluster);
    mix.add(pod, {{1}});
  }
  EXPECT_EQ(mix.epoch(), 26);
}

TEST(LeastFragmented, IsNoPartOfAProfileThatDoesNotScoreByIt) {
  const std::string disabled =
      "profiles: [{plugins: {multiPoint: {disabled: [{name: BinPack}]}}, " +
      profile_with("LeastFragmented").substr(1) + "]";
  for (const std::string& config : {std::string(), disabled}) {
    SchedulerOptions options = options_from(config);
    EXPECT_FALSE(options.shared<DeviceLedger>().waste);
    EXPECT_TRUE(options.all(&PluginSet::workloads).empty());
  }
}

TEST(LeastFragmented, TakesNoResourcesAndNoCurve) {
  const auto parse = [](const std::string& more) {
    return parse_config(
        "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" +
        config_with("LeastFragmented, " + more));
  };
  EXPECT_THAT(parse("resources: [{name: cpu}]").value().warnings,
              ElementsAre(AllOf(StartsWith("config:3:"), HasSubstr("resources"),
                                HasSubstr("has no effect"))));
  const Result<Config> curved = parse("requestedToCapacityRatio: {shape: []}");
  ASSERT_FALSE(curved);
  EXPECT_THAT(curved.error().message, HasSubstr("needs the type RequestedToCapacityRatio"));
}

TEST(BestFit, MeasuresWhatIsLeftAgainstOneSizeOfNode) {
  PackedCluster plain("BestFit");
  plain.apply(make_node("small", 2, 40));
  plain.apply(make_node("large", 8, 72));
  // 1 - (32 / 128 + 1 / 8) / 2, and 1 - (64 / 128 + 7 / 8) / 2.
  EXPECT_THAT(plain.scores(make_pod("p", 1, 8)), ElementsAre("small 81", "large 31"));

  PackedCluster shared("BestFit");
  shared.add_shared_node("n", 2);
  shared.place(shared.with_share(make_pod("first", 0), 600));
  Pod part = make_pod("p", 0);
  set_claimed_gpus(part.demand.requests, GpuAmount::from_millis(200));
  // 1 - (64 / 128 + 1.2 / 8) / 2.
  EXPECT_THAT(shared.scores(part), ElementsAre("n 67"));
}

}  // namespace
}  // namespace platoon::test
