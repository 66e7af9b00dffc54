#include "plugins/devices/likeness.h"

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include <algorithm>

#include "plugins/devices/problem.h"

namespace platoon {
namespace {

constexpr size_t kMostLooks = 16;

// Writes down a node's devices. Names that only have to be told apart become numbers.
class Portrait {
 public:
  Portrait(const Node& node, const DeviceLens& lens, Inventory& inventory) {
    for (const PublishedDevice* published : inventory.devices_of(node, lens.sees_wide)) {
      // Such a device is the very same for each node that has it.
      append_number(text_, published->is_wide ? reinterpret_cast<uintptr_t>(published) : 0);
      append_number(text_, can_prepare(node, *published->device));
      if (published->device->node.empty()) continue;
      add(*published, lens);
      for (const Taint& taint : inventory.taints_of(*published)) {
        text_ += 't';
        for (const auto* part : {&taint.key, &taint.value, &taint.effect})
          append_text(text_, *part);
      }
      text_ += '.';
    }
    add_links(node, inventory);
    inventory.steps += std::ssize(text_) / 8;
  }

  uint64_t hash() const { return absl::HashOf(text_); }

 private:
  void add_name(const void* scope, std::string_view name) {
    const auto size = static_cast<uint32_t>(names_.size());
    append_number(text_, names_.try_emplace({scope, std::string(name)}, size).first->second);
  }

  void add(const PublishedDevice& published, const DeviceLens& lens) {
    const Device& device = *published.device;
    append_view(text_, device, published.pool->driver, lens.reads);
    for (const bool flag :
         {published.is_gpu, published.pool->is_whole, device.binding_conditions.empty()})
      append_number(text_, flag);
    for (const std::string& name : lens.compared) {
      const Device::Attribute* attribute = device.attributes.find(name);
      text_ += attribute == nullptr ? '-' : '+';
      if (attribute == nullptr) continue;
      append_number(text_, attribute->values().size());
      for (const Device::Attribute::Value& value : attribute->values()) {
        std::string bytes;
        append_value(bytes, value, attribute->is_version);
        add_name(&name, bytes);
      }
    }
    for (const auto& [name, capacity] : device.capacity) {
      append_number(text_, capacity.value);
      for (const auto& part : {capacity.fallback, capacity.min, capacity.max, capacity.step})
        append_number(text_, part.value_or(-1));
      append_number(text_, capacity.valid_values.size());
      for (const Millis value : capacity.valid_values) append_number(text_, value);
    }
    add_counters(published);
  }

  void add_counters(const PublishedDevice& published) {
    const Capacities& sizes = *published.pool->counters;
    for (const auto& [name, amount] : published.device->counters) {
      const auto size = sizes.find(name);
      text_ += 'n';
      add_name(published.pool, name);
      append_number(text_, amount);
      append_number(text_, size == sizes.end() ? Millis{-1} : size->second);
    }
    for (const auto& [set, groups] : published.device->compatibility_groups) {
      text_ += 's';
      add_name(published.pool, set);
      append_number(text_, groups.size());
      for (const std::string& group : groups) append_text(text_, group);
    }
  }

  void add_links(const Node& node, Inventory& inventory) {
    const NodeGpus gpus = NodeGpus::of(node, inventory);
    if (gpus.links == nullptr) return;
    const std::vector<const PublishedDevice*>& own = inventory.site_of(node).devices;
    for (int a = 0; a < gpus.links->count(); ++a) {
      append_number(text_, std::ranges::find(own, gpus.devices[a]) - own.begin());
      append_text(text_, gpus.links->gpu(a).numa);
      append_number(text_, gpus.links->gpu(a).nearest_nic);
      for (int b = 0; b < a; ++b) {
        append_number(text_, gpus.links->link(a, b).lanes);
        append_number(text_, gpus.links->link(a, b).pcie);
      }
    }
  }

  std::string text_;
  absl::flat_hash_map<std::pair<const void*, std::string>, uint32_t> names_;
};

}  // namespace

DeviceLens DeviceLens::of(std::span<const DeviceWish* const> wishes, Inventory& inventory) {
  DeviceLens lens{.compared = {std::string(kPcieRoot)}};
  std::set<std::string> constrained;
  for (const DeviceWish* wish : wishes) {
    for (const DeviceConstraint& constraint : wish->constraints)
      constrained.insert(constraint.attribute);
    for (const auto& choices : wish->requests) {
      for (const DeviceWish::Choice& choice : choices) {
        const Inventory::Query& query = inventory.query(choice);
        lens.sees_wide = lens.sees_wide || query.finds_wide;
        for (const auto& selector : query.selectors) lens.reads.add(selector->reads());
        for (const auto& [name, expression] : query.derived) {
          lens.reads.add(expression->reads());
          // Another request's own value may be compared with the derived one.
          lens.reads.names.insert(name);
        }
      }
    }
  }
  lens.compared.insert(constrained.begin(), constrained.end());
  // The values of wide devices are not in a portrait, so those to compare with them must be.
  if (lens.sees_wide) lens.reads.names.insert(constrained.begin(), constrained.end());
  lens.hash =
      absl::HashOf(lens.reads.is_everything, lens.reads.names, lens.compared, lens.sees_wide);
  return lens;
}

std::string likeness_of(const Node& node, const DeviceLens& lens, Inventory& inventory) {
  Inventory::Site& site = inventory.site_of(node);
  const uint64_t key = absl::HashOf(lens.hash, inventory.epoch());
  auto look = std::ranges::find(site.looks, key, &std::pair<uint64_t, uint64_t>::first);
  if (look == site.looks.end()) {
    if (site.looks.size() == kMostLooks) site.looks.pop_back();
    look = site.looks.emplace(site.looks.begin(), key, Portrait(node, lens, inventory).hash());
  }
  std::string likeness;
  likeness.reserve(64 + site.devices.size());
  append_number(likeness, look->second);
  append_number(likeness, inventory.epoch());
  if (lens.sees_wide) append_number(likeness, inventory.wide_uses());
  for (const PublishedDevice* published : site.devices) {
    const DeviceUse& use = *published->use;
    likeness += use.whole > 0 ? 'w' : use.shares > 0 ? 's' : '-';
    for (const auto& [name, amount] : use.consumed) {
      likeness += 'c';
      append_text(likeness, name);
      append_number(likeness, amount);
    }
  }
  inventory.steps += 4 + std::ssize(site.devices) / 8;
  return likeness;
}

}  // namespace platoon
