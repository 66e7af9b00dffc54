#include "scheduler/placement/footprint.h"

namespace platoon {

void Footprint::count(NodeId node, int sign) {
  for (DomainId id = tree_->domain_of(node); id != kNoDomain; id = (*tree_)[id].parent) {
    const auto [entry, added] = members_.try_emplace(id, 0);
    entry->second += sign;
    if (entry->second == 0) {
      members_.erase(entry);
    } else if (!added) {
      continue;
    }
    const Domain& domain = (*tree_)[id];
    const int above = id == kWholeCluster ? -1 : (*tree_)[domain.parent].level;
    for (int level = domain.level; level > above; --level) spans_[level] += sign;
  }
}

DomainId Footprint::common() const {
  const int all = members_.at(kWholeCluster);
  DomainId narrowest = kWholeCluster;
  for (const auto& [id, members] : members_) {
    if (members == all) narrowest = std::max(narrowest, id);
  }
  return narrowest;
}

}  // namespace platoon
