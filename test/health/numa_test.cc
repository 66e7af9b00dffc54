#include <fmt/ranges.h>

#include "health/ailing_world.h"
#include "health/kubelet.h"
#include "plugins/numa/topology_manager.h"
#include "support/dice.h"
#include "support/printouts.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using Containers = std::vector<Kubelet::Container>;

Resources resources_of(const Kubelet::Amounts& amounts) {
  Resources resources;
  const std::array<std::string_view, Kubelet::kResources> names = {kCpu, kNvidiaGpu, "rdma/nic"};
  for (size_t i = 0; i < names.size(); ++i) {
    if (amounts[i] > 0) set_amount(resources, names[i], amounts[i] * int64_t{i == 0 ? 1000 : 1});
  }
  return resources;
}

NumaTopology report_of(const Kubelet& kubelet) {
  using Kind = NumaPolicy::Kind;
  NumaTopology report{
      {kubelet.is_single_node ? Kind::kSingleNode : Kind::kRestricted, kubelet.is_pod_scope}};
  for (size_t zone = 0; zone < kubelet.total.size(); ++zone) {
    const Resources total = resources_of(kubelet.total[zone]);
    report.zones.push_back({total, total, resources_of(kubelet.free[zone])});
  }
  return report;
}

std::vector<AlignedRequests> aligned_of(const Containers& pod) {
  std::vector<AlignedRequests> aligned;
  for (const Kubelet::Container& one : pod)
    aligned.push_back({resources_of(one.wants), one.is_init});
  return aligned;
}

Kubelet random_kubelet(Dice& dice) {
  Kubelet kubelet{.is_single_node = dice.chance(50), .is_pod_scope = dice.chance(50)};
  for (int zone = dice.roll(1, 4); zone > 0; --zone) {
    const int least = kubelet.total.empty() ? 1 : 0;
    kubelet.total.push_back({dice.pick({8, 8, 12}), dice.roll(least, 4), dice.roll(least, 2)});
  }
  kubelet.free = kubelet.total;
  return kubelet;
}

Containers random_containers(Dice& dice) {
  Containers pod(dice.pick({1, 1, 2, 3}));
  for (Kubelet::Container& container : pod) {
    container.wants = {dice.pick({0, 1, 4, 10}), dice.pick({0, 1, 1, 2, 5}), dice.pick({0, 0, 1})};
    container.is_init = &container != &pod.back() && dice.chance(50);
  }
  return pod;
}

TEST(NumaVerdict, EqualsTheKubeletsMergingOfHints) {
  std::map<bool, int> verdicts;
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 2000); ++seed) {
    Dice dice(seed);
    Kubelet kubelet = random_kubelet(dice);
    TopologyManager manager(report_of(kubelet));
    for (int i = 0; i < 6; ++i) {
      const Containers pod = random_containers(dice);
      const bool is_admitted = kubelet.admit(pod);
      ASSERT_EQ(manager.admit(aligned_of(pod)), is_admitted) << "seed " << seed << ", pod " << i;
      ++verdicts[is_admitted];
    }
  }
  std::cout << "Admitted " << verdicts[true] << ", rejected " << verdicts[false] << '\n';
  EXPECT_GT(std::min(verdicts[true], verdicts[false]), (verdicts[true] + verdicts[false]) / 5);
}

class Numa : public AilingWorld {
 protected:
  // Two NUMA nodes of 4 GPUs and 32 CPUs.
  void report(const std::string& policy, const std::string& scope, int first_free,
              int second_free) {
    const auto zone = [](int number, int free) {
      return fmt::format(
          "{{name: node-{}, type: Node, resources: [{{name: nvidia.com/gpu, capacity: 4, "
          "allocatable: 4, available: {}}}, {{name: cpu, capacity: 32, allocatable: 32, "
          "available: 32}}]}}",
          number, free);
    };
    world.add_yaml(
        fmt::format("{{apiVersion: topology.node.k8s.io/v1alpha2, kind: NodeResourceTopology, "
                    "metadata: {{name: "
                    "n1}}, attributes: [{{name: topologyManagerPolicy, value: {}}}, {{name: "
                    "topologyManagerScope, value: {}}}], zones: [{}, {}]}}",
                    policy, scope, zone(0, first_free), zone(1, second_free)));
  }

  // Each container by its limits.
  void add_pod(const std::string& name, std::vector<std::string> containers) {
    for (std::string& one : containers) one = fmt::format("{{resources: {{limits: {{{}}}}}}}", one);
    world.add_yaml(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {}}}, spec: {{containers: [{}]}}}}", name,
        fmt::join(containers, ", ")));
  }

  bool starts(const std::vector<std::string>& containers) {
    add_pod("p", containers);
    const bool does = world.run() == 1;
    world.remove("p");
    return does;
  }
};

