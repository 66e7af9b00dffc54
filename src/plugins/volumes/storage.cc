#include "plugins/volumes/storage.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "scheduler/state/cluster.h"

namespace platoon {
namespace {

// Upstream matches a volume against a node's labels and an empty name.
bool reaches(const Volume& volume, const Node& node) {
  return !volume.affinity || volume.affinity->matches("", node.labels);
}

std::vector<Requirement> anchors_of(const Volume& volume) {
  std::vector<Requirement> anchors =
      volume.affinity ? anchors_of(*volume.affinity) : std::vector<Requirement>();
  const auto host =
      std::ranges::find_if(anchors, [](const Requirement& r) { return r.key == kHostname; });
  if (host == anchors.end()) return anchors;
  return host->values.size() == 1 ? std::vector{*host} : std::vector<Requirement>();
}

bool is_on_one_node(const Volume& volume) {
  const std::vector<Requirement> anchors = anchors_of(volume);
  return !anchors.empty() && anchors.front().key == kHostname;
}

// What a volume needs even if it is promised to the claim.
bool is_fit_for(const Volume& volume, const VolumeNeed& need) {
  const VolumeNeed& offer = volume.offer;
  return !volume.terminating && offer.storage_class == need.storage_class &&
         offer.bytes >= need.bytes && offer.volume_mode == need.volume_mode &&
         offer.attributes_class == need.attributes_class;
}

bool suits(const Volume& volume, const VolumeNeed& need) {
  const auto is_offered = [&](const std::string& mode) {
    return std::ranges::count(volume.offer.access_modes, mode) > 0;
  };
  return is_fit_for(volume, need) && (!need.selector || need.selector->matches(volume.labels)) &&
         std::ranges::all_of(need.access_modes, is_offered);
}

template <class Map, class Change>
void edit(Map& map, const std::string& key, Change change) {
  const auto entry = map.try_emplace(key).first;
  change(entry->second);
  if (entry->second.empty()) map.erase(entry);
}

}  // namespace

bool Storage::is_open(const Claim& claim) const {
  const StorageClass* storage_class = classes.find(claim.need.storage_class);
  return claim.volume.empty() && storage_class != nullptr && storage_class->waits_for_consumer;
}

std::vector<OpenClaim> Storage::open_claims(const Pod& pod) const {
  std::vector<OpenClaim> open;
  for (const ClaimUse& use : pod.claims) {
    const std::string key = key_of(pod, use);
    const Claim* claim = claims.find(key);
    if (claim == nullptr || !is_open(*claim) || std::ranges::count(open, key, &OpenClaim::key) > 0)
      continue;
    OpenClaim& added =
        open.emplace_back(OpenClaim{claim->need, claim->selected_node, "", false, key});
    const auto promised = promised_.find(key);
    if (promised == promised_.end() || !claim->selected_node.empty()) continue;
    for (const auto& [name, volume] : promised->second) {
      const bool is_its = volume->claim_uid.empty() || volume->claim_uid == claim->uid;
      if (is_its && added.promised_volume.empty() && is_fit_for(*volume, claim->need))
        added.promised_volume = name;
    }
  }
  std::ranges::stable_sort(open, {}, [](const OpenClaim& claim) { return claim.need.bytes; });
  return open;
}

std::string Storage::best_volume(const OpenClaim& claim, const Node& node,
                                 const std::set<std::string>& taken) const {
  const Choice* choice = choice_for(claim.key);
  const std::string& fixed = choice != nullptr ? choice->volume : claim.promised_volume;
  if (choice != nullptr || !fixed.empty()) {
    const Volume* volume = volumes.find(fixed);
    return volume != nullptr && reaches(*volume, node) ? fixed : "";
  }
  const auto free = free_volumes_.find(claim.need.storage_class);
  if (free == free_volumes_.end() || !claim.selected_node.empty()) return "";
  const Volume* best = nullptr;
  free->second.for_each_candidate(node.labels, [&](const Volume* volume) {
    if (best != nullptr &&
        std::tie(best->offer.bytes, best->name) < std::tie(volume->offer.bytes, volume->name))
      return;
    if (!taken.contains(volume->name) && !assumed_volumes_.contains(volume->name) &&
        suits(*volume, claim.need) && reaches(*volume, node)) {
      best = volume;
    }
  });
  return best == nullptr ? "" : best->name;
}

Storage::Shortfall Storage::provision(const VolumeNeed& need, const Node& node) const {
  const StorageClass* kind = classes.find(need.storage_class);
  if (kind == nullptr || kind->provisioner.empty() ||
      kind->provisioner == "kubernetes.io/no-provisioner" ||
      (kind->topologies && !kind->topologies->matches("", node.labels))) {
    return Shortfall::kNoVolume;
  }
  const CsiDriver* driver = drivers.find(kind->provisioner);
  bool has_room = driver == nullptr || !driver->reports_capacity || need.bytes == 0;
  const auto capacities = capacities_by_class_.find(need.storage_class);
  if (!has_room && capacities != capacities_by_class_.end()) {
    capacities->second.for_each_candidate(node.labels, [&](const StorageCapacity* capacity) {
      has_room = has_room ||
                 (capacity->largest_bytes >= need.bytes && capacity->nodes->matches(node.labels));
    });
  }
  return has_room ? Shortfall::kNone : Shortfall::kNoCapacity;
}

Storage::Match Storage::match(std::span<const OpenClaim> open, const Node& node,
                              const std::set<std::string>& taken) const {
  Match match;
  std::set<std::string> used = taken;
  for (const OpenClaim& claim : open) {
    if (!claim.is_on_any_node && !claim.selected_node.empty() && claim.selected_node != node.name)
      return {Shortfall::kNoVolume};
    const std::string& volume = match.volumes.emplace_back(best_volume(claim, node, used));
    const Choice* choice = choice_for(claim.key);
    if (!volume.empty()) {
      used.insert(volume);
    } else if (choice != nullptr && !choice->volume.empty()) {
      return {Shortfall::kNoVolume};
    } else if (const Shortfall shortfall = provision(claim.need, node);
               shortfall != Shortfall::kNone) {
      return {shortfall};
    }
  }
  return match;
}

bool Storage::has_contested_volumes(const std::string& storage_class) const {
  const auto free = free_volumes_.find(storage_class);
  return free != free_volumes_.end() && !free->second.has_only_key(kHostname);
}

int Storage::users(const std::string& claim) const {
  const auto found = users_.find(claim);
  return found == users_.end() ? 0 : found->second;
}

const Storage::Choice* Storage::choice_for(const std::string& claim) const {
  const auto found = assumptions_.find(claim);
  return found == assumptions_.end() ? nullptr : &found->second.choice;
}

Attachable Storage::attachable(const std::string& claim) const {
  const Claim* object = claims.find(claim);
  if (object == nullptr) return {};
  if (const Volume* volume = volumes.find(object->volume)) return volume->attachable;
  const StorageClass* storage_class = classes.find(object->need.storage_class);
  return storage_class == nullptr ? Attachable()
                                  : Attachable{storage_class->provisioner, "claim " + claim};
}

std::vector<Attachable> Storage::attachments(const std::string& node) const {
  std::vector<Attachable> all;
  const auto found = attachments_by_node_.find(node);
  if (found == attachments_by_node_.end()) return all;
  for (const VolumeAttachment* attachment : found->second) {
    const Volume* volume = volumes.find(attachment->volume);
    if (volume != nullptr && !volume->attachable.driver.empty())
      all.push_back({attachment->driver, volume->attachable.handle});
  }
  return all;
}

void Storage::reserve(const Pod& pod, const NodeState& node) {
  if (pod.claims.empty()) return;
  for (const ClaimUse& use : pod.claims) ++users_[key_of(pod, use)];
  if (!pod.node_name.empty()) return;
  std::vector<OpenClaim> open = open_claims(pod);
  for (OpenClaim& claim : open) claim.is_on_any_node = true;
  const Match found = match(open, node.node());
  for (size_t i = 0; i < found.volumes.size(); ++i) {
    assumed_by_[&pod].push_back(open[i].key);
    Assumption& assumption = assumptions_[open[i].key];
    ++assumption.pods;
    if (assumption.pods > 1) continue;
    const std::string& volume = found.volumes[i];
    assumption.choice = {volume, node.node().name};
    if (volume.empty()) continue;
    assumed_volumes_.insert(volume);
    if (!is_on_one_node(*volumes.find(volume)))
      assumption.hash = std::hash<std::string>()(volume + ' ' + open[i].key);
    fingerprint_ += assumption.hash;
  }
}

void Storage::unreserve(const Pod& pod, const NodeState& /*node*/) {
  if (pod.claims.empty()) return;
  for (const ClaimUse& use : pod.claims) {
    const auto found = users_.find(key_of(pod, use));
    --found->second;
    if (found->second == 0) users_.erase(found);
  }
  const auto own = assumed_by_.extract(&pod);
  if (!own) return;
  for (const std::string& claim : own.mapped()) {
    const auto found = assumptions_.find(claim);
    Assumption& assumption = found->second;
    --assumption.pods;
    if (assumption.pods > 0) continue;
    if (!assumption.choice.volume.empty())
      assumed_volumes_.erase(assumed_volumes_.find(assumption.choice.volume));
    fingerprint_ -= assumption.hash;
    assumptions_.erase(found);
  }
}

uint64_t Storage::checksum() const {
  uint64_t sum = absl::HashOf(users_, assumed_volumes_, fingerprint_);
  for (const auto& [claim, assumption] : assumptions_)
    sum += absl::HashOf(claim, assumption.choice.volume, assumption.choice.node, assumption.pods);
  return sum;
}

std::string Storage::audit(const Cluster& cluster) const {
  std::map<std::string, int> users;
  std::map<std::string, int> assuming;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    for (const Pod* pod : cluster.state(id).pods()) {
      for (const ClaimUse& use : pod->claims) ++users[key_of(*pod, use)];
      const auto own = assumed_by_.find(pod);
      if (own == assumed_by_.end()) continue;
      for (const std::string& claim : own->second) ++assuming[claim];
    }
  }
  if (users != users_) {
    const auto [wanted, kept] = std::ranges::mismatch(users, users_);
    const bool is_wanted_first = kept == users_.end() || (wanted != users.end() && *wanted < *kept);
    return "the users of the volume claim " + (is_wanted_first ? wanted : kept)->first +
           " are miscounted";
  }
  std::multiset<std::string> set_aside;
  uint64_t fingerprint = 0;
  for (const auto& [claim, assumption] : assumptions_) {
    if (assumption.pods != assuming[claim])
      return "the pods that rely on the choice for the volume claim " + claim + " are miscounted";
    if (!assumption.choice.volume.empty()) set_aside.insert(assumption.choice.volume);
    fingerprint += assumption.hash;
  }
  if (assuming.size() != assumptions_.size() || set_aside != assumed_volumes_ ||
      fingerprint != fingerprint_)
    return "the volumes that are set aside are not those chosen for the pods on nodes";
  return "";
}

