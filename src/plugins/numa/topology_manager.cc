#include "plugins/numa/topology_manager.h"

#include <algorithm>
#include <bit>
#include <set>

namespace platoon {
namespace {

// A kubelet itself refuses more than 8 unless told otherwise.
constexpr size_t kMostZones = 63;
constexpr int kMostSets = 20'000;

bool has_zone(uint64_t zones, size_t zone) { return (zones >> zone & 1) != 0; }

// The next larger number with as many bits.
uint64_t next_set(uint64_t zones) {
  const uint64_t carried = zones + (zones & -zones);
  return carried | (zones ^ carried) >> 2 >> std::countr_zero(zones);
}

int64_t plus(int64_t a, int64_t b) {
  return a + std::min(b, std::numeric_limits<int64_t>::max() - a);
}

}  // namespace

TopologyManager::TopologyManager(const NumaTopology& topology)
    : policy_(topology.policy), zones_(topology.zones.size()) {
  if (policy_.kind == NumaPolicy::Kind::kLenient || zones_ > kMostZones) return;
  std::set<std::string> names;
  for (const NumaZone& zone : topology.zones) {
    for (const Resource& resource : zone.allocatable) names.insert(resource.name);
  }
  for (const std::string& name : names) {
    Pool pool{name, name == kMemory || name.starts_with("hugepages-")};
    for (const NumaZone& zone : topology.zones) {
      // Reserved CPUs and unhealthy devices count for the size of a zone, and reserved memory does
      // not.
      pool.sizes.push_back(std::max(amount_of(zone.allocatable, name),
                                    pool.is_memory ? 0 : amount_of(zone.capacity, name)));
      pool.free.push_back(amount_of(zone.available, name));
    }
    std::ranges::sort(pool.sizes, std::greater());
    pools_.push_back(std::move(pool));
  }
}

bool TopologyManager::aligns_any(Containers containers) const {
  return std::ranges::any_of(containers, [&](const AlignedRequests& container) {
    return std::ranges::any_of(
        pools_, [&](const Pool& pool) { return amount_of(container.requests, pool.name) > 0; });
  });
}

Resources TopologyManager::total_of(Containers containers) {
  Resources running;
  Resources most;
  for (const AlignedRequests& container : containers) {
    for (const auto& [name, amount] : container.requests) {
      const int64_t at_once = plus(amount_of(running, name), amount);
      set_amount(most, name, std::max(amount_of(most, name), at_once));
      if (!container.is_init) set_amount(running, name, at_once);
    }
  }
  return most;
}

bool TopologyManager::admit(Containers containers) {
  const std::vector<Pool> before = pools_;
  for (Pool& pool : pools_) pool.reusable.assign(zones_, 0);
  const auto fits = [&](const AlignedRequests& one) { return place(one.requests, one.is_init); };
  if (policy_.is_pod_scope ? place(total_of(containers), false)
                           : std::ranges::all_of(containers, fits))
    return true;
  pools_ = before;
  return false;
}

size_t TopologyManager::fewest_zones(const Need& need) {
  size_t count = 0;
  for (int64_t sum = 0; sum < need.amount && count < need.pool->sizes.size(); ++count)
    sum = plus(sum, need.pool->sizes[count]);
  return count;
}

// A container must reuse the CPUs and devices of the init containers before it.
bool TopologyManager::holds(uint64_t zones, const Need& need) const {
  int64_t sum = 0;
  for (size_t zone = 0; zone < zones_; ++zone) {
    if (has_zone(zones, zone)) {
      sum = plus(sum, need.pool->free[zone] + need.pool->reusable[zone]);
    } else if (need.pool->reusable[zone] > 0 && !need.pool->is_memory) {
      return false;
    }
  }
  return sum >= need.amount;
}

// How a request is divided among several zones is the device plugin's choice. This fills them in
// turn.
void TopologyManager::take(uint64_t zones, const Need& need, bool is_init) const {
  Pool& pool = *need.pool;
  Amounts taken(zones_);
  int64_t left = need.amount;
  for (Amounts* from : {&pool.reusable, &pool.free}) {
    for (size_t zone = 0; zone < zones_; ++zone) {
      const int64_t part = has_zone(zones, zone) ? std::min(left, (*from)[zone]) : 0;
      (*from)[zone] -= part;
      taken[zone] += part;
      left -= part;
    }
  }
  for (size_t zone = 0; is_init && zone < zones_; ++zone) pool.reusable[zone] += taken[zone];
}

bool TopologyManager::place(const Resources& requests, bool is_init) {
  std::vector<Need> needs;
  std::set<size_t> widths;
  size_t memory_width = 0;
  for (Pool& pool : pools_) {
    const Need need{&pool, amount_of(requests, pool.name)};
    if (need.amount == 0) continue;
    needs.push_back(need);
    // Memory and huge pages get one hint together.
    if (pool.is_memory) {
      memory_width = std::max(memory_width, fewest_zones(need));
    } else {
      widths.insert(fewest_zones(need));
    }
  }
  if (needs.empty()) return true;
  if (memory_width > 0) widths.insert(memory_width);
  const size_t width = *widths.begin();
  if (widths.size() > 1 || (policy_.kind == NumaPolicy::Kind::kSingleNode && width > 1))
    return false;

  // Among equals the kubelet takes the lowest mask.
  uint64_t zones = (uint64_t{1} << width) - 1;
  for (int sets = 0; zones >> zones_ == 0 && sets < kMostSets; ++sets, zones = next_set(zones)) {
    if (!std::ranges::all_of(needs, [&](const Need& need) { return holds(zones, need); })) continue;
    for (const Need& need : needs) take(zones, need, is_init);
    return true;
  }
  return false;
}

}  // namespace platoon
