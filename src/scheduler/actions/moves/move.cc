// Starts a group by moving jobs that have opted in to other nodes.

#include "scheduler/actions/moves/move.h"

#include <cmath>
#include <map>
#include <set>

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/lost_work.h"
#include "scheduler/actions/moves/move_search.h"
#include "scheduler/actions/reservation.h"

namespace platoon {
namespace {

constexpr Duration kLeastLookPause = std::chrono::seconds(60);
constexpr Duration kLongestLookPause = std::chrono::minutes(30);
constexpr int kLooksPerWait = 8;
// Unlike a job that is moved, one that is preempted has to wait for room again.
constexpr double kVictimWaitSeconds = 3600;

GpuAmount gpus_needed(const Cluster& cluster, const Group& group) {
  GpuAmount gpus;
  for (const Pod* pod : next_pods(group)) gpus += cluster.gpus_of(*pod);
  return gpus;
}

// Moves make no room, they only gather it.
bool could_move(const Context& context, const Group& group) {
  if (!has_movable_jobs(context) || group.admission.missing == 0 ||
      group.profile->preemption == nullptr || !group.may_preempt())
    return false;
  const GpuUsage& usage = context.state.cluster.gpu_usage();
  return gpus_needed(context.state.cluster, group) <= usage.gpus - usage.allocated &&
         !context.queues.why_not(group, group.need);
}

// As in Preempt, a gang's minimum shows only once its members are back.
bool is_settled(const Context& context, const Group& group) {
  const ClusterState& state = context.state;
  const auto has_node = [&](const TrackedPod* pod) { return state.cluster.exists(pod->node); };
  return state.holds.find(group, kMovedHold) == nullptr &&
         std::ranges::all_of(group.placed, has_node) &&
         (!group.placed.empty() || state.pods.leavers_of(group).empty()) &&
         reservation_crowded_by(context, group) == nullptr;
}

// Those whose going gives a member a seat.
void remove_leavers(const ClusterState& state, const Clearing& taker) {
  const auto is_leaving = [&](const TrackedPod& pod) {
    return pod.terminating && !is_stuck(pod, state.now);
  };
  Pods leaving;
  state.cluster.work().add(5 * std::ssize(state.pods.vacating()));
  for (const auto& [id, count] : state.pods.vacating()) {
    const NodeState& node = state.cluster.state(id);
    const auto gains = [&](const Role& role) {
      return has_resources_without(role.ranking->evaluator(), node, is_leaving);
    };
    if (std::ranges::none_of(taker.roles(), gains)) continue;
    for (const Pod* pod : node.pods()) {
      if (is_leaving(tracked(*pod))) leaving.push_back(&tracked(*pod));
    }
  }
  std::ranges::sort(leaving, Group::ByName());
  for (const TrackedPod* pod : leaving) taker.attempt().transaction().remove(*pod);
}

// Nothing unless stated run times alone let the group fit.
std::optional<Duration> known_wait(const Context& context, Attempt& attempt) {
  const Reservation none;
  const std::optional<ReservationPlan> plan =
      ReservationPlanner(context, attempt, none, true, ReservationPlanner::Ends::kStated).plan();
  return plan ? std::optional(plan->start - context.state.now) : std::nullopt;
}

double seconds_in(Duration span) { return std::chrono::duration<double>(span).count(); }

// The wait so far and the movers' unsaved work both grow, each by its GPUs.
Blocked wait_for_worth(const ClusterState& state, const Group& group, const Moves& moves,
                       double lack, double gain, Blocked blocked) {
  std::set<std::string> jobs;
  for (const TrackedPod* pod : pods_in(moves.movers)) {
    jobs.insert(title_of(*pod));
    gain -= LostWork::weight_of(LostWork::gpus_of(state.cluster, *pod));
  }
  Duration pause = std::clamp((state.now - group.complete_since) / kLooksPerWait, kLeastLookPause,
                              kLongestLookPause);
  if (gain > 0 && lack / gain < seconds_in(pause))
    pause = std::chrono::seconds(std::llround(std::ceil(lack / gain)) + 1);
  blocked.why.causes.emplace_back(
      cause::NoMove{cause::NoMove::Kind::kTooDear, {jobs.begin(), jobs.end()}});
  blocked.wake.time = earliest(blocked.wake.time, state.now + pause);
  blocked.wake.checkpoints = true;
  return blocked;
}

HoldRoom carry_out(const ClusterState& state, const Group& group, Moves moves) {
  std::ranges::sort(moves.seats, {}, [](const Assignment& seat) { return seat.member.order; });
  const cause::AwaitingVictims why = awaiting(state, moves.seats, pods_in(moves.movers));
  return {.kind = &kVictimsHold,
          .seats = pods_on_nodes(moves.seats),
          .victims = pods_in(moves.movers),
          .new_seats = std::move(moves.new_seats),
          .eviction = {Eviction::Cause::kMove, group.title(),
                       "Moved to make room for " + group.title()},
          .nominates = true,
          .meanwhile = {{WaitReason::kWaitingForPermit, why},
                        {.any_departure = true, .time = state.now + kLeavingMargin}}};
}

// The moves may lose as much work as the wait is worth, and `credit` besides.
std::variant<HoldRoom, Blocked> plan_moves(const Context& context, Attempt& attempt,
                                           double credit) {
  const ClusterState& state = context.state;
  const Group& group = attempt.group();
  Blocked blocked;
  if (!could_move(context, group) || !is_settled(context, group)) return blocked;
  const Movables movables(context, group, blocked.wake);
  const auto refuse = [&](const std::optional<cause::NoMove>& why) {
    if (why) blocked.why.causes.emplace_back(*why);
    return blocked;
  };
  if (movables.all().empty()) return refuse(movables.obstacle());

  const Transaction::Scope scope(attempt.transaction());
  // Unlike the turn's own attempt, this one never pauses.
  Attempt own(attempt.transaction(), context.index, group);
  const Clearing taker(own, context.queues);
  remove_leavers(state, taker);
  if (taker.seats_without({})) return blocked;

  const double weight =
      LostWork::weight_of(static_cast<double>(gpus_needed(state.cluster, group).millis()));
  std::optional<Duration> known;
  double worth = HUGE_VAL;
  MoveSearchResult result = search_moves(context, taker, movables, [&] {
    if (state.options.policy.moves_at_any_cost) return worth;
    known = known_wait(context, own);
    const Duration wait = std::max(known.value_or(state.now - group.complete_since), Duration());
    return worth = credit + weight * seconds_in(wait);
  });
  if (result.plan && !result.plan->movers.empty())
    return carry_out(state, group, *std::move(result.plan));
  if (!result.too_dear)
    return refuse(result.hit_limit ? cause::NoMove{cause::NoMove::Kind::kSearchLimit}
                                   : movables.obstacle());
  return wait_for_worth(state, group, *result.too_dear, result.too_dear->cost.real - worth,
                        known ? 0 : weight, blocked);
}

// Preempt has found no victims. From the next turn on it keeps the room that the moves make.
class Move final : public Action {
 public:
  explicit Move(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& /*earlier*/) override {
    const Group& group = attempt.group();
    Blocked blocked;
    blocked.wake.departures = [this](const Group& first) { return could_move(context_, first); };
    if (!could_move(context_, group)) return blocked;
    if (const Time time = std::max(next_for_any_, next_for_[group.key]); time > state_.now) {
      blocked.wake.time = time;
      return blocked;
    }
    const int64_t before = state_.cluster.work().done();
    std::variant<HoldRoom, Blocked> result = plan_moves(context_, attempt, 0);
    if (auto* room = std::get_if<HoldRoom>(&result)) return std::move(*room);
    rest(group, state_.cluster.work().done() - before);
    blocked.add(std::get<Blocked>(std::move(result)));
    return blocked;
  }

