#include "plugins/devices/device_families.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr size_t kMostValues = 16;
constexpr size_t kMostCombinations = 64;

// Tries each combination of the values that the selector reads.
bool may_meet(const DeviceFamilies::Family& family, DeviceExpression& selector, WorkMeter& meter) {
  const auto& [traits, members] = family;
  size_t combinations = 1;
  for (const DeviceFamilies::Values& values : members.attributes) {
    if (!selector.reads().includes(values.name)) continue;
    combinations *= values.seen.size();
    if (values.has_more || combinations > kMostCombinations) return true;
  }
  for (size_t number = 0; number < combinations; ++number) {
    if (meter.is_spent()) return true;
    std::map<std::string, Device::Attribute> attributes;
    size_t digits = number;
    for (const DeviceFamilies::Values& values : members.attributes) {
      const size_t base = selector.reads().includes(values.name) ? values.seen.size() : 1;
      attributes[values.name] = values.seen[digits % base];
      digits /= base;
    }
    meter.spend(8 * std::ssize(attributes));
    const auto answer = selector.evaluate({.attributes = attributes,
                                           .capacity = traits.capacity,
                                           .is_shareable = traits.is_shareable},
                                          traits.driver, meter, true);
    if (!answer || answer->is_match) return true;
  }
  return false;
}

}  // namespace

DeviceFamilies::Family& DeviceFamilies::add(const Device& device, const std::string& driver,
                                            bool is_gpu, bool is_wide) {
  std::string names;
  for (const auto& entry : device.attributes) append_text(names, entry->first);
  const auto [family, is_new] =
      families_.try_emplace({driver, std::move(names), device.capacity, is_gpu, is_wide,
                             device.is_shareable, device.takes_node_resources});
  has_changed_ = has_changed_ || is_new;
  Members& members = family->second;
  ++members.count;
  size_t index = 0;
  for (const auto& entry : device.attributes) {
    if (is_new) members.attributes.push_back({entry->first});
    Values& values = members.attributes[index++];
    if (values.has_more || std::ranges::count(values.seen, entry->second) > 0) continue;
    has_changed_ = true;
    values.has_more = values.seen.size() == kMostValues;
    if (!values.has_more) values.seen.push_back(entry->second);
  }
  return *family;
}

void DeviceFamilies::remove(Family& family) {
  --family.second.count;
  if (family.second.count > 0) return;
  families_.erase(families_.find(family.first));
  has_changed_ = true;
}

bool DeviceFamilies::may_match(const Family& family,
                               std::span<const std::shared_ptr<DeviceExpression>> selectors,
                               WorkMeter& meter) {
  return std::ranges::all_of(
      selectors, [&](const auto& selector) { return may_meet(family, *selector, meter); });
}

}  // namespace platoon
