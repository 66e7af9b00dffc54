#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/demand.h"
#include "model/images.h"
#include "model/labels.h"
#include "model/pod_affinity.h"
#include "model/storage.h"
#include "model/time.h"

namespace platoon {

// kActive covers the phases Pending, Running and Unknown, which scheduling treats alike.
enum class PodPhase { kActive, kSucceeded, kFailed };

struct Controller {
  std::string kind;
  std::string name;
  std::string uid;

  bool operator==(const Controller&) const = default;
};

// What scheduling needs of a Pod. Status updates that do not bear on it leave it equal.
struct Pod {
  std::string uid;
  std::string ns;
  std::string name;
  Time created;
  Labels labels;
  Labels annotations;  // Without long ones.
  std::optional<Controller> controller;

  std::string scheduler_name;
  std::string node_name;  // Empty until it is bound.
  PodPhase phase = PodPhase::kActive;
  bool terminating = false;
  int32_t priority = 0;
  std::vector<std::string> gates;

  Demand demand;
  std::vector<PreferredNodes> preferred_nodes;
  std::vector<ImageId> images;  // One for each container.
  // These three also bear on newcomers once it is bound.
  std::vector<PodAffinityTerm> affinity;
  std::vector<PodAffinityTerm> anti_affinity;
  std::vector<WeightedTerm> preferred_pods;
  std::vector<SpreadConstraint> spread;
  std::vector<ClaimUse> claims;
  std::vector<Disk> disks;
  // Why platoon cannot place this pod anywhere: a hard constraint that it cannot honour, or a
  // field that it cannot read. A whole sentence without the full stop; empty for most pods.
  std::string unsupported;
  // Offline, the cause is a ResourceQuota that would keep the pod from being made.
  bool is_over_quota = false;

  std::string key() const { return ns + '/' + name; }
  bool operator==(const Pod&) const = default;
};

}  // namespace platoon
