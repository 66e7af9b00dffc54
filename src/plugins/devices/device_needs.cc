#include "plugins/devices/device_needs.h"

#include <fmt/format.h>

#include <algorithm>

namespace platoon {
namespace {

constexpr size_t kMostConsumers = 256;

std::string obstacle_in(const DeviceWish& wish, Inventory& inventory) {
  for (const auto& choices : wish.requests) {
    if (choices.empty()) return "a request has neither exactly nor firstAvailable";
    for (const DeviceWish::Choice& choice : choices) {
      if (const std::string& problem = inventory.query(choice).problem; !problem.empty())
        return fmt::format("request {}: {}", choice.name, problem);
    }
  }
  return "";
}

std::string obstacle_in(const Pod& pod, const DeviceClaimUse& use, DeviceLedger& ledger) {
  if (use.claim.empty())
    return fmt::format("waiting for a resourceclaim to be made from the template \"{}\"",
                       use.pattern);
  const std::string name = fmt::format("resourceclaim \"{}\"", use.claim);
  const DeviceLedger::Entry* entry = ledger.find(pod.ns + '/' + use.claim);
  if (entry == nullptr || !entry->object) return name + " not found";
  const DeviceClaim& claim = *entry->object;
  if (claim.terminating) return name + " is being deleted";
  const std::string consumer = consumer_for(pod, claim).uid;
  if (!use.pattern.empty() && claim.controller_uid != consumer)
    return name + " was not created for this pod";
  if (claim.has_failed || (entry->in_flight && entry->in_flight->frees))
    return name + " is being freed";
  if (claim.consumers.size() >= kMostConsumers &&
      std::ranges::count(claim.consumers, consumer, &DeviceConsumer::uid) == 0)
    return name + " has too many users";
  const std::string problem = claim.allocation ? "" : obstacle_in(claim.wish, ledger.inventory);
  return problem.empty() ? "" : name + ", " + problem;
}

void add_extended(const Pod& pod, DeviceLedger& ledger, DeviceNeeds& needs) {
  const DeviceWish wish = ledger.extended_wish(pod, nullptr);
  if (wish.requests.empty()) return;
  const DeviceLedger::Entry* entry = ledger.find(DeviceLedger::extended_key(pod));

  if (entry != nullptr && entry->allocation() != nullptr) {
    if (entry->allocation()->nodes) needs.allocated.insert(*entry->allocation()->nodes);
    return;
  }
  needs.must_be_served = !pod.extended_claim.empty() && pod.class_requests.empty();
  for (const auto& choices : wish.requests) {
    const std::string& resource =
        std::ranges::find(pod.extended_requests, choices[0].name, &ExtendedRequest::request)
            ->resource;
    auto requests = *needs.extended[resource].requests;
    requests.push_back(choices);
    needs.extended[resource].requests = std::move(requests);
    // A device plugin may offer any other resource.
    if (needs.obstacle.empty() && resource.starts_with(kDeviceClassPrefix))
      needs.obstacle = ledger.inventory.query(choices[0]).problem;
  }
}

bool may_take_wide(const DeviceNeeds& needs, Inventory& inventory) {
  const auto finds_wide = [&](const DeviceWish& wish) {
    return std::ranges::any_of(wish.requests, [&](const auto& choices) {
      return std::ranges::any_of(choices,
                                 [&](auto& one) { return inventory.query(one).finds_wide; });
    });
  };
  const auto entry_finds_wide = [&](const auto& entry) { return finds_wide(entry.second); };
  return std::ranges::any_of(needs.own, finds_wide) ||
         std::ranges::any_of(needs.shared, entry_finds_wide) ||
         std::ranges::any_of(needs.extended, entry_finds_wide);
}

}  // namespace

std::vector<std::optional<DeviceNeeds>> DeviceNeeds::of(std::span<const Pod* const> pods,
                                                        DeviceLedger& ledger) {
  ledger.inventory.settle();
  const bool serves = !ledger.inventory.served_resources().empty();
  const auto has_needs = [&](const Pod* pod) {
    return pod->asks_for_devices() ||
           (serves && !ledger.extended_wish(*pod, nullptr).requests.empty());
  };
  if (std::ranges::none_of(pods, has_needs)) return {};
  std::map<std::string, int> mates;
  for (const Pod* pod : pods) {
    for (const std::string& key : ledger.keys_of(*pod, nullptr)) ++mates[key];
  }
  std::vector<std::optional<DeviceNeeds>> all(pods.size());
  bool is_wide = false;
  for (size_t i = 0; i < pods.size(); ++i) {
    const Pod& pod = *pods[i];
    if (!has_needs(&pod)) continue;
    DeviceNeeds& needs = all[i].emplace(
        DeviceNeeds{.counts_room = pods.size() > 1, .link = pod.demand.required_link});
    std::set<std::string> seen;
    for (const DeviceClaimUse& use : pod.device_claims) {
      const std::string key = pod.ns + '/' + use.claim;
      needs.obstacle = obstacle_in(pod, use, ledger);
      if (!needs.obstacle.empty()) break;
      const DeviceLedger::Entry& entry = *ledger.find(key);
      if (!seen.insert(key).second) continue;
      if (entry.object->allocation || entry.in_flight) {
        if (entry.allocation() != nullptr && entry.allocation()->nodes)
          needs.allocated.insert(*entry.allocation()->nodes);
      } else if (mates[key] > 1 || entry.assumed) {
        needs.shared[key] = entry.object->wish;
        needs.ties.affects_peers = pods.size() > 1;
      } else {
        needs.own.push_back(entry.object->wish);
      }
    }
    if (serves || !pod.class_requests.empty()) add_extended(pod, ledger, needs);
    is_wide = is_wide || may_take_wide(needs, ledger.inventory);
  }
  // One member may make way for another by taking a wide device that a third has.
  for (std::optional<DeviceNeeds>& needs : all) {
    if (!needs || !is_wide) continue;
    needs->is_wide = true;
    needs->ties.affects_peers = pods.size() > 1;
  }
  return all;
}

std::optional<DeviceSeeker> DeviceNeeds::seeker(const Node& node, const DeviceLedger& ledger,
                                                std::vector<std::string>* joined) const {
  const auto excludes = [&](const NodeSelector& selector) {
    return !selector.matches(node.name, node.labels);
  };
  if (!obstacle.empty() || std::ranges::any_of(allocated, excludes) ||
      (must_be_served && node.served_resources.empty()))
    return std::nullopt;
  DeviceSeeker pod{&node, {}, link};
  for (const DeviceWish& wish : own) pod.claims.push_back({&wish, {&node}});
  for (const auto& [key, wish] : shared) {
    const DeviceLedger::Entry* entry = ledger.find(key);
    const DeviceAllocation* allocation = entry == nullptr ? nullptr : entry->allocation();
    if (allocation == nullptr) {
      pod.claims.push_back({&wish, {&node}});
    } else if (joined != nullptr && ledger.is_draft(key)) {
      joined->push_back(key);
    } else if (allocation->nodes && excludes(*allocation->nodes)) {
      return std::nullopt;
    }
  }
  for (const auto& [resource, wish] : extended) {
    if (is_served(resource, node)) pod.claims.push_back({&wish, {&node}});
  }
  return pod;
}

uint64_t DeviceNeeds::epoch(const DeviceLedger& ledger) const {
  uint64_t mixed = ledger.epoch();
  if (is_wide) mixed += ledger.inventory.wide_uses() + (counts_room ? ledger.draft_changes() : 0);
  for (const auto& [key, wish] : shared) {
    const DeviceLedger::Entry* entry = ledger.find(key);
    const DeviceAllocation* allocation = entry == nullptr ? nullptr : entry->allocation();
    mixed = mixed * 1'000'003 + (allocation == nullptr || allocation->grants.empty()
                                     ? 0
                                     : image_id(device_key(allocation->grants[0])));
  }
  return mixed;
}

}  // namespace platoon
