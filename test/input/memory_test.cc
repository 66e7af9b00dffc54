// What is stored once, what is freed, and what is refused before it is expanded.

#include <fmt/core.h>

#include <map>
#include <thread>

#include "input/manifests.h"
#include "plugins/gang/late_members.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

using TextMap = std::map<std::string, std::string>;

Labels labels_from(const TextMap& map) {
  return Labels(std::vector<Labels::Entry>(map.begin(), map.end()));
}

TextMap numbered_labels(int count) {
  TextMap map;
  for (int i = 0; i < count; ++i) map[fmt::format("example.com/key-{}", i)] = "value";
  return map;
}

TEST(SharedLabels, AgreeWithAMapHoweverTheyWereBuilt) {
  const size_t before = Labels::parts_stored();
  for (int seed = 0; seed < 10; ++seed) {
    Dice dice(seed);
    TextMap map;
    Labels labels;
    for (int step = 0; step < 120; ++step) {
      const TextMap old_map = map;
      const Labels old = labels;
      // Rising keys make the halves uneven.
      const std::string key = fmt::format("k{:03}", seed % 2 == 0 ? step : dice.roll(0, 60));
      const std::string value(dice.pick({0, 1, 40, 700}), dice.pick({'a', 'b'}));
      map[key] = value;
      labels = labels.with(key, value);

      ASSERT_EQ(labels.entries(), std::vector<Labels::Entry>(map.begin(), map.end()));
      size_t index = 0;
      for (const auto& [own, text] : map) {
        ASSERT_EQ(labels.key(index++), own);
        ASSERT_EQ(labels.find(own), text);
        ASSERT_FALSE(labels.contains(own + '!'));
      }
      ASSERT_TRUE(labels == labels_from(map));
      ASSERT_TRUE(std::is_eq(labels <=> labels_from(map)));
      ASSERT_EQ(labels == old, map == old_map);
      ASSERT_EQ(labels < old, map < old_map);
      ASSERT_EQ(labels.contains_all(old), std::ranges::includes(map, old_map));
    }
  }
  EXPECT_EQ(Labels::parts_stored(), before);
  EXPECT_EQ((Labels{{"b", "1"}, {"a", "2"}, {"b", "3"}}), (Labels{{"a", "2"}, {"b", "3"}}));
}

TEST(SharedLabels, ALargeMapThatDiffersInOneValueCostsOnePath) {
  TextMap map = numbered_labels(4096);
  const Labels first = labels_from(map);
  const size_t before = Labels::parts_stored();
  map["example.com/key-7"] = "other";
  const Labels decoded = labels_from(map);
  const Labels changed = first.with("example.com/key-8", "other");
  EXPECT_THAT(Labels::parts_stored() - before, AllOf(testing::Gt(0), testing::Le(2 * 13)));
  const void* const far = first.find("example.com/key-2000")->data();
  EXPECT_EQ(far, decoded.find("example.com/key-2000")->data());
  EXPECT_EQ(far, changed.find("example.com/key-2000")->data());
}

TEST(SharedValues, ThreadsShareEqualOnesAndTheLastUserFreesThem) {
  const size_t before = Shared<std::vector<int>>::values_stored();
  std::vector<SharedList<int>> kept(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kept.size());
    for (SharedList<int>& last : kept) {
      threads.emplace_back([&last] {
        for (int i = 0; i < 20'000; ++i) {
          const SharedList<int> list = {-1, i % 3};
          last = list;
          ASSERT_EQ(last.back(), i % 3);
        }
      });
    }
  }
  EXPECT_EQ(&kept[0].get(), &kept[3].get());
  EXPECT_EQ(Shared<std::vector<int>>::values_stored(), before + 1);
  kept[0].push_back(5);
  EXPECT_THAT(kept[1], SizeIs(2));
  kept.clear();
  EXPECT_EQ(Shared<std::vector<int>>::values_stored(), before);
}

std::string heavy_template() {
  std::string labels;
  for (const auto& [key, value] : numbered_labels(256))
    labels += fmt::format("{}: {}, ", key, value);
  return fmt::format(
      "template: {{metadata: {{labels: {{{}}}, annotations: {{platoon.sched/note: {}}}}}, spec: "
      "{{containers: [{{name: c}}], tolerations: [{{key: t, operator: Exists}}], affinity: "
      "{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: "
      "rack, labelSelector: {{}}}}]}}}}}}}}",
      labels, std::string(5000, 'x'));
}

