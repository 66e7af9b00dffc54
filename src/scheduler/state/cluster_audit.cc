// What the invariant checker asks of the cluster.
#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "scheduler/state/cluster.h"

namespace platoon {

uint64_t Cluster::checksum() const {
  uint64_t sum = absl::HashOf(usage_.gpus.millis(), usage_.allocated.millis(),
                              usage_.on_used_nodes.millis(), usage_.free_nodes);
  // A node that is gone may get another id, so nodes go by name. Sums make the order irrelevant.
  for (const Slot& slot : slots_) {
    const NodeState& state = slot.state;
    if (!slot.exists && state.pods().empty()) continue;
    uint64_t own = 0;
    for (const Pod* pod : state.pods()) own += absl::HashOf(pod->uid, pod->is_placeholder);
    for (const NodeState::Tally& tally : state.tallies_) {
      if (tally.allocatable == 0 && tally.used == 0 && tally.held == 0) continue;
      own += absl::HashOf(tally.id, tally.allocatable, tally.free,
                          static_cast<uint64_t>(tally.used), static_cast<uint64_t>(tally.held));
    }
    sum += absl::HashOf(state.node().name, slot.exists, own, state.scored_use(ResourceId::kCpu),
                        state.scored_use(ResourceId::kMemory), state.gpu_use().millis());
  }
  for (const ReservePlugin* tally : tallies_) sum = absl::HashOf(sum, tally->checksum());
  return sum;
}

std::string Cluster::audit() const {
  GpuUsage usage;
  absl::flat_hash_set<const Pod*> seen;
  for (const Slot& slot : slots_) {
    const NodeState& state = slot.state;
    for (const Pod* pod : state.pods()) {
      if (!seen.insert(pod).second) return fmt::format("the pod {} is placed twice", pod->key());
    }
    const std::string fault = audit_node(state);
    if (!fault.empty()) return fmt::format("node {}: {}", state.node().name, fault);
    if (slot.exists) usage.count_node(state.gpu_capacity(), state.allocated_gpus_, 1);
  }
  if (usage != usage_) {
    return fmt::format("the cluster's GPU usage ({} of {}) is not that of its nodes ({} of {})",
                       usage_.allocated.as_double(), usage_.gpus.as_double(),
                       usage.allocated.as_double(), usage.gpus.as_double());
  }
  for (const ReservePlugin* tally : tallies_) {
    std::string fault = tally->audit(*this);
    if (!fault.empty()) return fault;
  }
  return "";
}

std::string Cluster::audit_node(const NodeState& state) const {
  NodeState recount;
  recount.tallies_ = state.tallies_;
  for (NodeState::Tally& tally : recount.tallies_) {
    tally.used = 0;
    tally.held = 0;
    tally.free = tally.allocatable;
  }
  std::vector<Amount> amounts;
  for (const Pod* pod : state.pods()) {
    amounts.assign({{ResourceId::kPods, 1}});
    for (const Resource& request : pod->demand.requests) {
      const auto id = resource_ids_.find(request.name);
      if (id == resource_ids_.end())
        return fmt::format("{} of the pod {} is not counted", request.name, pod->key());
      amounts.push_back({id->second, request.amount});
    }
    recount.charge(*pod, amounts, 1);
  }
  recount.count_gpus(gpu_ids_);

  for (const NodeState::Tally& wanted : recount.tallies_) {
    const NodeState::Tally& kept = state.find(wanted.id);
    if (kept.used == wanted.used && kept.held == wanted.held && kept.free == wanted.free) continue;
    const auto named = std::ranges::find_if(
        resource_ids_, [&](const auto& entry) { return entry.second == wanted.id; });
    return fmt::format(
        "{} is counted as {} used, {} held and {} free, but its pods make that {}, "
        "{} and {}",
        named->first, kept.used, kept.held, kept.free, wanted.used, wanted.held, wanted.free);
  }
  if (state.scored_cpu_millis_ != recount.scored_cpu_millis_ ||
      state.scored_memory_bytes_ != recount.scored_memory_bytes_)
    return "the cpu and memory that scores go by are not those of its pods";
  if (state.gpus_ != recount.gpus_ || state.gpus_in_use_ != recount.gpus_in_use_ ||
      state.allocated_gpus_ != recount.allocated_gpus_)
    return "its sums of GPUs are not those of its resources";
  return "";
}

}  // namespace platoon