void Storage::index(const Volume& volume, int sign) {
  if (!volume.claim.empty()) {
    edit(promised_, volume.claim, [&](auto& all) {
      if (sign > 0) {
        all[volume.name] = &volume;
      } else {
        all.erase(volume.name);
      }
    });
  } else if (volume.is_available) {
    edit(free_volumes_, volume.offer.storage_class, [&](auto& all) {
      if (sign > 0) {
        all.add(&volume, anchors_of(volume));
      } else {
        all.remove(&volume, anchors_of(volume));
      }
    });
  }
}

bool Storage::observe(const ObjectChange& change) {
  const auto index_capacity = [&](const StorageCapacity& capacity, int sign) {
    if (!capacity.nodes) return;
    edit(capacities_by_class_, capacity.storage_class, [&](auto& all) {
      if (sign > 0) {
        all.add(&capacity, anchors_of(*capacity.nodes));
      } else {
        all.remove(&capacity, anchors_of(*capacity.nodes));
      }
    });
  };
  const auto index_attachment = [&](const VolumeAttachment& attachment, int sign) {
    edit(attachments_by_node_, attachment.node, [&](auto& all) {
      if (sign > 0) {
        all.insert(&attachment);
      } else {
        all.erase(&attachment);
      }
    });
  };
  const bool is_ours =
      claims.put(change) || classes.put(change) || csi_nodes.put(change) || drivers.put(change) ||
      volumes.put(change, [&](const Volume& volume, int sign) { index(volume, sign); }) ||
      capacities_.put(change, index_capacity) || attachments_.put(change, index_attachment);
  version_ += is_ours ? 1 : 0;
  return is_ours;
}

}  // namespace platoon
