// Evicts other jobs to make room for a group, as far as the laws of sharing allow.

#include <fmt/format.h>

#include <cmath>

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/moves/move.h"
#include "scheduler/actions/patience.h"
#include "scheduler/actions/victim_lookahead.h"
#include "scheduler/state/health/deadlines.h"

namespace platoon {
namespace {

// No event tells that a job which could reclaim has got its permit, or that a rollback went
// through.
constexpr Duration kRetryPause = std::chrono::seconds(10);
constexpr size_t kFewRoles = 8;

int64_t whole_gpus(double millis) {
  return std::llround(std::ceil(millis / GpuAmount::kMillisPerGpu));
}

class Preempt final : public Action {
 public:
  explicit Preempt(const Context& context)
      : context_(context), state_(context.state), queues_(context.queues) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    const Group& group = attempt.group();
    Blocked blocked;
    if (group.profile->preemption != nullptr) {
      blocked.wake.room_without.emplace_back(
          [this](const Group& first) { return removable(first); });
      blocked.wake.shares = [this](const Group& first) { return may_reclaim(first); };
      blocked.wake.holds = could_evict_a_holder(group);
    }
    // The room is free again if that search fails, and then nobody need go.
    const auto* held = earlier.why.find<cause::HeldFor>();
    if (held != nullptr && held->kind == kSearchHold.name && state_.holds.of(group).empty())
      return blocked;
    if (const EquivalenceClass* same = has_failed_alike(attempt)) return fail_like(*same, blocked);
    const Transaction::Savepoint start = attempt.transaction().savepoint();
    std::vector<Hold*> yielding;
    for (const Yield yield : {Yield::kAtOnce, Yield::kIfNothingElseHelps}) {
      const size_t before = yielding.size();
      if (yield == Yield::kAtOnce && !could_plan(group)) continue;
      std::ranges::copy(lift_yielding_holds(context_, attempt, yield),
                        std::back_inserter(yielding));
      if (yield != Yield::kAtOnce) {
        if (yielding.size() == before) break;
        if (!queues_.why_not(group, group.need) &&
            reservation_crowded_by(context_, group) == nullptr &&
            place_in_free_room(context_, attempt))
          return Start{give_way(context_, std::move(yielding), attempt.layout().seats())};
      }
      if (!could_plan(group)) break;
      std::optional<Preemption> plan = make_plan(attempt, blocked);
      while (plan && counts_on_standing_holds(*plan, yielding)) {
        yielding = holds_under(std::move(yielding), plan->seats);
        attempt.transaction().roll_back_to(start);
        for (Hold* hold : yielding) attempt.transaction().lift(*hold);
        blocked.wake.holds = true;
        plan = make_plan(attempt, blocked);
      }
      if (!plan) continue;
      attempt.transaction().roll_back_to(start);
      if (std::optional<HoldRoom> moves = moves_in_place_of(context_, attempt, plan->victims))
        return *std::move(moves);
      return carry_out(group, *plan, std::move(yielding), std::move(blocked));
    }
    if (blocked.why.causes.empty() && is_kept_out_by_share(group))
      blocked.why.causes = Obstacles{.is_over_share = true}.causes(group);
    if (!state_.options.policy.evicts && has_ground_to_evict(group))
      blocked.why.causes.emplace_back(cause::EvictionsOff());
    return blocked;
  }

  // A new engine keeps the room that the last one has cleared, before any other job gets its turn.
  void reconcile(Group& group) override {
    if (patience_.has_run() || !state_.holds.of(group).empty()) return;
    const Attempt::Nodes nodes = nominated_nodes(state_.cluster, group);
    std::vector<PodOnNode> seats;
    for (const TrackedPod* pod : group.ready) {
      if (nodes.contains(pod) && state_.cluster.exists(nodes.at(pod)))
        seats.push_back({pod, nodes.at(pod)});
    }
    if (!seats.empty()) state_.holds.add(group, kVictimsHold, {}, seats);
  }

  // A plan that counts on the node is made again.
  void observe_node(const NodeState* before, const Node& after) override {
    if (before == nullptr || before->node() == after) return;
    for (const Hold* hold : state_.holds.all()) {
      if (hold->kind == &kVictimsHold && hold->has_any_of({before->id()}))
        state_.pods.changes().groups.insert(hold->owner);
    }
  }

  void finish_cycle() override { patience_.update(context_); }
  std::vector<const HoldKind*> hold_kinds() const override { return {&kVictimsHold}; }
  void remember(EngineMemory& memory) const override {
    memory.entitled_since = patience_.by_queue();
  }
  void recall(const EngineMemory& memory) override { patience_.resume(memory.entitled_since); }
  std::any save() const override { return patience_; }
  void restore(const std::any& saved) override { patience_ = std::any_cast<Patience>(saved); }

