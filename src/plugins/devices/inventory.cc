#include "plugins/devices/inventory.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

namespace platoon {
namespace {

const DeviceUse kUnused;

std::optional<Millis> rounded_up(Millis wanted, const Device::Capacity& capacity) {
  if (capacity.min) {
    const Millis step = std::max<Millis>(capacity.step.value_or(1), 1);
    const Millis amount =
        *capacity.min + (std::max<Millis>(wanted - *capacity.min, 0) + step - 1) / step * step;
    return amount <= capacity.max.value_or(amount) ? std::optional(amount) : std::nullopt;
  }
  if (capacity.valid_values.empty()) return wanted;
  const auto enough =
      std::ranges::find_if(capacity.valid_values, [&](Millis value) { return value >= wanted; });
  return enough == capacity.valid_values.end() ? std::nullopt : std::optional(*enough);
}

bool is_whole_gpu(const Device& device, const std::string& type_attribute) {
  const Device::Attribute* type = device.attributes.find(type_attribute);
  const auto* text = type == nullptr ? nullptr : std::get_if<std::string>(&type->value);
  return !device.node.empty() && (text == nullptr || *text == "gpu" || *text == "amdgpu");
}

// Of what the pool's GPUs, or those in use, count for on nodes and pods.
uint64_t hash_of_gpus(const DevicePool& pool, bool only_used) {
  uint64_t sum = 0;
  for (const PublishedDevice& published : pool.devices) {
    if (!published.is_gpu || (only_used && !published.use->is_used())) continue;
    sum += absl::HashOf(published.device->node, published.device->name);
    for (const auto& [name, capacity] : published.device->capacity)
      sum += absl::HashOf(published.device->name, name, static_cast<uint64_t>(capacity.value));
  }
  return sum;
}

std::set<std::string> nodes_of(const DevicePool& pool) {
  std::set<std::string> nodes;
  for (const auto& slice : pool.listed) {
    for (const Device& device : slice->devices) nodes.insert(device.node);
  }
  return nodes;
}

}  // namespace

std::optional<Capacities> share_for(const DeviceWish::Choice& choice, const Device& device) {
  Capacities share;
  for (const auto& [name, wanted] : choice.capacity) {
    const auto capacity = device.capacity->find(name);
    const auto amount =
        capacity == device.capacity.end() ? std::nullopt : rounded_up(wanted, capacity->second);
    if (!amount || *amount > capacity->second.value) return std::nullopt;
    if (device.is_shareable) share[name] = *amount;
  }
  for (auto entry = device.capacity.begin(); device.is_shareable && entry != device.capacity.end();
       ++entry) {
    share.try_emplace(entry->first, entry->second.fallback.value_or(entry->second.value));
  }
  return share;
}

std::string device_key(const DeviceGrant& grant) {
  return fmt::format("{}/{}/{}", grant.driver, grant.pool, grant.device);
}

void DeviceUse::count(const DeviceGrant& grant, int sign) {
  if (!grant.share) {
    whole += sign;
    return;
  }
  shares += sign;
  for (const auto& [name, amount] : *grant.share) {
    consumed[name] += sign * amount;
    if (consumed[name] == 0) consumed.erase(name);
  }
}

bool PublishedDevice::is_overcommitted() const {
  if (use->whole > 0) return use->whole + use->shares > 1;
  return std::ranges::any_of(use->consumed, [&](const auto& consumed) {
    const auto capacity = device->capacity->find(consumed.first);
    return capacity != device->capacity.end() && consumed.second > capacity->second.value;
  });
}

GpuAmount gpus_in_share(const Device& device, const Capacities& share) {
  Millis most = 0;
  for (const auto& [name, amount] : share) {
    const auto capacity = device.capacity->find(name);
    if (capacity != device.capacity.end() && capacity->second.value > 0)
      most = std::max(most, amount * kOneGpu.millis() / capacity->second.value);
  }
  return GpuAmount::from_millis(static_cast<int64_t>(std::min<Millis>(most, kOneGpu.millis())));
}

GpuAmount PublishedDevice::gpus(const Capacities* share) const {
  if (!is_gpu) return {};
  return share == nullptr ? kOneGpu : gpus_in_share(*device, *share);
}

const PublishedDevice* DevicePool::find(const std::string& device) const {
  const auto found = std::ranges::lower_bound(
      by_name, device, {}, [](const auto* one) -> const std::string& { return one->device->name; });
  return found != by_name.end() && (*found)->device->name == device ? *found : nullptr;
}

void Inventory::fill(const std::string& key, DevicePool& pool) {
  int64_t newest = std::numeric_limits<int64_t>::min();
  for (const auto& [name, slice] : pool.slices) newest = std::max(newest, slice->generation);
  Capacities counters;
  for (const auto& [name, slice] : pool.slices) {
    if (slice->generation != newest) continue;
    pool.listed.push_back(slice);
    counters.insert(slice->counters.begin(), slice->counters.end());
  }
  pool.counters = std::move(counters);
  const bool has_gpus = std::ranges::count(gpu_drivers, pool.driver) > 0;
  const bool spans_nodes = nodes_of(pool).size() > 1;
  const std::string type_attribute = pool.driver + "/type";
  for (const auto& slice : pool.listed) {
    for (const Device& device : slice->devices) {
      const bool is_gpu = has_gpus && is_whole_gpu(device, type_attribute);
      const bool is_wide = device.node.empty() || (spans_nodes && !device.counters.empty());
      pool.devices.push_back({&device, &pool, &families_.add(device, pool.driver, is_gpu, is_wide),
                              &kUnused, is_gpu, is_wide});
    }
  }
  const auto name_of = [](const auto* one) -> const std::string& { return one->device->name; };
  for (const PublishedDevice& published : pool.devices) pool.by_name.push_back(&published);
  std::ranges::stable_sort(pool.by_name, {}, name_of);
  pool.is_whole = !pool.listed.empty() &&
                  std::ssize(pool.listed) == pool.listed.back()->slices_in_pool &&
                  std::ranges::adjacent_find(pool.by_name, {}, name_of) == pool.by_name.end();
  for (size_t i = 0; i < pool.devices.size() && !uses_.empty(); ++i) {
    const std::string& name = pool.devices[i].device->name;
    const auto use = uses_.find(fmt::format("{}/{}", key, name));
    if (use != uses_.end()) pool.find(name)->use = &use->second;
  }
}

// A null `pool` has no device on the node any more.
void Inventory::refresh_site(const std::string& node, const std::string& key,
                             const DevicePool* pool) {
  changes_.nodes.insert(node);
  auto& pools = node.empty() ? wide_ : sites_[node].pools;
  pools.erase(key);
  if (pool != nullptr) pools[key] = pool;
  if (node.empty()) {
    ++epoch_;
    return;
  }
  Site& site = sites_[node];
  site.looks.clear();
  site.devices.clear();
  for (const auto& [name, own] : pools) {
    for (const PublishedDevice& published : own->devices) {
      if (published.device->node == node) site.devices.push_back(&published);
    }
  }
  if (pools.empty()) sites_.erase(node);
}

void Inventory::relist(const std::string& key, DevicePool& pool) {
  const std::pair before(hash_of_gpus(pool, false), hash_of_gpus(pool, true));
  std::set<std::string> nodes = nodes_of(pool);
  const auto old_slices = std::exchange(pool.listed, {});
  const std::vector<PublishedDevice> old_devices = std::exchange(pool.devices, {});
  pool.by_name.clear();
  fill(key, pool);
  // Only now, so that a family which stays is not seen to go and come.
  for (const PublishedDevice& published : old_devices) families_.remove(*published.family);
  if (std::ranges::any_of(pool.devices, &PublishedDevice::is_wide)) ++epoch_;
  const std::set<std::string> present = nodes_of(pool);
  nodes.insert(present.begin(), present.end());
  for (const std::string& node : nodes)
    refresh_site(node, key, present.contains(node) ? &pool : nullptr);
  if (!served_.empty() || before.first != hash_of_gpus(pool, false))
    changes_.redescribes_nodes = true;
  if (before.second != hash_of_gpus(pool, true)) changes_.redescribes_pods = true;
}

void Inventory::settle() {
  if (unsettled_.empty()) return;
  for (const std::string& key : std::exchange(unsettled_, {})) {
    DevicePool& pool = pools_[key];
    relist(key, pool);
    if (pool.slices.empty()) pools_.erase(key);
  }
  if (!families_.take_change()) return;
  ++query_epoch_;
  changes_.redescribes_pods = true;
}

Inventory::Changes Inventory::take_changes() {
  settle();
  return std::exchange(changes_, {});
}

void Inventory::forget(const Node& node) {
  const auto site = sites_.find(node.name);
  if (site == sites_.end()) return;
  site->second.looks.clear();
  if (site->second.pools.empty()) sites_.erase(site);
}

void Inventory::observe_class(const ObjectChange& change) {
  const auto serves = [](const DeviceClass* one) {
    return one != nullptr && !one->extended_resource.empty();
  };
  const auto device_class = change.as<DeviceClass>();
  const bool bears_on_nodes = serves(find_class(change.key)) || serves(device_class.get());
  // A sweep forgets which missing classes were asked for.
  const bool was_swept = classes_.erase(change.key) == 0 && has_swept_missing_;
  if (device_class) classes_[change.key] = device_class;
  if (asked_classes_.erase(change.key) == 0 && !bears_on_nodes && !was_swept) return;
  ++epoch_;
  ++query_epoch_;
  has_swept_missing_ = false;
  changes_.redescribes_pods = true;
  changes_.nodes.insert("");
  if (!bears_on_nodes) return;
  served_.clear();
  for (const auto& [name, one] : classes_) {
    if (!serves(one.get())) continue;
    std::string& chosen = served_[one->extended_resource];
    if (chosen.empty() || classes_[chosen]->created < one->created) chosen = name;
  }
  changes_.redescribes_nodes = true;
  for (const auto& [node, site] : sites_) changes_.nodes.insert(node);
}

void Inventory::observe_rule(const ObjectChange& change) {
  const auto touch = [&](const DeviceTaintRule& rule) {
    if (!rule.driver.empty() && !rule.pool.empty()) {
      if (const std::string key = rule.driver + '/' + rule.pool; pools_.contains(key))
        unsettled_.insert(key);
      return;
    }
    ++epoch_;
    changes_.nodes.insert("");
  };
  if (const auto old = pool_of_rule_.extract(change.key))
    touch(*rules_.extract({old.mapped(), change.key}).mapped());
  if (const auto rule = change.as<DeviceTaintRule>()) {
    pool_of_rule_[change.key] = rule->pool;
    rules_[{rule->pool, change.key}] = rule;
    touch(*rule);
  }
}

bool Inventory::observe(const ObjectChange& change) {
  if (!change.is<DeviceClass>() && !change.is<DeviceSlice>() && !change.is<DeviceTaintRule>())
    return false;
  ++revision_;
  if (change.is<DeviceClass>()) observe_class(change);
  if (change.is<DeviceTaintRule>()) observe_rule(change);
  if (!change.is<DeviceSlice>()) return true;
  if (const auto old = pool_of_slice_.extract(change.key)) {
    pools_[old.mapped()].slices.erase(change.key);
    unsettled_.insert(old.mapped());
  }
  if (const auto slice = change.as<DeviceSlice>()) {
    const std::string key = slice->driver + '/' + slice->pool;
    pool_of_slice_[change.key] = key;
    DevicePool& pool = pools_[key];
    pool.driver = slice->driver;
    pool.name = slice->pool;
    pool.slices[change.key] = slice;
    unsettled_.insert(key);
  }
  return true;
}

const DeviceClass* Inventory::find_class(const std::string& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : found->second.get();
}

std::vector<const PublishedDevice*> Inventory::devices_of(const Node& node, bool with_wide) const {
  std::vector<const PublishedDevice*> found;
  if (const auto site = sites_.find(node.name); site != sites_.end()) found = site->second.devices;
  if (!with_wide) return found;
  for (const auto& [key, pool] : wide_) {
    for (const PublishedDevice& published : pool->devices) {
      const Device& device = *published.device;
      if (device.node.empty() && (!device.nodes || device.nodes->matches(node.name, node.labels)))
        found.push_back(&published);
    }
  }
  return found;
}

const PublishedDevice* Inventory::find(const DeviceGrant& grant) const {
  const auto pool = pools_.find(grant.driver + '/' + grant.pool);
  return pool == pools_.end() ? nullptr : pool->second.find(grant.device);
}

std::vector<Taint> Inventory::taints_of(const PublishedDevice& published) const {
  std::vector<Taint> taints = published.device->taints;
  const auto add_rules_for = [&](const std::string& pool) {
    for (auto entry = rules_.lower_bound({pool, ""});
         entry != rules_.end() && entry->first.first == pool; ++entry) {
      const DeviceTaintRule& rule = *entry->second;
      if ((rule.driver.empty() || rule.driver == published.pool->driver) &&
          (rule.device.empty() || rule.device == published.device->name))
        taints.insert(taints.end(), rule.taints.begin(), rule.taints.end());
    }
  };
  if (rules_.empty()) return taints;
  add_rules_for("");
  add_rules_for(published.pool->name);
  return taints;
}

bool Inventory::charge(const DeviceAllocation& allocation, int sign, std::set<std::string>* nodes) {
  bool is_wide = false;
  for (const DeviceGrant& grant : allocation.grants) {
    if (grant.is_admin) continue;
    const auto entry = uses_.try_emplace(device_key(grant)).first;
    entry->second.count(grant, sign);
    if (const PublishedDevice* published = find(grant)) {
      published->use = entry->second.is_used() ? &entry->second : &kUnused;
      is_wide = is_wide || published->is_wide;
      if (nodes != nullptr) nodes->insert(published->device->node);
    }
    if (!entry->second.is_used()) uses_.erase(entry);
  }
  if (is_wide) ++wide_uses_;
  if (is_wide && nodes != nullptr) nodes->insert("");
  return is_wide;
}

void Inventory::charge_briefly(const DeviceAllocation& allocation, int sign) {
  if (charge(allocation, sign, nullptr)) --wide_uses_;
}

uint64_t Inventory::checksum() const {
  uint64_t sum = 0;
  for (const auto& [key, use] : uses_) {
    if (!use.is_used()) continue;
    sum += absl::HashOf(key, use.whole, use.shares);
    for (const auto& [name, amount] : use.consumed)
      sum += absl::HashOf(key, name, static_cast<uint64_t>(amount));
  }
  return sum;
}

std::string Inventory::audit(std::span<const DeviceAllocation* const> charged) const {
  std::unordered_map<std::string, DeviceUse> recount;
  for (const DeviceAllocation* allocation : charged) {
    for (const DeviceGrant& grant : allocation->grants) {
      if (!grant.is_admin) recount[device_key(grant)].count(grant, 1);
    }
  }
  for (const auto& [key, use] : uses_) {
    auto found = recount.extract(key);
    const DeviceUse wanted = found ? std::move(found.mapped()) : DeviceUse();
    if (use.whole != wanted.whole || use.shares != wanted.shares || use.consumed != wanted.consumed)
      return fmt::format("the use of the device {} is not that of its allocations", key);
  }
  return recount.empty() ? "" : fmt::format("the device {} is not charged", recount.begin()->first);
}

}  // namespace platoon
