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
  HasDevices(const DeviceNeeds& needs, DeviceLedger& ledger)
      : Constraint(needs.ties), needs_(needs), ledger_(ledger) {}

  Fit filter(const NodeState& node) const override {
    std::optional<Allocator> allocator = needs_.allocator(node.node(), ledger_);
    const int most = needs_.shared.empty() && needs_.counts_room ? kMostPodsCounted : 1;
    const int pods = allocator ? allocator->count(most) : 0;
    return pods == most ? Fit::yes() : Fit{pods};
  }
  std::string rejection(const NodeState& node) const override {
    return needs_.allocator(node.node(), ledger_)
               ? "node(s) cannot allocate all claims"
               : "node(s) cannot reach the devices of an allocated resourceclaim";
  }
  std::string obstacle() const override { return needs_.obstacle; }
  uint64_t epoch() const override { return needs_.epoch(ledger_); }

 private:
  DeviceNeeds needs_;
  DeviceLedger& ledger_;
};

class GoodDevices final : public Preference {
 public:
  GoodDevices(DeviceNeeds needs, DeviceLedger& ledger)
      : needs_(std::move(needs)), ledger_(ledger) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    std::optional<Allocator> allocator = needs_.allocator(node.node(), ledger_);
    if (!allocator || (!node.node().gpus.links && !has_alternatives(needs_))) return 0;
    const auto picks = allocator->best();
    return picks ? allocator->score(*picks) : 0;
  }
  int normalize(int64_t raw, const Range& /*range*/) const override {
    return static_cast<int>(raw);
  }
  bool is_stated() const override { return false; }
  uint64_t epoch() const override { return needs_.epoch(ledger_); }

  static bool has_alternatives(const DeviceNeeds& needs) {
    return std::ranges::any_of(needs.own, [](const DeviceWish& wish) {
      return std::ranges::any_of(wish.requests,
                                 [](const auto& choices) { return choices.size() > 1; });
    });
  }

 private:
  DeviceNeeds needs_;
  DeviceLedger& ledger_;
};

// The next write for a claim, if any.
std::optional<ClaimWrite> next_write(const std::string& key, const DeviceLedger::Entry& entry,
                                     std::span<const Seat> users, const DeviceLedger& ledger) {
  using Step = ClaimWrite::Step;
  const Pod& first = *users[0].pod;
  ClaimWrite write = ClaimWrite::to(key, entry.object ? entry.object->version : "", Step::kCreate);
  write.consumers = {{first.name, first.uid}};
  const DeviceWish extended = key == DeviceLedger::extended_key(first)
                                  ? ledger.extended_wish(first, &users[0].node->node())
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
    DeviceConsumer consumer = consumer_for(*seat.pod, claim);
    if (std::ranges::count(consumers, consumer.uid, &DeviceConsumer::uid) == 0)
      consumers.push_back(std::move(consumer));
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

DynamicResources::DynamicResources(DeviceLedger& ledger)
    : ledger_(ledger), pools_(std::make_unique<Pools>()) {}
DynamicResources::~DynamicResources() = default;

Constraints DynamicResources::constrain(std::span<const Pod* const> pods,
                                        const Cluster& /*cluster*/) {
  Constraints answer;
  for (const auto& needs : DeviceNeeds::of(pods, ledger_))
    answer.push_back(needs ? pools_->constraints.get(*needs, ledger_) : nullptr);
  return answer;
}

Preferences DynamicResources::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  Preferences answer;
  for (const auto& needs : DeviceNeeds::of(pods, ledger_))
    answer.push_back(needs ? pools_->preferences.get(*needs, ledger_) : nullptr);
  return answer;
}

Verdict DynamicResources::permit(std::span<const Seat> seats, Time /*now*/) const {
  std::map<std::string, std::vector<Seat>> users;
  for (const Seat& seat : seats) {
    for (const std::string& key : ledger_.keys_of(*seat.pod, &seat.node->node()))
      users[key].push_back(seat);
  }
  for (const auto& [key, unused] : users) {
    const DeviceLedger::Entry* entry = ledger_.find(key);
    if (entry == nullptr || entry->allocation() == nullptr)
      return Verdict::reject("No devices were found for the resourceclaim " + key);
  }
  Verdict verdict = Verdict::allow();
  for (const auto& [key, own] : users) {
    const DeviceLedger::Entry& entry = *ledger_.find(key);
    const std::optional<ClaimWrite> write =
        entry.in_flight ? std::nullopt : next_write(key, entry, own, ledger_);
    if (!write && !entry.in_flight && !entry.object->is_attaching) continue;
    verdict.kind = Verdict::Kind::kWait;
    verdict.needs_seats = true;
    verdict.message = "Waiting for its resource claims to be allocated";
    // The ledger sends a change of status, again in each cycle until it is seen or refused.
    if (write && write->step == ClaimWrite::Step::kSetStatus) {
      ledger_.note_in_flight(key, *write);
    } else if (write) {
      verdict.preparations.emplace_back(*write);
    }
  }
  return verdict;
}

DeviceTracker& DynamicResources::devices() const { return ledger_; }

}  // namespace platoon