 private:
  // On a large cluster a search is dear, so of the jobs that need the same only the first does it.
  const EquivalenceClass* has_failed_alike(Attempt& attempt) const {
    const Group& group = attempt.group();
    if (!is_large(state_) || !could_plan(group) || !state_.holds.of(group).empty() ||
        !nominated_nodes(state_.cluster, group).empty())
      return nullptr;
    const EquivalenceClass* same = context_.backlog.class_ahead_of(group, attempt.members());
    const bool is_comparable = same != nullptr &&
                               same->first().complete_since <= group.complete_since &&
                               state_.run_times.requeued(same->first()) == nullptr;
    return is_comparable ? same : nullptr;
  }

  static Blocked fail_like(const EquivalenceClass& same, Blocked blocked) {
    const auto& [why, wake] = same.last_failure;
    blocked.wake.add({.short_by = wake.short_by,
                      .any_departure = wake.any_departure,
                      .budgets = wake.budgets,
                      .holds = wake.holds,
                      .shares = wake.shares});
    if (why.reason != WaitReason::kUnschedulable) return blocked;
    // The other actions give theirs.
    std::ranges::copy_if(why.causes, std::back_inserter(blocked.why.causes), [](const Cause& one) {
      return !std::holds_alternative<cause::SearchLimit>(one) &&
             !std::holds_alternative<cause::NoMove>(one) &&
             !std::holds_alternative<cause::CannotReserve>(one);
    });
    return blocked;
  }

  bool may_evict(const Group& group) const {
    return group.profile->preemption != nullptr && state_.options.policy.evicts &&
           group.may_preempt();
  }

  // A job becomes a candidate when it starts in the room that it has cleared, and no node says so.
  bool could_evict_a_holder(const Group& group) const {
    if (state_.holds.empty() || !may_evict(group)) return false;
    return std::ranges::any_of(state_.holds.all(), [&](const Hold* hold) {
      const Group& owner = *hold->owner;
      return hold->kind == &kVictimsHold && !hold->is_lifted &&
             ((owner.queue != nullptr && owner.queue->bounds_runtime()) ||
              (owner.queue == group.queue && owner.priority() < group.priority()));
    });
  }

  bool has_ground_to_evict(const Group& group) const {
    if (group.profile->preemption == nullptr || !group.may_preempt()) return false;
    return state_.pods.lowest_priority() < group.priority() ||
           (group.queue != nullptr && queues_.has_borrowers(*group.queue) &&
            queues_.right_of(group) != Right::kNone);
  }

  bool outranks_some(const Group& group) const {
    return may_evict(group) && state_.pods.lowest_priority() < group.priority();
  }

  bool may_reclaim(const Group& group) const { return may_reclaim(group, group.need); }

  // A quick test that can only rule reclaim out. A job without GPUs is judged node by node.
  bool may_reclaim(const Group& group, const Charges& need) const {
    if (group.queue == nullptr || !may_evict(group)) return false;
    const std::vector<QuotaKey> keys = queues_.keys().gpus_in(need);
    bool has_right = keys.empty() || outranks_some(group) || queues_.has_max_runtimes();
    for (const Queue* queue = group.queue; !has_right && queue->parent != nullptr;
         queue = queue->parent) {
      has_right = !queue->guaranteed_parts.empty() || std::ranges::all_of(keys, [&](QuotaKey key) {
        return is_at_most(queue->active[key] + static_cast<double>(amount_in(need, key)),
                          std::max(queue->guarantee[key], queues_.claimable_share(*queue, key)));
      });
    }
    return has_right && queues_.has_borrowers(*group.queue);
  }

  // A lifted hold that has none of the plan's nodes stays, and bears on who may be evicted.
  static bool counts_on_standing_holds(const Preemption& plan, const std::vector<Hold*>& lifted) {
    const NodeSet nodes = nodes_of(plan.seats);
    return !plan.victims.empty() && std::ranges::any_of(lifted, [&](const Hold* hold) {
      return !hold->kind->is_reservation && !hold->has_any_of(nodes);
    });
  }

  bool is_kept_out_by_share(const Group& group) const {
    return group.queue != nullptr && may_evict(group) && queues_.has_borrowers(*group.queue) &&
           queues_.right_of(group) == Right::kNone && could_ever_start(state_.cluster, group);
  }

