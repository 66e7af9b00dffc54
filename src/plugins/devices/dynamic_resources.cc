#include "plugins/devices/dynamic_resources.h"

#include <fmt/format.h>

#include <algorithm>

#include "plugins/devices/device_needs.h"
#include "scheduler/state/cluster.h"

namespace platoon {
namespace {

// Beyond this the filter is simply asked again.
constexpr int kMostPodsCounted = 16;

// Passes the work of the searches and selectors on to the engine's count.
struct WorkCounter {
  void count(const DeviceLedger& ledger) {
    engine->add(kWorkPerQuestion + ledger.inventory.steps - counted);
    counted = ledger.inventory.steps;
  }

  static constexpr int64_t kWorkPerQuestion = 10;
  Work* engine = nullptr;
  int64_t counted = 0;
};

class HasDevices final : public Constraint {
 public:
  HasDevices(const DeviceNeeds& needs, DeviceLedger& ledger, WorkCounter& work)
      : Constraint(needs.ties), needs_(needs), ledger_(ledger), work_(work) {}

  Fit filter(const NodeState& node) const override {
    const DeviceRoom room = room_on(node).value_or(DeviceRoom());
    if (room.pods == 0 && room.verdict == DeviceRoom::Verdict::kGaveUp) work_.engine->note_doubt();
    return room.pods == most_counted() ? Fit::yes() : Fit{room.pods};
  }
  std::string rejection(const NodeState& node) const override {
    const std::optional<DeviceRoom> room = room_on(node);
    if (!room) return "node(s) cannot reach the devices of an allocated resourceclaim";
    if (room->verdict == DeviceRoom::Verdict::kGaveUp)
      return "node(s) may have the devices, but the search for devices gave up";
    return room->fault.empty() ? "node(s) cannot allocate all claims"
                               : "node(s) cannot serve " + room->fault;
  }
  std::optional<Hosts> only_hosts() const override { return only_hosts_of(needs_.allocated); }
  std::string obstacle() const override { return needs_.obstacle; }
  uint64_t epoch() const override { return needs_.epoch(ledger_); }

 private:
  int most_counted() const {
    return needs_.shared.empty() && needs_.counts_room ? kMostPodsCounted : 1;
  }
  // Nothing if the node does not reach the devices that the pod has already.
  std::optional<DeviceRoom> room_on(const NodeState& node) const {
    std::vector<std::string> joined;
    const std::optional<DeviceSeeker> pod = needs_.seeker(node.node(), ledger_, &joined);
    if (!pod) return std::nullopt;
    DeviceRoom room = ledger_.room_for(*pod, joined, most_counted(), needs_.is_wide);
    work_.count(ledger_);
    return room;
  }

  DeviceNeeds needs_;
  DeviceLedger& ledger_;
  WorkCounter& work_;
};

class GoodDevices final : public Preference {
 public:
  GoodDevices(DeviceNeeds needs, DeviceLedger& ledger, WorkCounter& work)
      : needs_(std::move(needs)), ledger_(ledger), work_(work) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    if (!node.node().gpus.links && !has_alternatives(needs_)) return 0;
    const std::optional<DeviceSeeker> pod = needs_.seeker(node.node(), ledger_);
    const int64_t score = pod ? ledger_.allocator.score(*pod) : 0;
    work_.count(ledger_);
    return score;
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
  WorkCounter& work_;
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
  WorkCounter work;
  RulePool<DeviceNeeds, HasDevices> constraints;
  RulePool<DeviceNeeds, GoodDevices> preferences;
};

DynamicResources::DynamicResources(DeviceLedger& ledger)
    : ledger_(ledger), pools_(std::make_unique<Pools>()) {}
DynamicResources::~DynamicResources() = default;

Constraints DynamicResources::constrain(std::span<const Pod* const> pods, const Cluster& cluster) {
  pools_->work.engine = &cluster.work();
  ledger_.close_drafts();
  Constraints answer;
  for (const auto& needs : DeviceNeeds::of(pods, ledger_))
    answer.push_back(needs ? pools_->constraints.get(*needs, ledger_, pools_->work) : nullptr);
  return answer;
}

Preferences DynamicResources::prefer(std::span<const Pod* const> pods, const Cluster& cluster) {
  pools_->work.engine = &cluster.work();
  Preferences answer;
  for (const auto& needs : DeviceNeeds::of(pods, ledger_))
    answer.push_back(needs ? pools_->preferences.get(*needs, ledger_, pools_->work) : nullptr);
  return answer;
}

Verdict DynamicResources::permit(std::span<const Seat> seats, Time /*now*/) const {
  ledger_.drop_drafts();
  std::map<std::string, std::vector<Seat>> users;
  for (const Seat& seat : seats) {
    for (const std::string& key : ledger_.keys_of(*seat.pod, &seat.node->node()))
      users[key].push_back(seat);
  }
  for (const auto& [key, own] : users) {
    const DeviceLedger::Entry* entry = ledger_.find(key);
    const auto is_out_of_reach = [&](const Seat& seat) {
      const Node& node = seat.node->node();
      const std::optional<NodeSelector>& nodes = entry->allocation()->nodes;
      return nodes && !nodes->matches(node.name, node.labels);
    };
    if (entry == nullptr || entry->allocation() == nullptr ||
        std::ranges::any_of(own, is_out_of_reach))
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
