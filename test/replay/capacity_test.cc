#include <map>
#include <sstream>

#include "codec/document.h"
#include "config/config.h"
#include "harness/process.h"
#include "replay/capacity/planner.h"
#include "replay/capacity/size_search.h"
#include "replay/replay.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using std::to_string;
using std::chrono::minutes;

const std::string kHeader = "name,submit,duration,members,gpus,queue\n";
const std::string kConfigHead = R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: platoon
  pluginConfig:
)";

Result<SchedulerOptions> default_options() { return load_config("").value().scheduler; }

Scenario scenario_from(const ReplayInputs& inputs) {
  const SchedulerOptions options = default_options().value();
  return load_scenario(inputs, {&options, 1}).value().scenario;
}

struct Planned {
  Planned(const ReplayInputs& inputs, Duration target, int most_nodes = 64)
      : scenario(scenario_from(inputs)),
        fleet(scenario, default_options().value(), inputs),
        plan(plan_capacity(scenario, fleet, {target, most_nodes, default_options}).value()) {}

  int nodes() const { return plan.answer ? plan.trials[*plan.answer].nodes : 0; }

  Scenario scenario;
  Fleet fleet;
  CapacityPlan plan;
};

struct Ended {
  std::optional<int> status;
  std::string output;
  std::string errors;
};

Ended run(std::vector<std::string> command) {
  command.insert(command.begin(), binary_path("platoon"));
  Process process(command);
  return {process.wait(), process.output(), process.errors()};
}

std::string indented(const std::string& text, const std::string& margin) {
  std::istringstream lines(text);
  std::string result;
  for (std::string line; std::getline(lines, line);) result += margin + line + '\n';
  return result;
}

