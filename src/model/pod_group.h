#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/devices.h"
#include "model/marks/lineage.h"
#include "model/pod_affinity.h"
#include "model/resources.h"
#include "model/time.h"

namespace platoon {

// The scheduler whose API defines a group object.
enum class Dialect { kCoscheduling, kVolcano, kKai, kNative, kNativeWorkload, kComposite, kGrove };

// The text before "namespace/name" in the keys of a dialect's objects.
constexpr std::string_view key_prefix(Dialect dialect) {
  switch (dialect) {
    case Dialect::kVolcano:
      return "volcano:";
    case Dialect::kKai:
      return "kai:";
    case Dialect::kNative:
      return "native:";
    case Dialect::kNativeWorkload:
      return "workload:";
    case Dialect::kComposite:
      return "composite:";
    case Dialect::kGrove:
      return "grove:";
    case Dialect::kCoscheduling:
      break;
  }
  return "";
}

// The kind of the group object that has this key.
constexpr std::string_view group_kind_of(std::string_view key) {
  if (key.starts_with(key_prefix(Dialect::kNativeWorkload))) return "Workload";
  if (key.starts_with(key_prefix(Dialect::kComposite))) return "CompositePodGroup";
  return key.starts_with(key_prefix(Dialect::kGrove)) ? "PodGang" : "PodGroup";
}

// Node label keys, of which some pods must or should share one value. Either may be empty.
struct TopologyRequest {
  std::string required;
  std::string preferred;
  std::string topology;  // The KAI Topology whose aliases they may be.
};

// KAI's or Grove's subgroup: the pods that carry its name, and the subgroups below it.
struct SubGroup {
  std::string name;
  std::string parent;
  int min_members = 0;
  std::optional<int> min_children;  // All, if not set.
  TopologyRequest topology;
};

// Volcano's subgroup rule: selected pods with equal values of `label_keys` form one subgroup.
struct SubGroupPolicy {
  std::string name;
  std::optional<LabelSelector> selector;
  std::vector<std::string> label_keys;
  int size = 1;
  int min_subgroups = 0;
  TopologyRequest topology;
};

struct PodGroup {
  static constexpr std::string_view kKind = "PodGroup";

  std::string uid;
  std::string ns;
  std::string name;
  Time created;
  int min_members = 1;
  std::optional<Duration> permit_timeout;
  Resources min_resources;  // Of the whole job, including pods that have yet to be made.

  Dialect dialect = Dialect::kCoscheduling;
  std::string api_version;
  std::string version;
  Labels annotations;
  // By Volcano's role, or by the name of a group within a native Workload.
  std::map<std::string, int, std::less<>> minimums;
  std::optional<int> min_subgroups;
  std::vector<SubGroup> subgroups;
  std::vector<SubGroupPolicy> policies;
  TopologyRequest topology;
  std::string queue;
  std::string priority_class;
  std::optional<int32_t> priority;  // Comes before that of the class.
  std::optional<bool> is_preemptible;
  bool goes_whole = false;  // No member may be evicted alone.
  bool never_preempts = false;
  Duration preemption_delay{};
  std::vector<DeviceClaimUse> claims;  // From templates. Members with the same entry share one.
  Lineage lineage;                     // The parent is a CompositePodGroup.

  std::string key() const { return std::string(key_prefix(dialect)) + ns + '/' + name; }
};

struct PriorityClass {
  static constexpr std::string_view kKind = "PriorityClass";

  int32_t value = 0;
  Lineage lineage;
};

// KAI's Topology object, which gives short names to node label keys.
struct TopologyAliases {
  static constexpr std::string_view kKind = "Topology";

  std::map<std::string, std::string> keys;  // By alias.
};

// Volcano's description of a part of the network.
struct HyperNode {
  static constexpr std::string_view kKind = "HyperNode";
  static constexpr int kMostTiers = 8;

  struct Member {
    bool is_node = true;
    std::string name;
    std::string pattern;
    std::optional<LabelSelector> labels;

    bool operator==(const Member&) const = default;
  };

  // The node label that stands for the widest HyperNode up to a tier, given by number or name.
  static std::string label_for(const std::string& tier) {
    return "topology.volcano.sh/tier-" + tier;
  }

  int tier = 1;
  std::string tier_name;
  std::vector<Member> members;

  bool operator==(const HyperNode&) const = default;
};

}  // namespace platoon
