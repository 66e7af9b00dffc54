#include "plugins/binpack/pod_mix.h"

#include <algorithm>
#include <cstdlib>

#include "scheduler/state/cluster.h"

namespace platoon {
namespace {

constexpr int64_t kDriftDivisor = 4;
// Learning asks every node about every kind and every reach, so only the largest are kept.
constexpr size_t kMostKinds = 512;
constexpr size_t kMostReaches = 64;
// GPUs that twice the usual demand competes for are worth a fifth more. A larger premium would
// strand other GPUs to spare them.
constexpr int64_t kScarcityDivisor = 5;
constexpr int64_t kMostPressureMillis = 4000;

}  // namespace

void PodMix::add(const Pod& pod, PodKind kind) {
  recount(kind_of_[&pod] = counts_.try_emplace(std::move(kind)).first, 1);
}

void PodMix::remove(const Pod& pod) {
  if (const auto known = kind_of_.extract(&pod)) recount(known.mapped(), -1);
}

void PodMix::recount(Counts::iterator kind, int sign) {
  Count& count = kind->second;
  drift_ -= std::abs(count.now - count.learnt);
  count.now += sign;
  drift_ += std::abs(count.now - count.learnt);
  if (count.now == 0 && count.learnt == 0) counts_.erase(kind);
}

void PodMix::count_gpu_node(int sign) {
  gpu_nodes_.now += sign;
  ++node_changes_;
}

void PodMix::learn_if_due(const Cluster& cluster) {
  if (drift_ * kDriftDivisor <= learnt_pods_ &&
      std::abs(gpu_nodes_.now - gpu_nodes_.learnt) * kDriftDivisor <= gpu_nodes_.learnt)
    return;
  ++epoch_;
  drift_ = 0;
  learnt_pods_ = std::ssize(kind_of_);
  gpu_nodes_.learnt = gpu_nodes_.now;
  std::erase_if(counts_, [](const auto& entry) { return entry.second.now == 0; });
  for (auto& [kind, count] : counts_) count.learnt = count.now;
  by_node_.clear();
  outlooks_.clear();
  learn_kinds();
  learn_supply(cluster);
}

void PodMix::learn_kinds() {
  std::vector<const Counts::value_type*> largest_first;
  largest_first.reserve(counts_.size());
  for (const auto& entry : counts_) largest_first.push_back(&entry);
  std::ranges::stable_sort(largest_first, std::greater(), [](const Counts::value_type* entry) {
    return entry->second.now * entry->first.size.gpu_millis();
  });
  learnt_.clear();
  reaches_.clear();
  for (const auto* entry : largest_first) {
    const auto& [kind, count] = *entry;
    const size_t reach = std::ranges::find(reaches_, kind.reach) - reaches_.begin();
    if (reach == kMostReaches) continue;
    if (reach == reaches_.size()) reaches_.push_back(kind.reach);
    learnt_.push_back({{kind.size, count.now}, reach});
    if (learnt_.size() == kMostKinds) break;
  }
}

void PodMix::learn_supply(const Cluster& cluster) {
  gpus_ = 0;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    const NodeState& node = cluster.state(id);
    if (!cluster.exists(id) || node.gpu_capacity() == 0) continue;
    gpus_ += node.gpu_capacity().floor();
    const std::vector<bool> kinds = kinds_on(node);
    for (size_t i = 0; i < kinds.size(); ++i)
      learnt_[i].supply += kinds[i] ? node.gpu_capacity().floor() : 0;
  }
  demand_millis_ = 0;
  for (const auto& [part, reach, supply] : learnt_)
    demand_millis_ += supply > 0 ? part.pods * part.size.gpu_millis() : 0;
}

std::vector<bool> PodMix::kinds_on(const NodeState& node) const {
  std::vector<bool> is_reached;
  is_reached.reserve(reaches_.size());
  for (const Reach& reach : reaches_) is_reached.push_back(reach.includes(node.node(), inventory_));
  const int64_t cpu_millis = node.allocatable(ResourceId::kCpu);
  const int64_t memory_bytes = node.allocatable(ResourceId::kMemory);
  std::vector<bool> kinds;
  kinds.reserve(learnt_.size());
  for (const auto& [part, reach, supply] : learnt_) {
    kinds.push_back(is_reached[reach] && part.size.gpus <= node.gpu_capacity() &&
                    part.size.cpu_millis <= cpu_millis && part.size.memory_bytes <= memory_bytes);
  }
  return kinds;
}

PodMix::Outlook PodMix::outlook_of(const std::vector<bool>& kinds) const {
  std::vector<GpuYield::Part> parts;
  // Each kind spreads its demand evenly over its supply. This is what a GPU here gets of all of
  // them, times the cluster's GPUs.
  __int128_t drawn_millis = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (!kinds[i]) continue;
    const auto& [part, reach, supply] = learnt_[i];
    parts.push_back(part);
    if (supply > 0) drawn_millis += __int128_t{part.pods} * part.size.gpu_millis() * gpus_ / supply;
  }
  const auto pressure_millis = static_cast<int64_t>(std::min<__int128_t>(
      drawn_millis * 1000 / std::max<int64_t>(demand_millis_, 1), kMostPressureMillis));
  return {GpuYield(parts), 1000 + (pressure_millis - 1000) / kScarcityDivisor};
}

const PodMix::Outlook& PodMix::outlook(const NodeState& node) {
  if (by_node_.size() <= node.id()) by_node_.resize(node.id() + 1);
  Cached& cached = by_node_[node.id()];
  const uint64_t stamp = node_changes_ + inventory_.revision();
  if (cached.outlook != nullptr && cached.stamp == stamp) return *cached.outlook;
  const std::vector<bool> kinds = kinds_on(node);
  auto found = outlooks_.find(kinds);
  if (found == outlooks_.end()) found = outlooks_.emplace(kinds, outlook_of(kinds)).first;
  cached = {stamp, &found->second};
  return found->second;
}

}  // namespace platoon
