// What the invariant checker asks of the ledger.
#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "plugins/devices/device_ledger.h"
#include "scheduler/state/cluster.h"

namespace platoon {
namespace {

uint64_t hash_of(const DeviceAllocation& allocation) {
  uint64_t sum = 0;
  for (const DeviceGrant& grant : allocation.grants)
    sum += absl::HashOf(grant.request, grant.driver, grant.pool, grant.device);
  return sum;
}

}  // namespace

uint64_t DeviceLedger::checksum() const {
  uint64_t sum = inventory.checksum();
  for (const auto& [key, entry] : entries_) {
    if (!entry.seated.empty()) sum += absl::HashOf(key, entry.seated);
    if (entry.charged != nullptr) sum += absl::HashOf(key, hash_of(*entry.charged));
  }
  return sum;
}

std::string DeviceLedger::audit(const Cluster& cluster) const {
  std::string fault = audit_users(cluster);
  if (!fault.empty()) return fault;

  std::vector<const DeviceAllocation*> charged;
  for (const auto& [key, entry] : entries_) {
    if (entry.charged != allocation_to_charge(entry))
      return fmt::format("the resourceclaim {} is not charged for its allocation", key);
    if (entry.charged != nullptr) charged.push_back(entry.charged);
  }
  fault = inventory.audit(charged);
  if (!fault.empty()) return fault;

  // Claims that arrive allocated may overlap, which is bad input and no fault of the ledger. Its
  // own choices must not.
  for (const auto& [key, entry] : entries_) {
    if (!entry.assumed) continue;
    for (const DeviceGrant& grant : entry.assumed->grants) {
      const PublishedDevice* published = grant.is_admin ? nullptr : inventory.find(grant);
      if (published != nullptr && published->is_overcommitted()) {
        return fmt::format("the device {} is given twice, once to the resourceclaim {}",
                           device_key(grant), key);
      }
    }
  }
  return "";
}

std::string DeviceLedger::audit_users(const Cluster& cluster) const {
  std::map<std::string_view, std::multiset<std::string>> users;
  size_t pods = 0;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    for (const Pod* pod : cluster.state(id).pods()) {
      const auto own = seated_by_.find(pod);
      const bool is_known = own != seated_by_.end();
      // Not by its node: which extended resources that serves may have changed since the pod came.
      for (const std::string& key : keys_of(*pod, nullptr)) {
        if (!is_known || std::ranges::count(own->second, key) == 0)
          return fmt::format("the pod {} is not counted as a user of {}", pod->key(), key);
      }
      if (!is_known) continue;
      ++pods;
      for (const std::string& key : own->second) users[key].insert(pod->uid);
    }
  }
  if (pods != seated_by_.size()) return "the device ledger counts a pod that is on no node";
  for (const auto& [key, entry] : entries_) {
    const auto found = users.extract(key);
    if (found ? found.mapped() != entry.seated : !entry.seated.empty())
      return fmt::format("the users of the resourceclaim {} are not the pods on nodes", key);
  }
  return users.empty() ? ""
                       : fmt::format("the resourceclaim {} has no entry", users.begin()->first);
}

}  // namespace platoon
