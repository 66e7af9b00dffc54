#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plugins/devices/expression.h"

namespace platoon {

// A summary of the cluster's devices whose size does not grow with the number of nodes. It tells
// what a request may find somewhere, with no look at any one device.
class DeviceFamilies {
 public:
  // What the devices of a family have in common.
  struct Traits {
    std::string driver;
    std::string attribute_names;
    SharedItems<std::map<std::string, Device::Capacity>> capacity;
    bool is_gpu = false;
    bool is_wide = false;
    bool is_shareable = false;
    bool takes_node_resources = false;

    auto operator<=>(const Traits&) const = default;
  };
  struct Values {
    std::string name;
    std::vector<Device::Attribute> seen;
    bool has_more = false;
  };
  struct Members {
    int64_t count = 0;
    std::vector<Values> attributes;
  };
  using Family = std::pair<const Traits, Members>;

  Family& add(const Device& device, const std::string& driver, bool is_gpu, bool is_wide);
  void remove(Family& family);
  // Whether an answer of may_match() may have changed since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

  const std::map<Traits, Members>& all() const { return families_; }
  // False only if none of the family's devices meets all the selectors.
  static bool may_match(const Family& family,
                        std::span<const std::shared_ptr<DeviceExpression>> selectors,
                        WorkMeter& meter);

 private:
  std::map<Traits, Members> families_;
  bool has_changed_ = false;
};

}  // namespace platoon
