// Asks an autoscaler for the nodes of the gangs that do not fit, and keeps those for them.

#include <map>

#include "model/marks.h"
#include "scheduler/actions/held_room.h"
#include "scheduler/actions/provisioning/arrivals.h"
#include "scheduler/actions/provisioning/node_request.h"

namespace platoon {
namespace {

using State = RequestStatus::State;

constexpr size_t kMostRequests = 100;
// Held nodes are billed, so they are let go if no more come for so long.
constexpr Duration kLongestStandstill = std::chrono::minutes(30);
// For a controller to replace a member that has gone.
constexpr Duration kIncompleteGrace = std::chrono::minutes(1);

Diagnosis diagnosis_of(const RequestStatus* status) {
  const auto say = [&](WaitReason reason, const char* text) {
    const bool has_words = status != nullptr && !status->message.empty();
    return Diagnosis(reason, text + (has_words ? ": " + status->message : ""));
  };
  switch (status == nullptr ? State::kPending : status->state) {
    case State::kPending:
    case State::kDelayed:
      return say(WaitReason::kWaitingForNodes, "Nodes have been requested for it");
    case State::kProvisioned:
      return say(WaitReason::kWaitingForNodes, "The autoscaler has provided nodes for it");
    case State::kExpired:
      return say(WaitReason::kWaitingForNodes, "Its nodes have not come, and are requested again");
    case State::kFailed:
      return say(WaitReason::kWaitingForNodes, "Its request for nodes failed, and is made again");
    case State::kRefused:
      break;
  }
  // An autoscaler that knows no such requests then acts on the pods.
  return say(WaitReason::kUnschedulable, "No nodes could be requested for it");
}

Group::Grant grant_of(const RequestStatus* status) {
  if (status == nullptr) return Group::Grant::kUnknown;
  if (status->state == State::kDelayed) return Group::Grant::kWithheld;
  const bool is_given = status->state == State::kProvisioned || status->state == State::kExpired;
  return is_given ? Group::Grant::kGiven : Group::Grant::kUnknown;
}

class Provision final : public Action {
 public:
  explicit Provision(const Context& context) : context_(context), state_(context.state) {}

  void observe(const ObjectChange& change) override {
    if (!change.is<RequestStatus>()) return;
    has_news_ = true;
    statuses_.erase(change.key);
    if (change.object) statuses_[change.key] = *change.as<RequestStatus>();
  }
  void observe_relief(const NodeSet& /*nodes*/) override {
    has_news_ = true;
    // A job that takes one of a gang's nodes ends its hold, and the next in line must not get the
    // rest.
    const bool has_lost = std::ranges::any_of(holders_, [&](const std::string& key) {
      return gangs_.contains(key) &&
             state_.holds.find(*gangs_[key].group, kArrivalsHold) == nullptr;
    });
    if (has_lost) prepare_line();
  }

  void reconcile(Group& group) override {
    if (!state_.options.provisioning || !group.membership) return;
    const bool waits = group.admission.missing > 0 && !group.admission.wait && !group.ready.empty();
    std::optional<NodeRequest> request =
        waits ? node_request_for(state_.cluster, group) : std::nullopt;
    if (!request) {
      if (awaits_a_member(group)) return;
      withdraw(group);
      return forget(group);
    }
    Gang& gang = gangs_[group.key];
    gang.group = &group;
    gang.kept_until.reset();
    // A new leader goes on with the requests of the last.
    gang.is_requested = gang.is_requested || statuses_.contains(request->id);
    if (gang.request != *request) has_changed_ = has_news_ = true;
    gang.request = *std::move(request);
  }

  void forget(const Group& group) override {
    if (!gangs_.empty() && gangs_.erase(group.key) > 0) has_changed_ = true;
  }