  // The pods that might be got out of the group's way, or null if there are none.
  WakeOn::PodFilter removable(const Group& group) const {
    if (group.admission.missing > 0 && state_.holds.find(group, kVictimsHold) != nullptr)
      return [](const TrackedPod& pod) { return pod.terminating; };
    const bool outranks = outranks_some(group);
    const bool reclaims = may_reclaim(group);
    const bool ends_overdue =
        may_evict(group) && queues_.has_max_runtimes() && !group.spares_overdue;
    const Reservation* held = may_evict(group) ? terms_of_guests(state_, group) : nullptr;
    const bool has_guests =
        held != nullptr && (!held->guests.empty() || state_.pods.has_pods_that_accept_eviction());
    if (!outranks && !reclaims && !ends_overdue && !has_guests &&
        state_.holds.find(group, kVictimsHold) == nullptr)
      return nullptr;
    return [=, &group](const TrackedPod& pod) {
      return pod.terminating || (outranks && pod.priority < group.priority()) ||
             (reclaims && pod.charged_to != group.queue) ||
             (ends_overdue && pod.charged_to != nullptr &&
              (pod.charged_to->spec.max_runtime ||
               (pod.charged_to == group.queue && promised_runtime(pod)))) ||
             (has_guests && (pod.accepts_eviction || held->guests.contains(pod.uid)));
    };
  }

  bool could_plan(const Group& group) const {
    return group.profile->preemption != nullptr &&
           reservation_crowded_by(context_, group) == nullptr &&
           (removable(group) || !nominated_nodes(state_.cluster, group).empty());
  }

  // A plan is derived afresh each time, and needs no victim while those of the last are on their
  // way out. So nothing is evicted twice, and a restart loses nothing.
  std::optional<Preemption> make_plan(Attempt& attempt, Blocked& blocked) {
    const Group& group = attempt.group();
    const Transaction::Scope scope(attempt.transaction());
    // Devices stay allocated for a moment after their pods have gone.
    attempt.transaction().free_unused_claims();
    const Pods leaving = remove_terminating(attempt, blocked.wake);
    const Seats vacated = seats_being_vacated(attempt, !leaving.empty());
    if (!vacated.empty() && group.admission.missing > 0) return Preemption{vacated};

    if (is_being_made_anew(group) || will_lose_a_member(group)) {
      blocked.wake.any_departure = true;
      return vacated.empty() ? std::nullopt : std::optional(Preemption{vacated});
    }
    blocked.why.causes.clear();
    for (std::vector<Member>& extras : choices_of_members(attempt, queues_, vacated)) {
      if (!may_evict(group)) break;
      const Clearing taker(attempt, queues_, std::move(extras));
      std::optional<Preemption> plan = search(taker, blocked);
      if (!plan || !keeps_nodes(vacated, plan->seats)) continue;
      if (plan->victims.empty() ||
          (!has_unsure_leavers(plan->seats, leaving) && !runs_into_window(plan->seats)))
        return plan;
      blocked.wake.time = earliest(blocked.wake.time, state_.now + kRetryPause);
    }
    return vacated.empty() ? std::nullopt : std::optional(Preemption{vacated});
  }

  // Law 7. What the gang's minimum is shows only once those members are back, a leader among them.
  bool is_being_made_anew(const Group& group) const {
    if (!group.membership || !group.placed.empty()) return false;
    return std::ranges::any_of(state_.pods.leavers_of(group),
                               [&](const TrackedPod* pod) { return !is_stuck(*pod, state_.now); });
  }

  // A pod outlasts its node for a while. Then its gang is incomplete, and gives up its room.
  bool will_lose_a_member(const Group& group) const {
    const auto is_lost = [&](const TrackedPod* pod) { return !state_.cluster.exists(pod->node); };
    return group.admission.missing > 0 && std::ranges::any_of(group.placed, is_lost);
  }

  // Extra members do not move to make room for more. The evictions for their nodes would be
  // withdrawn or wasted, though the new seats may count on them.
  static bool keeps_nodes(const Seats& before, const Seats& after) {
    const NodeSet nodes = nodes_of(after);
    return std::ranges::all_of(before,
                               [&](const Assignment& seat) { return nodes.contains(seat.node); });
  }

  // A nominee may overrun a window a little, but evicts no more for such a node.
  bool runs_into_window(const Seats& seats) const {
    return std::ranges::any_of(seats, [&](const Assignment& seat) {
      const std::optional<Time> closes_at = state_.cluster.state(seat.node).node().health.closes_at;
      return closes_at && *closes_at < state_.now + time_needed({&seat.member.pod, 1});
    });
  }

