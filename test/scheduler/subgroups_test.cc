// Gangs whose subgroups leave a choice, or need backtracking.

#include <fmt/format.h>

#include "cluster/world.h"
#include "scheduler/teams.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

class Subgroups : public testing::Test {
 protected:
  // Its pods are NAME-0 and so on.
  std::vector<Pod> subgroup(const std::string& name, int pods, int gpus, const char* within = "") {
    group.subgroups.push_back(
        {.name = name, .min_members = pods, .topology = {.required = within}});
    std::vector<Pod> members;
    for (int i = 0; i < pods; ++i) {
      const Pod pod = make_pod(name + '-' + std::to_string(i), gpus);
      members.push_back(
          annotated(labelled(pod, "kai.scheduler/subgroup-name", name), "pod-group-name", "g"));
    }
    return members;
  }

  static std::vector<Pod> in_pool(std::vector<Pod> pods, const std::string& pool) {
    for (Pod& pod : pods) pod.demand.node_selector = {{"pool", pool}};
    return pods;
  }

  void add_rack(const std::string& rack, int nodes, int gpus = 8) {
    for (int i = 0; i < nodes; ++i) {
      const Node node = make_node(rack + '-' + std::to_string(i), gpus);
      world.add(labelled(labelled(labelled(node, kBlock, "b"), kRack, rack), "pool", rack));
    }
  }

  int run() {
    world.add(group);
    return world.run();
  }

  World world;
  PodGroup group{.ns = "ml", .name = "g", .dialect = Dialect::kKai};
};

TEST_F(Subgroups, AnyThatFitsMakesTheMinimum) {
  add_rack("y", 2);
  group.min_subgroups = 1;
  world.add(in_pool(subgroup("a", 1, 8), "x"));
  world.add(in_pool(subgroup("b", 2, 8), "y"));
  EXPECT_EQ(run(), 2);
  EXPECT_EQ(world.bound("b-"), 2);
  world.pass(1000);
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Subgroups, FiveTwoThreeAndThreeGpusFitRacksOfSixAndSeven) {
  add_rack("r1", 1, 6);
  add_rack("r2", 1, 7);
  for (const int gpus : {5, 2, 3, 3})
    world.add(subgroup('s' + std::to_string(group.subgroups.size()), 1, gpus, kRack));
  EXPECT_EQ(run(), 4);
}

// Too large for the search that tightens small trees. The greedy order puts two threes in a rack.
TEST_F(Subgroups, ALargeTreeBacktracksToo) {
  for (int i = 0; i < 4; ++i) add_rack('r' + std::to_string(i), 7, 1);
  for (int i = 0; i < 12; ++i)
    world.add(subgroup('s' + std::to_string(i), i < 4 ? 3 : 2, 1, kRack));
  EXPECT_EQ(run(), 28);
}

TEST_F(Subgroups, ManyEqualOnesAreRuledOutWithoutASearch) {
  for (int i = 0; i < 30; ++i) add_rack('r' + std::to_string(i), 7);
  group.min_subgroups = 31;
  for (int i = 0; i < 40; ++i) world.add(subgroup('s' + std::to_string(i), 4, 8, kRack));
  EXPECT_EQ(run(), 0);
  EXPECT_THAT(world.message("s0-0"),
              AllOf(StartsWith("123 of 124 pods fit"), Not(HasSubstr("search limit"))));
}

// The racks hold all the GPUs only if each is full, and the odd sizes cannot fill them all.
TEST_F(Subgroups, ASearchThatRunsOutSaysSo) {
  for (int i = 0; i < 12; ++i) add_rack('r' + std::to_string(i), 1, 51 + 2 * i);
  for (int i = 0; i < 24; ++i) world.add(subgroup('s' + std::to_string(i), 1, 8 + 2 * i, kRack));
  EXPECT_EQ(run(), 0);
  EXPECT_THAT(world.message("s0-0"), HasSubstr("; search limit reached"));
}

