#include "plugins/topology/simulated_kubelets.h"

#include <algorithm>

#include "plugins/topology/forecaster.h"

namespace platoon {
namespace {

GpuSet lowest(GpuSet free, int count) {
  GpuSet rest = free;
  for (; count > 0; --count) rest &= rest - 1;
  return free ^ rest;
}

// Under a strict policy, the first NUMA node with enough.
GpuSet aligned(const Node& node, GpuSet free, int count) {
  const NumaPolicy policy = node.numa ? node.numa->policy : node.gpus.numa_policy;
  if (policy.kind == NumaPolicy::Kind::kLenient) return free;
  for (const GpuSet zone : node.gpus.links->numa_nodes()) {
    if (std::popcount(free & zone) >= count) return free & zone;
  }
  return free;
}

}  // namespace

SimulatedKubelets::SimulatedKubelets() : forecaster_(std::make_unique<Forecaster>()) {}

SimulatedKubelets::~SimulatedKubelets() = default;

SimulatedKubelets::Admitted SimulatedKubelets::admit(const NodeState& node,
                                                     std::span<const Pod* const> placed) {
  std::vector<const Pod*> earlier;
  std::ranges::copy_if(node.pods(), std::back_inserter(earlier),
                       [&](const Pod* pod) { return std::ranges::count(placed, pod) == 0; });
  const Situation situation = Situation::of(node.node(), earlier);
  if (situation.knowledge == Situation::Knowledge::kNoLinks) return {};

  GpuReport report = node.node().gpus;
  auto& in_use = report.in_use ? *report.in_use : report.in_use.emplace();
  GpuSet free = situation.links->all() & ~report.unhealthy;
  const auto pick = [&](const Pod& pod) {
    const Ask ask = Ask::of(pod.demand);
    const std::vector<GpuSet> sets =
        forecaster_->possible_sets(situation.links, aligned(node.node(), free, ask.gpus()), ask);
    const auto worst = std::ranges::min_element(sets, {}, [&](GpuSet set) {
      const Quality quality = quality_of(*situation.links, set);
      return std::pair(quality.weakest, quality.score);
    });
    const GpuSet set = worst == sets.end() ? lowest(free, ask.gpus()) : *worst;
    free ^= set;
    return set;
  };
  std::ranges::sort(earlier, {}, &Pod::key);
  for (const Pod* pod : earlier) free &= ~report.held_by(pod->key());
  for (const Pod* pod : earlier) {
    if (!in_use.contains(pod->key())) pick(*pod);
  }

  Admitted admitted;
  for (const Pod* pod : placed) {
    if (const GpuSet set = pick(*pod); set != 0)
      in_use[pod->key()] = admitted.gpus[pod->key()] = set;
  }
  if (situation.knowledge == Situation::Knowledge::kKnown && situation.unreported.empty()) {
    admitted.report = std::move(report);
  }
  return admitted;
}

}  // namespace platoon
