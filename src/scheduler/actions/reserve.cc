// Keeps the one reservation, which goes to the first group in line that has waited too long.

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/reservation.h"

namespace platoon {
namespace {

// Planning looks at every pod, so a reservation moves no more often than this.
constexpr Duration kReplanPause = std::chrono::seconds(60);

class Reserve final : public Action {
 public:
  explicit Reserve(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    const Group& group = attempt.group();
    const Profile& profile = *group.profile;
    const Time now = state_.now;
    if (earlier.why.reason == WaitReason::kWaitingForQuota ||
        profile.reserve_after == Duration::zero() || group.order.kind != QueueKey::Kind::kMinimum)
      return Blocked();
    Hold* const held = the_reservation(state_.holds);
    const bool is_holder = held != nullptr && held->owner == &group;
    if (is_holder && records_.progress_at + profile.reservation_lapse <= now) lapse(group);
    const auto lapsed = records_.lapsed_at.find(group.key);
    const Time entitled_at =
        std::max(group.complete_since,
                 lapsed == records_.lapsed_at.end() ? Time::min() : lapsed->second) +
        profile.reserve_after;
    if (entitled_at > now) return Blocked{.wake = {.holds = true, .time = entitled_at}};
    if (held != nullptr && !is_holder &&
        (group.queue != held->owner->queue || group.priority() <= held->owner->priority()))
      return Blocked{.wake = {.holds = true}};

    HoldRoom room{.kind = &kReservationHold};
    if (is_holder) {
      for (const TrackedPod& pod : held->placeholders) room.seats.push_back({&pod, pod.node});
      room.span = held->span;
    }
    if (!is_holder || may_move()) {
      if (held != nullptr) attempt.transaction().lift(*held);
      std::optional<Reservation> plan =
          plan_reservation(state_.cluster, attempt, context_.queues, now);
      if (!plan) return Blocked{.wake = {.holds = true}};
      records_.planned_at = now;
      const Outlook outlook = outlook_of(plan->blockers);
      // Without blockers it would have started, so something else has come in its way.
      if (!is_holder || records_.blockers.empty() || outlook < outlook_of(records_.blockers)) {
        if (held != nullptr && !is_holder) room.displaced = {held};
        room.seats = pods_on_nodes(plan->seats);
        room.span.from = outlook.last_declared_end;
        records_.blockers = std::move(plan->blockers);
        records_.progress_at = now;
      }
    }
    room.retries = !is_holder && state_.pods.has_pods_that_accept_eviction();
    room.meanwhile.why.causes.emplace_back(cause::Reserved{std::max(room.span.from, now)});
    room.meanwhile.wake.time = records_.progress_at + profile.reservation_lapse;
    return room;
  }

  void observe_relief(const NodeSet& nodes) override {
    Hold* const held = the_reservation(state_.holds);
    if (held == nullptr) return;
    const auto is_gone = [&](const std::string& uid) {
      const TrackedPod* pod = state_.pods.find(uid);
      return pod == nullptr || pod->node == kNoNode;
    };
    if (held->has_any_of(nodes) && std::erase_if(records_.blockers, is_gone) > 0) {
      records_.progress_at = state_.now;
      held->span.from = outlook_of(records_.blockers).last_declared_end;
    }
    if (may_move() && records_.planned_at < state_.now && held->owner->is<Unschedulable>())
      context_.backlog.push(*held->owner);
  }

  void forget(const Group& group) override { records_.lapsed_at.erase(group.key); }
  std::vector<const HoldKind*> hold_kinds() const override { return {&kReservationHold}; }
  std::any save() const override { return records_; }
  void restore(const std::any& saved) override { records_ = std::any_cast<Records>(saved); }

 private:
  struct Records {
    std::vector<std::string> blockers;
    Time progress_at;
    Time planned_at;
    std::map<std::string, Time> lapsed_at;  // By the group's key.
  };

  bool may_move() const {
    return state_.now >= records_.planned_at + kReplanPause || records_.blockers.empty();
  }

  Outlook outlook_of(const std::vector<std::string>& blockers) const {
    Outlook outlook;
    for (const std::string& uid : blockers) {
      const TrackedPod* pod = state_.pods.find(uid);
      if (pod != nullptr && pod->node != kNoNode) outlook.add(*pod, state_.cluster, state_.now);
    }
    return outlook;
  }

  void lapse(const Group& group) {
    for (const std::string& uid : records_.blockers) {
      if (TrackedPod* pod = state_.pods.find(uid)) pod->seems_endless = true;
    }
    records_.lapsed_at[group.key] = state_.now;
  }

  Context context_;
  ClusterState& state_;
  Records records_;
};

}  // namespace

std::unique_ptr<Action> make_reserve(const Context& context) {
  return std::make_unique<Reserve>(context);
}

}  // namespace platoon
