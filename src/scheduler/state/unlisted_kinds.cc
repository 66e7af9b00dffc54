#include "scheduler/state/unlisted_kinds.h"

#include <algorithm>

namespace platoon {
namespace {

bool is_about_devices(std::string_view kind) {
  return kind == DeviceClass::kKind || kind == DeviceSlice::kKind ||
         kind == DeviceTaintRule::kKind || kind == DeviceClaim::kKind;
}

}  // namespace

bool UnlistedKinds::observe(const ObjectChange& change) {
  if (change.is<DeviceClass>()) {
    served_.erase(change.key);
    if (const auto device_class = change.as<DeviceClass>())
      served_[change.key] = device_class->extended_resource;
    return !kinds_.empty();
  }
  if (!change.is<UnlistedKind>()) return false;
  kinds_.erase(change.key);
  if (const auto kind = change.as<UnlistedKind>()) kinds_[change.key] = *kind;
  return true;
}

const std::string* UnlistedKinds::describes(const Group& group, const GroupObjects& objects) const {
  for (const auto& [name, kind] : kinds_) {
    if (objects.misses(group, kind.model_kind, kind.key_prefix)) return &name;
  }
  return nullptr;
}

const std::string* UnlistedKinds::limits(const Group& group, const std::string& queue) const {
  for (const auto& [name, kind] : kinds_) {
    // An ElasticQuota applies by namespace, so to any job.
    if (kind.model_kind == QueueSpec::kKind && (!queue.empty() || kind.key_prefix == "elastic:"))
      return &name;
    const auto needs_devices = [&](const TrackedPod* pod) {
      return pod->awaits_bind() && uses_devices(*pod);
    };
    if (is_about_devices(kind.model_kind) && std::ranges::any_of(group.pods, needs_devices))
      return &name;
  }
  return nullptr;
}

bool UnlistedKinds::hides_queues() const {
  return std::ranges::any_of(
      kinds_, [](const auto& entry) { return entry.second.model_kind == QueueSpec::kKind; });
}

bool UnlistedKinds::uses_devices(const Pod& pod) const {
  return pod.asks_for_devices() ||
         std::ranges::any_of(pod.extended_requests, [&](const ExtendedRequest& request) {
           return std::ranges::any_of(
               served_, [&](const auto& entry) { return request.resource == entry.second; });
         });
}

}  // namespace platoon
