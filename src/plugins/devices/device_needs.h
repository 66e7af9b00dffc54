#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/devices/device_ledger.h"

namespace platoon {

// What a pod's claims ask of a node. It names a claim only if other pods use it too, so members
// with claims of their own stay interchangeable.
struct DeviceNeeds {
  std::string obstacle;
  std::set<NodeSelector> allocated;  // Where its allocated claims can be used.
  std::vector<DeviceWish> own;
  std::map<std::string, DeviceWish> shared;  // By key.
  std::map<std::string, DeviceWish>
      extended;  // By resource, for the nodes on which a class serves it.
  bool must_be_served = false;
  bool counts_room = false;  // For a pod on its own, it is enough to know that one fits.
  bool is_wide = false;      // A member of its gang may take devices that bear on several nodes.
  RequiredLink link = RequiredLink::kAny;
  Ties ties;

  // One for each pod, or none if no pod has any.
  static std::vector<std::optional<DeviceNeeds>> of(std::span<const Pod* const> pods,
                                                    DeviceLedger& ledger);
  // With the claims that are still open; nothing if an allocated one rules the node out. A shared
  // claim that is only a draft does not, if there is a list `joined` to put it in.
  std::optional<DeviceSeeker> seeker(const Node& node, const DeviceLedger& ledger,
                                     std::vector<std::string>* joined = nullptr) const;
  uint64_t epoch(const DeviceLedger& ledger) const;

  auto operator<=>(const DeviceNeeds&) const = default;
};

}  // namespace platoon
