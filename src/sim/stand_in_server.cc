#include "sim/stand_in_server.h"

#include <algorithm>

namespace platoon {

void StandInServer::apply(Event event) {
  if (const auto* change = std::get_if<ObjectChange>(&event)) {
    volumes_.observe(*change);
    if (change->is<DeviceClaimTemplate>())
      templates_[change->key] = change->as<DeviceClaimTemplate>();
    if (change->is<DeviceClaim>()) claims_[change->key] = change->as<DeviceClaim>();
    for (size_t i = 0; change->as<DeviceClaim>() && i < claims_[change->key]->consumers.size();
         ++i) {
      claims_by_pod_[claims_[change->key]->consumers[i].uid].insert(change->key);
    }
  }
  if (auto* pod = std::get_if<Pod>(&event))
    pod->phase == PodPhase::kActive ? make_claims(*pod) : free_claims(pod->uid);
  if (const auto* gone = std::get_if<PodDeleted>(&event)) free_claims(gone->uid);
  scheduler_.apply(std::move(event));
}

void StandInServer::set_claim(const std::string& key, DeviceClaim claim) {
  claim.version = "offline-" + std::to_string(++version_);
  apply(ObjectChange::of(key, std::move(claim)));
}

void StandInServer::make_claims(Pod& pod) {
  for (DeviceClaimUse& use : pod.device_claims) {
    const auto pattern = templates_.find(pod.ns + '/' + use.pattern);
    if (!use.claim.empty() || pattern == templates_.end() || !pattern->second) continue;
    use.claim = pod.name + '-' + use.name;
    const std::string key = pod.ns + '/' + use.claim;
    if (!claims_[key] || claims_[key]->controller_uid != pod.uid)
      set_claim(key, {.uid = key, .controller_uid = pod.uid, .wish = pattern->second->wish});
  }
}

void StandInServer::free_claims(const std::string& uid) {
  const auto own = claims_by_pod_.extract(uid);
  if (!own) return;
  for (const std::string& key : own.mapped()) {
    if (!claims_[key]) continue;
    DeviceClaim claim = *claims_[key];
    std::erase_if(claim.consumers,
                  [&](const DeviceConsumer& consumer) { return consumer.uid == uid; });
    if (claim.consumers.empty()) claim.allocation.reset();
    set_claim(key, std::move(claim));
  }
}

void StandInServer::write_claim(const ClaimWrite& write) {
  const std::string key = write.ns + '/' + write.name;
  if (write.step == ClaimWrite::Step::kTellPod) {
    Pod pod = *scheduler_.find_pod(write.consumers[0].uid);
    pod.extended_claim = write.name;
    return scheduler_.apply(std::move(pod));
  }
  if (write.step != ClaimWrite::Step::kCreate &&
      (!claims_[key] || claims_[key]->version != write.version))
    return;
  set_claim(key, write.applied_to(claims_[key].get()));
}

void StandInServer::carry_out(const Preparation& write) {
  if (const auto* claim = std::get_if<ClaimWrite>(&write)) return write_claim(*claim);
  for (ObjectChange& change : volumes_.carry_out(std::get<VolumeWrite>(write)))
    apply(std::move(change));
}

std::vector<StandInServer::Device> StandInServer::devices_of(const std::string& uid) const {
  std::vector<Device> devices;
  const auto own = claims_by_pod_.find(uid);
  if (own == claims_by_pod_.end()) return devices;
  for (const std::string& key : own->second) {
    const auto& claim = claims_.at(key);
    if (!claim || !claim->allocation) continue;
    for (const DeviceGrant& grant : claim->allocation->grants)
      devices.push_back({key.substr(key.find('/') + 1), grant});
  }
  return devices;
}

std::vector<ObjectChange> StandInServer::allocated_claims() const {
  std::vector<ObjectChange> all;
  for (const auto& [key, claim] : claims_) {
    if (!claim || !claim->allocation) continue;
    DeviceClaim copy = *claim;
    // Another server would give the same versions again.
    copy.version.clear();
    all.push_back(ObjectChange::of(key, std::move(copy)));
  }
  return all;
}

}  // namespace platoon
