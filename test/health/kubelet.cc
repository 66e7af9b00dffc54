#include "health/kubelet.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace platoon::test {
namespace {

using ByZone = std::vector<Kubelet::Amounts>;

struct Hint {
  unsigned mask = 0;
  bool is_preferred = false;
};

int sum_in(const ByZone& zones, unsigned mask, int resource) {
  int sum = 0;
  for (size_t zone = 0; zone < zones.size(); ++zone)
    sum += (mask >> zone & 1) != 0 ? zones[zone][resource] : 0;
  return sum;
}

std::vector<Hint> hints_for(const Kubelet& kubelet, const ByZone& reusable, int resource,
                            int amount) {
  const unsigned all = (1U << kubelet.total.size()) - 1;
  int narrowest = std::popcount(all);
  std::vector<Hint> hints;
  for (unsigned mask = 1; mask <= all; ++mask) {
    if (sum_in(kubelet.total, mask, resource) >= amount)
      narrowest = std::min(narrowest, std::popcount(mask));
    if (sum_in(reusable, all & ~mask, resource) == 0 &&
        sum_in(kubelet.free, mask, resource) + sum_in(reusable, mask, resource) >= amount)
      hints.push_back({mask});
  }
  for (Hint& hint : hints) hint.is_preferred = std::popcount(hint.mask) == narrowest;
  if (kubelet.is_single_node) {
    std::erase_if(
        hints, [](const Hint& hint) { return !hint.is_preferred || std::popcount(hint.mask) > 1; });
  }
  return hints;
}

// Both policies admit only if the best of the merged hints is preferred.
std::optional<unsigned> best_mask(const Kubelet& kubelet, const ByZone& reusable,
                                  const Kubelet::Amounts& wants) {
  std::vector<std::vector<Hint>> combinations = {{}};
  for (int resource = 0; resource < Kubelet::kResources; ++resource) {
    if (wants[resource] == 0) continue;
    std::vector<std::vector<Hint>> longer;
    for (const Hint& hint : hints_for(kubelet, reusable, resource, wants[resource])) {
      for (const std::vector<Hint>& combination : combinations)
        longer.emplace_back(combination).push_back(hint);
    }
    combinations = std::move(longer);
  }
  std::optional<unsigned> best;
  for (const std::vector<Hint>& combination : combinations) {
    Hint merged{(1U << kubelet.total.size()) - 1, true};
    for (const Hint& hint : combination) {
      merged.mask &= hint.mask;
      merged.is_preferred &= hint.is_preferred && hint.mask == combination[0].mask;
    }
    if (merged.is_preferred && (!best || std::pair(std::popcount(merged.mask), merged.mask) <
                                             std::pair(std::popcount(*best), *best)))
      best = merged.mask;
  }
  return best;
}

Kubelet::Amounts at_most_at_once(const std::vector<Kubelet::Container>& pod) {
  Kubelet::Amounts most{};
  for (int resource = 0; resource < Kubelet::kResources; ++resource) {
    int lasting = 0;
    for (const Kubelet::Container& container : pod) {
      most[resource] = std::max(most[resource], lasting + container.wants[resource]);
      if (!container.is_init) lasting += container.wants[resource];
    }
  }
  return most;
}

// One unit from the lowest zone of the mask that has any. Returns that zone.
std::optional<size_t> take_one(ByZone& from, unsigned mask, int resource) {
  for (size_t zone = 0; zone < from.size(); ++zone) {
    if ((mask >> zone & 1) == 0 || from[zone][resource] == 0) continue;
    --from[zone][resource];
    return zone;
  }
  return std::nullopt;
}

}  // namespace

bool Kubelet::admit(const std::vector<Container>& pod) {
  Kubelet after = *this;
  ByZone reusable(total.size());
  const std::optional<unsigned> for_all = best_mask(*this, reusable, at_most_at_once(pod));
  for (const Container& container : pod) {
    const std::optional<unsigned> mask =
        is_pod_scope ? for_all : best_mask(after, reusable, container.wants);
    if (!mask) return false;
    ByZone taken(total.size());
    for (int resource = 0; resource < kResources; ++resource) {
      for (int unit = 0; unit < container.wants[resource]; ++unit) {
        std::optional<size_t> zone = take_one(reusable, *mask, resource);
        if (!zone) zone = take_one(after.free, *mask, resource);
        if (!zone) return false;
        ++taken[*zone][resource];
      }
      for (size_t zone = 0; container.is_init && zone < total.size(); ++zone)
        reusable[zone][resource] += taken[zone][resource];
    }
  }
  *this = std::move(after);
  return true;
}

}  // namespace platoon::test
