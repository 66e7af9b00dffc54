#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cel/selector.h"
#include "model/devices.h"
#include "model/gpu_amount.h"
#include "model/node.h"
#include "model/object.h"

namespace platoon {

// How a device is used by all claims together.
struct DeviceUse {
  int whole = 0;
  int shares = 0;
  Capacities consumed;
  int listings = 0;  // How many slices publish it.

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
  DeviceUse* use;
  bool is_gpu = false;
  mutable std::vector<int8_t> verdicts;  // By expression: 0 until it is known, then 1 or -1.
  mutable std::map<size_t, Device::Attribute> derived;  // By expression.

  // How much GPU a share of it is, by the capacity that it takes the most of. Null: all of it.
  GpuAmount gpus(const Capacities* share) const;
  bool is_overcommitted() const;
};

struct DevicePool {
  std::string driver;
  std::string name;
  std::map<std::string, std::shared_ptr<const DeviceSlice>> slices;
  std::deque<PublishedDevice> devices;  // Of the newest generation.
  Capacities counters;
  bool is_whole = false;  // All its slices are there. Until then, it gives no device.
};

// The devices, which selectors they meet, and which are in use.
class Inventory {
 public:
  // A choice's selectors with those of its class, and what they find in the whole cluster.
  struct Query {
    std::vector<size_t> expressions;
    std::map<std::string, size_t> derived;  // By the name of an attribute, its expression.
    std::string problem;                    // If set, no pod with this choice may be placed.
    GpuAmount least_gpus;                   // The least that one of its devices counts for.
    bool finds_gpus = false;
  };

  std::vector<std::string> gpu_drivers = {"gpu.nvidia.com", "gpu.amd.com", "gpu.intel.com"};

  // Takes slices, classes and taint rules. Adds to `nodes` those whose devices have changed.
  bool observe(const ObjectChange& change, std::set<std::string>& nodes);
  bool empty() const { return pools_.empty(); }
  // Rises with each change of a slice or a class, and of the use of a device of several nodes.
  uint64_t epoch() const { return epoch_; }
  bool has_wide_devices() const { return !wide_.empty(); }

  const DeviceClass* find_class(const std::string& name) const;
  // By extended resource, the class that serves it.
  const std::map<std::string, std::string>& served_resources() const { return served_; }

  // In the order of their pools' names. Those of pools that are not whole too.
  std::vector<const PublishedDevice*> devices_of(const Node& node) const;
  const PublishedDevice* find(const DeviceGrant& grant) const;
  // Valid until the next observe().
  const Query& query(const DeviceWish::Choice& choice);
  bool matches(const Query& query, const PublishedDevice& published);
  // As a constraint sees it on a device that matches the choice. Null if there is none.
  const Device::Attribute* attribute(const DeviceWish::Choice& choice,
                                     const PublishedDevice& published, const std::string& name);
  bool is_tolerated(const DeviceWish::Choice& choice, const PublishedDevice& published) const;
  // Forgets the compiled selectors if they have become too many.
  void trim();

  // Adds to `nodes`, if given, those that it concerns.
  void charge(const DeviceAllocation& allocation, int sign, std::set<std::string>* nodes);
  // Of the use of all devices.
  uint64_t checksum() const;
  // Names a device whose use is not the sum of these allocations, if there is one.
  std::string audit(std::span<const DeviceAllocation* const> charged) const;

 private:
  struct Expression {
    std::string text;
    Result<cel::Selector> selector;
  };

  void relist(DevicePool& pool, std::set<std::string>& nodes);
  void list(DevicePool& pool, int sign, std::set<std::string>& nodes);
  void set_slice(const std::string& pool_key, const std::string& name,
                 const std::shared_ptr<const DeviceSlice>& slice, std::set<std::string>& nodes);
  void choose_served();
  Result<bool> evaluate(size_t expression, const PublishedDevice& published);
  size_t id_of(const std::string& expression);
  Result<void> derive(size_t expression, const PublishedDevice& published);
  void survey(const DeviceWish::Choice& choice, Query& query);

  std::map<std::string, std::shared_ptr<const DeviceClass>> classes_;
  std::map<std::string, std::string> served_;
  std::map<std::string, std::shared_ptr<const DeviceTaintRule>> rules_;
  std::map<std::string, std::string> pool_of_slice_;
  std::map<std::string, DevicePool> pools_;  // By "driver/pool".
  std::unordered_map<std::string, std::map<std::string, const DevicePool*>> by_node_;
  std::map<std::string, const DevicePool*> wide_;
  std::unordered_map<std::string, DeviceUse> uses_;  // By "driver/pool/device".
  std::vector<Expression> expressions_;
  std::map<std::string, size_t> expression_ids_;
  std::map<DeviceWish::Choice, Query> queries_;
  uint64_t epoch_ = 0;
};

// What a selector's variable `device` holds.
cel::Device selector_input(const Device& device, const std::string& driver);

// What a request would take of a device's capacities; nothing if it cannot have it at all.
std::optional<Capacities> share_for(const DeviceWish::Choice& choice, const Device& device);

}  // namespace platoon
