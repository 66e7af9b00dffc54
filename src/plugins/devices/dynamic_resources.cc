#include "plugins/devices/dynamic_resources.h"

#include <fmt/format.h>

#include <algorithm>

#include "plugins/devices/device_needs.h"

namespace platoon {
namespace {

// Beyond this the filter is simply asked again.
constexpr int kMostPodsCounted = 16;

class HasDevices final : public Constraint {
 public:
  HasDevices(const DeviceNeeds& needs, Claims& claims)
      : Constraint(needs.ties), needs_(needs), claims_(claims) {}

  Fit filter(const NodeState& node) const override {
    std::optional<Allocator> allocator = needs_.allocator(node.node(), claims_);
    const int most = needs_.shared.empty() && needs_.counts_room ? kMostPodsCounted : 1;
    const int pods = allocator ? allocator->count(most) : 0;
    return pods == most ? Fit::yes() : Fit{pods};
  }
  std::string rejection(const NodeState& node) const override {
    return needs_.allocator(node.node(), claims_)
               ? "node(s) cannot allocate all claims"
               : "node(s) cannot reach the devices of an allocated resourceclaim";
  }
  std::string obstacle() const override { return needs_.obstacle; }
  uint64_t epoch() const override { return needs_.epoch(claims_); }

 private:
  DeviceNeeds needs_;
  Claims& claims_;
};

class GoodDevices final : public Preference {
 public:
  GoodDevices(DeviceNeeds needs, Claims& claims) : needs_(std::move(needs)), claims_(claims) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    std::optional<Allocator> allocator = needs_.allocator(node.node(), claims_);
    if (!allocator || (!node.node().gpus.links && !has_alternatives(needs_))) return 0;
    const auto picks = allocator->best();
    return picks ? allocator->score(*picks) : 0;
  }
  int normalize(int64_t raw, const Range& /*range*/) const override {
    return static_cast<int>(raw);
  }
  bool is_stated() const override { return false; }
  uint64_t epoch() const override { return needs_.epoch(claims_); }

  static bool has_alternatives(const DeviceNeeds& needs) {
    return std::ranges::any_of(needs.own, [](const DeviceWish& wish) {
      return std::ranges::any_of(wish.requests,
                                 [](const auto& choices) { return choices.size() > 1; });
    });
  }

 private:
  DeviceNeeds needs_;
  Claims& claims_;
};

// Exact once it is allocated, and until then the least that it can be.
int64_t gpu_millis_of(const DeviceClaim& claim, Inventory& inventory) {
  int64_t sum = 0;
  if (claim.allocation) {
    for (const DeviceGrant& grant : claim.allocation->grants) {
      const Stocked* stocked = grant.is_admin ? nullptr : inventory.find(grant);
      if (stocked != nullptr) sum += stocked->gpu_millis(grant.share ? &*grant.share : nullptr);
    }
    return sum;
  }
  for (const auto& choices : claim.wish.requests) {
    std::optional<int64_t> least;
    for (const DeviceWish::Choice& choice : choices) {
      const int64_t millis = (choice.takes_all ? 1 : std::min<int64_t>(choice.count, 1 << 16)) *
                             inventory.query(choice).least_gpu_millis;
      least = std::min(least.value_or(millis), millis);
    }
    sum += least.value_or(0);
  }
  return sum;
}

bool joins_compute_domain(const DeviceWish& wish) {
  return std::ranges::any_of(wish.requests, [](const auto& choices) {
    return !choices.empty() && choices[0].device_class.starts_with("compute-domain") &&
           choices[0].device_class.ends_with(".nvidia.com");
  });
}

// The next write for a claim, if any.
std::optional<ClaimWrite> next_write(const std::string& key, const Claims::Entry& entry,
                                     std::span<const Seat> users, const Claims& claims) {
  using Step = ClaimWrite::Step;
  const Pod& first = *users[0].pod;
  ClaimWrite write = ClaimWrite::to(key, entry.object ? entry.object->version : "", Step::kCreate);
  write.consumers = {{first.name, first.uid}};
  const DeviceWish extended = key == Claims::extended_key(first)
                                  ? claims.extended_wish(first, &users[0].node->node())
                                  : DeviceWish();
  write.wish = extended;
  if (!entry.object) return write;

  const DeviceClaim& claim = *entry.object;
  if (!claim.allocation && std::ranges::count(claim.finalizers, DeviceClaim::kFinalizer) == 0) {
    write.step = Step::kProtect;
    write.finalizers = claim.finalizers;
    write.finalizers.emplace_back(DeviceClaim::kFinalizer);
    return write;
  }
  std::vector<DeviceConsumer> consumers = claim.consumers;
  for (const Seat& seat : users) {
    if (std::ranges::count(consumers, seat.pod->uid, &DeviceConsumer::uid) == 0)
      consumers.push_back({seat.pod->name, seat.pod->uid});
  }
  if (!claim.allocation || consumers.size() > claim.consumers.size()) {
    write.step = Step::kSetStatus;
    write.allocation = entry.assumed;
    write.consumers = std::move(consumers);
    return write;
  }
  if (extended.requests.empty() || !first.extended_claim.empty()) return std::nullopt;
  write.step = Step::kTellPod;
  std::ranges::copy_if(first.extended_requests, std::back_inserter(write.mappings),
                       [&](const ExtendedRequest& request) {
                         return std::ranges::any_of(extended.requests, [&](const auto& choices) {
                           return choices[0].name == request.request;
                         });
                       });
  return write;
}

}  // namespace

