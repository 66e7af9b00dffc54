#include "sim/controllers.h"

#include <algorithm>

#include "model/marks.h"
#include "model/pod_group.h"
#include "model/storage.h"

namespace platoon {

void ClaimController::observe(const ObjectChange& change) {
  if (change.is<PodGroup>()) {
    const auto group = change.as<PodGroup>();
    if (group && !group->claims.empty()) group_uids_[change.key] = group->uid;
    if (const auto gone = group_uids_.extract(group ? "" : change.key))
      release_claims(gone.mapped());
  }
  const auto claim = change.as<DeviceClaim>();
  if (!claim) return;
  if (claim->group) {
    group_claims_[claim->group->uid + '/' + claim->name_in_group] =
        change.key.substr(change.key.find('/') + 1);
  }
  for (const DeviceConsumer& consumer : claim->consumers)
    claims_by_pod_[consumer.uid].insert(change.key);
}

void ClaimController::make_claims(Pod& pod) {
  std::vector<DeviceClaimUse> uses = pod.device_claims;
  for (DeviceClaimUse& use : uses) {
    const auto* pattern = server_.find<DeviceClaimTemplate>(pod.ns + '/' + use.pattern);
    if (!use.claim.empty() || pattern == nullptr) continue;
    if (use_claim_of_group(pod, use, pattern->wish)) continue;
    use.claim = pod.name + '-' + use.name;
    const std::string key = pod.ns + '/' + use.claim;
    const auto* claim = server_.find<DeviceClaim>(key);
    if (claim == nullptr || claim->controller_uid != pod.uid)
      server_.put_claim(key, {.uid = key, .controller_uid = pod.uid, .wish = pattern->wish});
  }
  pod.device_claims = std::move(uses);
  // The reservation of a group's claim does not name the pods.
  for (const DeviceClaimUse& use : pod.device_claims) {
    if (!use.claim.empty() && pod.annotations.contains(marks::kNativeGroup))
      claims_by_pod_[pod.uid].insert(pod.ns + '/' + use.claim);
  }
}

bool ClaimController::use_claim_of_group(const Pod& pod, DeviceClaimUse& use,
                                         const DeviceWish& wish) {
  const auto name = pod.annotations.find(marks::kNativeGroup);
  if (!name) return false;
  const PodGroup named = {.ns = pod.ns, .name = std::string(*name), .dialect = Dialect::kNative};
  const auto* group = server_.find<PodGroup>(named.key());
  if (group == nullptr || std::ranges::count(group->claims, use) == 0) return false;
  const auto known = group_claims_.find(group->uid + '/' + use.name);
  use.claim =
      known != group_claims_.end() ? known->second : group->name + '-' + use.name + "-group";
  if (const std::string key = pod.ns + '/' + use.claim; known == group_claims_.end()) {
    server_.put_claim(key, {.uid = key,
                            .controller_uid = group->uid,
                            .wish = wish,
                            .group = DeviceConsumer::pod_group(group->name, group->uid),
                            .name_in_group = use.name});
  }
  return true;
}

void ClaimController::release_claims(const std::string& uid) {
  const auto own = claims_by_pod_.extract(uid);
  if (!own) return;
  for (const std::string& key : own.mapped()) {
    const auto* stored = server_.find<DeviceClaim>(key);
    if (stored == nullptr) continue;
    DeviceClaim claim = *stored;
    if (std::erase_if(claim.consumers,
                      [&](const DeviceConsumer& consumer) { return consumer.uid == uid; }) == 0 &&
        !claim.consumers.empty())
      continue;
    if (claim.consumers.empty()) claim.allocation.reset();
    server_.put_claim(key, std::move(claim));
  }
}

std::vector<ClaimedDevice> ClaimController::devices_of(const std::string& uid) const {
  std::vector<ClaimedDevice> devices;
  const auto own = claims_by_pod_.find(uid);
  if (own == claims_by_pod_.end()) return devices;
  for (const std::string& key : own->second) {
    const auto* claim = server_.find<DeviceClaim>(key);
    if (claim == nullptr || !claim->allocation) continue;
    for (const DeviceGrant& grant : claim->allocation->grants)
      devices.push_back({key.substr(key.find('/') + 1), grant});
  }
  return devices;
}

void bind_volume(const VolumeWrite& write, ApiServer& server) {
  // The engine names only objects that it has seen, and it sees each change at once.
  const std::string key = write.ns + '/' + write.claim;
  Claim claim = *server.find<Claim>(key);
  Volume volume;
  if (write.volume.empty()) {
    const std::string name = "pvc-" + claim.uid;
    const auto* storage_class = server.find<StorageClass>(claim.need.storage_class);
    volume = {.name = name, .offer = claim.need, .attachable = {storage_class->provisioner, name}};
  } else {
    volume = *server.find<Volume>(write.volume);
  }
  volume.claim = key;
  volume.claim_uid = claim.uid;
  claim.volume = volume.name;
  claim.is_bound = true;
  server.apply(ObjectChange::of(claim.volume, std::move(volume)));
  server.apply(ObjectChange::of(key, std::move(claim)));
}

}  // namespace platoon
