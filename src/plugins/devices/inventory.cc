#include "plugins/devices/inventory.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"

namespace platoon {
namespace {

// Users write the expressions, so their number must not grow without end.
constexpr size_t kMostExpressions = 2048;

cel::Device as_seen_by_selectors(const PublishedDevice& published) {
  cel::Device seen{published.pool->driver, published.device->is_shareable};
  for (const auto& [name, attribute] : published.device->attributes) {
    cel::Attribute& value = seen.attributes[name];
    std::visit([&](const auto& held) { value = held; }, attribute.value);
    if (attribute.is_version) value = cel::Version{std::get<std::string>(attribute.value)};
  }
  for (const auto& [name, capacity] : published.device->capacity) {
    seen.capacity[name.find('/') == std::string::npos ? seen.driver + '/' + name : name] =
        capacity.value;
  }
  return seen;
}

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

template <class T>
void store(const ObjectChange& change, std::map<std::string, std::shared_ptr<const T>>& all) {
  if (!change.is<T>()) return;
  if (change.object) {
    all[change.key] = change.as<T>();
  } else {
    all.erase(change.key);
  }
}

}  // namespace

std::optional<Capacities> share_for(const DeviceWish::Choice& choice, const Device& device) {
  Capacities share;
  for (const auto& [name, wanted] : choice.capacity) {
    const auto capacity = device.capacity.find(name);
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
    const auto capacity = device->capacity.find(consumed.first);
    return capacity != device->capacity.end() && consumed.second > capacity->second.value;
  });
}

GpuAmount PublishedDevice::gpus(const Capacities* share) const {
  if (!is_gpu) return {};
  if (share == nullptr) return kOneGpu;
  Millis most = 0;
  for (const auto& [name, amount] : *share) {
    const auto capacity = device->capacity.find(name);
    if (capacity != device->capacity.end() && capacity->second.value > 0)
      most = std::max(most, amount * kOneGpu.millis() / capacity->second.value);
  }
  return GpuAmount::from_millis(static_cast<int64_t>(std::min<Millis>(most, kOneGpu.millis())));
}

void Inventory::list(DevicePool& pool, int sign, std::set<std::string>& nodes) {
  const std::string key = pool.driver + '/' + pool.name;
  for (PublishedDevice& published : pool.devices) {
    const std::string& node = published.device->node;
    auto& pools = node.empty() ? wide_ : by_node_[node];
    if (sign > 0) {
      pools[key] = &pool;
    } else {
      pools.erase(key);
    }
    if (pools.empty()) by_node_.erase(node);
    nodes.insert(node);
    const auto use = uses_.try_emplace(key + '/' + published.device->name).first;
    published.use = &use->second;
    use->second.listings += sign;
    if (use->second.listings == 0 && !use->second.is_used()) uses_.erase(use);
  }
}

void Inventory::relist(DevicePool& pool, std::set<std::string>& nodes) {
  int64_t newest = std::numeric_limits<int64_t>::min();
  for (const auto& [name, slice] : pool.slices) newest = std::max(newest, slice->generation);
  const bool has_gpus = std::ranges::count(gpu_drivers, pool.driver) > 0;
  std::set<std::string_view> names;
  int64_t found = 0;
  int64_t expected = 0;
  for (const auto& [name, slice] : pool.slices) {
    if (slice->generation != newest) continue;
    ++found;
    expected = slice->slices_in_pool;
    pool.counters.insert(slice->counters.begin(), slice->counters.end());
    for (const Device& device : slice->devices) {
      const auto type = device.attributes.find(pool.driver + "/type");
      const auto* text =
          type == device.attributes.end() ? nullptr : std::get_if<std::string>(&type->second.value);
      pool.devices.push_back({&device, &pool, nullptr,
                              has_gpus && !device.node.empty() &&
                                  (text == nullptr || *text == "gpu" || *text == "amdgpu")});
      names.insert(device.name);
    }
  }
  pool.is_whole = found == expected && names.size() == pool.devices.size();
  list(pool, 1, nodes);
}

