#include "scheduler/gang_spec.h"

#include <algorithm>

namespace platoon {
namespace {

void collect_keys(const GangSpec& spec, bool required, std::vector<std::string>& keys) {
  const TopologySpec& topology = spec.topology;
  std::ranges::copy(required ? topology.required : topology.preferred, std::back_inserter(keys));
  for (const SliceRule& rule : topology.slices) {
    if (rule.required == required) keys.push_back(rule.key);
  }
  for (const GangSpec& child : spec.children) collect_keys(child, required, keys);
}

std::vector<std::string> keys_of(const GangSpec& spec, std::initializer_list<bool> required) {
  std::vector<std::string> keys;
  for (const bool one : required) collect_keys(spec, one, keys);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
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

std::vector<std::string> GangSpec::topology_keys() const { return keys_of(*this, {true, false}); }
std::vector<std::string> GangSpec::required_keys() const { return keys_of(*this, {true}); }
std::vector<std::string> GangSpec::preferred_keys() const { return keys_of(*this, {false}); }

bool GangSpec::has_preferred_slices() const {
  return !std::ranges::all_of(topology.slices, &SliceRule::required) ||
         std::ranges::any_of(children, &GangSpec::has_preferred_slices);
}

}  // namespace platoon
