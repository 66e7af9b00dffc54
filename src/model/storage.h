#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/node_selector.h"
#include "model/pod_affinity.h"

namespace platoon {

// What counts against a node's limit for a CSI driver.
struct Attachable {
  std::string driver;  // Empty if it counts against none.
  std::string handle;

  auto operator<=>(const Attachable&) const = default;
};

// A pod's use of a claim in its namespace.
struct ClaimUse {
  std::string name;
  bool is_ephemeral = false;

  auto operator<=>(const ClaimUse&) const = default;
};

// A disk that a pod names without a claim.
struct Disk {
  std::string id;                     // Starts with the disk's type.
  std::vector<std::string> monitors;  // They tell Ceph clusters with equal image names apart.
  bool is_shareable = false;
  Attachable attachable;

  auto operator<=>(const Disk&) const = default;
};

// What a claim asks of a volume.
struct VolumeNeed {
  std::string storage_class;
  int64_t bytes = 0;
  std::vector<std::string> access_modes;
  std::string volume_mode = "Filesystem";
  std::string attributes_class;
  std::optional<LabelSelector> selector;

  auto operator<=>(const VolumeNeed&) const = default;
};

struct Claim {
  static constexpr std::string_view kKind = "PersistentVolumeClaim";

  std::string uid;
  std::string version;
  std::string controller_uid;
  VolumeNeed need;
  std::string volume;
  std::string selected_node;
  bool is_bound = false;
  bool is_lost = false;
  bool terminating = false;
};

struct Volume {
  static constexpr std::string_view kKind = "PersistentVolume";

  std::string name;
  std::string version;
  Labels labels;
  VolumeNeed offer;  // Without a selector.
  std::optional<NodeSelector> affinity;
  Attachable attachable;
  std::string claim;  // "namespace/name" of the claim that it is bound or promised to.
  std::string claim_uid;
  bool is_available = false;
  bool terminating = false;
};

struct StorageClass {
  static constexpr std::string_view kKind = "StorageClass";

  std::string provisioner;
  bool waits_for_consumer = false;
  std::optional<NodeSelector> topologies;
  bool is_default = false;
};

struct CsiNode {
  static constexpr std::string_view kKind = "CSINode";

  std::set<std::string> drivers;
  std::map<std::string, int> limits;  // By driver.
};

struct CsiDriver {
  static constexpr std::string_view kKind = "CSIDriver";

  bool reports_capacity = false;
  bool must_be_installed = false;  // On a node, before pods with its volumes go there.
};

struct StorageCapacity {
  static constexpr std::string_view kKind = "CSIStorageCapacity";

  std::string storage_class;
  std::optional<LabelSelector> nodes;
  std::optional<int64_t> largest_bytes;
};

struct VolumeAttachment {
  static constexpr std::string_view kKind = "VolumeAttachment";

  std::string node;
  std::string driver;
  std::string volume;
};

}  // namespace platoon
