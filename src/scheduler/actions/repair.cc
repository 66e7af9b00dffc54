#include "scheduler/actions/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/diagnosis/reporter.h"

namespace platoon {
namespace {

constexpr Duration kFirstPause = std::chrono::seconds(30);
constexpr Duration kLongestPause = std::chrono::minutes(30);

bool is_bound(const TrackedPod* pod) { return pod->stage == Stage::kBound; }

bool has_controllers(const Group& group) {
  return std::ranges::all_of(group.placed,
                             [](const TrackedPod* pod) { return pod->controller.has_value(); });
}

// Those that are known to be bound, or have succeeded.
int certain_members(const Group& group) {
  return group.admission.started -
         static_cast<int>(std::ssize(group.placed) - std::ranges::count_if(group.placed, is_bound));
}

}  // namespace

void Healer::notify(Notice::Kind kind, const Group& group, std::string message) {
  plan_.notices.push_back({kind, ref_of(*group.placed.front()), "", std::move(message)});
}

std::optional<Time> Healer::keep_seats(Group& group, bool is_short, Time now) {
  const std::vector<Vacancy> vacancies = std::exchange(group.vacancies, {});
  if (is_short && has_controllers(group) && !vacancies.empty() &&
      !holds_.has(group, Hold::Kind::kVictims)) {
    for (const Vacancy& vacancy : vacancies) {
      const NodeId node = cluster_.find(vacancy.node);
      if (node != kNoNode && cluster_.exists(node))
        holds_.add(group, Hold::Kind::kSeats, vacancy.pod, node);
    }
    group.seats_until = now + group.profile->repair_timeout;
  }
  if (!holds_.has(group, Hold::Kind::kSeats)) return std::nullopt;
  if (is_short && now < group.seats_until) return group.seats_until;
  holds_.drop(group);
  return std::nullopt;
}

std::optional<Time> Healer::tend(Group& group, Time now) {
  const Admission& admission = group.admission;
  const bool is_ours = std::ranges::any_of(group.pods, &TrackedPod::is_own);
  const bool is_short = is_ours && !group.placed.empty() &&
                        (admission.missing > 0 || admission.started < admission.minimum);
  const std::optional<Time> seats_until = keep_seats(group, is_short, now);

  const bool has_doubts = std::ranges::any_of(group.placed, [&](const TrackedPod* pod) {
    return !is_bound(pod) && (pod->was_in_doubt || group.broken_since);
  });
  const bool is_broken = std::ranges::any_of(group.placed, is_bound) &&
                         (is_short || (has_doubts && certain_members(group) < admission.minimum));
  const bool has_pending = has_doubts || !group.ready.empty();
  is_broken ? void(broken_.insert(&group)) : forget(group);
  if (!is_broken) {
    if (group.broken_since && !group.placed.empty())
      notify(Notice::Kind::kRepaired, group, "The gang is whole again");
    if (admission.missing == 0 && std::ranges::all_of(group.placed, is_bound)) group.rollbacks = 0;
    group.broken_since.reset();
    group.is_left_alone = false;
    return seats_until;
  }
  // The clock starts anew when there is a member to place.
  if (!group.broken_since || (has_pending && !group.had_pending)) group.broken_since = now;
  group.had_pending = has_pending;
  const Time deadline = *group.broken_since + group.profile->repair_timeout;
  if (now < deadline) return earliest(seats_until, deadline);

  const char* obstacle = !has_pending                  ? "no member is pending"
                         : !has_controllers(group)     ? "no controller would make its pods again"
                         : !admission.may_roll_back    ? "it opts out of rollbacks"
                         : !pod_cache_.policy().evicts ? "evictions are switched off"
                                                       : nullptr;
  // Its victims are on their way out, so it will be whole soon.
  if (obstacle == nullptr && holds_.has(group, Hold::Kind::kVictims)) return now + kFirstPause;
  if (obstacle == nullptr) {
    roll_back(group, now);
  } else if (!std::exchange(group.is_left_alone, true)) {
    notify(Notice::Kind::kLeftShort, group,
           fmt::format("The gang has {} of {} members, and is left so because {}",
                       certain_members(group), admission.minimum, obstacle));
  }
  return seats_until;
}

void Healer::roll_back(Group& group, Time now) {
  const std::string cause =
      fmt::format("The gang {} has had {} of {} members for {} s", group.name(),
                  certain_members(group), group.admission.minimum,
                  std::chrono::floor<std::chrono::seconds>(now - *group.broken_since).count());
  notify(Notice::Kind::kRolledBack, group,
         cause + ", so the others are evicted to start again together");
  const std::vector<const TrackedPod*> members(group.placed.begin(), group.placed.end());
  holds_.drop(group);
  group.broken_since.reset();
  group.first_created = group.turn.created;
  group.retry_at =
      now + std::min(kFirstPause * (int64_t{1} << std::min(group.rollbacks++, 10)), kLongestPause);
  group.setback = {WaitReason::kWaitingForTurn,
                   "The gang was rolled back, and will be tried again" +
                       (group.setback ? ". " + group.setback->message : "")};
  plan_.evictions.push_back(
      pod_cache_.evict(members, {Eviction::Cause::kRollback, group.name(), cause}));
}

void Healer::warn_of(const NodeState& node) {
  std::map<std::string, const Group*> gangs;
  for (const Pod* pod : node.pods()) {
    const Group* group = tracked(*pod).group;
    if (group != nullptr && group->membership && tracked(*pod).is_own &&
        gangs.emplace(group->key, group).second) {
      plan_.notices.push_back({Notice::Kind::kNodeNotReady, ref_of(tracked(*pod)), "",
                               "The node " + node.node().name + " of a member is not ready"});
    }
  }
}

}  // namespace platoon
