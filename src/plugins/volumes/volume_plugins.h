#pragma once

#include <memory>
#include <optional>

#include "scheduler/rule_plugin.h"

// Upstream's four plugins for volumes. A rule says what a pod's volumes ask of a node, and names a
// claim only if other pods use it too, so members with claims of their own stay interchangeable.
namespace platoon {

class Storage;

// Bound volumes must reach the node, and open claims must find or be able to get a volume there.
// It holds a group at Permit until the claims of all its members are bound.
class VolumeBinding final : public ConstraintPlugin, public PermitPlugin {
 public:
  VolumeBinding(const Storage& storage, std::optional<Duration> timeout);
  ~VolumeBinding() override;

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Verdict permit(std::span<const Seat> seats, Time now) const override;

 private:
  struct Pool;

  const Storage& storage_;
  std::optional<Duration> timeout_;
  std::unique_ptr<Pool> pool_;
};

// The zone and region labels of bound volumes.
std::unique_ptr<Plugin> make_volume_zone(const Storage& storage);
// How many volumes of a CSI driver a node can attach.
std::unique_ptr<Plugin> make_volume_limits(const Storage& storage);
// ReadWriteOncePod claims, and disks that only one pod of a node may write to.
std::unique_ptr<Plugin> make_volume_restrictions(const Storage& storage);

// How many of the pods use each claim, by "namespace/name".
std::map<std::string, int> count_claims(std::span<const Pod* const> pods);

}  // namespace platoon
