// Evicts pods of a lower priority, or of queues that have borrowed, to make room for a group.

#include <fmt/format.h>

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/victim_search.h"

namespace platoon {
namespace {

class Preempt final : public Action {
 public:
  explicit Preempt(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& /*earlier*/) override {
    const Group& group = attempt.group();
    Blocked blocked;
    if (group.profile->preemption == nullptr || group.admission.missing == 0) return blocked;
    blocked.wake.room_without.emplace_back([this](const Group& first) { return removable(first); });
    if (!removable(group) && group.ready.front()->nominated_node.empty()) return blocked;

    absl::flat_hash_map<const Pod*, NodeId> planned;
    for (const TrackedPod* pod : group.ready) {
      const NodeId node = state_.cluster.find(pod->nominated_node);
      if (node != kNoNode) planned[pod] = node;
    }
    std::vector<Hold*> yielding = lift_yielding_holds(context_, attempt);
    const VictimSearch search{state_.cluster,
                              context_.queues,
                              state_.budgets,
                              group,
                              state_.holds.find(group, kReservationHold) != nullptr,
                              state_.now};
    Preemption plan = plan_preemption(search, attempt, state_.pods.terminating(), planned);
    blocked.why.causes = std::move(plan.causes);
    blocked.wake.time = plan.retry_at;
    blocked.wake.budgets = plan.is_blocked_by_budget;
    if (plan.seats.empty() || (!plan.victims.empty() && !state_.options.policy.evicts))
      return blocked;
    blocked.why = {WaitReason::kWaitingForPermit, cause::AwaitingVictims()};
    blocked.wake.any_departure = group.queue != nullptr;
    return HoldRoom{.kind = &kVictimsHold,
                    .seats = pods_on_nodes(plan.seats),
                    .displaced = holds_under(std::move(yielding), plan.seats),
                    .victims = plan.victims,
                    .eviction = eviction_of(group, plan.victims),
                    .nominates = true,
                    .meanwhile = std::move(blocked)};
  }

  // A plan that counts on the node is made again.
  void observe_node(const NodeState* before, const Node& after) override {
    if (before == nullptr || before->node() == after) return;
    for (const Hold* hold : state_.holds.all()) {
      if (hold->kind == &kVictimsHold && hold->has_any_of({before->id()}))
        state_.pods.changes().groups.insert(hold->owner);
    }
  }

  std::vector<const HoldKind*> hold_kinds() const override { return {&kVictimsHold}; }

 private:
  WakeOn::PodFilter removable(const Group& group) const {
    const bool evicts = state_.options.policy.evicts && group.may_preempt();
    const bool outranks = evicts && state_.pods.lowest_priority() < group.priority();
    const bool reclaims = evicts && QueueTree::Entitlement(context_.queues, group).has_any();
    const bool has_victims = state_.holds.find(group, kVictimsHold) != nullptr;
    const bool has_guests = state_.pods.has_pods_that_accept_eviction() &&
                            state_.holds.find(group, kReservationHold) != nullptr;
    if (!outranks && !reclaims && !has_victims && !has_guests) return nullptr;
    return [=, &group](const TrackedPod& pod) {
      return pod.terminating || (has_guests && pod.accepts_eviction) ||
             (outranks && pod.priority < group.priority()) ||
             (reclaims && pod.charged_to != group.queue);
    };
  }

  static Eviction eviction_of(const Group& group, const Batch& victims) {
    const bool reclaims = std::ranges::any_of(victims, [&](const TrackedPod* pod) {
      return pod->charged_to != nullptr && pod->charged_to != group.queue;
    });
    if (!reclaims) {
      return {Eviction::Cause::kPreemption, group.title(),
              fmt::format("Preempted by {} of priority {}", group.title(), group.priority())};
    }
    return {Eviction::Cause::kReclaim, group.title(),
            fmt::format("Preempted by {} to reclaim the share of the queue {}", group.title(),
                        group.queue->spec.name)};
  }

  Context context_;
  ClusterState& state_;
};

}  // namespace

std::unique_ptr<Action> make_preempt(const Context& context) {
  return std::make_unique<Preempt>(context);
}

}  // namespace platoon
