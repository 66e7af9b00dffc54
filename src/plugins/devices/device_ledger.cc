#include "plugins/devices/device_ledger.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/marks.h"

namespace platoon {
namespace {

// Exact once it is allocated, and until then the least that it can be.
GpuAmount gpus_of(const DeviceClaim& claim, Inventory& inventory) {
  GpuAmount sum;
  if (claim.allocation) {
    for (const DeviceGrant& grant : claim.allocation->grants) {
      const PublishedDevice* published = grant.is_admin ? nullptr : inventory.find(grant);
      if (published != nullptr) sum += published->gpus(grant.share ? &*grant.share : nullptr);
    }
    return sum;
  }
  for (const auto& choices : claim.wish.requests) {
    std::optional<GpuAmount> least;
    for (const DeviceWish::Choice& choice : choices) {
      const GpuAmount gpus = inventory.query(choice).least_gpus *
                             (choice.takes_all ? 1 : std::min<int64_t>(choice.count, 1 << 16));
      least = std::min(least.value_or(gpus), gpus);
    }
    sum += least.value_or(GpuAmount());
  }
  return sum;
}

bool joins_compute_domain(const DeviceWish& wish) {
  return std::ranges::any_of(wish.requests, [](const auto& choices) {
    return !choices.empty() && choices[0].device_class.starts_with("compute-domain") &&
           choices[0].device_class.ends_with(".nvidia.com");
  });
}

}  // namespace

DeviceConsumer consumer_for(const Pod& pod, const DeviceClaim& claim) {
  if (const auto group = pod.annotations.find(marks::kNativeGroup)) {
    if (claim.group && claim.group->name == group) return *claim.group;
    for (const DeviceConsumer& consumer : claim.consumers) {
      if (consumer.is_pod_group() && consumer.name == group) return consumer;
    }
  }
  return {pod.name, pod.uid};
}

bool is_served(const std::string& resource, const Node& node) {
  return resource.starts_with(kDeviceClassPrefix) ||
         std::ranges::count(node.served_resources, resource) > 0;
}

const DeviceLedger::Entry* DeviceLedger::find(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

std::string DeviceLedger::extended_key(const Pod& pod) {
  if (!pod.extended_claim.empty()) return pod.ns + '/' + pod.extended_claim;
  std::string stem = pod.name.substr(0, 220);
  stem.erase(stem.find_last_not_of("-.") + 1);
  return fmt::format("{}/{}-extended-resources-{:08x}", pod.ns, stem,
                     static_cast<uint32_t>(image_id(pod.uid)));
}

DeviceWish DeviceLedger::extended_wish(const Pod& pod, const Node* node) const {
  std::vector<std::vector<DeviceWish::Choice>> requests;
  for (const ExtendedRequest& request : pod.extended_requests) {
    if (request.count == 0) continue;
    DeviceWish::Choice choice{.name = request.request, .count = request.count};
    const auto served = inventory.served_resources().find(request.resource);
    if (request.resource.starts_with(kDeviceClassPrefix)) {
      choice.device_class = request.resource.substr(kDeviceClassPrefix.size());
    } else if (served != inventory.served_resources().end() &&
               (node == nullptr || is_served(request.resource, *node))) {
      choice.device_class = served->second;
    } else {
      continue;
    }
    requests.push_back({std::move(choice)});
  }
  return {std::move(requests)};
}

std::vector<std::string> DeviceLedger::keys_of(const Pod& pod, const Node* node) const {
  std::vector<std::string> keys;
  for (const DeviceClaimUse& use : pod.device_claims) {
    if (const std::string key = pod.ns + '/' + use.claim;
        !use.claim.empty() && std::ranges::count(keys, key) == 0)
      keys.push_back(key);
  }
  const bool may_be_served =
      node != nullptr && (!node->served_resources.empty() || !pod.class_requests.empty());
  if (!pod.extended_claim.empty() ||
      (may_be_served && !extended_wish(pod, node).requests.empty())) {
    keys.push_back(extended_key(pod));
  }
  return keys;
}

void DeviceLedger::describe(Node& node) {
  set_claimed_gpus(node.allocatable, {});
  node.allocatable.erase_if([&](const Resource& resource) {
    return std::ranges::count(node.served_resources, resource.name) > 0;
  });
  node.served_resources.clear();
  inventory.settle();
  if (inventory.empty()) return;
  const std::vector<const PublishedDevice*> devices =
      inventory.devices_of(node, !inventory.served_resources().empty());
  set_claimed_gpus(node.allocatable,
                   GpuAmount::whole(std::ranges::count_if(devices, &PublishedDevice::is_gpu)));
  for (const auto& [resource, device_class] : inventory.served_resources()) {
    const Inventory::Query& query = inventory.query({.device_class = device_class});
    const int64_t count = std::ranges::count_if(
        devices, [&](const PublishedDevice* device) { return inventory.matches(query, *device); });
    if (count == 0 || amount_of(node.allocatable, resource) > 0) continue;
    set_amount(node.allocatable, resource, count);
    node.served_resources.push_back(resource);
  }
}

void DeviceLedger::describe(Pod& pod, const Pays& pays) {
  inventory.settle();
  GpuAmount gpus;
  pod.needs_clique = false;
  for (const std::string& key : keys_of(pod, nullptr)) {
    const Entry* entry = find(key);
    if (entry == nullptr || !entry->object || key == extended_key(pod)) continue;
    if (consumer_for(pod, *entry->object).is_pod_group()) entries_[key].members.insert(pod.uid);
    if (pays(key)) gpus += gpus_of(*entry->object, inventory);
    pod.needs_clique = pod.needs_clique || joins_compute_domain(entry->object->wish);
  }
  for (const DeviceClaimUse& use : pod.device_claims) {
    // A placeholder never gets the claims of its templates.
    const auto pattern =
        pod.is_placeholder ? templates_.find(pod.ns + '/' + use.pattern) : templates_.end();
    if (pattern == templates_.end()) continue;
    gpus += gpus_of({.wish = pattern->second->wish}, inventory);
    pod.needs_clique = pod.needs_clique || joins_compute_domain(pattern->second->wish);
  }
  for (const auto& [device_class, count] : pod.class_requests) {
    const DeviceWish wish{{{{.device_class = device_class, .count = count}}}};
    gpus += gpus_of({.wish = wish}, inventory);
  }
  set_claimed_gpus(pod.demand.requests, gpus);
}

void DeviceLedger::uncharge(Entry& entry, std::set<std::string>* nodes) {
  if (entry.charged != nullptr) inventory.charge(*entry.charged, -1, nodes);
  entry.charged = nullptr;
}

const DeviceAllocation* DeviceLedger::allocation_to_charge(const Entry& entry) const {
  const auto is_pod = [](const DeviceConsumer& consumer) { return consumer.resource == "pods"; };
  // Even devices that a write in flight takes are given back, if no pod has a seat to use them.
  if (counts_unused_as_free_ && entry.seated.empty() && entry.object &&
      std::ranges::all_of(entry.object->consumers, is_pod))
    return nullptr;
  return entry.is_unused() && entry.assumed ? nullptr : entry.allocation();
}

void DeviceLedger::update(const std::string& key, std::set<std::string>* nodes) {
  Entry& entry = entries_[key];
  const DeviceAllocation* wanted = allocation_to_charge(entry);
  if (wanted != entry.charged) {
    if (!seats_.empty()) ++draft_changes_;
    uncharge(entry, nodes);
    entry.charged = wanted;
    if (wanted != nullptr) inventory.charge(*wanted, 1, nodes);
  }
  const bool is_abandoned = entry.is_unused() && entry.pods_away == 0;
  if (is_abandoned) entry.assumed.reset();
  const auto is_absent = [&](const DeviceConsumer& consumer) {
    return !consumer.is_pod_group() && !entry.seated.contains(consumer.uid);
  };
  if (entry.in_flight ||
      (entry.object && entry.object->allocation &&
       (entry.seated.empty() || std::ranges::any_of(entry.object->consumers, is_absent)))) {
    unattended_.insert(key);
  } else {
    unattended_.erase(key);
  }
  if (!entry.object && is_abandoned) entries_.erase(key);
}

void DeviceLedger::reserve(const Pod& pod, const NodeState& node) {
  if (!pod.asks_for_devices() && pod.extended_claim.empty() && node.node().served_resources.empty())
    return;
  inventory.settle();
  std::vector<std::string>& keys = seated_by_[&pod];
  if (auto back = away_.extract(&pod)) {
    keys = std::move(back.mapped());
    for (const std::string& key : keys) --entries_[key].pods_away;
  } else {
    keys = keys_of(pod, &node.node());
    if (pod.node_name.empty()) assume(pod, node, keys);
  }
  for (const std::string& key : keys) {
    entries_[key].seated.insert(pod.uid);
    update(key, nullptr);
  }
}

void DeviceLedger::expect_return(const Pod& pod) {
  const auto own = seated_by_.find(&pod);
  if (own == seated_by_.end()) return;
  away_.insert(*own);
  for (const std::string& key : own->second) ++entries_[key].pods_away;
}

void DeviceLedger::unreserve(const Pod& pod, const NodeState& node) {
  const auto own = seated_by_.extract(&pod);
  if (!own) return;
  unassume(pod, node);
  for (const std::string& key : own.mapped()) {
    std::multiset<std::string>& seated = entries_[key].seated;
    seated.erase(seated.find(pod.uid));
    update(key, nullptr);
  }
}

bool DeviceLedger::observe(const ObjectChange& change) {
  drop_drafts();
  if (inventory.observe(change)) return false;
  if (change.is<DeviceClaimTemplate>()) templates_.erase(change.key);
  if (auto pattern = change.as<DeviceClaimTemplate>()) templates_[change.key] = std::move(pattern);
  if (!change.is<DeviceClaim>() && !change.is<ClaimWriteRefused>()) return false;
  Entry& entry = entries_[change.key];
  const auto object = change.is<DeviceClaim>() ? change.as<DeviceClaim>() : entry.object;
  // The same version may be seen twice, and says nothing of a write on top of it.
  if (change.is<DeviceClaim>() && object && entry.object && !object->version.empty() &&
      object->version == entry.object->version && object->uid == entry.object->uid)
    return false;

  if (const auto refusal = change.as<ClaimWriteRefused>();
      refusal && (!object || object->version != refusal->version)) {
    update(change.key, nullptr);
    return false;
  }
  uncharge(entry, &changes_.nodes);
  entry.in_flight.reset();
  if (change.is<DeviceClaim>() && (!object || object->allocation)) entry.assumed.reset();
  entry.object = object;
  entry.members.clear();  // Its pods are described again.
  update(change.key, &changes_.nodes);
  changes_.claims.insert(change.key);
  return false;
}

void DeviceLedger::count_node(const Node& node, int /*sign*/) {
  drop_drafts();
  inventory.forget(node);
}

DeviceTracker::Changes DeviceLedger::take_changes() {
  drop_drafts();
  Inventory::Changes own = inventory.take_changes();
  changes_.nodes.merge(own.nodes);
  changes_.is_everything = own.redescribes_pods;
  changes_.redescribes_nodes = own.redescribes_nodes || own.redescribes_pods;
  return std::exchange(changes_, {});
}

void DeviceLedger::sweep() {
  std::set<DeviceWish> in_use;
  for (const auto& [key, entry] : entries_) {
    if (entry.object && !entry.object->allocation) in_use.insert(entry.object->wish);
  }
  for (const auto& [key, pattern] : templates_) in_use.insert(pattern->wish);
  inventory.sweep(in_use);
  allocator.forget();
}

void DeviceLedger::note_in_flight(const std::string& key, const ClaimWrite& write) {
  entries_[key].in_flight = write;
  update(key, nullptr);
}

void DeviceLedger::count_unused_claims_as_free(bool is_on) {
  counts_unused_as_free_ = is_on;
  switches_ += unattended_.empty() ? 0 : 1;
  for (const std::string& key : std::set(unattended_)) update(key, nullptr);
}

std::vector<Preparation> DeviceLedger::tidy(const std::function<bool(const std::string&)>& waits) {
  drop_drafts();
  if (inventory.needs_sweep()) sweep();
  std::vector<Preparation> writes;
  for (const std::string& key : unattended_) {
    Entry& entry = entries_[key];
    if (!entry.in_flight) {
      ClaimWrite write = ClaimWrite::to(key, entry.object->version, ClaimWrite::Step::kSetStatus);
      write.consumers = entry.object->consumers;
      // A group keeps its devices between pods, but not while all that it has are waiting.
      const auto is_waiting = [&](const DeviceConsumer& consumer) {
        return consumer.is_pod_group()
                   ? entry.seated.empty() && std::ranges::any_of(entry.members, waits) &&
                         std::ranges::count_if(entry.object->consumers,
                                               &DeviceConsumer::is_pod_group) == 1
                   : waits(consumer.uid);
      };
      if (std::erase_if(write.consumers, is_waiting) == 0) continue;
      write.frees = write.consumers.empty() && entry.seated.empty();
      entry.in_flight = std::move(write);
    }
    writes.emplace_back(*entry.in_flight);
  }
  return writes;
}

}  // namespace platoon
