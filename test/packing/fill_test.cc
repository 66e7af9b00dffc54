// replay --load.
#include <nlohmann/json.hpp>

#include "cluster/objects.h"
#include "config/config.h"
#include "harness/process.h"
#include "packing/strategy_config.h"
#include "replay/arrivals.h"
#include "replay/figures/fill_figures.h"
#include "replay/traces/node_list.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::vector<OpenbPod> whole_gpu_pods(int count) {
  std::vector<OpenbPod> pods(count, {.num_gpu = 1, .gpu_milli = 1000});
  for (int i = 0; i < count; ++i) pods[i].name = std::to_string(100 + i);
  return pods;
}

TEST(Arrivals, AShortListComesWholeAndThenGrowsToTheLoad) {
  const Arrivals arrivals = draw_arrivals(whole_gpu_pods(10), 20, 25'500, 1);
  ASSERT_THAT(arrivals.pods, SizeIs(25));
  EXPECT_THAT(std::set(arrivals.pods.begin(), arrivals.pods.begin() + 10), SizeIs(10));
  EXPECT_FALSE(std::is_sorted(arrivals.pods.begin(), arrivals.pods.begin() + 10));
  EXPECT_THAT(std::set(arrivals.node_ranks.begin(), arrivals.node_ranks.end()), SizeIs(20));
  EXPECT_FALSE(std::ranges::is_sorted(arrivals.node_ranks));
}

TEST(Arrivals, ALongListLosesPodsByTheSeed) {
  const auto drawn = [](uint64_t seed) { return draw_arrivals(whole_gpu_pods(50), 1, 7500, seed); };
  const std::vector<size_t> pods = drawn(1).pods;
  EXPECT_THAT(pods, SizeIs(7));
  EXPECT_THAT(std::set(pods.begin(), pods.end()), SizeIs(7));
  EXPECT_EQ(drawn(1).pods, pods);
  EXPECT_NE(drawn(2).pods, pods);
}

TEST(Arrivals, SeedsAreNumbersAndRanges) {
  EXPECT_THAT(parse_seeds("9, 1-3").value(), ElementsAre(9, 1, 2, 3));
  for (const char* bad :
       {"", "-1", "3-1", "1,,2", "1.5", "1-3,2", "0-1000", "99999999999999999999"})
    EXPECT_FALSE(parse_seeds(bad)) << bad;
}

TEST(Fill, AFigureIsTheMeanOverTheStepsAtItsLoad) {
  FillSetup setup{.nodes = {make_node("n", 100)}, .load_percent = 35};
  const std::pair<int, int> asks[] = {{10, 1000}, {1, 400}, {1, 600}, {10, 1000}, {12, 1000}};
  for (const auto& [gpus, millis] : asks)
    setup.pods.push_back({.num_gpu = gpus, .gpu_milli = millis});
  // The load goes 10, 10.4, 11, 21, 33; the allocation 10, 10.4, 10.4, 20.4, 32.4.
  const std::vector<FillStep> steps = {{0, 0}, {1, 0}, {2}, {3, 0}, {4, 0}};
  const FillFigures figures = figures_of(setup, 0, steps);
  EXPECT_THAT(reported_loads(setup), ElementsAre(10, 20, 30, 35));
  EXPECT_THAT(figures.allocated,
              testing::Pointwise(testing::DoubleEq(), {0.102, 0.204, 0.204, 0.324}));
  EXPECT_EQ(figures.placed, 4);
}

// Keeps its own account: no pod gets what is not free, and none is dropped while it would fit.
void audit(const FillSetup& setup, std::span<const FillStep> steps) {
  struct Free {
    int64_t cpu;
    int64_t memory;
    std::vector<int> gpus;
  };
  std::vector<Free> free;
  free.reserve(setup.nodes.size());
  for (const Node& node : setup.nodes) {
    free.push_back({amount_of(node.allocatable, kCpu), amount_of(node.allocatable, kMemory) >> 20,
                    std::vector<int>(amount_of(node.allocatable, kNvidiaGpu), 1000)});
  }
  for (const FillStep& step : steps) {
    const OpenbPod& pod = setup.pods[step.pod];
    const auto fits = [&](size_t node) {
      const auto model = setup.nodes[node].labels.find(kGpuModelLabel).value_or("");
      return free[node].cpu >= pod.cpu_milli && free[node].memory >= pod.memory_mib &&
             (pod.gpu_spec.empty() || std::ranges::count(pod.gpu_spec, model) > 0) &&
             std::ranges::count_if(free[node].gpus,
                                   [&](int left) { return left >= pod.gpu_milli; }) >= pod.num_gpu;
    };
    if (!step.node) {
      for (size_t node = 0; node < free.size(); ++node) ASSERT_FALSE(fits(node)) << pod.name;
      continue;
    }
    ASSERT_TRUE(fits(*step.node)) << pod.name;
    ASSERT_THAT(std::set(step.gpus.begin(), step.gpus.end()), SizeIs(pod.num_gpu));
    Free& left = free[*step.node];
    left.cpu -= pod.cpu_milli;
    left.memory -= pod.memory_mib;
    for (const int gpu : step.gpus) ASSERT_GE(left.gpus.at(gpu) -= pod.gpu_milli, 0) << pod.name;
  }
}

TEST(Fill, GivesNothingTwiceAndDropsOnlyWhatFitsNowhere) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    FillSetup setup{.load_percent = 150};
    for (int i = 0; i < 6; ++i) {
      setup.nodes.push_back(node_of({std::to_string(i), dice.pick({16'000, 64'000}), 65'536,
                                     i == 0 ? 0 : dice.pick({1, 2, 8}), dice.pick({"a", "b"})}));
    }
    for (int i = 0; i < 20; ++i) {
      const int gpus = dice.pick({0, 1, 1, 1, 2, 4});
      setup.pods.push_back({std::to_string(i), dice.roll(0, 12'000), dice.roll(0, 16'384), gpus,
                            gpus == 0 ? 0 : dice.pick({160, 470, 810, 1000})});
      if (dice.chance(30)) setup.pods.back().gpu_spec = {dice.pick({"a", "b"})};
    }
    const auto steps = run_fill(setup, seed, options_from(config_with("LeastFragmented")));
    EXPECT_THAT(figures_of(setup, seed, steps).placed,
                AllOf(testing::Gt(0), testing::Lt(std::ssize(steps))));
    audit(setup, steps);
  }
}