TEST(SizeSearch, EndsBetweenAMissAndConfirmedSizesWhateverTheWaitsDo) {
  for (int seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int most = dice.pick({1, 5, 64, 400, 20'000});
    const int edge = dice.roll(1, most);
    const int blur = dice.pick({0, 3, 6});
    const auto meets = [&](int size) {
      if (size == most || std::abs(size - edge) >= blur) return size >= edge;
      return Dice(seed * 100'000 + size).chance(50);
    };
    TriedSizes tried = {{most, true}};
    while (const std::optional<int> size = next_size(tried, 1, most)) {
      ASSERT_TRUE(*size >= 1 && *size <= most);
      ASSERT_TRUE(tried.emplace(*size, meets(*size)).second);
    }
    const int answer = safe_size(tried).value();
    EXPECT_TRUE(answer == 1 || !meets(answer - 1));
    for (int size = answer; size <= std::min(answer + 2, most); ++size) EXPECT_TRUE(meets(size));
    EXPECT_TRUE(blur > 0 || answer == edge);
    EXPECT_LE(tried.size(), most <= 400 ? 20 : 30);
  }
}

// As `platoon replay --nodes` would have it, by the definition of the percentile.
Duration ordinary_p95(ReplayInputs inputs, const std::vector<NodeKind>& mix) {
  inputs.nodes.clear();
  for (const NodeKind& kind : mix) {
    inputs.nodes +=
        (inputs.nodes.empty() ? "" : ",") + to_string(kind.nodes) + 'x' + to_string(kind.gpus);
  }
  const Scenario scenario = scenario_from(inputs);
  const History history = replay(scenario, default_options().value());
  std::vector<Duration> waits;
  for (size_t i = 0; i < scenario.jobs.size(); ++i) {
    if (!history.jobs[i].start) return kEndlessWait;
    waits.push_back(*history.jobs[i].start - scenario.jobs[i].submit);
  }
  std::ranges::sort(waits);
  size_t within = 1;
  while (100 * within < 95 * waits.size()) ++within;
  return waits[within - 1];
}

TEST(Capacity, AgreesWithAScanOfAllSizesThroughOrdinaryReplays) {
  constexpr int kMost = 24;
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    std::string csv = kHeader;
    for (int job = 0; job < 50; ++job) {
      csv += "j," + to_string(dice.roll(0, 20'000)) + ',' + to_string(dice.roll(100, 5000)) + ',' +
             to_string(dice.pick({1, 1, 1, 2, 4})) + ',' + to_string(dice.pick({1, 2, 4, 8})) +
             ",\n";
    }
    const TempDir folder;
    const ReplayInputs inputs{.trace = folder.write("t.csv", csv),
                              .nodes = dice.pick({"1x8", "3x8", "20x8", "2x8,1x4", "3x4,9x8"}),
                              .nodes_per_rack = dice.pick({0, 2, 3})};
    const Duration target = minutes(dice.pick({5, 20, 60}));
    const Planned planned(inputs, target, kMost);
    std::map<int, Duration> scan;
    for (int size = 1; size <= kMost; ++size)
      scan[size] = ordinary_p95(inputs, planned.fleet.mix(size));
    for (const SizeTrial& trial : planned.plan.trials) {
      EXPECT_EQ(trial.meets, scan[trial.nodes] <= target) << trial.nodes;
      EXPECT_EQ(trial.shuts_out() ? kEndlessWait : trial.p95(), scan[trial.nodes]) << trial.nodes;
    }
    // The first of three sizes in a row that meet it.
    int size = 1;
    while (size + 2 < kMost && std::max({scan[size], scan[size + 1], scan[size + 2]}) > target)
      ++size;
    EXPECT_EQ(planned.nodes(), size);
    EXPECT_LE(planned.plan.trials.size(), 12);
  }
}

std::string small_jobs(int count) {
  std::string csv = kHeader;
  for (int job = 0; job < count; ++job) csv += "small," + to_string(job * 100) + ",50,1,1,\n";
  return csv;
}

TEST(Capacity, ARareLargeJobIsNotLeftOutToSaveNodes) {
  const TempDir folder;
  const Ended ended = run({"capacity", "--nodes", "2x8", "--p95-wait", "1m", "--trace",
                           folder.write("t.csv", small_jobs(99) + "large,10,5,7,8,\n")});
  EXPECT_THAT(ended.output,
              AllOf(StartsWith("It takes 7 nodes"),
                    HasSubstr(R"(On 6 nodes, the job "large" of 56 GPUs never starts)")));
}

TEST(Capacity, AJobThatNoSizeCanRunIsNamedAndCountsAsAMiss) {
  const TempDir folder;
  for (const char* job : {"wide,0,5,1,16,\n", "huge,0,5,900,8,\n"}) {
    for (const int others : {19, 18}) {
      const Ended ended = run({"capacity", "--nodes", "2x8", "--p95-wait", "1m", "--trace",
                               folder.write("t.csv", small_jobs(others) + job)});
      EXPECT_EQ(ended.status, others == 19 ? 0 : 1);
      EXPECT_THAT(ended.output, AllOf(StartsWith(others == 19 ? "It takes 1 node " : "No size"),
                                      HasSubstr("\n  " + std::string(job, 4) + " (")));
      EXPECT_THAT(ended.errors, AllOf(HasSubstr("replay 2: "), Not(HasSubstr("replay 6: "))));
    }
  }
}

// The queue `no` asks for little, while the other fills four nodes with runs that have lasted
// too long for a fair share to end them. Its own p95 can spare four jobs.
std::string crowded_trace() {
  std::string csv = kHeader;
  for (int job = 0; job < 90; ++job) csv += "tiny," + to_string(job * 10) + ",5,1,1,1e3\n";
  for (int job = 0; job < 4; ++job) csv += "long,1000,100000,1,8,1e3\n";
  for (int job = 0; job < 3; ++job)
    csv += "probe," + to_string(50'000 + job * 900) + ",60,1,8,no\n";
  return csv;
}

TEST(Capacity, TheProposedConfigurationMeetsTheTargetInAnOrdinaryReplay) {
  const TempDir folder;
  const std::string trace = folder.write("t.csv", crowded_trace());
  const std::string own = kConfigHead + R"(  - name: Queues
    args:
      reclaimPatienceSeconds: 1800
      queues:
      - {name: all, limit: {nvidia.com/gpu: 500}}
      - {name: 1e3, parent: all, weight: 0.50}
      - {name: "no", parent: all, guaranteed: {cpu: 500m}}
)";
  const std::string in_config_map =
      "apiVersion: v1\nkind: ConfigMap\ndata:\n  c.yaml: |\n" + indented(own, "    ");
  for (const std::string& config : {std::string("default"), folder.write("own.yaml", own),
                                    folder.write("map.yaml", in_config_map)}) {
    SCOPED_TRACE(config);
    const Ended ended = run({"capacity", "--trace", trace, "--nodes", "4x8", "--p95-wait", "10m",
                             "--config", config, "-o", "json"});
    ASSERT_EQ(ended.status, 0) << ended.errors;
    EXPECT_THAT(ended.output, HasSubstr("needs the guarantees below. As configured, it takes 5"));
    const DocValue answer = *parse_json_object(ended.output, "").value().find("answer");
    const std::string snippet(answer.text_of("pluginConfig"));
    for (const char* kept : {"Seconds: 1800", "weight: 0.50", "cpu: \"500m\"", "parent: all"})
      EXPECT_EQ(snippet.find(kept) != std::string::npos, config != "default") << snippet;

    const auto p95s_of = [](const DocValue& holder, bool is_replay) {
      std::map<std::string, int64_t> waits;
      for (const DocValue& queue : holder.find("queues")->children) {
        const DocValue& own_waits = is_replay ? *queue.find("waits") : queue;
        EXPECT_EQ(own_waits.text_of("neverStarted"), "0");
        if (own_waits.text_of("jobs") != "0")
          waits[queue.find("name")->text] = own_waits.find("p95")->as_integer().value();
      }
      return waits;
    };
    const auto replayed = [&](const std::string& path) {
      const Ended played = run({"replay", "--trace", trace, "--config", path, "-o", "json",
                                "--nodes", answer.find("nodes")->text + "x8"});
      EXPECT_EQ(played.errors, "");
      return p95s_of(parse_json_object(played.output, "").value().find("runs")->children[0], true);
    };
    const auto waits = replayed(folder.write("new.yaml", kConfigHead + indented(snippet, "  ")));
    EXPECT_EQ(waits, p95s_of(answer, false));
    EXPECT_LE(std::max(waits.at("no"), waits.at("1e3")), 600);
    EXPECT_GT(replayed(config).at("no"), 600);
  }
}

std::string node_json(const std::string& name, int gpus, const std::string& labels = "") {
  return R"({"apiVersion":"v1","kind":"Node","metadata":{"name":")" + name + R"(","uid":")" + name +
         R"(","labels":{"kubernetes.io/hostname":")" + name + '"' + labels +
         R"(}},"status":{"allocatable":{"pods":"110","nvidia.com/gpu":")" + to_string(gpus) +
         "\"}}}";
}

std::string pod_json(const std::string& name, int gpus, const std::string& spec = "",
                     const std::string& metadata = "") {
  return R"({"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"ml","name":")" + name +
         R"(","uid":")" + name + '"' + metadata +
         R"(},"spec":{"containers":[{"name":"c","resources":{"requests":{"nvidia.com/gpu":")" +
         to_string(gpus) + "\"}}}]" + spec + "}}";
}

std::string on_node(const std::string& name) { return R"(,"nodeName":")" + name + '"'; }

std::string event_json(const std::string& type, int minute, const std::string& object) {
  return R"({"platoon":")" + type + R"(","time":"2025-03-01T12:)" + to_string(minute) +
         R"(:00Z","object":)" + object + '}';
}

