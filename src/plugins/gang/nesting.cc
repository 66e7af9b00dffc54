#include "plugins/gang/nesting.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace platoon {
namespace {

void note_innermost(const GangSpec& spec, std::vector<size_t>& path,
                    std::map<const Pod*, std::vector<size_t>>& paths) {
  for (const RankedPod& member : spec.members) paths[member.pod] = path;
  for (size_t i = 0; i < spec.children.size(); ++i) {
    if (!spec.children[i].has_own_topology()) continue;
    path.push_back(i);
    note_innermost(spec.children[i], path, paths);
    path.pop_back();
  }
}

}  // namespace

Result<void> nest_sets(std::vector<CoveredPods> sets, GangSpec& whole) {
  if (sets.empty()) return {};
  std::map<const Pod*, std::vector<size_t>> paths;
  std::vector<size_t> root;
  note_innermost(whole, root, paths);
  std::ranges::stable_sort(sets, std::greater(),
                           [](const CoveredPods& set) { return set.members.size(); });
  for (CoveredPods& set : sets) {
    const Pod& first = *set.members.front().pod;
    const bool is_all = set.members.size() == whole.members.size();
    const std::vector<size_t> path = is_all ? root : paths[&first];
    GangSpec* around = &whole;
    for (const size_t child : path) around = &around->children[child];
    const bool is_same = set.members.size() == around->members.size();
    const bool is_inside = is_all || std::ranges::all_of(set.members, [&](const RankedPod& member) {
                             return paths[member.pod] == path;
                           });
    const bool adds_slices = is_same && !set.topology.slices.empty();
    if (!is_inside || (adds_slices && !around->topology.slices.empty())) {
      return fail(
          fmt::format("The topology rules of pod {} overlap with slices, pod sets or subgroups "
                      "that have others",
                      first.name));
    }
    if (!is_same) {
      for (const RankedPod& member : set.members)
        paths[member.pod].push_back(around->children.size());
      around->children.push_back({.members = std::move(set.members),
                                  .is_topology_only = true,
                                  .topology = std::move(set.topology)});
      continue;
    }
    std::ranges::move(set.topology.required, std::back_inserter(around->topology.required));
    std::ranges::move(set.topology.preferred, std::back_inserter(around->topology.preferred));
    if (!adds_slices) continue;
    around->topology.slices = std::move(set.topology.slices);
    around->members = std::move(set.members);
  }
  return {};
}

}  // namespace platoon
