#include "scheduler/gang_spec.h"

#include <algorithm>

namespace platoon {
namespace {

void collect_topology_keys(const GangSpec& spec, std::vector<std::string>& keys) {
  const TopologySpec& topology = spec.topology;
  keys.insert(keys.end(), topology.required.begin(), topology.required.end());
  keys.insert(keys.end(), topology.preferred.begin(), topology.preferred.end());
  for (const SliceRule& rule : topology.slices) keys.push_back(rule.key);
  for (const GangSpec& child : spec.children) collect_topology_keys(child, keys);
}

}  // namespace

bool GangSpec::has_subgroups() const {
  return !std::ranges::all_of(children, &GangSpec::is_topology_only);
}

bool GangSpec::has_own_topology() const {
  return is_topology_only || !topology.empty() || has_child_with_topology();
}

bool GangSpec::has_child_with_topology() const {
  return std::ranges::any_of(children, &GangSpec::has_own_topology);
}

std::vector<std::string> GangSpec::topology_keys() const {
  std::vector<std::string> keys;
  collect_topology_keys(*this, keys);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

bool GangSpec::has_preferred_slices() const {
  return !std::ranges::all_of(topology.slices, &SliceRule::required) ||
         std::ranges::any_of(children, &GangSpec::has_preferred_slices);
}

}  // namespace platoon
