#pragma once

#include <cstdint>
#include <vector>

namespace platoon {

using Cost = __int128_t;
inline constexpr int kCostBits = 124;
inline constexpr Cost kNever = Cost{1} << (kCostBits + 1);

// The least cost of placing each number of pods. It is a step function, stored as the last point of
// each step.
class CostCurve {
 public:
  struct Point {
    Cost cost;
    int pods;
  };

  // By rising cost and rising number of pods.
  const std::vector<Point>& points() const { return points_; }
  // kNever if so many do not fit.
  Cost cost_of(int pods) const;

  // Adds a point with no fewer pods and no lower cost than the last.
  void extend(int64_t pods, Cost cost);
  void round_down(int step);
  template <class Predicate>
  void keep_if(Predicate keep) {
    std::erase_if(points_, [&](const Point& point) { return !keep(point); });
  }

  // The curve for sharing up to `limit` pods between this domain and another. Using the other at
  // all costs `entry`.
  CostCurve combined(const CostCurve& other, Cost entry, int limit) const;

 private:
  std::vector<Point> points_ = {{0, 0}};
};

}  // namespace platoon
