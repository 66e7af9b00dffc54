// Queues as the configuration and other schedulers' objects state them.
#include <fmt/core.h>

#include "config/config.h"
#include "input/simulated.h"
#include "model/duration.h"
#include "model/queue_checks.h"
#include "model/queue_name.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using namespace std::chrono_literals;

const std::string kComposed = "\u00e9quipe";
const std::string kDecomposed = "e\u0301quipe";

Result<Config> with_args(const std::string& args) {
  return parse_config(
      "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
      "profiles: [{pluginConfig: [{name: Queues, args: {" +
      args + "}}]}]");
}

std::vector<std::string> warnings_of(const std::string& queues) {
  return with_args("queues: [" + queues + "]").value().warnings;
}

std::vector<QueueSpec> queues_in(const std::string& yaml) {
  std::vector<QueueSpec> queues;
  const Snapshot snapshot = loaded(yaml).value();
  for (const ObjectChange& change : snapshot.objects) {
    if (const auto queue = change.as<QueueSpec>()) queues.push_back(*queue);
  }
  return queues;
}

std::string queue_object(const std::string& version, const std::string& name,
                         const std::string& spec) {
  return "---\n{apiVersion: " + version + ", kind: Queue, metadata: {name: " + name + "}, spec: {" +
         spec + "}}\n";
}
std::string volcano(const std::string& name, const std::string& spec) {
  return queue_object("scheduling.volcano.sh/v1beta1", name, spec);
}
std::string kai(const std::string& name, const std::string& spec) {
  return queue_object("scheduling.run.ai/v2", name, spec);
}

