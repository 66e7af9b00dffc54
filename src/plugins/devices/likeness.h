#pragma once

#include <set>
#include <span>
#include <string>

#include "plugins/devices/inventory.h"

namespace platoon {

// All that some claims can tell devices apart by.
struct DeviceLens {
  cel::Reads reads;
  // Of these attributes it only matters which devices have equal values.
  std::set<std::string, std::less<>> compared;
  bool sees_wide = false;
  uint64_t hash = 0;

  static DeviceLens of(std::span<const DeviceWish* const> wishes, Inventory& inventory);
};

// Equal for nodes whose devices are alike and in a like state, as far as the lens shows. The claims
// then have the same DeviceProblem on both.
std::string likeness_of(const Node& node, const DeviceLens& lens, Inventory& inventory);

}  // namespace platoon
