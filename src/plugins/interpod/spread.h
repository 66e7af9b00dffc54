#pragma once

#include <memory>
#include <vector>

#include "scheduler/rule_plugin.h"

namespace platoon {

class Census;

// A pod's topologySpreadConstraints.
class PodTopologySpread final : public ConstraintPlugin, public PreferencePlugin {
 public:
  struct Args {
    // For pods without constraints, over the pods of their ReplicaSet or StatefulSet. None unless
    // configured: they would undo packing.
    std::vector<SpreadConstraint> defaults;
    bool are_upstreams = false;  // Those also score nodes that lack one of the keys.
  };

  PodTopologySpread(Args args, Census& census);
  ~PodTopologySpread() override;

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;

 private:
  class Builder;
  std::unique_ptr<Builder> builder_;
};

}  // namespace platoon
