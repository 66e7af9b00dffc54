#include "explain/scene_devices.h"

#include <algorithm>

#include "model/devices.h"

namespace platoon {

void copy_slices(Snapshot& snapshot, const std::string& model,
                 const std::vector<std::string>& suffixes) {
  std::vector<ObjectChange> copies;
  for (const ObjectChange& change : snapshot.objects) {
    const auto slice = change.as<DeviceSlice>();
    if (!slice || slice->node != model) continue;
    for (const std::string& suffix : suffixes) {
      DeviceSlice copy = *slice;
      copy.pool += suffix;
      copy.node += suffix;
      for (Device& device : copy.devices) device.node = copy.node;
      copies.push_back(ObjectChange::of(change.key + suffix, std::move(copy)));
    }
  }
  snapshot.objects.insert(snapshot.objects.end(), copies.begin(), copies.end());
}

void free_claims(Snapshot& snapshot, const std::set<std::string>& uids) {
  const auto is_gone = [&](const DeviceConsumer& consumer) { return uids.contains(consumer.uid); };
  for (ObjectChange& change : snapshot.objects) {
    const auto claim = change.as<DeviceClaim>();
    if (!claim || std::ranges::none_of(claim->consumers, is_gone)) continue;
    DeviceClaim left = *claim;
    std::erase_if(left.consumers, is_gone);
    if (left.consumers.empty()) left.allocation.reset();
    change = ObjectChange::of(change.key, std::move(left));
  }
}

}  // namespace platoon
