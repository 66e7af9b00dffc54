#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "model/node_selector.h"
#include "model/quantity.h"
#include "model/shared.h"
#include "model/taints.h"
#include "model/time.h"

// Dynamic Resource Allocation.
namespace platoon {

using Capacities = std::map<std::string, Millis>;

// A pod's use of a ResourceClaim in its namespace.
struct DeviceClaimUse {
  std::string name;     // The pod's own for it.
  std::string claim;    // Empty until one has been made from the template.
  std::string pattern;  // The template's name, if any.

  auto operator<=>(const DeviceClaimUse&) const = default;
};

// Followed by a DeviceClass's name, it is a resource that this class serves.
inline constexpr std::string_view kDeviceClassPrefix = "deviceclass.resource.kubernetes.io/";

// Where a container gets an extended resource from, if a DeviceClass serves that.
struct ExtendedRequest {
  std::string container;
  std::string resource;
  std::string request;  // Its name in the claim.
  int64_t count = 0;    // 0 for an init container that uses the devices of another's request.

  auto operator<=>(const ExtendedRequest&) const = default;
};

struct DeviceConfig {
  std::vector<std::string> requests;
  std::string opaque_json;
  bool is_from_class = false;
};

struct DeviceClass {
  static constexpr std::string_view kKind = "DeviceClass";

  std::vector<std::string> selectors;
  std::vector<DeviceConfig> config;
  std::string extended_resource;
  Time created;
};

struct Device {
  struct Attribute {
    using Value = std::variant<int64_t, bool, std::string>;

    Value value;
    bool is_version = false;
    std::optional<std::vector<Value>> list;  // In place of `value`.

    std::span<const Value> values() const { return list ? std::span(*list) : std::span(&value, 1); }
    auto operator<=>(const Attribute&) const = default;
  };
  // By "domain/name". Each is shared on its own, since a UUID makes every device's set unique.
  class Attributes {
   public:
    using Entry = std::pair<const std::string, Attribute>;

    Attributes() = default;
    Attributes(const std::map<std::string, Attribute>& all) {
      entries_.reserve(all.size());
      for (const Entry& entry : all) entries_.emplace_back(entry);
    }
    Attributes(std::initializer_list<Entry> all)
        : Attributes(std::map<std::string, Attribute>(all)) {}

    // Null if there is none.
    const Attribute* find(std::string_view name) const {
      for (const auto& entry : entries_) {
        if (entry->first == name) return &entry->second;
      }
      return nullptr;
    }
    auto begin() const { return entries_.begin(); }
    auto end() const { return entries_.end(); }

   private:
    std::vector<Shared<Entry>> entries_;
  };
  struct Capacity {
    Millis value = 0;
    std::optional<Millis> fallback;
    std::vector<Millis> valid_values;
    std::optional<Millis> min;
    std::optional<Millis> max;
    std::optional<Millis> step;

    auto operator<=>(const Capacity&) const = default;
  };

  std::string name;
  Attributes attributes;
  SharedItems<std::map<std::string, Capacity>> capacity;
  SharedItems<Capacities> counters;  // What it takes of its pool's, by "set/name".
  // By counter set. Its devices in use must all be in one group. That of none is named "".
  SharedItems<std::map<std::string, std::vector<std::string>>> compatibility_groups;
  // With neither, every node reaches it.
  std::string node;
  std::optional<NodeSelector> nodes;
  std::vector<Taint> taints;
  bool is_shareable = false;
  bool binds_to_node = false;
  bool takes_node_resources = false;            // Such as cpu or memory.
  std::vector<std::string> skipped_operations;  // Of the kubelet.
  std::vector<std::string> binding_conditions;
  std::vector<std::string> failure_conditions;
};

struct DeviceSlice {
  static constexpr std::string_view kKind = "ResourceSlice";

  std::string driver;
  std::string pool;
  int64_t generation = 0;
  int64_t slices_in_pool = 1;
  std::vector<Device> devices;
  SharedItems<Capacities> counters;
  std::string node;  // If it is all for one.
};

struct DeviceTaintRule {
  static constexpr std::string_view kKind = "DeviceTaintRule";

  // An empty one matches all.
  std::string driver;
  std::string pool;
  std::string device;
  std::vector<Taint> taints;  // None if it has no selector.
};

struct DeviceToleration {
  Toleration toleration;
  std::optional<int64_t> seconds;

  auto operator<=>(const DeviceToleration&) const = default;
};

// The devices of some requests must all have the same value of an attribute, or all differ in it.
struct DeviceConstraint {
  std::vector<std::string> requests;  // None: all.
  std::string attribute;
  bool must_differ = false;

  auto operator<=>(const DeviceConstraint&) const = default;
};

// What a claim asks for.
struct DeviceWish {
  struct Choice {
    std::string name;  // "request", or "request/alternative".
    std::string device_class;
    std::vector<std::string> selectors;
    bool takes_all = false;
    int64_t count = 1;
    bool is_admin = false;
    std::vector<DeviceToleration> tolerations;
    Capacities capacity;
    std::map<std::string, std::string> derived;  // By the name of an attribute, its expression.
    std::string unknown_mode;                    // Of allocation.

    auto operator<=>(const Choice&) const = default;
  };

  // Each with its alternatives, best first.
  SharedItems<std::vector<std::vector<Choice>>> requests;
  SharedItems<std::vector<DeviceConstraint>> constraints;

  auto operator<=>(const DeviceWish&) const = default;
};

struct DeviceGrant {
  std::string request;
  std::string driver;
  std::string pool;
  std::string device;
  bool is_admin = false;
  std::optional<Capacities> share;
  // These are only written.
  std::vector<DeviceToleration> tolerations;
  std::vector<std::string> binding_conditions;
  std::vector<std::string> failure_conditions;
  std::vector<std::string> skipped_operations;
};

struct DeviceAllocation {
  std::vector<DeviceGrant> grants;
  std::optional<NodeSelector> nodes;
  std::vector<DeviceConfig> config;  // Only written.
};

struct DeviceConsumer {
  std::string name;
  std::string uid;
  std::string resource = "pods";
  std::string api_group;

  static DeviceConsumer pod_group(std::string name, std::string uid) {
    return {std::move(name), std::move(uid), "podgroups", "scheduling.k8s.io"};
  }
  bool is_pod_group() const { return resource == "podgroups" && api_group == "scheduling.k8s.io"; }
};

struct DeviceClaim {
  static constexpr std::string_view kKind = "ResourceClaim";
  static constexpr std::string_view kFinalizer = "resource.kubernetes.io/delete-protection";

  std::string uid;
  std::string version;
  std::string controller_uid;
  std::vector<std::string> finalizers;
  bool terminating = false;
  DeviceWish wish;
  std::vector<DeviceConfig> config;
  std::optional<DeviceAllocation> allocation;
  std::vector<DeviceConsumer> consumers;
  // By the binding conditions of its devices.
  bool is_attaching = false;
  bool has_failed = false;
  // The native PodGroup that it was made for, if any, and that group's own name for it.
  std::optional<DeviceConsumer> group;
  std::string name_in_group;
};

struct DeviceClaimTemplate {
  static constexpr std::string_view kKind = "ResourceClaimTemplate";

  DeviceWish wish;
};

// No object: the news that a write to a claim has certainly not taken effect.
struct ClaimWriteRefused {
  static constexpr std::string_view kKind = "ClaimWriteRefused";

  std::string version;
};

}  // namespace platoon
