#include "plugins/topology/forecaster.h"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_set.h>

namespace platoon {
namespace {

// Beyond this many outcomes, any set of the free GPUs counts as possible. Eight GPUs stay below it.
constexpr size_t kMostOutcomes = 50'000;
constexpr size_t kMostCached = 400'000;
constexpr size_t kMostMachines = 256;

// Without those that hold only GPUs that are never free, as the holders of MIG slices do.
size_t count_holders(const GpuReport& report) {
  return std::ranges::count_if(
      *report.in_use, [&](const auto& entry) { return (entry.second & ~report.unhealthy) != 0; });
}

// One unit of the resource is then not one GPU of the printout.
bool is_shared_or_sliced(const Node& node) {
  const std::string_view product = node.labels.find("nvidia.com/gpu.product").value_or("");
  return node.labels.find("nvidia.com/gpu.sharing-strategy").value_or("none") != "none" ||
         product.ends_with("-SHARED") || product.find("-MIG-") != std::string_view::npos;
}

}  // namespace

bool has_served_gpus(const Node& node) {
  return std::ranges::any_of(node.served_resources, [](const std::string& name) {
    return name == kNvidiaGpu || name == kAmdGpu;
  });
}

Ask Ask::of(const Demand& demand) {
  Ask ask{.steps = {demand.container_gpus.begin(), demand.container_gpus.end()},
          .required = demand.required_link};
  if (demand.init_gpus > 0 && demand.init_gpus >= ask.gpus()) {
    ask.steps = {demand.init_gpus};
  } else if (demand.init_gpus > 0) {
    ask.is_arbitrary = true;
  }
  return ask;
}

std::strong_ordering Ask::operator<=>(const Ask& other) const {
  const auto order = std::lexicographical_compare_three_way(steps.begin(), steps.end(),
                                                            other.steps.begin(), other.steps.end());
  return order != 0
             ? order
             : std::tie(is_arbitrary, required) <=> std::tie(other.is_arbitrary, other.required);
}

int Ask::gpus() const {
  const int64_t sum = std::accumulate(steps.begin(), steps.end(), int64_t{0});
  return static_cast<int>(std::min<int64_t>(sum, kMaxGpus + 1));
}

Situation Situation::of(const Node& node, std::span<const Pod* const> pods) {
  const GpuReport& report = node.gpus;
  if (!report.links || has_served_gpus(node)) return {};
  const bool is_amd = report.links->vendor() == GpuVendor::kAmd;
  const int64_t allocatable = amount_of(node.allocatable, is_amd ? kAmdGpu : kNvidiaGpu);
  if (allocatable > report.links->count() || is_shared_or_sliced(node)) return {};

  Situation situation{Knowledge::kKnown, report.links, report.links->all() & ~report.unhealthy};
  bool agrees = allocatable == std::popcount(situation.free);
  bool is_unreported = false;
  size_t reported = 0;
  GpuSet taken = 0;
  for (const Pod* pod : pods) {
    if (pod->demand.container_gpus.empty() && pod->demand.init_gpus == 0) continue;
    Ask ask = Ask::of(pod->demand);
    const bool is_bound = !pod->node_name.empty();
    is_unreported = is_unreported || (is_bound && !report.in_use);
    // If the pod is not bound yet, an entry under its name is that of an earlier pod.
    const GpuSet held = is_bound ? report.held_by(pod->key()) : 0;
    if (held == 0) {
      situation.unreported.push_back(std::move(ask));
      continue;
    }
    reported += (held & ~report.unhealthy) != 0 ? 1 : 0;
    agrees = agrees && std::popcount(held) == ask.gpus() && (taken & held) == 0;
    taken |= held;
  }
  situation.free &= ~taken;
  if (is_unreported) {
    situation.knowledge = Knowledge::kNoReport;
  } else if (!agrees || (report.in_use && reported != count_holders(report))) {
    situation.knowledge = Knowledge::kStale;
  }
  if (situation.knowledge != Knowledge::kKnown) situation.free = report.links->all();
  return situation;
}

Forecaster::Machine& Forecaster::machine(const std::shared_ptr<const GpuLinks>& links) {
  const auto known = machines_.find(links);
  if (known != machines_.end()) {
    Machine& found = known->second;
    if (found.predictor.cached() + 8 * found.outcomes.size() < kMostCached) return found;
    machines_.erase(known);
  }
  if (machines_.size() >= kMostMachines) machines_.clear();
  return machines_.try_emplace(links, *links).first->second;
}

Quality Forecaster::worst(const Situation& situation, const Ask& ask) {
  if (ask.gpus() < 2) return {};
  if (situation.knowledge != Situation::Knowledge::kKnown) {
    return quality_of(*situation.links, situation.free);
  }
  key_.first = situation.free;
  key_.second = situation.unreported;
  std::ranges::sort(key_.second);
  const auto& known = machine(situation.links).outcomes;
  if (const auto found = known.find(key_); found != known.end()) return found->second.at(ask);
  std::map<Ask, Quality> outcomes = explore(situation, key_.second);
  return machine(situation.links).outcomes.emplace(key_, std::move(outcomes)).first->second.at(ask);
}

std::map<Ask, Quality> Forecaster::explore(const Situation& situation,
                                           const std::vector<Ask>& asks) {
  std::map<Ask, Quality> worst;
  const auto give_up = [&] {
    for (const Ask& ask : asks) worst[ask] = quality_of(*situation.links, situation.free);
    return worst;
  };
  int gpus = 0;
  for (const Ask& ask : asks) gpus += ask.gpus();
  if (gpus > std::popcount(situation.free)) return give_up();

  // A state is the free GPUs, and a bit for each pod that has been admitted.
  std::vector<std::pair<GpuSet, uint64_t>> open = {{situation.free, 0}};
  absl::flat_hash_set<std::pair<GpuSet, uint64_t>> seen;
  size_t outcomes = 0;
  while (!open.empty()) {
    const auto [free, admitted] = open.back();
    open.pop_back();
    const auto is_admitted = [admitted = admitted](size_t i) { return (admitted >> i & 1) != 0; };
    for (size_t i = 0; i < asks.size(); ++i) {
      if (is_admitted(i) || (i > 0 && asks[i - 1] == asks[i] && !is_admitted(i - 1))) continue;
      const std::vector<GpuSet> sets = possible_sets(situation.links, free, asks[i]);
      outcomes += sets.size();
      if (sets.empty() || outcomes > kMostOutcomes) return give_up();
      Quality& quality = worst[asks[i]];
      for (const GpuSet set : sets) {
        quality.limit_to(quality_of(*situation.links, set));
        const std::pair next(free ^ set, admitted | uint64_t{1} << i);
        if (seen.insert(next).second) open.push_back(next);
      }
    }
  }
  return worst;
}

std::vector<GpuSet> Forecaster::possible_sets(const std::shared_ptr<const GpuLinks>& links,
                                              GpuSet free, const Ask& ask) {
  if (ask.gpus() == std::popcount(free)) return {free};
  if (ask.gpus() > std::popcount(free) || std::popcount(free) > Predictor::kMostFree) return {};
  std::vector<GpuSet> sets;
  if (ask.is_arbitrary) {
    for_each_subset(free, ask.gpus(), 0, [&](GpuSet set) { sets.push_back(set); });
    return sets;
  }
  Predictor& predictor = machine(links).predictor;
  sets = {0};
  for (const int size : ask.steps) {
    std::vector<GpuSet> grown;
    for (const GpuSet held : sets) {
      for (const GpuSet more : predictor.possible_sets(free ^ held, size))
        grown.push_back(held | more);
      if (grown.size() > kMostOutcomes) return {};
    }
    std::ranges::sort(grown);
    grown.erase(std::unique(grown.begin(), grown.end()), grown.end());
    sets = std::move(grown);
  }
  return sets;
}

}  // namespace platoon
