// Holds room for groups that have waited too long, so that smaller ones cannot take it for ever.

#include <fmt/format.h>

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/idle_budget.h"
#include "scheduler/actions/patience.h"
#include "scheduler/actions/reservation.h"
#include "scheduler/actions/victim_search.h"
#include "scheduler/diagnosis/wording.h"

namespace platoon {
namespace {

using Refusal = cause::CannotReserve;

// Planning looks at every pod, so a job plans again only after a part of its wait so far.
constexpr Duration kLeastPlanPause = std::chrono::seconds(60);
constexpr Duration kLongestPlanPause = std::chrono::minutes(30);
constexpr int kPausesPerWait = 8;

// Each further one would hold room for longer, and gain less.
constexpr int kMostPerQueue = 4;
// A job may expect to idle this part of the budget, or of the GPU time that it has waited for.
constexpr double kPartOfBudget = 0.5;
constexpr double kPartOfWait = 0.25;
// A move wastes the room that has come free, so it must cut the expected wait to this part.
constexpr double kPartAfterMove = 0.75;

// Of a job of one shape, without rules about other pods.
struct Size {
  const Queue* queue;
  int32_t priority;
  bool may_preempt;
  int members;
  int level;
  Time complete_since;
  std::shared_ptr<const ShapeEvaluator> shape;

  // Whether the other is the same job but for asking more of some resources than GPUs, and has
  // waited no longer. It then gets no reservation if this one does not.
  bool is_at_most(const Size& other) const {
    const auto is_covered = [&](const Request& need) {
      return amount_of(other.shape->shape().demand.requests, need.name) >= need.amount;
    };
    return queue == other.queue && priority == other.priority && may_preempt == other.may_preempt &&
           members == other.members && level == other.level &&
           complete_since <= other.complete_since &&
           &shape->admitted() == &other.shape->admitted() &&
           shape->shape().gpu_amount == other.shape->shape().gpu_amount &&
           std::ranges::all_of(shape->shape().requests, is_covered);
  }
};

class Reserve final : public Action {
 public:
  explicit Reserve(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    const Group& group = attempt.group();
    if (group.profile->reserve_after == Duration::zero() ||
        group.order.kind != QueueKey::Kind::kMinimum ||
        state_.holds.find(group, kKeptHold) != nullptr ||
        state_.holds.find(group, kMovedHold) != nullptr)
      return Blocked();
    const Hold* held = state_.holds.find(group, kReservationHold);
    if (held == nullptr) {
      if (const EquivalenceClass* same = context_.backlog.class_ahead_of(group, attempt.members()))
        return refuse_like(*same);
    }
    const std::optional<Time> from = may_ask_from(group, earlier.why);
    if (!from || *from > state_.now) return Blocked{.wake = {.time = from}};

    if (reservation_crowded_by(context_, group) != nullptr) return Blocked();

    update_budget();
    Reservation& record = state_.reservations[group.key];
    if (held != nullptr && record.lapses_at <= state_.now) return lapse(group, record);
    if (held != nullptr && state_.now < record.plan_again_at) return keep(*held, record);
    if (!record.formed_at) {
      if (std::optional<Blocked> refused = refuse_at_once(group, record, earlier))
        return *std::move(refused);
    }
    return plan(attempt, held, record, earlier);
  }

  void observe_relief(const NodeSet& nodes) override {
    for (Hold* hold : state_.holds.all()) {
      if (hold->kind != &kReservationHold) continue;
      Reservation& record = state_.reservations[hold->owner->key];
      const auto is_gone = [&](const std::string& uid) {
        const TrackedPod* pod = state_.pods.find(uid);
        return pod == nullptr || pod->node == kNoNode;
      };
      if (std::erase_if(record.blockers, is_gone) > 0)
        note_progress(record, *hold->owner, hold->span.from);
      // Room that has come free elsewhere is worth a look before others take it.
      const Time soon = std::max(record.planned_at + kLeastPlanPause, state_.now);
      if (soon >= record.plan_again_at || record.blockers.empty() ||
          !has_room_elsewhere(*hold, nodes))
        continue;
      record.plan_again_at = soon;
      if (hold->owner->is<Unschedulable>()) context_.backlog.push(*hold->owner);
    }
  }