void Inventory::choose_served() {
  served_.clear();
  for (const auto& [name, device_class] : classes_) {
    if (device_class->extended_resource.empty()) continue;
    std::string& chosen = served_[device_class->extended_resource];
    if (chosen.empty() || classes_[chosen]->created < device_class->created) chosen = name;
  }
}

// A null `slice` takes the one of that name out of the pool.
void Inventory::set_slice(const std::string& pool_key, const std::string& name,
                          const std::shared_ptr<const DeviceSlice>& slice,
                          std::set<std::string>& nodes) {
  DevicePool& pool = pools_[pool_key];
  list(pool, -1, nodes);
  pool.devices.clear();
  pool.counters.clear();
  if (slice) {
    pool.driver = slice->driver;
    pool.name = slice->pool;
    pool.slices[name] = slice;
  } else {
    pool.slices.erase(name);
  }
  if (pool.slices.empty()) {
    pools_.erase(pool_key);
  } else {
    relist(pool, nodes);
  }
}

bool Inventory::observe(const ObjectChange& change, std::set<std::string>& nodes) {
  if (!change.is<DeviceClass>() && !change.is<DeviceSlice>() && !change.is<DeviceTaintRule>())
    return false;
  ++epoch_;
  queries_.clear();
  if (!change.is<DeviceSlice>()) {
    store(change, classes_);
    store(change, rules_);
    choose_served();
    for (const auto& [node, pools] : by_node_) nodes.insert(node);
    return true;
  }
  if (const auto old = pool_of_slice_.extract(change.key))
    set_slice(old.mapped(), change.key, nullptr, nodes);
  if (const auto slice = change.as<DeviceSlice>()) {
    const std::string pool_key = slice->driver + '/' + slice->pool;
    pool_of_slice_[change.key] = pool_key;
    set_slice(pool_key, change.key, slice, nodes);
  }
  return true;
}

const DeviceClass* Inventory::find_class(const std::string& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : found->second.get();
}

std::vector<const PublishedDevice*> Inventory::devices_of(const Node& node) const {
  std::vector<const PublishedDevice*> found;
  const auto local = by_node_.find(node.name);
  for (const auto* pools : {local == by_node_.end() ? nullptr : &local->second, &wide_}) {
    if (pools == nullptr) continue;
    for (const auto& [key, pool] : *pools) {
      for (const PublishedDevice& published : pool->devices) {
        const Device& device = *published.device;
        const bool is_reached =
            pools == &wide_ ? device.node.empty() &&
                                  (!device.nodes || device.nodes->matches(node.name, node.labels))
                            : device.node == node.name;
        if (is_reached) found.push_back(&published);
      }
    }
  }
  return found;
}

const PublishedDevice* Inventory::find(const DeviceGrant& grant) const {
  const auto pool = pools_.find(grant.driver + '/' + grant.pool);
  if (pool == pools_.end()) return nullptr;
  const auto found = std::ranges::find_if(
      pool->second.devices,
      [&](const PublishedDevice& published) { return published.device->name == grant.device; });
  return found == pool->second.devices.end() ? nullptr : &*found;
}

Result<bool> Inventory::evaluate(size_t expression, const PublishedDevice& published) {
  if (published.verdicts.size() <= expression) published.verdicts.resize(expression + 1);
  int8_t& verdict = published.verdicts[expression];
  if (verdict != 0) return verdict > 0;
  Result<bool> result = expressions_[expression].selector->matches(as_seen_by_selectors(published));
  if (result) verdict = *result ? 1 : -1;
  return result;
}

bool Inventory::matches(const Query& query, const PublishedDevice& published) {
  return query.problem.empty() && std::ranges::all_of(query.expressions, [&](size_t id) {
           return evaluate(id, published).value_or(false);
         });
}

