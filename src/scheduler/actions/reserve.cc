#include "scheduler/actions/reserve.h"

#include <algorithm>

namespace platoon {
namespace {

// Planning looks at every pod, so a reservation moves no more often than this.
constexpr Duration kReplanPause = std::chrono::seconds(60);

Time entitled_at(const Group& group) {
  return std::max(group.complete_since, group.lapsed_at) + group.profile->reserve_after;
}

}  // namespace

Group* Reserver::owner() const {
  for (const auto& [key, hold] : holds_.all()) {
    if (hold.kind == Hold::Kind::kReservation) return hold.owner;
  }
  return nullptr;
}

bool Reserver::may_move(Time now) const {
  return now >= planned_at_ + kReplanPause || blockers_.empty();
}

bool Reserver::is_entitled(const Group& group, Time now) {
  return group.profile->reserve_after > Duration::zero() &&
         group.turn.kind == QueueKey::Kind::kMinimum && entitled_at(group) <= now;
}

Outlook Reserver::outlook_of(const std::vector<std::string>& blockers, Time now) const {
  Outlook outlook;
  for (const std::string& uid : blockers) {
    const TrackedPod* pod = pod_cache_.find(uid);
    if (pod != nullptr && pod->node != kNoNode) outlook.add(*pod, cluster_, now);
  }
  return outlook;
}

void Reserver::lapse(Group& group, Time now) {
  for (const std::string& uid : blockers_) {
    if (TrackedPod* pod = pod_cache_.find(uid)) pod->seems_endless = true;
  }
  group.lapsed_at = now;
  holds_.drop(group);
}

std::optional<Time> Reserver::consider(Group& group, Attempt& attempt, Time now) {
  const Profile& profile = *group.profile;
  Group* const holder = owner();
  if (holder == &group && progress_at_ + profile.reservation_lapse <= now) lapse(group, now);
  if (!is_entitled(group, now)) {
    const bool will_be = profile.reserve_after > Duration::zero() && entitled_at(group) > now;
    return will_be ? std::optional(entitled_at(group)) : std::nullopt;
  }
  const bool is_holder = holder == &group;
  if (holder != nullptr && !is_holder &&
      (group.account != holder->account || group.priority() <= holder->priority()))
    return std::nullopt;
  if (is_holder && !may_move(now)) return progress_at_ + profile.reservation_lapse;

  const Holds::Lift outranked(
      holds_, holder == nullptr || is_holder ? std::vector<Group*>() : std::vector{holder});
  std::optional<Reservation> plan = plan_reservation(cluster_, attempt, queues_, now);
  if (!plan) {
    if (is_holder) holds_.drop(group);
    return std::nullopt;
  }
  planned_at_ = now;
  const Outlook outlook = outlook_of(plan->blockers, now);
  // Without blockers it would have started, so something else has come in its way.
  if (!is_holder || blockers_.empty() || outlook < outlook_of(blockers_, now)) {
    if (holder != nullptr && !is_holder) holds_.drop(*holder);
    holds_.set(group, Hold::Kind::kReservation, plan->seats);
    blockers_ = std::move(plan->blockers);
    not_before_ = outlook.last_declared_end;
    progress_at_ = now;
  }
  return progress_at_ + profile.reservation_lapse;
}

void Reserver::note_departures(const absl::flat_hash_set<NodeId>& nodes, Time now) {
  const Group* holder = owner();
  if (holder == nullptr || !holds_.of(*holder)->has_any_of(nodes)) return;
  const auto is_gone = [&](const std::string& uid) {
    const TrackedPod* pod = pod_cache_.find(uid);
    return pod == nullptr || pod->node == kNoNode;
  };
  if (std::erase_if(blockers_, is_gone) == 0) return;
  progress_at_ = now;
  not_before_ = outlook_of(blockers_, now).last_declared_end;
}

bool Reserver::can_backfill(const Group& group, Time now) const {
  // The owner must be able to evict a pod that accepts it.
  const Group* holder = owner();
  const bool can_evict =
      holder != nullptr && holder->profile->preemption != nullptr && pod_cache_.policy().evicts;
  return std::ranges::all_of(group.ready, [&](const TrackedPod* pod) {
    return (pod->accepts_eviction && can_evict &&
            holder->profile->preemption->may_evict(*pod, true)) ||
           (pod->runtime && now + *pod->runtime <= not_before_);
  });
}

}  // namespace platoon