  void finish_cycle() override {
    std::erase_if(state_.reservations, [&](const auto& entry) {
      const auto group = state_.pods.groups().find(entry.first);
      if (group == state_.pods.groups().end()) return true;
      const bool waits = (*group)->template is<Unschedulable>() || (*group)->template is<Queued>();
      return !waits || (*group)->admission.missing == 0;
    });
    budget_.advance(state_.now);
    idle_gpus_ = idle_gpus();
    update_budget();
  }

  std::vector<const HoldKind*> hold_kinds() const override { return {&kReservationHold}; }
  void report(Stats& stats) const override {
    IdleBudget current = budget_;
    current.advance(state_.now);
    stats.idle_gpu_seconds = current.total();
    stats.idle_budget_gpu_seconds = current.left();
  }
  void remember(EngineMemory& memory) const override {
    IdleBudget current = budget_;
    current.advance(state_.now);
    memory.idle_gpu_seconds = static_cast<int64_t>(current.spent());
  }
  void recall(const EngineMemory& memory) override {
    budget_.set_spent(std::max(static_cast<double>(memory.idle_gpu_seconds), 0.0));
  }
  std::any save() const override { return std::pair(budget_, idle_gpus_); }
  void restore(const std::any& saved) override {
    std::tie(budget_, idle_gpus_) = std::any_cast<std::pair<IdleBudget, double>>(saved);
  }

 private:
  struct Refused {
    Size size;
    Time at;
    std::optional<Refusal> refusal;
  };

  // On a large cluster a plan is dear, so a refusal holds for larger jobs too for a moment.
  std::optional<Size> size_of(const Attempt& attempt) const {
    const Group& group = attempt.group();
    const Ranking* ranking = attempt.members().front().ranking;
    const GangSpec& whole = group.admission.whole;
    if (!is_large(state_) || !ranking->rules().constraints.empty() || !group.placed.empty() ||
        !whole.children.empty() || !whole.topology.slices.empty() || !whole.clique_key.empty() ||
        whole.topology_keys().size() > 1 || group.spares_overdue ||
        std::ranges::count(attempt.members(), ranking, &Member::ranking) !=
            std::ssize(attempt.members()))
      return std::nullopt;
    return Size{group.queue,
                group.priority(),
                group.may_preempt(),
                group.admission.missing,
                attempt.required_level(),
                group.complete_since,
                group.ready.front()->evaluator};
  }

  // A job that its queue's limit keeps out holds nodes that other queues could use, so it waits
  // longer. One whose plan is outsized is first in line at once.
  static std::optional<Time> may_ask_from(const Group& group, const Diagnosis& why) {
    if (why.find<cause::Outsized>() != nullptr) return Time::min();
    const Duration usual = group.profile->reserve_after;
    if (why.reason != WaitReason::kWaitingForQuota) return group.complete_since + usual;
    const auto* limit = why.find<cause::QueueLimit>();
    if (limit == nullptr || limit->needed > limit->limit) return std::nullopt;
    return group.complete_since + std::max(usual, kLongWait);
  }

  void update_budget() {
    budget_.advance(state_.now);
    budget_.set_rates(idle_gpus_, state_.cluster.gpu_usage().gpus.as_double(),
                      state_.options.policy.idle_budget);
  }

  double idle_gpus() const {
    absl::flat_hash_map<NodeId, GpuAmount> held;
    for (const Hold* hold : state_.holds.all()) {
      for (const TrackedPod& pod : hold->placeholders) {
        if (hold->kind == &kReservationHold) held[pod.node] += state_.cluster.gpus_of(pod);
      }
    }
    GpuAmount idle;
    for (const auto& [node, gpus] : held)
      idle += std::min(gpus, state_.cluster.unallocated_gpus(node));
    return idle.as_double();
  }

