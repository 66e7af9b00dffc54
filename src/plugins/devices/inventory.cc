#include "plugins/devices/inventory.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"

namespace platoon {
namespace {

// Users write the expressions, so their number must not grow without end.
constexpr size_t kMostExpressions = 2048;

cel::Device as_seen_by_selectors(const Stocked& stocked) {
  cel::Device seen{stocked.pool->driver, stocked.device->is_shareable};
  for (const auto& [name, attribute] : stocked.device->attributes) {
    cel::Attribute& value = seen.attributes[name];
    std::visit([&](const auto& held) { value = held; }, attribute.value);
    if (attribute.is_version) value = cel::Version{std::get<std::string>(attribute.value)};
  }
  for (const auto& [name, capacity] : stocked.device->capacity) {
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

int Stocked::gpu_millis(const Capacities* share) const {
  if (!is_gpu || share == nullptr) return is_gpu ? 1000 : 0;
  Millis most = 0;
  for (const auto& [name, amount] : *share) {
    const auto capacity = device->capacity.find(name);
    if (capacity != device->capacity.end() && capacity->second.value > 0)
      most = std::max(most, amount * 1000 / capacity->second.value);
  }
  return static_cast<int>(std::min<Millis>(most, 1000));
}

void Inventory::list(DevicePool& pool, int sign, std::set<std::string>& nodes) {
  const std::string key = pool.driver + '/' + pool.name;
  for (Stocked& stocked : pool.devices) {
    const std::string& node = stocked.device->node;
    auto& pools = node.empty() ? wide_ : by_node_[node];
    sign > 0 ? void(pools[key] = &pool) : void(pools.erase(key));
    if (pools.empty()) by_node_.erase(node);
    nodes.insert(node);
    const auto use = uses_.try_emplace(key + '/' + stocked.device->name).first;
    stocked.use = &use->second;
    if ((use->second.listings += sign) == 0 && !use->second.is_used()) uses_.erase(use);
  }
}

void Inventory::restock(DevicePool& pool, std::set<std::string>& nodes) {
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

bool Inventory::observe(const ObjectChange& change, std::set<std::string>& nodes) {
  if (!change.is<DeviceClass>() && !change.is<DeviceSlice>() && !change.is<DeviceTaintRule>())
    return false;
  ++epoch_;
  queries_.clear();
  const auto keep = [&](auto& all, const auto& object) {
    object ? void(all[change.key] = object) : void(all.erase(change.key));
  };
  if (!change.is<DeviceSlice>()) {
    change.is<DeviceClass>() ? keep(classes_, change.as<DeviceClass>())
                             : keep(rules_, change.as<DeviceTaintRule>());
    choose_served();
    for (const auto& [node, pools] : by_node_) nodes.insert(node);
    return true;
  }
  const auto edit = [&](const std::string& key, const std::shared_ptr<const DeviceSlice>& slice) {
    DevicePool& pool = pools_[key];
    list(pool, -1, nodes);
    pool.devices.clear();
    pool.counters.clear();
    if (slice)
      std::tie(pool.driver, pool.name, pool.slices[change.key]) =
          std::tie(slice->driver, slice->pool, slice);
    if (!slice) pool.slices.erase(change.key);
    pool.slices.empty() ? void(pools_.erase(key)) : restock(pool, nodes);
  };
  if (const auto old = pool_of_slice_.extract(change.key)) edit(old.mapped(), nullptr);
  if (const auto slice = change.as<DeviceSlice>())
    edit(pool_of_slice_[change.key] = slice->driver + '/' + slice->pool, slice);
  return true;
}

const DeviceClass* Inventory::find_class(const std::string& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : found->second.get();
}

std::vector<const Stocked*> Inventory::devices_of(const Node& node) const {
  std::vector<const Stocked*> found;
  const auto local = by_node_.find(node.name);
  for (const auto* pools : {local == by_node_.end() ? nullptr : &local->second, &wide_}) {
    if (pools == nullptr) continue;
    for (const auto& [key, pool] : *pools) {
      for (const Stocked& stocked : pool->devices) {
        const Device& device = *stocked.device;
        const bool is_reached =
            pools == &wide_ ? device.node.empty() &&
                                  (!device.nodes || device.nodes->matches(node.name, node.labels))
                            : device.node == node.name;
        if (is_reached) found.push_back(&stocked);
      }
    }
  }
  return found;
}

const Stocked* Inventory::find(const DeviceGrant& grant) const {
  const auto pool = pools_.find(grant.driver + '/' + grant.pool);
  if (pool == pools_.end()) return nullptr;
  const auto found = std::ranges::find_if(pool->second.devices, [&](const Stocked& stocked) {
    return stocked.device->name == grant.device;
  });
  return found == pool->second.devices.end() ? nullptr : &*found;
}

Result<bool> Inventory::evaluate(size_t expression, const Stocked& stocked) {
  if (stocked.verdicts.size() <= expression) stocked.verdicts.resize(expression + 1);
  int8_t& verdict = stocked.verdicts[expression];
  if (verdict != 0) return verdict > 0;
  Result<bool> result = expressions_[expression].selector->matches(as_seen_by_selectors(stocked));
  if (result) verdict = *result ? 1 : -1;
  return result;
}

bool Inventory::matches(const Query& query, const Stocked& stocked) {
  return query.problem.empty() && std::ranges::all_of(query.expressions, [&](size_t id) {
           return evaluate(id, stocked).value_or(false);
         });
}

bool Inventory::is_tolerated(const DeviceWish::Choice& choice, const Stocked& stocked) const {
  const auto fits = [](const std::string& wanted, const std::string& name) {
    return wanted.empty() || wanted == name;
  };
  std::vector<Taint> taints = stocked.device->taints;
  for (const auto& [name, rule] : rules_) {
    if (fits(rule->driver, stocked.pool->driver) && fits(rule->pool, stocked.pool->name) &&
        fits(rule->device, stocked.device->name))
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
  std::optional<int> least;
  for (const auto& [key, pool] : pools_) {
    for (const Stocked& stocked : pool.devices) {
      Result<bool> is_match = true;
      for (auto id = query.expressions.begin(); id != query.expressions.end() && *is_match; ++id) {
        if (is_match = evaluate(*id, stocked); !is_match) return complain(*id, is_match.error());
      }
      const auto share = *is_match ? share_for(choice, *stocked.device) : std::nullopt;
      if (!share) continue;
      query.finds_gpus = query.finds_gpus || stocked.is_gpu;
      least = std::min(least.value_or(1000),
                       stocked.gpu_millis(stocked.device->is_shareable ? &*share : nullptr));
    }
  }
  query.least_gpu_millis = choice.is_admin ? 0 : least.value_or(0);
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
    for (const Stocked& stocked : pool.devices) stocked.verdicts.clear();
  }
}

void Inventory::charge(const DeviceAllocation& allocation, int sign, std::set<std::string>* nodes) {
  for (const DeviceGrant& grant : allocation.grants) {
    if (grant.is_admin) continue;
    const auto entry =
        uses_.try_emplace(fmt::format("{}/{}/{}", grant.driver, grant.pool, grant.device)).first;
    DeviceUse& use = entry->second;
    (grant.share ? use.shares : use.whole) += sign;
    for (const auto& [name, amount] : grant.share.value_or(Capacities()))
      use.consumed[name] += sign * amount;
    if (use.listings == 0 && !use.is_used()) uses_.erase(entry);
    const Stocked* stocked = nodes != nullptr || !wide_.empty() ? find(grant) : nullptr;
    if (stocked != nullptr && stocked->device->node.empty()) ++epoch_;
    if (stocked != nullptr && nodes != nullptr) nodes->insert(stocked->device->node);
  }
}

}  // namespace platoon