TEST(Durations, TakeDaysInFront) {
  for (const auto& [text, duration] : std::map<std::string, Duration>{
           {"0", 0s}, {"1m30s", 90s}, {"7d", 168h}, {"1.5d", 36h}, {"1d12h30m", 36h + 30min}})
    EXPECT_EQ(parse_duration(text), duration) << text;
  for (const char* text :
       {"", "d", "7", "1d5", "1d-3h", "1dd", "1d1d", "2h1d", "-1d", "1 d", "inf", "99999999999d"})
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST(Durations, APodDeclaresDays) {
  const Snapshot snapshot =
      loaded(
          "{kind: Pod, metadata: {name: p, annotations: {platoon.sched/expected-runtime: 2d}}, "
          "spec: {containers: [{name: c}]}}")
          .value();
  EXPECT_EQ(snapshot.pods.at(0).runtime, 48h);
}

TEST(QueueConfig, ReadsEveryArgument) {
  const Config config = with_args(R"(reclaimPatienceSeconds: 90, idleBudgetPercent: 2.5,
    halfLife: 2d, queues: [{name: plain}, {name: full, priority: -3, nodeSelector: {pool: a, rack: 1},
      minRuntime: 10m, defaultRuntime: 4h, maxRuntime: 7d,
      guaranteed: {nvidia.com/gpu@H100: 8, nvidia.com/mig-1g.10gb: 14}}])")
                            .value();
  EXPECT_THAT(config.warnings, IsEmpty());
  const Policy& policy = config.scheduler.policy;
  EXPECT_EQ(policy.reclaim_patience, 90s);
  EXPECT_DOUBLE_EQ(policy.idle_budget, 0.025);
  EXPECT_EQ(policy.half_life, 48h);
  const NodeSelectorTerm pool{{{"pool", "In", {"a"}}, {"rack", "In", {"1"}}}};
  EXPECT_THAT(policy.queues, ElementsAre(QueueSpec{.name = "plain"},
                                         QueueSpec{.name = "full",
                                                   .guaranteed = {{"nvidia.com/gpu@H100", 8},
                                                                  {"nvidia.com/mig-1g.10gb", 14}},
                                                   .priority = -3,
                                                   .nodes = NodeSelector{{pool}},
                                                   .min_runtime = 10min,
                                                   .min_runtime_before_reclaim = 10min,
                                                   .default_runtime = 4h,
                                                   .max_runtime = 168h}));
}

TEST(QueueConfig, TheDefaultFileStatesTheDefaults) {
  EXPECT_EQ(load_config("").value().scheduler.policy, Policy());
}

TEST(QueueConfig, ABadValueIsAnErrorWithItsPlace) {
  for (const auto& [args, cause] : std::map<std::string, std::string>{
           {"idleBudgetPercent: 101", "idleBudgetPercent: expected a number from 0 to 100"},
           {"idleBudgetPercent: .nan", "idleBudgetPercent: expected a number"},
           {"idleBudgetPercent: 2%", "idleBudgetPercent: expected a number"},
           {"reclaimPatienceSeconds: 1h", "reclaimPatienceSeconds: expected a whole number"},
           {"queues: [{name: a, priority: high}]", "priority: expected a whole number"},
           {"queues: [{name: a, maxRuntime: 0s}]", "maxRuntime: must be above 0"},
           {"queues: [{name: a, minRuntime: 600}]", "minRuntime: expected a duration"},
           {"queues: [{name: a, defaultRuntime: -1h}]", "defaultRuntime: expected a duration"},
           {"queues: [{name: a, nodeSelector: pool=a}]", "nodeSelector: expected a map"},
           {"queues: [{name: a, nodeSelector: {pool: }}]", "pool: expected a label with its value"},
           {"queues: [{name: a, nodeSelector: {pool: [a]}}]", "pool: expected a string"},
           {fmt::format("queues: [{{name: {}}}, {{name: {}}}]", kComposed, kDecomposed),
            "another queue has the name"}}) {
    const Result<Config> config = with_args(args);
    ASSERT_FALSE(config) << args;
    EXPECT_THAT(config.error().message, AllOf(StartsWith("config:3:"), HasSubstr(cause)));
  }
}

TEST(QueueFaults, EachIsOneWarningOfTheConfiguration) {
  for (
      const auto& [queues, fault] : std::map<std::string, std::string>{
          {"{name: p, guaranteed: {cpu: 8}}, {name: a, parent: p, guaranteed: {cpu: 4500m}}, "
           "{name: m, parent: p}, {name: b, parent: m, guaranteed: {cpu: 4}}",
           R"("p" is guaranteed 8 of cpu, but the guarantees of the queues below it add up to 8500m)"},
          {"{name: p, guaranteed: {x.io/gpu: 4}}, {name: a, parent: p, guaranteed: {x.io/gpu@A: "
           "5}}",
           R"("p" is guaranteed 4 of x.io/gpu, but the guarantees of the queues below it)"},
          {"{name: a, guaranteed: {x.io/gpu: 8, x.io/gpu@A: 8, x.io/gpu@B: 1}}",
           "by model add up to 9"},
          {"{name: a, limit: {x.io/gpu: 4}, guaranteed: {x.io/gpu@A: 8}}",
           "has a limit of 4 of x.io/gpu, but its guarantees add up to 8"},
          {"{name: p, limit: {memory: 1Gi}}, {name: a, parent: p, guaranteed: {memory: 2Gi}}",
           R"("p" has a limit of 1Gi of memory, but its guarantees add up to 2Gi)"},
          {"{name: a, guaranteed: {cpu@A: 1}}", R"(names "cpu@A")"},
          {"{name: a, limit: {x.io/gpu@: 1}}", R"(names "x.io/gpu@")"},
          {"{name: p, maxRuntime: 1h, defaultRuntime: 2h}, {name: a, parent: p}",
           R"("p" has a defaultRuntime above its maxRuntime)"},
          {"{name: p, minRuntime: 2h}, {name: a, parent: p, maxRuntime: 1h}",
           R"("a" has a minRuntime above its maxRuntime)"},
          {"{name: p, nodeSelector: {pool: x}}, {name: m, parent: p}, "
           "{name: a, parent: m, nodeSelector: {pool: z}}",
           R"("a" can use no node: its node selector contradicts that of "p" on the label "pool")"},
          {"{name: p, namespaces: [x]}, {name: a, parent: p, namespaces: [x, z]}",
           R"("a" lists the namespace "z", which "p" above it does not take)"}})
    EXPECT_THAT(warnings_of(queues), ElementsAre(AllOf(StartsWith("config:3:"), HasSubstr(fault))));
}

TEST(QueueFaults, SettingsThatJustFitAreNone) {
  EXPECT_THAT(warnings_of(R"(
    {name: p, guaranteed: {x.io/gpu: 8}, limit: {x.io/gpu: 8}, nodeSelector: {pool: x},
     maxRuntime: 1h, namespaces: [x, z]},
    {name: a, parent: p, guaranteed: {x.io/gpu: 4, x.io/gpu@A: 4}, nodeSelector: {pool: x, zone: z},
     minRuntime: 1h, namespaces: [x]},
    {name: b, parent: p, guaranteed: {x.io/gpu@B: 4}, defaultRuntime: 2h, maxRuntime: 2h})"),
              IsEmpty());
}

TEST(QueueFaults, AModelThatNoNodeHasIsNamed) {
  const std::vector<Node> nodes = {labelled(make_node("n1"), "nvidia.com/gpu.product", "H100")};
  const std::vector<QueueSpec> queues = {
      {.name = "right", .guaranteed = {{"nvidia.com/gpu", 8}, {"nvidia.com/gpu@H100", 8}}},
      {.name = "wrong", .limit = {{"nvidia.com/gpu@h100", 0}}}};
  EXPECT_THAT(unknown_models(queues, nodes),
              ElementsAre(R"(The queue "wrong" names the model "h100", which no node has)"));
}

TEST(QueueFaults, ParentsOfObjectsMayBeMissingOrFormACircle) {
  EXPECT_THAT(
      queue_faults(queues_in(volcano("a", "parent: b") + volcano("b", "parent: a") +
                             volcano("below", "parent: a") + volcano("c", "parent: gone") +
                             volcano("d", "deserved: {cpu: 2}, capability: {cpu: 1}") +
                             volcano("e, annotations: {volcano.sh/hierarchy: root/eng/e}", ""))),
      ElementsAre(HasSubstr(R"("a" is below itself)"), HasSubstr(R"("b" is below itself)"),
                  HasSubstr(R"("c" has the parent "gone", which does not exist)"),
                  HasSubstr(R"("d" has a limit of 1 of cpu)")));
}

TEST(QueueFaults, OfTwoWithOneNameTheFirstCounts) {
  const QueueSpec good{.name = "a"};
  const QueueSpec bad{.name = "a", .parent = "gone"};
  EXPECT_THAT(queue_faults(std::vector{good, bad}), IsEmpty());
  EXPECT_THAT(queue_faults(std::vector{bad, good}), SizeIs(1));
}

TEST(QueueFaults, InRandomTreesOnlyTheParentThatIsOneShortIsNamed) {
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    std::vector<QueueSpec> queues(dice.roll(2, 12));
    std::vector<int64_t> below(queues.size());
    std::vector<std::string> expected;
    for (int i = static_cast<int>(queues.size()) - 1; i >= 0; --i) {
      QueueSpec& queue = queues[i];
      queue.name = std::to_string(i);
      const int slack = dice.roll(below[i] > 0 ? -1 : 0, 2);
      const bool is_stated = dice.roll(0, 2) > 0;
      if (is_stated) queue.guaranteed["x.io/gpu"] = below[i] + slack;
      if (is_stated && slack < 0) expected.push_back(queue.name);
      if (i == 0) continue;
      const int parent = dice.roll(0, i - 1);
      queue.parent = std::to_string(parent);
      below[parent] += below[i] + (is_stated ? slack : 0);
    }
    std::vector<std::string> named;
    for (const std::string& fault : queue_faults(queues)) {
      const size_t start = fault.find('"') + 1;
      named.push_back(fault.substr(start, fault.find('"', start) - start));
    }
    EXPECT_THAT(named, testing::UnorderedElementsAreArray(expected)) << seed;
  }
}