  // The hold's own nodes have none, since its placeholders are on them.
  bool has_room_elsewhere(const Hold& hold, const NodeSet& nodes) const {
    const ShapeEvaluator& evaluator = *hold.owner->ready.back()->evaluator;
    return std::any_of(nodes.begin(), nodes.end(), [&](NodeId node) {
      return state_.cluster.exists(node) && evaluator.room(state_.cluster.state(node)) > 0;
    });
  }

  static Blocked refuse(std::optional<Refusal> refusal, std::optional<Time> until) {
    Blocked blocked{.wake = {.holds = true, .time = until}};
    if (refusal) blocked.why.causes.emplace_back(*std::move(refusal));
    return blocked;
  }

  // Planning is dear, so of the jobs that need the same only the first in line does it.
  static Blocked refuse_like(const EquivalenceClass& same) {
    const auto* refusal = same.last_failure.why.find<Refusal>();
    Blocked blocked{.wake = {.holds = same.last_failure.wake.holds}};
    if (refusal != nullptr) blocked.why.causes.emplace_back(*refusal);
    return blocked;
  }

  // The jobs of its queue that must start before the group may reserve. Behind a start that is only
  // a guess nothing can backfill, so a further reservation would mostly idle.
  std::vector<std::string> holders_to_wait_for(const Group& group) const {
    std::vector<std::string> ahead;
    bool is_guess = false;
    for (const Hold* hold : state_.holds.all()) {
      if (hold->kind != &kReservationHold || hold->owner->queue != group.queue ||
          hold->owner == &group || precedes(context_, group, *hold->owner))
        continue;
      note_pass(state_, *hold->owner, group);
      ahead.push_back(hold->owner->title());
      for (const std::string& uid : state_.reservations.at(hold->owner->key).blockers) {
        const TrackedPod* pod = state_.pods.find(uid);
        is_guess = is_guess || (pod != nullptr && !has_stated_end(*pod, state_.now));
      }
    }
    if (!is_guess && std::ssize(ahead) < kMostPerQueue) ahead.clear();
    return ahead;
  }

  // The refusals that need no plan.
  std::optional<Blocked> refuse_at_once(const Group& group, const Reservation& record,
                                        const Blocked& earlier) const {
    if (const std::vector<std::string> ahead = holders_to_wait_for(group); !ahead.empty())
      return refuse(Refusal{Refusal::Kind::kBehindOthers, ahead}, std::nullopt);
    if (budget_.is_spent() && earlier.why.find<cause::Outsized>() == nullptr) {
      // The time moves while others idle, so the message does not name it.
      const std::optional<Time> refilled = budget_.refilled_at();
      return refuse(
          Refusal{Refusal::Kind::kBudgetSpent},
          refilled ? std::optional(std::max(*refilled, state_.now + kLeastPlanPause)) : refilled);
    }
    if (state_.now < record.plan_again_at) return refuse(record.refusal, record.plan_again_at);
    return std::nullopt;
  }

  std::optional<Refusal> over_share(const Group& group) const {
    // No guarantee helps a job that the nodes are too small for.
    if (!could_ever_start(state_.cluster, group)) return std::nullopt;
    const bool could_later =
        !has_waited_long(state_, group) && fits_share_alone(context_.queues, group, true);
    return Refusal{Refusal::Kind::kOverShare,
                   {group.queue->spec.name},
                   could_later ? std::optional(group.complete_since + kLongWait) : std::nullopt};
  }