bool Inventory::is_tolerated(const DeviceWish::Choice& choice,
                             const PublishedDevice& published) const {
  const auto fits = [](const std::string& wanted, const std::string& name) {
    return wanted.empty() || wanted == name;
  };
  std::vector<Taint> taints = published.device->taints;
  for (const auto& [name, rule] : rules_) {
    if (fits(rule->driver, published.pool->driver) && fits(rule->pool, published.pool->name) &&
        fits(rule->device, published.device->name))
      taints.insert(taints.end(), rule->taints.begin(), rule->taints.end());
  }
  if (taints.empty()) return true;
  std::vector<Toleration> tolerations;
  for (const DeviceToleration& t : choice.tolerations) tolerations.push_back(t.toleration);
  return first_untolerated(tolerations, taints) == nullptr;
}

void Inventory::survey(const DeviceWish::Choice& choice, Query& query) {
  const auto complain = [&](size_t id, const Error& error) {
    query.problem =
        fmt::format("the selector {} fails: {}", quote_text(expressions_[id].text), error.message);
  };
  for (const size_t id : query.expressions) {
    if (!expressions_[id].selector) return complain(id, expressions_[id].selector.error());
  }
  std::optional<GpuAmount> least;
  for (const auto& [key, pool] : pools_) {
    for (const PublishedDevice& published : pool.devices) {
      Result<bool> is_match = true;
      for (auto id = query.expressions.begin(); id != query.expressions.end() && *is_match; ++id) {
        is_match = evaluate(*id, published);
        if (!is_match) return complain(*id, is_match.error());
      }
      const auto share = *is_match ? share_for(choice, *published.device) : std::nullopt;
      if (!share) continue;
      query.finds_gpus = query.finds_gpus || published.is_gpu;
      least = std::min(least.value_or(kOneGpu),
                       published.gpus(published.device->is_shareable ? &*share : nullptr));
    }
  }
  if (least && !choice.is_admin) query.least_gpus = *least;
}

const Inventory::Query& Inventory::query(const DeviceWish::Choice& choice) {
  const auto [entry, added] = queries_.try_emplace(choice);
  Query& query = entry->second;
  if (!added) return query;
  const DeviceClass* device_class = find_class(choice.device_class);
  if (device_class == nullptr) {
    query.problem = fmt::format("device class {} does not exist", choice.device_class);
    return query;
  }
  // The class's come first, and shield the others from the devices of other drivers.
  for (const auto* texts : {&device_class->selectors, &choice.selectors}) {
    for (const std::string& text : *texts) {
      const auto [id, is_new] = expression_ids_.try_emplace(text, expressions_.size());
      if (is_new) expressions_.push_back({text, cel::Selector::compile(text)});
      query.expressions.push_back(id->second);
    }
  }
  survey(choice, query);
  return query;
}

void Inventory::trim() {
  if (expressions_.size() + queries_.size() < kMostExpressions) return;
  expressions_.clear();
  expression_ids_.clear();
  queries_.clear();
  for (const auto& [key, pool] : pools_) {
    for (const PublishedDevice& published : pool.devices) published.verdicts.clear();
  }
}

void Inventory::charge(const DeviceAllocation& allocation, int sign, std::set<std::string>* nodes) {
  for (const DeviceGrant& grant : allocation.grants) {
    if (grant.is_admin) continue;
    const auto entry = uses_.try_emplace(device_key(grant)).first;
    DeviceUse& use = entry->second;
    use.count(grant, sign);
    if (use.listings == 0 && !use.is_used()) uses_.erase(entry);
    const PublishedDevice* published = nodes != nullptr || !wide_.empty() ? find(grant) : nullptr;
    if (published != nullptr && published->device->node.empty()) ++epoch_;
    if (published != nullptr && nodes != nullptr) nodes->insert(published->device->node);
  }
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
