#include "scheduler/placement/cost_curve.h"

#include <algorithm>

namespace platoon {

Cost CostCurve::cost_of(int pods) const {
  const auto found = std::ranges::lower_bound(points_, pods, {}, &Point::pods);
  return found == points_.end() ? kNever : found->cost;
}

void CostCurve::extend(int64_t pods, Cost cost) {
  if (!points_.empty() && points_.back().pods == pods) return;
  if (!points_.empty() && points_.back().cost == cost) points_.pop_back();
  points_.push_back({cost, static_cast<int>(pods)});
}

void CostCurve::round_down(int step) {
  if (step == 1) return;
  std::vector<Point> exact;
  exact.swap(points_);
  for (const Point& point : exact) extend(point.pods - point.pods % step, point.cost);
}

CostCurve CostCurve::combined(const CostCurve& other, Cost entry, int limit) const {
  if (points_.empty()) return *this;
  const int least = points_.front().pods;
  const int most = std::min(limit, points_.back().pods + other.points_.back().pods);
  std::vector<Cost> costs(most - least + 1, kNever);
  for (const Point& theirs : other.points_) {
    const Cost added = theirs.pods == 0 ? 0 : entry + theirs.cost;
    for (const Point& ours : points_) {
      const int pods = std::min(ours.pods + theirs.pods, most);
      costs[pods - least] = std::min(costs[pods - least], ours.cost + added);
      if (pods == most) break;
    }
  }
  // `other` may have no point for zero pods.
  for (const Point& ours : points_) {
    costs[ours.pods - least] = std::min(costs[ours.pods - least], ours.cost);
  }

  CostCurve result;
  result.points_.clear();
  Cost cheapest = kNever;
  for (int pods = most; pods >= least; --pods) {
    if (costs[pods - least] >= cheapest) continue;
    cheapest = costs[pods - least];
    result.points_.push_back({cheapest, pods});
  }
  std::ranges::reverse(result.points_);
  return result;
}

}  // namespace platoon