  ActionResult plan(Attempt& attempt, const Hold* held, Reservation& record,
                    const Blocked& earlier) {
    const Group& group = attempt.group();
    const Time now = state_.now;
    // A job that has just lost its room takes none from other queues, or they could go in a circle.
    const bool passes_queues = has_waited_long(state_, group) && record.plan_again_at <= now;
    record.planned_at = now;
    record.plan_again_at = now + std::clamp((now - group.complete_since) / kPausesPerWait,
                                            kLeastPlanPause, kLongestPlanPause);
    std::erase_if(record.guests, [&](const auto& guest) { return !state_.pods.find(guest.first); });
    const auto give_up = [&](std::optional<Refusal> refusal) {
      record.formed_at.reset();
      record.refusal = refusal;
      return refuse(std::move(refusal), record.plan_again_at);
    };
    const auto* outsized = earlier.why.find<cause::Outsized>();
    if (held == nullptr && outsized == nullptr &&
        !fits_share_alone(context_.queues, group, has_waited_long(state_, group)))
      return give_up(over_share(group));

    const std::optional<Size> size =
        held == nullptr && outsized == nullptr ? size_of(attempt) : std::nullopt;
    std::erase_if(refused_, [&](const auto& one) { return one.at + kLeastPlanPause <= now; });
    const auto smaller = std::ranges::find_if(
        refused_, [&](const Refused& one) { return size && one.size.is_at_most(*size); });
    if (smaller != refused_.end()) return give_up(smaller->refusal);
    const auto give_up_for_all = [&](std::optional<Refusal> refusal) {
      if (size) refused_.push_back({*size, now, refusal});
      return give_up(std::move(refusal));
    };

    std::vector<Hold*> later = state_.holds.all();
    std::erase_if(later, [&](const Hold* hold) {
      return hold->kind != &kReservationHold || hold->is_lifted ||
             (hold->owner->queue != group.queue && !passes_queues) ||
             !precedes(context_, group, *hold->owner);
    });
    for (Hold* hold : later) attempt.transaction().lift(*hold);
    // A new choice would follow the youngest jobs from node to node.
    if (held == nullptr || held->span.from <= now || record.victims.empty())
      record.victims = victims_once_ripe(context_, attempt, earlier.why);
    ReservationPlanner planner(context_, attempt, record, has_waited_long(state_, group));
    std::optional<ReservationPlan> present = held != nullptr ? planner.review(*held) : std::nullopt;
    if (present && planner.meets_a_window(*present)) present.reset();
    if (!present && outsized == nullptr && !planner.has_share()) {
      const bool lacks_room = state_.options.tells_waits && !planner.plan();
      const std::optional<Refusal> why = lacks_room ? why_no_plan(planner, group) : std::nullopt;
      return give_up_for_all(why ? why : over_share(group));
    }
    std::optional<ReservationPlan> next = planner.plan();
    const bool stays = present && !(next && is_better(*next, *present, group));
    if (stays) next = std::move(present);
    if (!next) return give_up_for_all(why_no_plan(planner, group));
    if (outsized != nullptr) next->start = std::min(next->start, outsized->evicts_at);
    tell_start(record, next->start);
    if (!record.formed_at && outsized == nullptr && !is_affordable(*next, group))
      return give_up_for_all(Refusal{Refusal::Kind::kTooEarly, {}, record.told_start});

    record.is_guaranteed = next->is_guaranteed;
    record.blockers.clear();
    for (const TrackedPod* pod : next->blockers) record.blockers.push_back(pod->uid);
    HoldRoom room{
        .kind = &kReservationHold,
        .seats = pods_on_nodes(next->seats),
        .span = {.from = next->start},
        .displaced = stays ? std::vector<Hold*>() : holds_under(std::move(later), next->seats),
        .retries = !record.formed_at && state_.pods.has_pods_that_accept_eviction()};
    for (const Hold* hold : room.displaced) inherit_wait(state_, group, *hold->owner);
    if (held == nullptr || !held->has_seats(room.seats)) note_progress(record, group, next->start);
    if (!record.formed_at) {
      record.formed_at = now;
      context_.plan.notices.push_back(
          {Notice::Kind::kReserved, ref_of(*group.ready.front()), "",
           word({WaitReason::kUnschedulable, cause::Reserved{record.told_start}}).message});
    }
    room.meanwhile = meanwhile(record);
    return room;
  }