TEST(QueueObjects, VolcanosRequiredNodeGroupsChooseTheNodes) {
  const auto groups_for = [](const std::string& affinity) {
    const QueueSpec queue = queues_in(volcano("q", "affinity: {" + affinity + "}")).at(0);
    std::string open;
    for (const char* group : {"a", "b", "c", "d"}) {
      if (!queue.nodes || queue.nodes->matches("n", {{"volcano.sh/nodegroup-name", group}}))
        open += group;
    }
    return open;
  };
  const std::string hard = "requiredDuringSchedulingIgnoredDuringExecution: ";
  const std::string soft = "preferredDuringSchedulingIgnoredDuringExecution: ";
  EXPECT_EQ(groups_for(""), "abcd");
  EXPECT_EQ(groups_for("nodeGroupAffinity: {" + soft + "[a]}"), "abcd");
  EXPECT_EQ(groups_for("nodeGroupAffinity: {" + hard + "[a], " + soft + "[b]}"), "ab");
  EXPECT_EQ(groups_for("nodeGroupAntiAffinity: {" + hard + "[a]}"), "bcd");
  EXPECT_EQ(groups_for("nodeGroupAffinity: {" + hard + "[a, b]}, nodeGroupAntiAffinity: {" + hard +
                       "[b], " + soft + "[c]}"),
            "ac");
}

