#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

class Forecaster;

// Knows the links between a node's GPUs, and the labels that say where a node stands in the
// network. The device plugin picks the GPUs after the bind, so a node is judged by the worst set
// that it may pick.
class Topology final : public FilterPlugin, public ScorePlugin, public NetworkPlugin {
 public:
  struct Args {
    std::vector<std::string> levels;  // Node label keys, widest first. None: the clouds' labels.
  };

  // With this weight a better class of link outweighs all that BinPack can give, while NUMA and
  // NIC distance are each worth about as much as one more busy GPU of eight.
  static constexpr int kDefaultWeight = 10;

  explicit Topology(Args args);
  ~Topology() override;

  Fit filter(const Shape& shape, const NodeState& node) const override;
  std::string rejection(const Shape& shape, const NodeState& node) const override;
  int score(const Shape& shape, const NodeState& node) const override;
  Levels levels(const std::function<int(std::string_view)>& nodes_with) const override;
  std::string describe_links(std::span<const Seat> seats) const override;

 private:
  Args args_;
  std::unique_ptr<Forecaster> forecaster_;  // Holds only caches.
};

}  // namespace platoon