TEST(Fill, LeastFragmentedBeatsBestFitOnAPartOfOpenb) {
  const auto folder = sample_path("openb");
  if (!folder) GTEST_SKIP() << kNoSamples;
  FillSetup setup = load_fill({.files = {*folder + "/openb_node_list_gpu_node.csv"},
                               .trace = *folder + "/openb_pod_list_default.csv"},
                              130)
                        .value();
  EXPECT_EQ(setup.gpus(), 6212);
  size_t row = 0;
  std::erase_if(setup.nodes, [&](const Node& /*node*/) { return row++ % 30 != 0; });
  const auto allocated = [&](const std::string& example) {
    Config config = load_config(source_path("examples/configs/" + example)).value();
    const std::vector<FillStep> steps = run_fill(setup, 1, std::move(config.scheduler));
    audit(setup, steps);
    return figures_of(setup, 1, steps).allocated.back();
  };
  EXPECT_GT(allocated("least-fragmented.yaml"), allocated("best-fit.yaml") + 0.005);
}

class FillCommand : public testing::Test {
 protected:
  // Returns the exit status.
  int replay(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {binary_path("platoon"), "replay"});
    Process process(arguments);
    const int status = process.wait().value();
    output = process.output();
    errors = process.errors();
    return status;
  }

  std::string list(const std::string& name, const std::string& rows) const {
    return folder.write(name, "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n" + rows);
  }

  TempDir folder;
  std::string pods = list("pods.csv", "a,1000,1024,1,400\n");
  std::string output;
  std::string errors;
};

// Two shares of 400 fit each GPU.
TEST_F(FillCommand, PrintsATableOrJson) {
  std::vector<std::string> arguments = {"--trace", pods,  "--nodes", "2x2",
                                        "--load",  "120", "--seeds", "1-2"};
  ASSERT_EQ(replay(arguments), 0) << errors;
  EXPECT_THAT(output,
              AllOf(StartsWith("GPUs allocated, of 4 on 2 nodes"),
                    HasSubstr("\n 50%    50.00% +-0.00\n"), EndsWith("\n120%    80.00% +-0.00\n")));
  arguments.insert(arguments.end(), {"-o", "json"});
  ASSERT_EQ(replay(arguments), 0) << errors;
  const auto run = nlohmann::json::parse(output)["runs"][0];
  EXPECT_EQ(run["config"], "default");
  EXPECT_EQ(run["allocation"].back().dump(), R"({"deviation":0.0,"load":120,"mean":0.8})");
  EXPECT_EQ(run["seeds"][1].dump(), R"({"allocation":0.8,"offered":12,"placed":8,"seed":2})");
}

TEST_F(FillCommand, BadInputExitsWithTwoAndNamesTheCause) {
  const std::string no_claims =
      folder.write("off.yaml",
                   "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, "
                   "profiles: [{plugins: {multiPoint: {disabled: [{name: DynamicResources}]}}}]}");
  using Flags = std::map<std::string, std::string>;
  for (const auto& [flags, cause] : std::map<Flags, std::string>{
           {{{"--load", "0"}}, "--load"},
           {{{"--load", "1.3"}}, "--load"},
           {{{"--load", ""}, {"--seeds", "1"}}, "--seeds requires --load"},
           {{{"--seeds", "x"}}, "--seeds: \"x\" is not a list of seeds"},
           {{{"--report", "r.html"}}, "excludes"},
           {{{"--nodes", ""}}, "needs nodes"},
           {{{"--nodes", "2x0"}}, "no node has any nvidia.com/gpu"},
           {{{"--config", no_claims}}, "off.yaml: --load needs the plugin DynamicResources"},
           {{{"--trace", source_path("examples/traces/small.csv")}}, "an openb pod list"},
           {{{"--trace", list("cpu.csv", "a,1,1,0,0\n")}}, "cpu.csv: no pod asks for a GPU"},
           {{{"--trace", list("bad.csv", "a,1,1,1,1001\n")}}, "bad.csv: row 2"},
           {{{"--trace", list("tiny.csv", "a,1,1,1,1\n")}, {"--nodes", "999x8"}},
            "over the limit"}}) {
    Flags all = flags;
    all.insert({{"--trace", pods}, {"--nodes", "2x2"}, {"--load", "130"}});
    std::vector<std::string> arguments;
    for (const auto& [flag, value] : all) {
      if (!value.empty()) arguments.insert(arguments.end(), {flag, value});
    }
    EXPECT_EQ(replay(arguments), 2) << cause;
    EXPECT_THAT(errors, HasSubstr(cause));
    EXPECT_EQ(output, "");
  }
}

}  // namespace
}  // namespace platoon::test
