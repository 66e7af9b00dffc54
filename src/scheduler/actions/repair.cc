// Evicts the rest of a gang that has started and cannot be made whole again in time.

#include <fmt/format.h>

#include <map>

#include "scheduler/actions/clearing.h"
#include "scheduler/actions/held_room.h"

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

class Repair final : public Action {
 public:
  explicit Repair(const Context& context)
      : state_(context.state), index_(context.index), plan_(context.plan) {}

  void reconcile(Group& group) override {
    if (!group.membership) return;
    const Admission& admission = group.admission;
    const bool is_ours = std::ranges::any_of(group.pods, &TrackedPod::is_own);
    const bool is_short = is_ours && group.order.kind == QueueKey::Kind::kHalfBound;
    if (is_ours) lower_notes(group);
    const bool has_doubts = std::ranges::any_of(group.placed, [&](const TrackedPod* pod) {
      return !is_bound(pod) && (pod->was_in_doubt || group.history.is_broken);
    });
    group.history.is_broken =
        std::ranges::any_of(group.placed, is_bound) &&
        (is_short || (has_doubts && certain_members(group) < group.started_with));
    if (group.history.is_broken) return wait_for_members(group, has_doubts || !group.ready.empty());
    const auto mended = records_.broken.extract(group.key);
    if (mended && !mended.mapped().was_starting && !group.placed.empty())
      notify(Notice::Kind::kRepaired, group, "The gang is whole again");
    if (admission.missing == 0 && std::ranges::all_of(group.placed, is_bound))
      records_.rollbacks.erase(group.key);
  }

  // The pods of a node that has stopped answering are not lost yet, so this only warns.
  void observe_node(const NodeState* before, const Node& after) override {
    if (before == nullptr || !is_down(after) || is_down(before->node())) return;
    std::set<const Group*> warned;
    for (const Pod* pod : before->pods()) {
      const Group* group = tracked(*pod).group;
      if (group == nullptr || !group->membership || !tracked(*pod).is_own || warned.contains(group))
        continue;
      warned.insert(group);
      plan_.notices.push_back({Notice::Kind::kNodeNotReady, ref_of(tracked(*pod)), "",
                               "The node " + after.name + " of a member is not ready"});
    }
  }

  void forget(const Group& group) override {
    records_.broken.erase(group.key);
    records_.rollbacks.erase(group.key);
  }
  void report(Stats& stats) const override {
    stats.broken_gangs =
        static_cast<int>(std::ranges::count_if(records_.broken, [](const auto& entry) {
          return !entry.second.was_starting || entry.second.had_pending;
        }));
  }
  std::any save() const override { return records_; }
  void restore(const std::any& saved) override { records_ = std::any_cast<Records>(saved); }

 private:
  struct Breakage {
    Time since;
    bool was_starting = false;  // It was only short of its late members.
    bool had_pending = false;
    bool was_updating = false;
    bool is_left_alone = false;
    std::optional<Time> permit_due;  // Set once it is past its deadline and at permit.
  };

  // By the group's key.
  struct Records {
    std::map<std::string, Breakage> broken;
    std::map<std::string, int> rollbacks;
  };

  // Otherwise the next leader would take a gang that shrinks, and then grows again, for broken.
  void lower_notes(const Group& group) {
    if (group.history.whole_with == 0) return;
    for (TrackedPod* pod : group.placed) {
      if (pod->started_with <= group.started_with) continue;
      pod->started_with = group.started_with;
      plan_.notes.push_back({ref_of(*pod), pod->started_with});
    }
  }

  // When the grace period ends of a member that is still terminating. Its controller may make no
  // replacement until it has gone, which on a dead node it never does.
  std::optional<Time> stuck_since(const Group& group) const {
    std::optional<Time> since;
    for (const TrackedPod* pod : state_.pods.leavers_of(group))
      since = earliest(since, pod->leaves_by);
    return since;
  }

  // Its first pods have started so that an autoscaler sees the others. Once there are enough nodes
  // it must get them or let go, or several such gangs would wait for each other's.
  bool awaits_more_nodes(const Group& group) {
    if (!group.admission.is_starting || !group.membership->is_inferred || group.ready.empty())
      return false;
    if (group.admission.wait || group.is<AtPermit>()) return false;
    Transaction transaction(state_);
    Attempt attempt(transaction, index_, group);
    return !fits_when_empty(state_, attempt);
  }

