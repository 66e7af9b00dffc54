#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "scheduler/profile.h"

namespace platoon {

// The constraints and preferences of one pod in one attempt. Most pods have none.
struct Rules {
  struct Weighted {
    std::shared_ptr<const Preference> rule;
    int weight;

    auto operator<=>(const Weighted&) const = default;
  };

  Constraints constraints;  // None is null.
  std::vector<Weighted> preferences;

  bool empty() const { return constraints.empty() && preferences.empty(); }
  // Of the constraints.
  Ties ties() const;
  // Whether a stated preference depends on where the other members go.
  bool affects_scores() const;
  uint64_t epoch() const;
  int narrow(int room, const NodeState& node) const;
  // Set if a constraint names a few hosts.
  std::optional<Hosts> only_hosts() const;
  // These three are empty if no constraint has any.
  std::string rejection(const NodeState& node) const;
  std::string obstacle() const;
  std::vector<std::string> founding_keys() const;

  auto operator<=>(const Rules&) const = default;
};

// One for each pod, or none if no pod has a rule.
std::vector<Rules> rules_for(std::span<const Pod* const> pods, const Profile& profile,
                             const Cluster& cluster);

}  // namespace platoon
