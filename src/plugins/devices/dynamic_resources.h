#pragma once

#include <memory>

#include "scheduler/device_plugin.h"
#include "scheduler/rule_plugin.h"

namespace platoon {

class Claims;

// Allocates resource claims. A group waits at Permit until the claims of all its members are
// written.
class DynamicResources final : public ConstraintPlugin,
                               public PreferencePlugin,
                               public PermitPlugin,
                               public DevicePlugin {
 public:
  // As Topology, whose score this takes over for the GPUs of claims.
  static constexpr int kDefaultWeight = 10;

  explicit DynamicResources(Claims& claims);
  ~DynamicResources() override;

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Verdict permit(std::span<const Seat> seats, Time now) const override;

  void describe(Node& node) override;
  void describe(Pod& pod, const Pays& pays) override;
  Changes take_changes() override;
  void count_unused_claims_as_free(bool is_imagining) override;
  std::vector<Preparation> tidy(const std::function<bool(const std::string&)>& waits) override;

  const std::vector<std::string>& gpu_drivers() const;

 private:
  struct Pools;

  Claims& claims_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace platoon
