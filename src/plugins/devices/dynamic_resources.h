#pragma once

#include <memory>

#include "scheduler/device_tracker.h"
#include "scheduler/rule_plugin.h"

namespace platoon {

class DeviceLedger;

// Allocates resource claims. A group waits at Permit until the claims of all its members are
// written.
class DynamicResources final : public ConstraintPlugin,
                               public PreferencePlugin,
                               public PermitPlugin,
                               public ClaimPlugin {
 public:
  // As Topology, whose score this takes over for the GPUs of claims.
  static constexpr int kDefaultWeight = 10;

  explicit DynamicResources(DeviceLedger& ledger);
  ~DynamicResources() override;

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Verdict permit(std::span<const Seat> seats, Time now) const override;
  DeviceTracker& devices() const override;

 private:
  struct Pools;

  DeviceLedger& ledger_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace platoon
