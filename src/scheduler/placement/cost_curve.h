#pragma once

#include <cstdint>
#include <vector>

namespace platoon {

using Cost = __int128_t;
inline constexpr int kCostBits = 124;
inline constexpr Cost kNever = Cost{1} << (kCostBits + 1);

// The least cost of placing each number of pods, as the points at which it is about to rise.
class CostCurve {
 public:
  struct Point {
    Cost cost;
    int pods;
  };

  // Both rising.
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

  // With a second place for pods, which costs `entry` more if it gets any. Up to `limit` pods.
  CostCurve combined(const CostCurve& other, Cost entry, int limit) const;

 private:
  std::vector<Point> points_ = {{0, 0}};
};

}  // namespace platoon