  // A rollback asks for all its evictions, though a budget may refuse some.
  bool has_unsure_leavers(const Seats& seats, const Pods& leaving) const {
    const NodeSet nodes = nodes_of(seats);
    const auto is_overdrawn = [&](const Budget* budget) {
      return state_.budgets.allowed(*budget) < 0;
    };
    return std::ranges::any_of(leaving, [&](const TrackedPod* pod) {
      return pod->is_being_evicted && nodes.contains(pod->node) &&
             std::ranges::any_of(state_.budgets.spent_by(*pod), is_overdrawn);
    });
  }

  // Leaves alone the nodes that are held for others, unless pods there bear on its rules or limits.
  Pods remove_terminating(Attempt& attempt, WakeOn& wake) const {
    const Group& group = attempt.group();
    const std::vector<Role> roles = roles_of(attempt.members());
    const auto has_rules = [](const Role& role) {
      return !role.ranking->rules().constraints.empty();
    };
    const bool minds_all = roles.size() > kFewRoles || std::ranges::any_of(roles, has_rules) ||
                           (group.queue != nullptr && group.queue->has_limits());
    const auto could_use = [&](const NodeState& node) {
      return std::ranges::any_of(roles, [&](const Role& role) {
        return std::ranges::all_of(role.ranking->evaluator().needs(), [&](const Request& need) {
          return !node.is_held(need.id) ||
                 node.allocatable(need.id) - node.held(need.id) >= need.amount;
        });
      });
    };
    NodeSet own_nodes;
    for (const TrackedPod* pod : state_.pods.leavers_of(group)) own_nodes.insert(pod->node);
    Transaction& transaction = attempt.transaction();
    state_.cluster.work().add(2 * std::ssize(state_.pods.vacating()));
    Pods leaving;
    for (const auto& [id, count] : state_.pods.vacating()) {
      const NodeState& node = state_.cluster.state(id);
      if (!minds_all && !own_nodes.contains(id) && !could_use(node)) continue;
      for (const Pod* listed : node.pods()) {
        const TrackedPod& pod = tracked(*listed);
        if (!pod.terminating || is_stuck(pod, state_.now)) continue;
        leaving.push_back(&pod);
        wake.time = earliest(wake.time, pod.leaves_by.value_or(state_.now) + kLeavingMargin);
      }
    }
    std::ranges::sort(leaving, Group::ByName());
    for (const TrackedPod* pod : leaving) transaction.remove(*pod);
    return leaving;
  }

  Seats seats_being_vacated(Attempt& attempt, bool has_leavers) const {
    const Group& group = attempt.group();
    if (queues_.why_not(group, group.need)) return {};
    const bool is_nominated = !nominated_nodes(state_.cluster, group).empty();
    Seats seats = place_as_nominated(attempt) ? attempt.layout().undo_to(0) : Seats();
    const bool wants_more = seats.empty() || group.admission.missing == 0;
    if (!wants_more || !(has_leavers || is_nominated) || !attempt.place_next()) return seats;
    Seats anew = attempt.layout().undo_to(0);
    return anew.size() > seats.size() && keeps_nodes(seats, anew) ? anew : seats;
  }