TEST(QueueObjects, PrioritiesCountFromEachSchedulersDefault) {
  EXPECT_THAT(
      queues_in(volcano("a", "") + volcano("b", "priority: 5") + kai("c", "") +
                kai("d", "priority: 105") + kai("e", "priority: 0")),
      ElementsAre(testing::Field(&QueueSpec::priority, 0), testing::Field(&QueueSpec::priority, 5),
                  testing::Field(&QueueSpec::priority, 0), testing::Field(&QueueSpec::priority, 5),
                  testing::Field(&QueueSpec::priority, -100)));
}

TEST(QueueObjects, KaiHasTwoMinimumRunTimes) {
  const std::vector<QueueSpec> queues =
      queues_in(kai("a", "preemptMinRuntime: 20s, reclaimMinRuntime: 1h0m0s") +
                kai("b", "preemptMinRuntime: 0s"));
  EXPECT_EQ(queues.at(0).min_runtime, 20s);
  EXPECT_EQ(queues.at(0).min_runtime_before_reclaim, 1h);
  EXPECT_EQ(queues.at(1).min_runtime, 0s);
  EXPECT_EQ(queues.at(1).min_runtime_before_reclaim, std::nullopt);
  EXPECT_THAT(loaded(kai("a", "reclaimMinRuntime: soon")).error().message,
              AllOf(HasSubstr("in.yaml:2:"), HasSubstr("reclaimMinRuntime: expected a duration")));
}

TEST(QueueNames, EveryReaderComposesThem) {
  const std::string& name = kDecomposed;
  const Config config =
      with_args(fmt::format("queues: [{{name: {0}}}, {{name: a, parent: {0}}}]", name)).value();
  EXPECT_EQ(config.scheduler.policy.queues.at(0).name, kComposed);
  EXPECT_EQ(config.scheduler.policy.queues.at(1).parent, kComposed);

  for (const QueueSpec& queue :
       queues_in(volcano(name, "parent: " + name) + kai(name, "parentQueue: " + name))) {
    EXPECT_EQ(queue.name, kComposed);
    EXPECT_EQ(queue.parent, kComposed);
  }
  const Snapshot snapshot = loaded(fmt::format(R"(---
{{kind: Pod, metadata: {{name: p, annotations: {{scheduling.volcano.sh/queue-name: {0}}}}},
  spec: {{containers: [{{name: c}}]}}}}
---
{{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {{name: g}},
  spec: {{queue: {0}}}}})",
                                               name))
                                .value();
  EXPECT_EQ(snapshot.pods.at(0).queue, kComposed);
  EXPECT_EQ(snapshot.objects.at(0).as<PodGroup>()->queue, kComposed);
  EXPECT_EQ(queue_name("caf\xe9"), "caf\xe9");
}

}  // namespace
}  // namespace platoon::test
