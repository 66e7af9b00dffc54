// Starts a group in room that is held for another, if that hold lends it or gives way.

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

bool is_placeholder(const TrackedPod& pod) { return pod.is_placeholder; }

class Backfill final : public Action {
 public:
  explicit Backfill(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    const Group& group = attempt.group();
    Blocked blocked;
    blocked.wake.room_without.emplace_back([this](const Group& /*group*/) {
      return state_.holds.empty() ? WakeOn::PodFilter() : is_placeholder;
    });
    const Hold* obstacle =
        hold_in_the_way(attempt, earlier.why.reason == WaitReason::kWaitingForQuota);
    if (obstacle == nullptr) return blocked;
    blocked.why = {WaitReason::kWaitingForTurn,
                   cause::HeldFor{obstacle->kind->name, obstacle->owner->title()}};
    blocked.wake.any_departure = group.queue != nullptr;
    blocked.wake.next_if = [this](const Group& next) {
      return std::ranges::any_of(state_.holds.all(), [&](const Hold* hold) {
        return loan_end(context_, *hold, next).has_value();
      });
    };

    std::vector<Hold*> lending = state_.holds.all();
    std::erase_if(lending, [&](const Hold* hold) {
      return hold->is_lifted || !loan_end(context_, *hold, group);
    });
    for (Hold* hold : lending) attempt.transaction().lift(*hold);
    std::vector<Hold*> yielding;
    if (lending.empty() || !place(attempt)) {
      yielding = lift_yielding_holds(context_, attempt, Yield::kAtOnce);
      if (yielding.empty() || !place(attempt)) return blocked;
    }
    const std::vector<Assignment>& seats = attempt.layout().seats();
    for (const Hold* hold : lending) note_guests(*hold, group, seats);
    return Start{holds_under(std::move(yielding), seats)};
  }

 private:
  bool place(Attempt& attempt) const {
    return !context_.queues.why_not(attempt.group(), attempt.group().need) &&
           (attempt.place_next() || place_as_nominated(attempt));
  }

  // Under a queue's limit, a pod can be in the holder's way on any node.
  void note_guests(const Hold& hold, const Group& group, std::span<const Assignment> seats) {
    const bool shares_limit = limits_both(hold, group);
    const NodeSet nodes = hold.nodes();
    const Time end = loan_end(context_, hold, group).value_or(state_.now);
    for (const Assignment& seat : seats) {
      if (shares_limit || nodes.contains(seat.node))
        state_.reservations[hold.owner->key].guests[seat.member.pod->uid] = end;
    }
  }

  static bool limits_both(const Hold& hold, const Group& group) {
    if (group.queue == nullptr || hold.owner->queue == nullptr) return false;
    const Queue* queue = group.queue->common_ancestor(*hold.owner->queue);
    while (queue != nullptr && queue->limits.empty()) queue = queue->parent;
    return queue != nullptr;
  }

  // Null unless the group would fit if there were no holds.
  const Hold* hold_in_the_way(Attempt& attempt, bool is_over_limit) const {
    const Group& group = attempt.group();
    std::vector<Hold*> holds = state_.holds.all();
    std::erase_if(holds, [](const Hold* hold) { return hold->is_lifted; });
    // Lifting a hold voids what is known of its nodes, so first see whether any could matter.
    const auto likeliest = std::ranges::find_if(holds, [&](const Hold* hold) {
      return (hold->kind->is_reservation && limits_both(*hold, group)) ||
             (!is_over_limit && could_matter(*hold, group));
    });
    if (likeliest == holds.end()) return nullptr;
    const Transaction::Scope scope(attempt.transaction());
    for (Hold* hold : holds) attempt.transaction().lift(*hold);
    if (!place(attempt)) return nullptr;
    const std::vector<Hold*> under = holds_under(holds, attempt.layout().seats());
    return under.empty() || is_over_limit ? *likeliest : under.front();
  }

  bool could_matter(const Hold& hold, const Group& group) const {
    for (size_t i = 0; i < group.ready.size(); ++i) {
      const auto& evaluator = group.ready[i]->evaluator;
      if (i > 0 && evaluator == group.ready[i - 1]->evaluator) continue;
      for (const TrackedPod& placeholder : hold.placeholders) {
        if (has_resources_without(*evaluator, state_.cluster.state(placeholder.node),
                                  is_placeholder))
          return true;
      }
    }
    return false;
  }

  Context context_;
  ClusterState& state_;
};

}  // namespace

std::unique_ptr<Action> make_backfill(const Context& context) {
  return std::make_unique<Backfill>(context);
}

}  // namespace platoon