ReplayInputs recording(const TempDir& folder, const std::vector<std::string>& start,
                       const std::vector<std::string>& events) {
  std::string text = R"({"platoon":"recording","time":"2025-03-01T12:00:00Z","version":1})";
  for (const std::string& line : start) text += '\n' + line;
  text += "\n{\"platoon\":\"events\",\"time\":\"2025-03-01T12:00:00Z\"}";
  for (const std::string& line : events) text += '\n' + line;
  text += "\n{\"platoon\":\"end\",\"time\":\"2025-03-01T13:00:00Z\"}\n";
  return {.files = {folder.write("r.jsonl", text)}};
}

TEST(Fleet, KindsStayInProportionAndCopiesStandInNewRacks) {
  std::vector<std::string> start = {node_json("cpu", 0)};
  for (int i = 0; i < 6; ++i) {
    start.push_back(node_json("n" + to_string(i), 8,
                              std::string(R"(,"nvidia.com/gpu.product":")") + (i < 4 ? "A" : "B") +
                                  R"(","network.topology.nvidia.com/leaf":"r)" + to_string(i / 2) +
                                  '"'));
  }
  start.push_back(pod_json("daemon", 0, on_node("n5"),
                           R"(,"ownerReferences":[{"apiVersion":"apps/v1","kind":"DaemonSet",)"
                           R"("name":"d","uid":"d","controller":true}])"));
  const TempDir folder;
  const ReplayInputs inputs = recording(folder, start, {});
  const Scenario scenario = scenario_from(inputs);
  const Fleet fleet(scenario, default_options().value(), inputs);
  const auto describe = [&](int size) {
    const Scenario resized = fleet.resized(size);
    std::string text;
    for (const Node& node : resized.nodes) {
      EXPECT_EQ(node.labels.find(kHostname), node.name);
      text += node.labels.find("nvidia.com/gpu.product").value_or("cpu");
      text += node.labels.find("network.topology.nvidia.com/leaf").value_or("");
      for (const TimedEvent& change : resized.changes)
        text += std::get<Pod>(change.event).node_name == node.name ? "*" : "";
      text += ' ';
    }
    return text;
  };
  EXPECT_EQ(describe(3), "cpu Ar0 Ar0 Br2 ");
  EXPECT_EQ(describe(6), "cpu Ar0 Ar0 Ar1 Ar1 Br2 Br2* ");
  EXPECT_EQ(describe(12), "cpu Ar0 Ar0 Ar1 Ar1 Ar0+1 Ar0+1 Ar1+1 Ar1+1 Br2 Br2* Br2+1 Br2+1* ");
}