TEST_F(Subgroups, AChoiceKeepsTheLimitOfItsQueue) {
  world = World(with_queues("{name: default, limit: {nvidia.com/gpu: 6}}"));
  add_rack("y", 2);
  group.min_subgroups = 1;
  world.add(subgroup("big", 1, 8));
  world.add(in_pool(subgroup("lost", 1, 1), "x"));
  world.add(subgroup("pair", 2, 4));
  world.add(subgroup("small", 3, 2));
  EXPECT_EQ(run(), 3);
  EXPECT_EQ(world.bound("small-"), 3);
}

TEST_F(Subgroups, AGangPreemptsForTheOneThatCanFit) {
  add_rack("y", 2);
  world.add({make_pod("low-1", 8), make_pod("low-2", 8)});
  ASSERT_EQ(world.run(), 2);
  group.min_subgroups = 1;
  for (const auto& pods : {in_pool(subgroup("a", 1, 8), "x"), in_pool(subgroup("b", 2, 8), "y")}) {
    for (Pod pod : pods) {
      pod.priority = 10;
      world.add(pod);
    }
  }
  world.add(group);
  world.pass(2);
  EXPECT_THAT(world.evicted(), SizeIs(2));
  world.remove("low");
  world.run();
  EXPECT_EQ(world.bound("b-"), 2);
}

TEST_F(Subgroups, AnExtraOneStartsWithItsMinimum) {
  add_rack("r", 3);
  group.min_subgroups = 1;
  world.add(subgroup("a", 1, 8));
  world.add(subgroup("b", 4, 8));
  group.subgroups.back().min_members = 2;
  EXPECT_EQ(run(), 3);
}

TEST_F(Subgroups, OneGrowsThoughTheRackOfAnotherIsFull) {
  add_rack("r1", 2);
  add_rack("r2", 2);
  for (const char* name : {"a", "b"}) {
    world.add(subgroup(name, 3, 8, kRack));
    group.subgroups.back().min_members = 1;
  }
  EXPECT_EQ(run(), 4);
}

// Three pods of one GPU on two empty nodes, which only their own rule keeps from starting.
std::string message_under(const std::string& pod_spec, const std::string& container,
                          const std::string& marks = "") {
  World world;
  for (const char* name : {"n1", "n2"}) world.add(racked_node(name, "b", "r"));
  if (!marks.empty()) world.add(racked_node("n3", "b", "other"));
  for (int i = 0; i < 3; ++i) {
    world.add_yaml(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: g-{}, labels: {{platoon.sched/group: g}}, "
        "annotations: {{platoon.sched/min-members: '3', {}}}}}, spec: {{containers: [{{name: c, "
        "resources: {{limits: {{nvidia.com/gpu: 1}}}}, {}}}], {}}}}}",
        i, marks, container, pod_spec));
  }
  EXPECT_EQ(world.run(), 0);
  return world.message("g-0");
}

TEST(OwnRules, TheMessageNamesTheOneThatStopsTheGang) {
  const std::string port = "ports: [{containerPort: 1, hostPort: 1}]";
  const std::string peers =
      "topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {platoon.sched/group: g}}";
  const std::string apart =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + peers +
      "}]}}";
  const std::string in_a_rack = std::string("platoon.sched/required-topology: ") + kRack;
  EXPECT_EQ(message_under("", port),
            "2 of 3 pods fit. 2 node(s) took only 1 such pod, and then didn't have free ports for "
            "the requested pod ports");
  EXPECT_THAT(message_under("", port, in_a_rack), HasSubstr("free ports"));
  EXPECT_THAT(message_under(apart, ""), HasSubstr("anti-affinity"));
  EXPECT_THAT(message_under(apart, "", in_a_rack), HasSubstr("anti-affinity"));
  EXPECT_THAT(message_under("topologySpreadConstraints: [{maxSkew: 1, minDomains: 3, "
                            "whenUnsatisfiable: DoNotSchedule, " +
                                peers + "}]",
                            ""),
              HasSubstr("topology spread"));
}

}  // namespace
}  // namespace platoon::test
