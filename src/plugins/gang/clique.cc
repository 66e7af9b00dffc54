#include "plugins/gang/clique.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

// Returns whether the tree has slices. A subgroup that must share a clique counts as one.
bool keep_slices_in_cliques(GangSpec& spec) {
  bool is_sliced = false;
  for (GangSpec& child : spec.children) {
    is_sliced = keep_slices_in_cliques(child) || is_sliced ||
                std::ranges::count(child.topology.required, kCliqueLabel) > 0;
  }
  std::vector<SliceRule>& slices = spec.topology.slices;
  if (slices.empty()) return is_sliced;
  // Of nested slices the wider ones may be meant to span cliques.
  const auto covers = [](const SliceRule& rule) {
    return rule.required && (rule.key == kCliqueLabel || rule.key == kHostname);
  };
  if (std::ranges::none_of(slices, covers))
    slices.push_back({std::string(kCliqueLabel), slices.back().size});
  return true;
}

}  // namespace

void add_clique_rule(const Members& members, GangSpec& whole) {
  const auto needs_clique = [](const RankedPod& member) { return member.pod->needs_clique; };
  if (std::ranges::none_of(whole.members, needs_clique) || members.nodes_with(kCliqueLabel) == 0)
    return;
  whole.topology.preferred.emplace_back(kCliqueLabel);
  if (!keep_slices_in_cliques(whole)) whole.clique_key = kCliqueLabel;
}

}  // namespace platoon