  void prepare_line() override {
    if (gangs_.empty() || !(std::exchange(has_news_, false) || next_lapse_ <= state_.now)) return;
    std::vector<Gang*> line = in_line();
    std::erase_if(line, [&](const Gang* gang) {
      const bool is_changing = state_.pods.changes().has(*gang->group);
      has_news_ = has_news_ || is_changing;
      return !gang->is_requested || gang->kept_until || is_changing || gang->group->is<Running>() ||
             gang->group->is<AtPermit>();
    });
    for (Gang* gang : line) gang->group->grant = grant_of(status_of(*gang));
    // The nodes are likeliest to be of a request that has been granted.
    std::ranges::stable_sort(line, {}, [](const Gang* gang) {
      return std::pair(gang->group->grant != Group::Grant::kGiven,
                       gang->group->grant == Group::Grant::kWithheld);
    });
    std::vector<ArrivalsClaim> claims;
    claims.reserve(line.size());
    for (Gang* gang : line) claims.push_back(claim_of(*gang));
    hold_arrivals(context_, claims);
    holders_.clear();
    next_lapse_ = Time::max();
    for (size_t i = 0; i < line.size(); ++i) {
      Gang& gang = *line[i];
      if (claims[i].seats > 0) holders_.push_back(gang.group->key);
      if (claims[i].seats > gang.most_seats) gang.lapses_at = state_.now + kLongestStandstill;
      gang.most_seats = std::max(gang.most_seats, claims[i].seats);
      next_lapse_ = std::min(next_lapse_, gang.lapses_at);
    }
    state_.timers.set(&next_lapse_, nullptr,
                      next_lapse_ == Time::max() ? std::nullopt : std::optional(next_lapse_));
  }

  void finish_cycle() override {
    if (!state_.options.provisioning) return;
    choose();
    std::set<std::string> held;
    for (const Hold* hold : state_.holds.all()) {
      state_.cluster.work().add(2 * std::ssize(hold->placeholders));
      for (const TrackedPod& seat : hold->placeholders) {
        if (hold->kind != &kSearchHold) held.insert(state_.pods.node_name(seat));
      }
    }
    if (!std::exchange(has_changed_, false) && demand_ && held == demand_->held_nodes) return;
    NodeDemand demand{.held_nodes = std::move(held)};
    for (const auto& [key, gang] : gangs_) {
      if (gang.is_requested) demand.requests.push_back(gang.request);
    }
    if (demand_ && *demand_ == demand) return;
    context_.plan.node_demand = demand_ = std::make_shared<const NodeDemand>(std::move(demand));
  }

  std::vector<const HoldKind*> hold_kinds() const override { return {&kArrivalsHold}; }

 private:
  struct Gang {
    Group* group = nullptr;
    NodeRequest request;
    bool is_requested = false;
    std::optional<Time> kept_until;  // Set while it lacks a member.
    std::string told;

    Time since = Time::max();      // Nodes that were made from then on are for it.
    Time lapsed_at = Time::min();  // When it last had to let go of them.
    size_t most_seats = 0;
    Time lapses_at = Time::max();
  };
  using Tallies = absl::flat_hash_map<const Queue*, QuotaTally>;

  std::vector<Gang*> in_line() {
    std::vector<Gang*> line;
    line.reserve(gangs_.size());
    for (auto& [key, gang] : gangs_) line.push_back(&gang);
    state_.cluster.work().add(10 * std::ssize(line));
    std::ranges::sort(line, ByQueueKey(), &Gang::group);
    return line;
  }

  bool awaits_a_member(Group& group) {
    const auto found = gangs_.find(group.key);
    if (found == gangs_.end() || !found->second.is_requested || !group.admission.wait ||
        group.admission.wait->reason != WaitReason::kWaitingForMembers)
      return false;
    const Time until = found->second.kept_until.value_or(state_.now + kIncompleteGrace);
    found->second.kept_until = until;
    if (until > state_.now) state_.timers.set(&gangs_, &group, until);
    return until > state_.now;
  }

  const RequestStatus* status_of(const Gang& gang) const {
    const auto found = statuses_.find(gang.request.id);
    return found == statuses_.end() ? nullptr : &found->second;
  }

  // Room that is held for others is none.
  static bool lacks_room(const Gang& gang) {
    if (gang.kept_until) return true;
    if (!gang.group->is<Unschedulable>()) return gang.is_requested && gang.group->is<Queued>();
    const Diagnosis& why = gang.group->equivalence_class->last_failure.why;
    const auto* held = why.find<cause::HeldFor>();
    return held == nullptr ? why.reason == WaitReason::kUnschedulable
                           : gang.is_requested || held->kind != kSearchHold.name;
  }

  static bool is_within_limits(const Group& group, Tallies& asked) {
    for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent) {
      for (const auto& [key, limit] : queue->limits) {
        const auto need = static_cast<double>(amount_in(group.need, key));
        if (need > 0 && queue->used[key] + asked[queue][key] + need > limit) return false;
      }
    }
    return true;
  }

