#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/demand.h"
#include "plugins/devices/best_picks.h"
#include "plugins/devices/likeness.h"

namespace platoon {

// A pod on a node, with its claims that are to be allocated.
struct DeviceSeeker {
  const Node* node;
  std::vector<ClaimToServe> claims;
  RequiredLink link = RequiredLink::kAny;
};

struct DeviceRoom {
  enum class Verdict { kFits, kDoesNotFit, kGaveUp };

  Verdict verdict = Verdict::kDoesNotFit;
  int pods = 0;       // For kFits. Never too few, but too many if counting further gave up.
  std::string fault;  // For kDoesNotFit: a selector fails on one of the devices.

  bool operator==(const DeviceRoom&) const = default;
};

// Finds devices for claims. Its answers hold for all nodes whose devices are alike and in a like
// state, and it remembers them by that, so none can ever be out of date.
class Allocator {
 public:
  using Waste = GpuWaste;

  explicit Allocator(Inventory& inventory) : inventory_(inventory) {}

  // How many pods like the last of `pods` fit together with the others, up to `most`.
  DeviceRoom count(std::span<const DeviceSeeker> pods, int most);
  // Devices for them all, of the first alternatives that fit. Claims are numbered through. A pod
  // on its own gets the best_picks().
  std::optional<DevicePicks> allocate(std::span<const DeviceSeeker> pods,
                                      const Waste& waste = nullptr);
  // From 0 to 100, by the alternatives and the links that it would get.
  int score(const DeviceSeeker& pod);

  // The same without memory, for a use of wide devices that the inventory has not counted.
  DeviceRoom count_anew(std::span<const DeviceSeeker> pods, int most);
  std::optional<DevicePicks> allocate_anew(std::span<const DeviceSeeker> pods, const Waste& waste);

  // Equal if these pods on their one node are the same question.
  std::string key_of(std::span<const DeviceSeeker> pods);
  // What `find` gives, or has given for this key.
  DeviceRoom remember(const std::string& key, const std::function<DeviceRoom()>& find);
  void forget();

 private:
  // The wishes of some claims.
  struct Ask {
    uint64_t id;
    DeviceLens lens;
  };
  using Asks = std::map<std::vector<DeviceWish>, Ask>;
  // A DevicePick by numbers, which hold on each node that is alike.
  struct Note {
    size_t claim;
    size_t request;
    size_t choice;
    size_t device;
  };

  const Ask& ask_of(std::span<const DeviceSeeker> pods);

  Inventory& inventory_;
  Asks asks_;
  const Asks::value_type* last_ask_ = nullptr;
  uint64_t asks_made_ = 0;
  uint64_t query_epoch_ = 0;
  bool is_provisional_ = false;  // The last search gave up, but the next may get further.
  std::unordered_map<std::string, DeviceRoom> rooms_;
  std::unordered_map<std::string, int> scores_;
  std::unordered_map<std::string, std::vector<Note>> picks_;
};

}  // namespace platoon
