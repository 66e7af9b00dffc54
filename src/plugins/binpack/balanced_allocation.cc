#include "plugins/binpack/balanced_allocation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace platoon {
namespace {

// Nothing for an extended resource that the pod does not ask for.
std::optional<ResourceId> id_of(const std::string& name, const Shape& shape) {
  if (name == kCpu) return ResourceId::kCpu;
  if (name == kMemory) return ResourceId::kMemory;
  if (name == kEphemeralStorage) return ResourceId::kEphemeralStorage;
  const auto found = std::ranges::find(shape.requests, name, &Request::name);
  return found == shape.requests.end() ? std::nullopt : std::optional(found->id);
}

double deviation_of(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  if (values.size() == 2) return std::abs((values[0] - values[1]) / 2);
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / count);
}

}  // namespace

int BalancedAllocation::score(const Shape& shape, const NodeState& node) const {
  std::vector<double> shares;
  bool asks = false;
  for (const std::string& name : resources_) {
    const auto request = static_cast<double>(amount_of(shape.demand.requests, name));
    asks = asks || request > 0;
    const std::optional<ResourceId> id = id_of(name, shape);
    if (!id || node.allocatable(*id) == 0) continue;
    const auto size = static_cast<double>(node.allocatable(*id));
    shares.push_back(std::min((size - static_cast<double>(node.free(*id)) + request) / size, 1.0));
  }
  return asks ? static_cast<int>((1 - deviation_of(shares)) * kMaxScore) : 0;
}

}  // namespace platoon
