#include "plugins/noderules/node_preferences.h"

#include <algorithm>

namespace platoon {
namespace {

int share_of_most(int64_t raw, const Preference::Range& range) {
  return range.most == 0 ? 0 : static_cast<int>(kMaxScore * raw / range.most);
}

}  // namespace

std::optional<int64_t> PreferredAffinity::raw_score(const NodeState& node) const {
  int64_t sum = 0;
  for (const auto& [term, weight] : terms_) {
    if (term.matches(node.node().name, node.node().labels)) sum += weight;
  }
  return sum;
}

int PreferredAffinity::normalize(int64_t raw, const Range& range) const {
  return share_of_most(raw, range);
}

std::optional<int64_t> SoftTaints::raw_score(const NodeState& node) const {
  return std::ranges::count_if(node.node().taints, [&](const Taint& taint) {
    return is_soft(taint) && !tolerates(tolerations_, taint);
  });
}

int SoftTaints::normalize(int64_t raw, const Range& range) const {
  return kMaxScore - share_of_most(raw, range);
}

}  // namespace platoon