  void forget(const Group& group) override {
    if (!next_for_.empty()) next_for_.erase(group.key);
  }

 private:
  // Live, searches in vain get a tenth of the time, and those of one job a thousandth.
  void rest(const Group& group, int64_t work) {
    const std::chrono::milliseconds took(work / Work::kPerMillisecond);
    if (!state_.pods.objects().is_live()) return;
    next_for_any_ = state_.now + 10 * took;
    next_for_[group.key] = state_.now + 1000 * took;
  }

  Context context_;
  ClusterState& state_;
  Time next_for_any_;
  std::map<std::string, Time> next_for_;  // By the group's key.
};

}  // namespace

std::optional<HoldRoom> moves_in_place_of(const Context& context, Attempt& attempt,
                                          std::span<const TrackedPod* const> victims) {
  if (victims.empty() || !could_move(context, attempt.group())) return std::nullopt;
  LostWork lost(context.state, nullptr);
  double credit = 0;
  for (const TrackedPod* pod : victims) {
    const double gpus = LostWork::gpus_of(context.state.cluster, *pod);
    credit += lost.real(*pod, gpus) + LostWork::weight_of(gpus) * kVictimWaitSeconds;
  }
  std::variant<HoldRoom, Blocked> result = plan_moves(context, attempt, credit);
  auto* room = std::get_if<HoldRoom>(&result);
  return room == nullptr ? std::nullopt : std::optional(std::move(*room));
}

std::unique_ptr<Action> make_move(const Context& context) {
  return std::make_unique<Move>(context);
}

}  // namespace platoon
