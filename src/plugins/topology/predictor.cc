#include "plugins/topology/predictor.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr int kPointsPerPcieLevel = 10;
constexpr int kPointsPerLane = 100;
constexpr int kMostLanes = 18;

}  // namespace

Predictor::Points::Points(const GpuLinks& links, Pcie GpuLinks::Pair::*path)
    : count_(links.count()) {
  // Lanes through an NVSwitch earn no points. They are the same for every pair, so leaving out what
  // all pairs share covers that, and changes the order of no two cuts.
  int shared_lanes = kMostLanes;
  for (int a = 0; a < count_; ++a) {
    for (int b = 0; b < a; ++b) shared_lanes = std::min(shared_lanes, links.pair(a, b).lanes);
  }
  for (int a = 0; a < count_; ++a) {
    for (int b = 0; b < count_; ++b) {
      const GpuLinks::Pair& pair = links.pair(a, b);
      pairs_.push_back(kPointsPerPcieLevel * (static_cast<int>(pair.*path) + 1) +
                       kPointsPerLane * (std::min(pair.lanes, kMostLanes) - shared_lanes));
    }
  }
  if (count_ <= kMostFree) sets_.assign(size_t{1} << count_, -1);
}

int Predictor::Points::of(GpuSet set) {
  const GpuSet others = set & (set - 1);
  if (others == 0) return 0;
  if (!sets_.empty() && sets_[set] >= 0) return sets_[set];
  int sum = of(others);
  const int row = std::countr_zero(set) * count_;
  for (GpuSet left = others; left != 0; left &= left - 1)
    sum += pairs_[row + std::countr_zero(left)];
  if (!sets_.empty()) sets_[set] = sum;
  return sum;
}

Predictor::Points::Cut Predictor::Points::best_cut(GpuSet set, int size) {
  const int count = std::popcount(set);
  if (count <= size) return {of(set), of(set)};
  if (const auto known = cuts_.find({set, size}); known != cuts_.end()) return known->second;
  // The lowest GPU is in a full group or in the leftover.
  Cut best{.total = -1};
  const GpuSet lowest = set & -set;
  for (const int group_size : {size, count % size}) {
    if (group_size == 0) continue;
    for_each_subset(set ^ lowest, group_size - 1, lowest, [&](GpuSet group) {
      const Cut rest = best_cut(set ^ group, size);
      const Cut cut{rest.total + of(group), std::max(rest.top, of(group))};
      if (cut.total > best.total || (cut.total == best.total && cut.top < best.top)) best = cut;
    });
  }
  cuts_[{set, size}] = best;
  return best;
}

Predictor::Predictor(const GpuLinks& links)
    : follows_policy_(links.vendor() == GpuVendor::kNvidia),
      least_(links, &GpuLinks::Pair::least),
      most_(links, &GpuLinks::Pair::most) {
  for (int a = 0; a < links.count(); ++a) {
    for (int b = 0; b < a; ++b) {
      is_exact_ = is_exact_ && links.pair(a, b).least == links.pair(a, b).most;
    }
  }
}

const std::vector<GpuSet>& Predictor::possible_sets(GpuSet free, int size) {
  auto& known = answers_[{free, size}];
  if (!known) known = std::make_unique<const std::vector<GpuSet>>(predict(free, size));
  return *known;
}

std::vector<GpuSet> Predictor::predict(GpuSet free, int size) {
  std::vector<GpuSet> sets;
  const bool is_arbitrary = size == 1 || !follows_policy_;
  for_each_subset(free, size, 0, [&](GpuSet set) {
    if (is_arbitrary || may_win(set, free, size)) sets.push_back(set);
  });
  // If the leftover is the best group, the answer is short and the kubelet tops it up at random.
  const int leftover = std::popcount(free) % size;
  if (!is_arbitrary && leftover > 1) {
    for_each_subset(free, leftover, 0, [&](GpuSet group) {
      if (!may_win(group, free, size)) return;
      for_each_subset(free ^ group, size - leftover, group,
                      [&](GpuSet set) { sets.push_back(set); });
    });
  }
  std::ranges::sort(sets);
  sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
  return sets;
}

bool Predictor::may_win(GpuSet group, GpuSet free, int size) {
  const int best = least_.best_cut(free, size).total;
  Points& points = is_exact_ ? least_ : most_;
  const int own = points.of(group);
  const Points::Cut rest = points.best_cut(free ^ group, size);
  if (own + rest.total < best) return false;
  if (is_exact_) return own >= rest.top;
  // The best group of a cut is at least its average.
  const int groups = (std::popcount(free) + size - 1) / size;
  return own * groups >= best;
}

}  // namespace platoon