  // A request that has been made keeps its place, also before gangs that are earlier in line.
  void choose() {
    std::erase_if(gangs_, [&](const auto& entry) {
      Group& group = *entry.second.group;
      if (!group.is<Running>()) return false;
      withdraw(group);
      has_changed_ = true;
      return true;
    });
    std::vector<Gang*> line = in_line();
    std::stable_partition(line.begin(), line.end(), [](Gang* gang) { return gang->is_requested; });
    Tallies asked;
    size_t requests = 0;
    for (Gang* gang : line) {
      Group& group = *gang->group;
      const bool needs_nodes = lacks_room(*gang);
      const bool has_quota = gang->is_requested || is_within_limits(group, asked);
      const bool is_requested = needs_nodes && has_quota && requests < kMostRequests;
      if (std::exchange(gang->is_requested, is_requested) != is_requested) has_changed_ = true;
      if (is_requested) {
        ++requests;
        for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent)
          asked[queue].add(group.need);
        tell(*gang, diagnosis_of(status_of(*gang)));
      } else if (needs_nodes) {
        tell(*gang, has_quota ? Diagnosis(WaitReason::kWaitingForNodes,
                                          "Nodes are requested for it after those of other gangs")
                              : Diagnosis(WaitReason::kWaitingForQuota,
                                          "With the nodes that are requested for other gangs, it "
                                          "would exceed the limit of its queue"));
      } else if (!group.is<Queued>()) {
        withdraw(group);
        *gang = {&group, std::move(gang->request)};
      }
    }
  }

  void tell(Gang& gang, const Diagnosis& why) {
    Group& group = *gang.group;
    const std::string& text = why.find<cause::Remark>()->text;
    if (gang.told == text) return;
    gang.told = text;
    group.awaited_nodes = std::make_unique<Diagnosis>(why);
    // Its review brings its message up to date.
    state_.timers.set(this, &group, state_.now);
    if (!gang.is_requested || group.ready.empty()) return;
    const RequestStatus* status = status_of(gang);
    const bool is_bad = status != nullptr && status->state >= State::kExpired;
    context_.plan.notices.push_back(
        {is_bad ? Notice::Kind::kNodesNotProvided : Notice::Kind::kNodesRequested,
         ref_of(*group.ready.front()), "", text});
  }

  void withdraw(Group& group) {
    group.awaited_nodes.reset();
    Hold* hold = state_.holds.empty() ? nullptr : state_.holds.find(group, kArrivalsHold);
    if (hold == nullptr) return;
    state_.holds.drop(*hold);
    // Others may want the room, and no event says so.
    state_.timers.set(this, nullptr, state_.now);
  }

  ArrivalsClaim claim_of(Gang& gang) const {
    const RequestStatus* status = status_of(gang);
    if (status != nullptr) gang.since = std::min(gang.since, status->created);
    if (gang.lapses_at <= state_.now) {
      gang.lapsed_at = state_.now;
      gang.most_seats = 0;
      gang.lapses_at = Time::max();
    }
    const bool has_failed = status != nullptr && status->state == State::kFailed;
    // The autoscaler has counted on the room that was free already.
    const bool takes_any =
        grant_of(status) == Group::Grant::kGiven && status->created > gang.lapsed_at;
    return {gang.group, [&gang, has_failed, takes_any](const Node& node) {
              // The label is on those that the last leader held.
              const bool is_new =
                  node.created >= gang.since || node.labels.contains(marks::kManagedBy);
              if (is_new && !has_failed && node.created > gang.lapsed_at) return Arrival::kNew;
              return takes_any ? Arrival::kWasThere : Arrival::kNotForIt;
            }};
  }

  Context context_;
  ClusterState& state_;
  std::map<std::string, Gang> gangs_;              // Those that wait, by their key.
  std::map<std::string, RequestStatus> statuses_;  // By the request's id.
  std::vector<std::string> holders_;               // The keys of those that have got nodes.
  std::shared_ptr<const NodeDemand> demand_;
  Time next_lapse_ = Time::max();
  bool has_news_ = false;     // That bears on the holds.
  bool has_changed_ = false;  // A request has.
};

}  // namespace

std::unique_ptr<Action> make_provision(const Context& context) {
  return std::make_unique<Provision>(context);
}

}  // namespace platoon
