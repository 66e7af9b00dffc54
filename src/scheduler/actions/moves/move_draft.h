#pragma once

#include "scheduler/actions/moves/move_trials.h"

namespace platoon {

// What counts first in the choice of movers.
enum class MoveOrder { kFewestPods, kLeastLoss };

// The least is the best.
inline std::pair<double, double> rank_of(const MoveCost& cost, MoveOrder order) {
  return order == MoveOrder::kFewestPods ? std::pair(cost.pods, cost.rated)
                                         : std::pair(cost.real, cost.pods);
}

// The nodes among which the taker must find all its seats.
struct MoveSite {
  std::vector<NodeId> nodes;
  std::optional<std::string> gpu_model;  // For its members with GPUs.
};

// Those with the most free room first.
std::vector<MoveSite> sites_for(const Clearing& taker);

// Clears the cheapest seat for the taker, again and again, as long as the movers find others.
class MoveDrafter {
 public:
  MoveDrafter(const Clearing& taker, const Movables& movables, MoveTrials& trials);

  // Nothing unless it ranks before `rival`, or once the work reaches `end`. A draft may break the
  // taker's finer rules of topology.
  std::optional<Moves> draft(const MoveSite& site, MoveOrder order,
                             const std::optional<Moves>& rival, int64_t end);

 private:
  // The movers that give some members seats on one node.
  struct Option {
    std::pair<double, double> rank;  // For each member.
    DomainId domain;
    NodeId node;
    MovableSet movers;

    bool operator<(const Option& other) const {
      return std::tie(other.rank, other.domain) < std::tie(rank, domain);
    }
  };

  // When the movers look for their seats. Those that do so at once may take room that the taker
  // needs later, but show early which nodes cannot be cleared.
  enum class Reseat { kAtTheEnd, kAtOnce };

  bool seat_taker(const MoveSite& site, Reseat reseat, int64_t end);
  Moves result() const;
  bool seat_role(const Role& role, const MoveSite& site, int64_t end);
  void fill(NodeId node);
  MovableSet movers_on(NodeId node) const;
  std::optional<Option> option_on(NodeId node) const;
  bool take(const Option& option, const NodeSet& usable);

  const Cluster& cluster_;
  Attempt& attempt_;
  const Movables& movables_;
  MoveTrials& trials_;
  std::vector<Role> roles_;
  // The two nodes with the most free GPUs.
  std::array<std::pair<GpuAmount, NodeId>, 2> roomiest_{};

  // Of the draft under way.
  MoveOrder order_ = MoveOrder::kFewestPods;
  Reseat reseat_ = Reseat::kAtTheEnd;
  MovableSet chosen_;
  std::vector<PodOnNode> new_seats_;
  absl::flat_hash_map<const Group*, int> spares_taken_;
  std::span<const Member> left_;  // Of the role that is being seated.
};

}  // namespace platoon
