#include "replay/capacity/size_search.h"

#include <algorithm>
#include <iterator>

namespace platoon {

std::optional<int> safe_size(const TriedSizes& tried) {
  std::optional<int> safe;
  for (auto at = tried.rbegin(); at != tried.rend() && at->second; ++at) safe = at->first;
  return safe;
}

std::optional<int> next_size(const TriedSizes& tried, int least, int most) {
  const std::optional<int> safe = safe_size(tried);
  if (!safe) return std::nullopt;
  const auto at = tried.find(*safe);
  if (at != tried.begin()) {
    const int missed = std::prev(at)->first;
    if (*safe - missed > 1) return (missed + *safe) / 2;
  } else if (*safe > least) {
    // An overloaded cluster is slow to replay, so the steps down start small.
    const int step = *safe / (tried.size() == 1 ? 8 : tried.size() == 2 ? 4 : 2);
    return std::max(*safe - std::max(step, 1), least);
  }
  for (int size = *safe + 1; size <= std::min(*safe + kSizesConfirmed, most); ++size) {
    if (!tried.contains(size)) return size;
  }
  return std::nullopt;
}

}  // namespace platoon
