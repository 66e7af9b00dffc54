#include "plugins/devices/inventory.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"

namespace platoon {
namespace {

// Users write the expressions, so their number must not grow without end.
constexpr size_t kMostExpressions = 2048;

// As a cel::Scalar or a cel::Attribute.
template <class Seen>
Seen as_seen(const Device::Attribute::Value& value, bool is_version) {
  if (is_version) return cel::Version{std::get<std::string>(value)};
  return std::visit([](const auto& held) { return Seen(held); }, value);
}

cel::Device as_seen_by_selectors(const PublishedDevice& published) {
  cel::Device seen{published.pool->driver, published.device->is_shareable};
  for (const auto& [name, attribute] : published.device->attributes) {
    if (!attribute.list) {
      seen.attributes[name] = as_seen<cel::Attribute>(attribute.value, attribute.is_version);
      continue;
    }
    auto& items = seen.attributes[name].emplace<std::vector<cel::Scalar>>();
    for (const Device::Attribute::Value& item : *attribute.list)
      items.push_back(as_seen<cel::Scalar>(item, attribute.is_version));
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

Result<void> Inventory::derive(size_t expression, const PublishedDevice& published) {
  if (published.derived.contains(expression)) return {};
  const auto values = expressions_[expression].selector->values(as_seen_by_selectors(published));
  if (!values) return fail(values.error());
  Device::Attribute& attribute = published.derived[expression];
  attribute.list.emplace();
  for (const cel::Scalar& value : *values) {
    std::visit(
        [&]<class T>(const T& held) {
          attribute.is_version = std::is_same_v<T, cel::Version>;
          if constexpr (std::is_same_v<T, cel::Version>) {
            attribute.list->emplace_back(held.text);
          } else {
            attribute.list->emplace_back(held);
          }
        },
        value);
  }
  return {};
}

const Device::Attribute* Inventory::attribute(const DeviceWish::Choice& choice,
                                              const PublishedDevice& published,
                                              const std::string& name) {
  // The survey has derived it for each device that the choice can have.
  if (choice.derived.contains(name)) return &published.derived.at(query(choice).derived.at(name));
  const auto found = published.device->attributes.find(name);
  return found == published.device->attributes.end() ? nullptr : &found->second;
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
  for (const auto& [name, id] : query.derived) {
    if (!expressions_[id].selector) return complain(id, expressions_[id].selector.error());
  }
  std::optional<GpuAmount> least;
  bool finds_unusable = false;
  for (const auto& [key, pool] : pools_) {
    for (const PublishedDevice& published : pool.devices) {
      Result<bool> is_match = true;
      for (auto id = query.expressions.begin(); id != query.expressions.end() && *is_match; ++id) {
        is_match = evaluate(*id, published);
        if (!is_match) return complain(*id, is_match.error());
      }
      if (!*is_match) continue;
      for (const auto& [name, id] : query.derived) {
        if (const Result<void> done = derive(id, published); !done)
          return complain(id, done.error());
      }
      const auto share = share_for(choice, *published.device);
      finds_unusable = finds_unusable || (share && published.device->takes_node_resources);
      if (!share || published.device->takes_node_resources) continue;
      query.finds_gpus = query.finds_gpus || published.is_gpu;
      least = std::min(least.value_or(kOneGpu),
                       published.gpus(published.device->is_shareable ? &*share : nullptr));
    }
  }
  if (least && !choice.is_admin) query.least_gpus = *least;
  if (!least && finds_unusable)
    query.problem = "platoon does not allocate devices with nodeAllocatableResources";
}

size_t Inventory::id_of(const std::string& expression) {
  const auto [id, is_new] = expression_ids_.try_emplace(expression, expressions_.size());
  if (is_new) expressions_.push_back({expression, cel::Selector::compile(expression)});
  return id->second;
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
  if (!choice.unknown_mode.empty()) {
    query.problem = "platoon does not know the allocationMode " + quote_text(choice.unknown_mode);
    return query;
  }
  // The class's come first, and shield the others from the devices of other drivers.
  for (const auto* texts : {&device_class->selectors, &choice.selectors}) {
    for (const std::string& text : *texts) query.expressions.push_back(id_of(text));
  }
  for (const auto& [name, text] : choice.derived) query.derived[name] = id_of(text);
  survey(choice, query);
  return query;
}

void Inventory::trim() {
  if (expressions_.size() + queries_.size() < kMostExpressions) return;
  expressions_.clear();
  expression_ids_.clear();
  queries_.clear();
  for (const auto& [key, pool] : pools_) {
    for (const PublishedDevice& published : pool.devices) {
      published.verdicts.clear();
      published.derived.clear();
    }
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

cel::Device selector_input(const Device& device, const std::string& driver) {
  const DevicePool pool{.driver = driver};
  return as_seen_by_selectors({&device, &pool, nullptr});
}

}  // namespace platoon