void expect_one_template(const std::vector<Pod>& pods) {
  const Pod& first = pods.front();
  ASSERT_FALSE(first.anti_affinity.empty());
  for (const Pod& pod : pods) {
    EXPECT_EQ(&pod.anti_affinity.get(), &first.anti_affinity.get());
    EXPECT_EQ(&pod.demand.tolerations.get(), &first.demand.tolerations.get());
    for (const auto& [place, key] : {std::pair(&Pod::annotations, "platoon.sched/note"),
                                     {&Pod::labels, "example.com/key-200"}}) {
      EXPECT_EQ(static_cast<const void*>((pod.*place).find(key)->data()),
                (first.*place).find(key)->data());
    }
  }
}

TEST(SharedTemplates, MembersAndPlaceholdersHoldNoCopyThoughEachHasItsIndex) {
  const size_t before = Labels::parts_stored();
  {
    const Expanded made(
        manifest("batch/v1", "Job",
                 "parallelism: 20, completions: 20, completionMode: Indexed, " + heavy_template()));
    ASSERT_THAT(made.snapshot.pods, SizeIs(20));
    expect_one_template(made.snapshot.pods);

    Pod leader = made.pod("w-0");
    leader.labels = leader.labels.with("leaderworkerset.sigs.k8s.io/worker-index", "0");
    const std::vector<Pod> workers = expected_members(std::array{&std::as_const(leader)}, {}, 20);
    ASSERT_THAT(workers, SizeIs(20));
    EXPECT_EQ(workers[19].labels.find("leaderworkerset.sigs.k8s.io/worker-index"), "20");
    expect_one_template(workers);
  }
  EXPECT_EQ(Labels::parts_stored(), before);
}

TEST(SharedTemplates, SubgroupsThatWouldEachCopyAHugeAffinityAreNotForeseen) {
  const std::string key = "leaderworkerset.sigs.k8s.io/subgroup-key";
  Pod leader{.labels = {{"leaderworkerset.sigs.k8s.io/worker-index", "0"}, {key, "k"}},
             .annotations = {{"leaderworkerset.sigs.k8s.io/subgroup-size", "2"}}};
  const PodAffinityTerm tied{LabelSelector{{}, {{key, "In", {"k"}}}}};
  leader.affinity = {tied, {.namespaces = std::vector<std::string>(10'000, "other")}};
  const std::array existing = {&std::as_const(leader)};
  const std::vector<Pod> few = expected_members(existing, {}, 5);
  ASSERT_THAT(few, SizeIs(5));
  for (const Pod& pod : few) {
    EXPECT_THAT(pod.affinity[0].selector->requirements[0].values,
                ElementsAre(pod.labels.find(key).value_or("")));
  }
  EXPECT_EQ(few[4].labels.find(key), "k-2");
  EXPECT_THAT(expected_members(existing, {}, 1000), SizeIs(0));
}

TEST(ExpansionLimits, AreSumsOverAllWorkloadsAndTheirRoles) {
  const auto deployment = [](const std::string& name, const std::string& spec) {
    return manifest("apps/v1", "Deployment", spec, "", "", name);
  };
  const std::string most = deployment("a", "replicas: 400000, " + kWholeNodeTemplate);
  const std::string many = "{replicas: 100000, " + kWholeNodeTemplate + "}";
  const std::string one = "{replicas: 1, " + kWholeNodeTemplate + "}";
  const std::string claims =
      "volumeClaimTemplates: [{metadata: {name: a}}, {metadata: {name: b}}], ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {most + deployment("b", "replicas: 100001, " + kWholeNodeTemplate),
       "in.yaml:3:1: Deployment b: with it, the files stand for more than the limit of 500000 new "
       "pods"},
      {manifest("kubeflow.org/v1", "PyTorchJob",
                "pytorchReplicaSpecs: {Master: " + one + ", Worker: " + many + "}") +
           most,
       "Deployment a: with it"},
      {manifest("batch.volcano.sh/v1alpha1", "Job", "tasks: [" + one + ", " + many + "]") + most,
       "Deployment a: with it"},
      {manifest("jobset.x-k8s.io/v1alpha2", "JobSet",
                "replicatedJobs: [{name: r, replicas: 11, template: {spec: {parallelism: 10000, " +
                    kWholeNodeTemplate + "}}}]") +
           most,
       "Deployment a: with it"},
      {manifest("apps/v1", "StatefulSet",
                "replicas: 400000, " + claims +
                    "template: {spec: {containers: [{name: c}], volumes: [{name: v, ephemeral: "
                    "{volumeClaimTemplate: {}}}]}}"),
       "limit of 1000000 new claims"},
      {deployment("a", "replicas: 400000, template: {metadata: {annotations: {a: " +
                           std::string(25'000, 'x') + "}}, spec: " + kWholeNode + "}"),
       "limit of 8 GiB of new pods"}};
  for (const auto& [text, error] : cases) EXPECT_THAT(simulated(text), HasSubstr(error));
}

}  // namespace
}  // namespace platoon::test
