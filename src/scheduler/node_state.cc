#include "scheduler/node_state.h"

#include <algorithm>
#include <limits>

#include "model/check.h"

namespace platoon {
namespace {

int64_t narrow(__int128_t value) {
  constexpr int64_t kLimit = std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::clamp<__int128_t>(value, -kLimit, kLimit));
}

}  // namespace

const NodeState::Tally NodeState::kNoTally;

int64_t NodeState::scored_use(ResourceId id) const {
  if (id == ResourceId::kCpu) return narrow(scored_cpu_millis_);
  if (id == ResourceId::kMemory) return narrow(scored_memory_bytes_);
  return narrow(find(id).used);
}

int64_t NodeState::held(ResourceId id) const { return narrow(find(id).held); }

NodeState::Tally& NodeState::open(ResourceId id) {
  const auto found = std::ranges::find(tallies_, id, &Tally::id);
  return found != tallies_.end() ? *found : tallies_.emplace_back(Tally{.id = id});
}

void NodeState::set_node(Node node, std::span<const Amount> allocatable) {
  node_ = std::move(node);
  tallies_.reserve(allocatable.size());
  for (Tally& tally : tallies_) {
    tally.allocatable = 0;
    tally.is_served = false;
  }
  for (size_t i = 0; i < allocatable.size(); ++i) {
    Tally& tally = open(allocatable[i].id);
    tally.allocatable = allocatable[i].value;
    tally.is_served = std::ranges::count(node_.served_resources, node_.allocatable[i].name) > 0;
  }
  for (Tally& tally : tallies_) tally.free = narrow(tally.allocatable - tally.used);
  close_unused_tallies();
}

void NodeState::add(const Pod& pod, std::span<const Amount> requests) {
  pods_.push_back(&pod);
  charge(pod, requests, 1);
}

void NodeState::remove(const Pod& pod, std::span<const Amount> requests) {
  const auto found = std::find(pods_.rbegin(), pods_.rend(), &pod);
  PLATOON_CHECK(found != pods_.rend());
  *found = pods_.back();
  pods_.pop_back();
  charge(pod, requests, -1);
  close_unused_tallies();
}

void NodeState::close_unused_tallies() {
  std::erase_if(tallies_, [](const Tally& tally) {
    return tally.allocatable == 0 && tally.used == 0 && !tally.is_served;
  });
}

void NodeState::charge(const Pod& pod, std::span<const Amount> requests, int sign) {
  for (const Amount& request : requests) {
    Tally& tally = open(request.id);
    tally.used += __int128_t{sign} * request.value;
    if (pod.is_placeholder) tally.held += __int128_t{sign} * request.value;
    tally.free = narrow(tally.allocatable - tally.used);
  }
  scored_cpu_millis_ += __int128_t{sign} * pod.demand.scored_cpu_millis;
  scored_memory_bytes_ += __int128_t{sign} * pod.demand.scored_memory_bytes;
}

void NodeState::count_gpus(std::span<const ResourceId> gpu_ids) {
  // Far above any real node, and low enough for a cluster's total not to overflow.
  constexpr int64_t kMostGpus = int64_t{1} << 32;
  GpuAmount total;
  GpuAmount in_use;
  GpuAmount allocated;
  for (const Tally& tally : tallies_) {
    const bool is_claimed = tally.id == ResourceId::kDeviceGpus;
    if (!is_claimed && std::ranges::find(gpu_ids, tally.id) == gpu_ids.end()) continue;
    const GpuAmount unit = is_claimed ? GpuAmount::from_millis(1) : kOneGpu;
    const int64_t size = std::min(tally.allocatable, kMostGpus);
    if (!tally.is_served) total += unit * size;
    in_use += unit * std::min(narrow(tally.used), size);
    allocated += unit * std::min(narrow(tally.used - tally.held), size);
  }
  gpus_ = total;
  gpus_in_use_ = std::min(in_use, total);
  allocated_gpus_ = std::min(allocated, total);
}

}  // namespace platoon