TEST(Fleet, ANodeThatReplacesAnotherCountsOnce) {
  const TempDir folder;
  const Planned planned(recording(folder, {node_json("old", 8)},
                                  {event_json("deleted", 10, node_json("old", 8)),
                                   event_json("changed", 11, node_json("new", 8)),
                                   event_json("changed", 20, pod_json("a", 8)),
                                   event_json("changed", 20, pod_json("b", 8))}),
                        minutes(1));
  EXPECT_EQ(planned.fleet.given(), 1);
  EXPECT_EQ(planned.nodes(), 2);
}

TEST(Fleet, WhatRanAtTheStartMustStillRunAndPinnedNodesStay) {
  std::vector<std::string> start;
  for (int i = 0; i < 6; ++i) {
    start.push_back(node_json("n" + to_string(i), 8));
    start.push_back(pod_json("run" + to_string(i), 4, on_node("n" + to_string(i))));
  }
  // Enough of these that one more miss would be within the p95.
  std::vector<std::string> events = {event_json(
      "changed", 10, pod_json("pinned", 0, R"(,"nodeSelector":{"kubernetes.io/hostname":"n5"})"))};
  for (int i = 0; i < 60; ++i)
    events.push_back(event_json("changed", 10, pod_json("cpu" + to_string(i), 0)));
  const TempDir folder;
  const Planned planned(recording(folder, start, events), minutes(1));
  EXPECT_EQ(planned.fleet.pinned(), 1);
  ASSERT_EQ(planned.nodes(), 3);
  const SizeTrial& answer = planned.plan.trials[*planned.plan.answer];
  EXPECT_THAT(answer.unstarted, IsEmpty());
  EXPECT_EQ(answer.waits[0].jobs, 61);
}

TEST(Fleet, CopiesHaveTheirOriginalsDevices) {
  // `old` holds one GPU, and the two members of the gang each need a whole node.
  const Planned planned({.files = {source_path("test/lab/claims.yaml")}}, minutes(1));
  EXPECT_EQ(planned.fleet.given(), 2);
  EXPECT_EQ(planned.nodes(), 3);
}

TEST(CapacityCommand, ExitsWithTwoOnBadInput) {
  const std::string trace = source_path("examples/traces/small.csv");
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"--nodes", "2x8"}, "--p95-wait is required"},
      {{"--nodes", "2x8", "--p95-wait", "soon"}, "--p95-wait: \"soon\" is not a span"},
      {{"--nodes", "2x0", "--p95-wait", "1h"}, "no node has a GPU"},
      {{"--p95-wait", "1h"}, "needs nodes"},
  };
  for (auto [command, message] : cases) {
    command.insert(command.begin(), {"capacity", "--trace", trace});
    const Ended ended = run(command);
    EXPECT_EQ(ended.status, 2) << message;
    EXPECT_THAT(ended.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace platoon::test