  // Estimates can mislead for ever, so a job that has waited long moves only if that is sure to
  // help.
  bool is_better(const ReservationPlan& next, const ReservationPlan& present,
                 const Group& group) const {
    const absl::flat_hash_set<const TrackedPod*> awaited(present.blockers.begin(),
                                                         present.blockers.end());
    const bool awaits_fewer = next.blockers.size() < awaited.size() &&
                              std::ranges::all_of(next.blockers, [&](const TrackedPod* pod) {
                                return awaited.contains(pod);
                              });
    if (awaits_fewer || has_waited_long(state_, group)) return awaits_fewer;
    return static_cast<double>((next.start - state_.now).count()) <
           kPartAfterMove * static_cast<double>((present.start - state_.now).count());
  }

  bool is_affordable(const ReservationPlan& plan, const Group& group) const {
    GpuAmount gpus;
    for (const Assignment& seat : plan.seats) gpus += state_.cluster.gpus_of(*seat.member.pod);
    const double waited = std::chrono::duration<double>(state_.now - group.complete_since).count();
    return plan.idle_gpu_seconds <=
           std::max(kPartOfBudget * budget_.left(), kPartOfWait * gpus.as_double() * waited);
  }

  std::optional<Refusal> why_no_plan(ReservationPlanner& planner, const Group& group) const {
    if (!state_.options.tells_waits) return std::nullopt;
    std::vector<std::string> names = planner.endless_jobs();
    if (!names.empty()) return Refusal{Refusal::Kind::kNoForeseeableEnd, std::move(names)};
    for (const Hold* hold : state_.holds.all()) {
      if (hold->kind == &kReservationHold && !hold->is_lifted && hold->owner != &group)
        names.push_back(hold->owner->title());
    }
    if (names.empty()) return std::nullopt;
    return Refusal{Refusal::Kind::kBehindOthers, std::move(names)};
  }

  void note_progress(Reservation& record, const Group& group, Time start) const {
    record.lapses_at =
        std::max(state_.now + group.profile->reservation_lapse, start + kLeastPlanPause);
  }

  // An estimate drifts all the time, and each new message is a write for each pod.
  void tell_start(Reservation& record, Time start) const {
    const Time told = record.told_start;
    const bool is_outdated = told == Time::min() || (told < state_.now && start > state_.now);
    const bool is_far_off =
        told >= state_.now && 2 * std::chrono::abs(start - told) > told - state_.now;
    if (is_outdated || is_far_off) record.told_start = start;
  }

  static Blocked meanwhile(const Reservation& record) {
    Blocked blocked{.wake = {.time = std::min(record.plan_again_at, record.lapses_at)}};
    blocked.why.causes.emplace_back(cause::Reserved{record.told_start});
    return blocked;
  }

  static HoldRoom keep(const Hold& held, const Reservation& record) {
    return {.kind = &kReservationHold,
            .seats = held.seats(),
            .span = held.span,
            .meanwhile = meanwhile(record)};
  }

  // Nothing that it waited for has ended in time, so nobody waits for those pods again.
  Blocked lapse(const Group& group, Reservation& record) {
    budget_.charge_for_lapse();
    for (const std::string& uid : record.blockers) {
      if (TrackedPod* pod = state_.pods.find(uid)) pod->seems_endless = true;
    }
    record = {.plan_again_at = state_.now + group.profile->reserve_after};
    return refuse(std::nullopt, record.plan_again_at);
  }

  Context context_;
  ClusterState& state_;
  std::vector<Refused> refused_;
  IdleBudget budget_;
  double idle_gpus_ = 0;  // As of the end of the last cycle.
};

}  // namespace

std::unique_ptr<Action> make_reserve(const Context& context) {
  return std::make_unique<Reserve>(context);
}

}  // namespace platoon