struct DynamicResources::Pools {
  RulePool<DeviceNeeds, HasDevices> constraints;
  RulePool<DeviceNeeds, GoodDevices> preferences;
};

DynamicResources::DynamicResources(Claims& claims)
    : claims_(claims), pools_(std::make_unique<Pools>()) {}
DynamicResources::~DynamicResources() = default;

Constraints DynamicResources::constrain(std::span<const Pod* const> pods,
                                        const Cluster& /*cluster*/) {
  Constraints answer;
  for (const auto& needs : DeviceNeeds::of(pods, claims_))
    answer.push_back(needs ? pools_->constraints.get(*needs, claims_) : nullptr);
  return answer;
}

Preferences DynamicResources::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  Preferences answer;
  for (const auto& needs : DeviceNeeds::of(pods, claims_))
    answer.push_back(needs ? pools_->preferences.get(*needs, claims_) : nullptr);
  return answer;
}

Verdict DynamicResources::permit(std::span<const Seat> seats, Time /*now*/) const {
  std::map<std::string, std::vector<Seat>> users;
  for (const Seat& seat : seats) {
    for (const std::string& key : claims_.keys_of(*seat.pod, &seat.node->node()))
      users[key].push_back(seat);
  }
  for (const auto& [key, unused] : users) {
    const Claims::Entry* entry = claims_.find(key);
    if (entry == nullptr || entry->allocation() == nullptr)
      return Verdict::reject("No devices were found for the resourceclaim " + key);
  }
  Verdict verdict = Verdict::allow();
  for (const auto& [key, own] : users) {
    const Claims::Entry& entry = *claims_.find(key);
    const std::optional<ClaimWrite> write =
        entry.in_flight ? std::nullopt : next_write(key, entry, own, claims_);
    if (!write && !entry.in_flight && !entry.object->is_attaching) continue;
    verdict.kind = Verdict::Kind::kWait;
    verdict.needs_seats = true;
    verdict.message = "Waiting for its resource claims to be allocated";
    // tidy() sends those.
    if (write && write->step == ClaimWrite::Step::kSetStatus) {
      claims_.note_in_flight(key, *write);
    } else if (write) {
      verdict.preparations.emplace_back(*write);
    }
  }
  return verdict;
}

void DynamicResources::describe(Node& node) {
  std::erase_if(node.allocatable, [&](const Resource& resource) {
    return resource.name == kDeviceGpus ||
           std::ranges::count(node.served_resources, resource.name) > 0;
  });
  node.served_resources.clear();
  Inventory& inventory = claims_.inventory;
  if (inventory.empty()) return;
  const std::vector<const Stocked*> devices = inventory.devices_of(node);
  if (const int64_t gpus = std::ranges::count_if(devices, &Stocked::is_gpu); gpus > 0)
    set_amount(node.allocatable, kDeviceGpus, 1000 * gpus);
  for (const auto& [resource, device_class] : inventory.served_resources()) {
    const Inventory::Query& query = inventory.query({.device_class = device_class});
    const int64_t count = std::ranges::count_if(
        devices, [&](const Stocked* stocked) { return inventory.matches(query, *stocked); });
    if (count == 0 || amount_of(node.allocatable, resource) > 0) continue;
    set_amount(node.allocatable, resource, count);
    node.served_resources.push_back(resource);
  }
}

void DynamicResources::describe(Pod& pod, const Pays& pays) {
  int64_t millis = 0;
  pod.needs_clique = false;
  for (const std::string& key : claims_.keys_of(pod, nullptr)) {
    const Claims::Entry* entry = claims_.find(key);
    if (entry == nullptr || !entry->object || key == Claims::extended_key(pod)) continue;
    if (pays(key)) millis += gpu_millis_of(*entry->object, claims_.inventory);
    pod.needs_clique = pod.needs_clique || joins_compute_domain(entry->object->wish);
  }
  std::erase_if(pod.demand.requests,
                [](const Resource& resource) { return resource.name == kDeviceGpus; });
  if (millis > 0) set_amount(pod.demand.requests, kDeviceGpus, millis);
}

DevicePlugin::Changes DynamicResources::take_changes() { return claims_.take_changes(); }
void DynamicResources::count_unused_claims_as_free(bool is_imagining) {
  claims_.count_unused_claims_as_free(is_imagining);
}
std::vector<Preparation> DynamicResources::tidy(
    const std::function<bool(const std::string&)>& waits) {
  return claims_.tidy(waits);
}

const std::vector<std::string>& DynamicResources::gpu_drivers() const {
  return claims_.inventory.gpu_drivers;
}

}  // namespace platoon
