#pragma once

#include <memory>

#include "scheduler/rule_plugin.h"

namespace platoon {

class Census;

// Pod affinity and anti-affinity, the pod's own and that of the pods on the nodes.
class InterPodAffinity final : public ConstraintPlugin, public PreferencePlugin {
 public:
  struct Args {
    int hard_weight = 1;  // What another pod's required affinity to the pod counts in its score.
    bool ignores_others = false;  // Score only pods with preferred terms of their own.
  };

  InterPodAffinity(Args args, Census& census);
  ~InterPodAffinity() override;

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;

 private:
  struct Pools;

  Args args_;
  Census& census_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace platoon