TEST_F(Numa, PolicyScopeAndQosClassDecide) {
  world.add_nodes(1);
  report("single-numa-node", "container", 4, 4);
  EXPECT_FALSE(starts({"nvidia.com/gpu: 8"}));
  EXPECT_TRUE(starts({"nvidia.com/gpu: 4", "nvidia.com/gpu: 4"}));
  EXPECT_FALSE(starts({"nvidia.com/gpu: 1, cpu: 40, memory: 1Gi"}));
  EXPECT_TRUE(starts({"nvidia.com/gpu: 1, cpu: 40"}));
  EXPECT_TRUE(starts({"nvidia.com/gpu: 1, cpu: 40500m, memory: 1Gi"}));
  report("single-numa-node", "pod", 4, 4);
  EXPECT_FALSE(starts({"nvidia.com/gpu: 4", "nvidia.com/gpu: 4"}));
  report("restricted", "pod", 4, 4);
  EXPECT_TRUE(starts({"nvidia.com/gpu: 8"}));
  EXPECT_FALSE(starts({"nvidia.com/gpu: 8, cpu: 4, memory: 1Gi"}));
  report("best-effort", "pod", 4, 4);
  EXPECT_TRUE(starts({"nvidia.com/gpu: 8, cpu: 4, memory: 1Gi"}));
}

TEST_F(Numa, BindsCountUntilTheReportHasThem) {
  world.add_nodes(1);
  report("single-numa-node", "container", 4, 4);
  for (const char* name : {"a", "b"}) add_pod(name, {"nvidia.com/gpu: 3"});
  add_pod("c", {"nvidia.com/gpu: 2"});
  EXPECT_EQ(world.run(), 2);
  EXPECT_THAT(world.message("c"), HasSubstr("NUMA policy single-numa-node"));
  report("single-numa-node", "container", 1, 1);
  add_pod("d", {"nvidia.com/gpu: 1"});
  EXPECT_EQ(world.run(), 1);
  world.remove("a");
  report("single-numa-node", "container", 3, 1);
  world.run();
  EXPECT_EQ(world.node_of("c"), "n1");
}

TEST_F(Numa, NoVictimIsNeedless) {
  for (const int gpus : {1, 2, 4}) {
    world = World();
    world.add_nodes(1);
    report("single-numa-node", "container", 0, 0);
    for (int i = 0; i <= 8 / gpus; ++i) {
      Pod pod = make_pod('p' + std::to_string(i), gpus);
      pod.demand.aligned = aligned_of({{.wants = {0, gpus, 0}}});
      pod.priority = i == 0 ? 1 : 0;
      pod.node_name = i == 0 ? "" : "n1";
      world.add(pod);
    }
    world.run();
    EXPECT_THAT(world.evicted(), SizeIs(1)) << gpus;
  }
}

// The reports lag, and the pods of one cycle reach the kubelet in any order.
TEST_F(Numa, NoPodThatIsBoundIsRejected) {
  int bound = 0;
  const int seeds = setting("PLATOON_SEEDS", 150);
  for (int seed = 0; seed < seeds; ++seed) {
    Dice dice(seed);
    world = World();
    Kubelet kubelet = random_kubelet(dice);
    Node machine = make_node("n1", 16);
    set_amount(machine.allocatable, "rdma/nic", 8);
    world.add(machine);
    world.add(ObjectChange::of("n1", report_of(kubelet)));
    std::map<std::string, Containers> waiting;
    for (int round = 0; round < 4; ++round) {
      for (int i = dice.roll(1, 3); i > 0; --i) {
        Pod pod = make_pod(fmt::format("p{}-{}", round, i), 0);
        pod.demand.aligned = aligned_of(waiting[pod.name] = random_containers(dice));
        world.add(pod);
      }
      world.pass(10);
      std::vector<std::string> names;
      for (const auto& [name, containers] : waiting) {
        if (!world.node_of(name).empty())
          names.insert(names.begin() + dice.roll(0, static_cast<int>(names.size())), name);
      }
      for (const std::string& name : names)
        ASSERT_TRUE(kubelet.admit(waiting.extract(name).mapped()))
            << "seed " << seed << ' ' << name;
      bound += static_cast<int>(names.size());
      if (dice.chance(50)) world.add(ObjectChange::of("n1", report_of(kubelet)));
    }
  }
  EXPECT_GE(bound, seeds * 4 / 3);
}

TEST_F(Numa, WithoutAReportTheAgentsIsUsed) {
  const auto machine = [](const std::string& in_use) {
    Node made = with_links(make_node("n1"), pcie_printout(), in_use);
    made.gpus.numa_policy = {NumaPolicy::Kind::kSingleNode};
    return made;
  };
  world.add(machine(R"({"ml/a": [0, 1], "ml/b": [4, 5]})"));
  for (const char* name : {"a", "b"}) {
    Pod pod = bound_pod(name, "n1", 2);
    pod.demand.aligned = aligned_of({{.wants = {0, 2, 0}}});
    world.add(pod);
  }
  EXPECT_FALSE(starts({"nvidia.com/gpu: 3"}));
  EXPECT_TRUE(starts({"nvidia.com/gpu: 2"}));
  world.add(machine(R"({"ml/a": [0, 1], "ml/b": [2, 3]})"));
  EXPECT_TRUE(starts({"nvidia.com/gpu: 3"}));
}

}  // namespace
}  // namespace platoon::test
