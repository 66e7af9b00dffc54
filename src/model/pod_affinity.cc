#include "model/pod_affinity.h"

#include <algorithm>

namespace platoon {

bool LabelSelector::matches(const Labels& candidate) const {
  if (!candidate.contains_all(labels)) return false;
  if (requirements.empty()) return true;
  // Node selectors have the same operators, and two more that compare numbers.
  const auto compares = [](const Requirement& r) { return r.op == "Gt" || r.op == "Lt"; };
  return std::ranges::none_of(requirements, compares) &&
         NodeSelectorTerm{.labels = requirements}.matches("", candidate);
}

}  // namespace platoon
