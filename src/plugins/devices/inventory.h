#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/devices.h"
#include "model/gpu_amount.h"
#include "model/node.h"
#include "model/object.h"
#include "plugins/devices/device_families.h"
#include "plugins/devices/expression.h"

namespace platoon {

inline constexpr std::string_view kPcieRoot = "resource.kubernetes.io/pcieRoot";

// How a device is used by all claims together.
struct DeviceUse {
  int whole = 0;
  int shares = 0;
  Capacities consumed;

  bool is_used() const { return whole + shares > 0; }
  void count(const DeviceGrant& grant, int sign);
};

// "driver/pool/device".
std::string device_key(const DeviceGrant& grant);

struct DevicePool;

// A device in a slice of its pool's newest generation.
struct PublishedDevice {
  const Device* device;
  const DevicePool* pool;
  DeviceFamilies::Family* family;
  mutable const DeviceUse* use;
  bool is_gpu = false;
  bool is_wide = false;  // Its use bears on several nodes: they reach it, or its pool's counters.

  // How much GPU a share of it is. Null: all of it.
  GpuAmount gpus(const Capacities* share) const;
  bool is_overcommitted() const;
};

struct DevicePool {
  std::string driver;
  std::string name;
  std::map<std::string, std::shared_ptr<const DeviceSlice>> slices;
  // The rest is of the newest generation, as of the last Inventory::settle().
  std::vector<std::shared_ptr<const DeviceSlice>> listed;
  std::vector<PublishedDevice> devices;
  std::vector<const PublishedDevice*> by_name;
  SharedItems<Capacities> counters;
  bool is_whole = false;  // All its slices are there. Until then, it gives no device.

  const PublishedDevice* find(const std::string& device) const;
};

// The devices, their classes, and which are in use.
class Inventory {
 public:
  // A choice's selectors with those of its class, and what they may find in the cluster.
  struct Query {
    std::vector<std::shared_ptr<DeviceExpression>> selectors;
    std::map<std::string, std::shared_ptr<DeviceExpression>> derived;  // By attribute.
    std::string problem;   // If set, no pod with this choice may be placed.
    GpuAmount least_gpus;  // The least that one of its devices counts for.
    bool finds_wide = false;
    uint64_t surveyed_at = 0;
  };
  struct Site {
    std::map<std::string, const DevicePool*> pools;  // By "driver/pool".
    std::vector<const PublishedDevice*> devices;     // The node's own.
    // For likeness_of(): by a lens, what the node looks like. Emptied when either changes.
    std::vector<std::pair<uint64_t, uint64_t>> looks;
  };
  // Since the last take_changes().
  struct Changes {
    std::set<std::string> nodes;  // Whose devices have changed. "" for those of no one node.
    bool redescribes_nodes = false;
    bool redescribes_pods = false;
  };

  std::vector<std::string> gpu_drivers = {"gpu.nvidia.com", "gpu.amd.com", "gpu.intel.com"};
  // All work so far on selectors and searches, in a WorkMeter's steps.
  int64_t steps = 0;

  // Takes slices, classes and taint rules, and returns false for all else.
  bool observe(const ObjectChange& change);
  // Slices count from here on. A pool is listed once, however many of its slices have come.
  void settle();
  Changes take_changes();
  void forget(const Node& node);

  bool empty() const { return pools_.empty(); }
  // Rises with each change of a slice, a class or a rule.
  uint64_t revision() const { return revision_; }
  // Rises with those that bear on nodes other than Changes::nodes.
  uint64_t epoch() const { return epoch_; }
  // Rises when a query's answers may have changed.
  uint64_t query_epoch() const { return query_epoch_; }
  // Rises with each change in the use of a wide device.
  uint64_t wide_uses() const { return wide_uses_; }

  const DeviceClass* find_class(const std::string& name) const;
  // By extended resource, the class that serves it.
  const std::map<std::string, std::string>& served_resources() const { return served_; }

  Site& site_of(const Node& node) { return sites_[node.name]; }
  // The node's own, then if `with_wide` the others that it reaches. Each in the order of their
  // pools' names, and those of pools that are not whole too.
  std::vector<const PublishedDevice*> devices_of(const Node& node, bool with_wide = true) const;
  const PublishedDevice* find(const DeviceGrant& grant) const;
  // Its own and those of rules.
  std::vector<Taint> taints_of(const PublishedDevice& published) const;

  // Valid until the next sweep(), and right until the next observe().
  const Query& query(const DeviceWish::Choice& choice);
  // For estimates: a selector that is costly counts as met.
  bool matches(const Query& query, const PublishedDevice& published);
  // Users write the selectors, so those that no claim has any more must go.
  bool needs_sweep() const { return queries_.size() + expressions_.size() >= sweep_at_; }
  void sweep(const std::set<DeviceWish>& in_use);

  // Adds to `nodes`, if given, those that it concerns. Returns whether any device is wide.
  bool charge(const DeviceAllocation& allocation, int sign, std::set<std::string>* nodes);
  // The same for a change that is undone before anybody else looks.
  void charge_briefly(const DeviceAllocation& allocation, int sign);
  // Of the use of all devices.
  uint64_t checksum() const;
  // Names a device whose use is not the sum of these allocations, if there is one.
  std::string audit(std::span<const DeviceAllocation* const> charged) const;

 private:
  static constexpr size_t kLeastSwept = 256;

  void observe_class(const ObjectChange& change);
  void observe_rule(const ObjectChange& change);
  void relist(const std::string& key, DevicePool& pool);
  void fill(const std::string& key, DevicePool& pool);
  void refresh_site(const std::string& node, const std::string& key, const DevicePool* pool);
  std::shared_ptr<DeviceExpression> expression(const std::string& text, bool is_derived);
  void prepare(const DeviceWish::Choice& choice, Query& query);
  void survey(const DeviceWish::Choice& choice, Query& query);

  std::map<std::string, std::shared_ptr<const DeviceClass>> classes_;
  std::map<std::string, std::string> served_;
  // By the pool that they name, if any, and then by their own name.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const DeviceTaintRule>> rules_;
  std::map<std::string, std::string> pool_of_rule_;
  std::unordered_map<std::string, std::string> pool_of_slice_;
  std::unordered_map<std::string, DevicePool> pools_;  // By "driver/pool".
  std::set<std::string> unsettled_;
  std::unordered_map<std::string, Site> sites_;  // By node.
  std::map<std::string, const DevicePool*> wide_;
  std::unordered_map<std::string, DeviceUse> uses_;  // By "driver/pool/device", while in use.
  DeviceFamilies families_;
  std::map<std::pair<std::string, bool>, std::shared_ptr<DeviceExpression>> expressions_;
  std::map<DeviceWish::Choice, Query> queries_;
  std::set<std::string> asked_classes_;  // Any other can change with no effect.
  bool has_swept_missing_ = false;       // If so, any new class may be one that a pod waits for.
  size_t sweep_at_ = kLeastSwept;
  Changes changes_;
  uint64_t revision_ = 0;
  uint64_t epoch_ = 0;
  uint64_t query_epoch_ = 1;
  uint64_t wide_uses_ = 0;
};

// What a request would take of a device's capacities; nothing if it cannot have it at all.
std::optional<Capacities> share_for(const DeviceWish::Choice& choice, const Device& device);
// How much GPU a share is, by the capacity that it takes the most of.
GpuAmount gpus_in_share(const Device& device, const Capacities& share);

}  // namespace platoon
