#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/workload_plugin.h"

namespace platoon::test {

// A plan does not tell in which order its binds and evictions were decided, nor which writes the
// engine counted on. So this plugin notes what is on the nodes at the moment of each decision.
class Spy final : public ReservePlugin, public PermitPlugin, public WorkloadPlugin {
 public:
  struct Occupant {
    enum class Kind { kRunning, kLeaving, kPromised, kReserved, kStandby };

    std::string uid;  // Empty for the seat of a member that is lost.
    std::string node;
    Kind kind = Kind::kRunning;
    Time started;

    auto operator<=>(const Occupant&) const = default;
  };

  struct Moment {
    std::vector<Occupant> occupants;
    std::vector<std::string> starters;  // These pods start now...
    std::string victim;                 // ...or else this one is evicted.
  };

  std::vector<Occupant> occupants() const;  // Sorted.
  std::vector<Moment> take_moments() { return std::exchange(moments_, {}); }
  // The seats that have been promised or reserved since the last call, however briefly.
  std::set<Occupant> take_holds() { return std::exchange(holds_, {}); }
  // The uids of the victims that the engine has counted as running again since the last call.
  std::vector<std::string> take_spared() { return std::exchange(spared_, {}); }

  void reserve(const Pod& pod, const NodeState& node) override;
  void unreserve(const Pod& pod, const NodeState& /*node*/) override { nodes_.erase(&pod); }
  void pod_comes(const Pod& pod) override;
  void pod_goes(const Pod& /*pod*/) override {}
  Verdict permit(std::span<const Seat> seats, Time now) const override;

 private:
  absl::flat_hash_map<const Pod*, std::string> nodes_;
  std::set<std::pair<std::string, std::string>> standbys_;  // Each a uid and a node.
  std::set<std::string> victims_;
  std::set<std::string> evicting_;  // Like victims_, but also those on deleted nodes.
  std::vector<std::string> spared_;
  std::set<Occupant> holds_;
  mutable std::vector<Moment> moments_;
};

}  // namespace platoon::test
