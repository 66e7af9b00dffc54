#pragma once

#include <string>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// Scores a node by how full it ends up, with the arithmetic of upstream's NodeResourcesFit.
// Knows nothing of links or racks.
class BinPack final : public ScorePlugin {
 public:
  enum class Strategy { kMostAllocated, kLeastAllocated, kRequestedToCapacityRatio };

  struct Weight {
    std::string resource;  // kOtherDevices stands for every extended resource that is not listed.
    int weight = 1;        // From 1 to 100.
  };
  static constexpr std::string_view kOtherDevices = "*";

  struct Point {
    int utilization;  // From 0 to 100, rising from point to point.
    int score;        // From 0 to 10.
  };

  struct Args {
    Strategy strategy = Strategy::kMostAllocated;
    // A stranded GPU costs far more than a stranded core.
    std::vector<Weight> weights = {{"nvidia.com/gpu", 10}, {"*", 10}, {"cpu", 1}, {"memory", 1}};
    std::vector<Point> curve;  // For kRequestedToCapacityRatio; at least one point.
  };

  explicit BinPack(Args args);

  int score(const Shape& shape, const NodeState& node) const override;

 private:
  int weight_of(std::string_view resource) const;
  int score_resource(int64_t allocatable, int64_t used, int64_t request) const;

  Args args_;
  int cpu_weight_;
  int memory_weight_;
  int storage_weight_;
  int gpu_weight_;
};

}  // namespace platoon