  void wait_for_members(Group& group, bool has_pending) {
    const Time now = state_.now;
    Breakage& breakage =
        records_.broken.try_emplace(group.key, Breakage{now, group.admission.is_starting})
            .first->second;
    // The clock starts anew when there is a member to place, and when an update seems to be over.
    if ((has_pending && !breakage.had_pending) ||
        (breakage.was_updating && !group.admission.is_updating))
      breakage.since = now;
    breakage.was_updating = group.admission.is_updating;
    breakage.had_pending = has_pending;
    const Time deadline = breakage.since + group.profile->repair_timeout;
    if (now < deadline) return state_.timers.set(this, &group, deadline);

    const std::optional<Time> lost_at = has_pending ? std::nullopt : stuck_since(group);
    if (lost_at && now < *lost_at + group.profile->repair_timeout)
      return state_.timers.set(this, &group, *lost_at + group.profile->repair_timeout);

    if (group.admission.is_starting && group.ready.empty() && !lost_at) return;
    if (awaits_more_nodes(group)) {
      breakage.since = now;
      return state_.timers.set(
          this, &group,
          now + std::max(group.profile->repair_timeout, Duration(std::chrono::seconds(1))));
    }

    const bool is_over_budget = !state_.budgets.lets_all_go(group.placed);
    // No event tells a gang that a budget allows more.
    if (is_over_budget) state_.timers.set(this, &group, now + kFirstPause);
    const char* obstacle = !has_pending && !lost_at  ? "no member is pending"
                           : !has_controllers(group) ? "no controller would make its pods again"
                           : !group.admission.may_roll_back ? "it opts out of rollbacks"
                           : group.admission.is_updating    ? "a rolling update is under way"
                           : !state_.options.policy.evicts  ? "evictions are switched off"
                           : is_over_budget ? "a disruption budget would not let all of them go"
                                            : nullptr;
    if (group.is<AtPermit>() && !breakage.permit_due) breakage.permit_due = now + kFirstPause;
    if (obstacle != nullptr) {
      if (breakage.is_left_alone) return;
      breakage.is_left_alone = true;
      notify(Notice::Kind::kLeftShort, group,
             fmt::format("The gang has {} of {} members, and is left so because {}",
                         certain_members(group), group.admission.minimum, obstacle));
    } else if (state_.holds.find(group, kVictimsHold) != nullptr) {
      // Its victims are on their way out, so it will be whole soon.
      state_.timers.set(this, &group, now + kFirstPause);
    } else if (group.is<AtPermit>() && breakage.permit_due > now) {
      // It may have evicted for the seats that it has, so their claims get a moment.
      state_.timers.set(this, &group, breakage.permit_due);
    } else {
      roll_back(group, now - breakage.since);
    }
  }

  void roll_back(Group& group, Duration broken_for) {
    const std::string message = fmt::format(
        "The gang {} has had {} of {} members for {} s", group.name(), certain_members(group),
        group.admission.minimum, std::chrono::floor<std::chrono::seconds>(broken_for).count());
    notify(Notice::Kind::kRolledBack, group,
           message + ", so the others are evicted to start again together");
    state_.holds.drop_all(group);
    records_.broken.erase(group.key);
    group.history.is_broken = false;
    group.history.first_created = group.order.created;

    Diagnosis why(WaitReason::kWaitingForTurn, cause::RolledBack());
    if (const auto* before = std::get_if<BackingOff>(&group.state)) {
      if (const auto* error = before->why.find<cause::BindError>()) why.causes.emplace_back(*error);
    }
    const int doublings = std::min(records_.rollbacks[group.key]++, 10);
    const Time back_at =
        state_.now + std::min(kFirstPause * (int64_t{1} << doublings), kLongestPause);
    group.state = BackingOff{back_at, std::move(why)};
    state_.refusals.harden(group, back_at);
    const std::vector<const TrackedPod*> members(group.placed.begin(), group.placed.end());
    plan_.evictions.push_back(state_.evictions.start(
        members, {Eviction::Cause::kRollback, group.name(), message}, nullptr));
  }

  void notify(Notice::Kind kind, const Group& group, std::string message) {
    plan_.notices.push_back({kind, ref_of(*group.placed.front()), "", std::move(message)});
  }

  ClusterState& state_;
  Index& index_;
  Plan& plan_;
  Records records_;
};

}  // namespace

std::unique_ptr<Action> make_repair(const Context& context) {
  return std::make_unique<Repair>(context);
}

}  // namespace platoon
