#include "faults/made_up_claims.h"

#include <algorithm>
#include <set>

namespace platoon::test {

ObjectChange MadeUpClaims::device_class() { return ObjectChange::of("gpu", DeviceClass()); }

ObjectChange MadeUpClaims::slice_of(const std::string& node, int gpus) {
  DeviceSlice slice{.driver = "gpu.nvidia.com", .pool = node, .node = node};
  for (int i = 0; i < gpus; ++i) slice.devices.push_back({.name = std::to_string(i), .node = node});
  return ObjectChange::of(node, std::move(slice));
}

void MadeUpClaims::set(const std::string& key, DeviceClaim claim) {
  claim.version = std::to_string(++version_);
  log_.push_back({ObjectChange::of(key, claims_[key] = std::move(claim))});
}

void MadeUpClaims::make_for(Pod& pod, int gpus) {
  pod.device_claims = {{"gpus", pod.uid, "template"}};
  DeviceClaim claim{.uid = pod.uid, .controller_uid = pod.uid};
  claim.wish.requests = {{{.name = "gpus", .device_class = "gpu", .count = gpus}}};
  set(pod.ns + '/' + pod.uid, std::move(claim));
}

int MadeUpClaims::carry_out(const ClaimWrite& write) {
  const auto found = claims_.find(write.ns + '/' + write.name);
  if (found == claims_.end()) return 404;
  if (found->second.version != write.version) return 409;
  if (found->second.allocation && write.allocation) return 422;
  set(found->first, write.applied_to(&found->second));
  return 200;
}

void MadeUpClaims::collect(const std::map<std::string, Pod>& pods, Dice& dice) {
  std::erase_if(claims_, [&](const auto& entry) {
    if (pods.contains(entry.second.controller_uid) || !dice.chance(60)) return false;
    log_.push_back({ObjectChange{DeviceClaim::kKind, entry.first}});
    return true;
  });
}

std::vector<Observation> MadeUpClaims::list() const {
  std::vector<Observation> all = {{device_class()}};
  for (const auto& [key, claim] : claims_) all.push_back({ObjectChange::of(key, claim)});
  return all;
}

const DeviceClaim& MadeUpClaims::claim_of(const Pod& pod) const {
  return claims_.at(pod.ns + '/' + pod.uid);
}

bool MadeUpClaims::serves(const Pod& pod, const std::string& node) const {
  const DeviceClaim& claim = claim_of(pod);
  return claim.allocation && claim.allocation->grants.at(0).pool == node &&
         std::ranges::count(claim.consumers, pod.uid, &DeviceConsumer::uid) == 1;
}

std::string MadeUpClaims::device_given_twice() const {
  std::set<std::pair<std::string_view, std::string_view>> given;
  for (const auto& [key, claim] : claims_) {
    if (!claim.allocation) continue;
    for (const DeviceGrant& grant : claim.allocation->grants) {
      if (!given.emplace(grant.pool, grant.device).second) return grant.pool + '/' + grant.device;
    }
  }
  return "";
}

}  // namespace platoon::test