  std::optional<Preemption> search(const Clearing& taker, Blocked& blocked) {
    const Group& group = taker.group();
    std::optional<double> entitled_gpus;
    const Group* reclaimer = nullptr;
    const auto outsized_above = [&] {
      if (!entitled_gpus) entitled_gpus = entitled_in(context_, *group.queue).gpus;
      return kOutsizedFactor * *entitled_gpus;
    };
    Rivals rivals(context_, taker, [this](const Group& rival, const Charges& need) {
      return may_reclaim(rival, need);
    });
    const auto lasts = [&](const Preemption& plan) {
      const Group* found = plan.outranks ? rivals.reclaimer_after(plan) : nullptr;
      if (found != nullptr) reclaimer = found;
      return found == nullptr;
    };
    VictimSearchResult result = search_victims({context_, taker, outsized_above, lasts});
    if (result.obstacles.has_shields) blocked.wake.shares = [](const Group&) { return true; };
    if (reclaimer != nullptr) {
      // It may start elsewhere, be deleted, or lose its right.
      blocked.wake.add(
          {.any_departure = true, .holds = true, .shares = [](const Group&) { return true; }});
      if (!reclaimer->is<Unschedulable>())
        blocked.wake.time = earliest(blocked.wake.time, state_.now + kRetryPause);
    }
    std::vector<Cause>& causes = blocked.why.causes;
    if (result.plan && result.plan->harm.is_outsized) {
      const Time evicts_at = patience_.end_for(context_, group);
      if (evicts_at > state_.now) {
        double needed = 0;
        for (const Assignment& seat : result.plan->seats)
          needed += static_cast<double>(
              state_.cluster.quota_gpus(seat.member.pod->demand.requests).millis());
        causes = {cause::Outsized{whole_gpus(result.plan->gpus_of_others),
                                  whole_gpus(std::max(needed, entitled_gpus.value_or(0))),
                                  evicts_at}};
        blocked.wake.time =
            earliest(earliest(blocked.wake.time, evicts_at), result.obstacles.passes_at);
        blocked.wake.budgets = !result.obstacles.budgets.empty();
        return std::nullopt;
      }
    }
    if (result.plan) return std::move(result.plan);

    // Rules may let more onto a node than its resources say, or open nodes from afar.
    if (group.admission.missing > 0 && group.expected.empty() && !taker.has_constraints())
      blocked.wake.short_by = result.short_by;
    blocked.wake.time = earliest(blocked.wake.time, result.obstacles.passes_at);
    blocked.wake.budgets = blocked.wake.budgets || !result.obstacles.budgets.empty();
    if (!causes.empty()) return std::nullopt;
    // Evictions are beside the point for a job that the nodes are too small for.
    if (group.queue != nullptr && !could_ever_start(state_.cluster, group)) return std::nullopt;
    causes = result.obstacles.causes(group);
    if (const Cohort* cohort = taker.attempt().cohorts().in_the_way();
        cohort != nullptr && cohort->is_by_model())
      causes.emplace_back(cause::OneGpuModel{cohort->value});
    if (reclaimer != nullptr) causes.emplace_back(cause::WouldBeReclaimed{reclaimer->title()});
    if (result.hit_limit) causes.emplace_back(cause::VictimSearchLimit());
    if (result.most_members && (*result.most_members < taker.count() || causes.empty())) {
      causes.insert(causes.begin(), cause::PreemptionFallsShort{
                                        static_cast<int>(*result.most_members), taker.count()});
    }
    return std::nullopt;
  }

  HoldRoom carry_out(const Group& group, const Preemption& plan, std::vector<Hold*> yielding,
                     Blocked blocked) {
    state_.run_times.note_eviction(group, plan.victims, plan.overdue, state_.now);
    // Also without victims, since a job that kept its devices can start on top of the room.
    blocked.wake.time = earliest(blocked.wake.time, state_.now + kLeavingMargin);
    blocked.why = {WaitReason::kWaitingForPermit, awaiting(state_, plan.seats, plan.victims)};
    // With room for its minimum it has no more to gain from victims or shares.
    const bool is_content = group.admission.missing > 0;
    blocked.wake.any_departure = group.queue != nullptr &&
                                 (!is_content || group.queue->has_limits() || group.is_protected());
    blocked.wake.short_by = 0;
    if (is_content && !group.is_protected()) blocked.wake.shares = nullptr;
    Seats seats = plan.seats;
    std::ranges::sort(seats, {}, [](const Assignment& seat) { return seat.member.order; });
    return {.kind = &kVictimsHold,
            .seats = pods_on_nodes(seats),
            .displaced = give_way(context_, std::move(yielding), seats),
            .victims = plan.victims,
            .eviction = eviction_of(group, plan),
            .nominates = true,
            .retries = group.admission.missing == 0 && !plan.victims.empty() &&
                       seats.size() < group.ready.size(),
            .meanwhile = std::move(blocked)};
  }

  static Eviction eviction_of(const Group& group, const Preemption& plan) {
    const std::string title = group.title();
    if (!plan.overdue.empty() && !plan.outranks && !plan.reclaims) {
      const TrackedPod& pod = *plan.overdue.front();
      const Duration most = pod.charged_to->spec.max_runtime.value_or(Duration::max());
      return {Eviction::Cause::kPreemption, title,
              fmt::format("Preempted by {} after running past {}", title,
                          promised_runtime(pod).value_or(most) < most ? "its declared run time"
                                                                      : "the queue's maxRuntime")};
    }
    if (plan.reclaims) {
      return {Eviction::Cause::kReclaim, title,
              fmt::format("Preempted by {} to reclaim the share of the queue {}", title,
                          group.queue->spec.name)};
    }
    return {Eviction::Cause::kPreemption, title,
            plan.outranks ? fmt::format("Preempted by {} of priority {}", title, group.priority())
                          : fmt::format("Preempted by {}, which has reserved the room", title)};
  }

  Context context_;
  ClusterState& state_;
  const QueueTree& queues_;
  Patience patience_;
};

}  // namespace

std::unique_ptr<Action> make_preempt(const Context& context) {
  return std::make_unique<Preempt>(context);
}

}  // namespace platoon
