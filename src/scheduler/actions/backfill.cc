// Starts a group in room that is held for another, if that hold lends it or gives way.

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

bool is_placeholder(const TrackedPod& pod) { return pod.is_placeholder; }

class Backfill final : public Action {
 public:
  explicit Backfill(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    if (earlier.why.reason == WaitReason::kWaitingForQuota) return Blocked();
    const Group& group = attempt.group();
    Blocked blocked;
    blocked.wake.room_without.emplace_back([this](const Group& /*group*/) {
      return state_.holds.empty() ? WakeOn::PodFilter() : is_placeholder;
    });
    const Hold* obstacle = hold_in_the_way(attempt);
    if (obstacle == nullptr) return blocked;
    blocked.why = {WaitReason::kWaitingForTurn,
                   cause::HeldFor{obstacle->kind->name, obstacle->owner->title()}};
    blocked.wake.any_departure = group.queue != nullptr;

    const Transaction::Savepoint before = attempt.transaction().savepoint();
    if (Hold* reservation = the_reservation(state_.holds)) {
      if (can_backfill(state_, *reservation, group)) attempt.transaction().lift(*reservation);
      blocked.wake.next_if = [this](const Group& next) {
        const Hold* hold = the_reservation(state_.holds);
        return hold != nullptr && can_backfill(state_, *hold, next);
      };
    }
    std::vector<Hold*> yielding = lift_yielding_holds(context_, attempt);
    if (attempt.transaction().savepoint().changes == before.changes || !attempt.place_next())
      return blocked;
    return Start{holds_under(std::move(yielding), attempt.layout().seats())};
  }

 private:
  // Null unless the group would fit if there were no holds.
  const Hold* hold_in_the_way(Attempt& attempt) const {
    std::vector<Hold*> holds = state_.holds.all();
    std::erase_if(holds, [](const Hold* hold) { return hold->is_lifted; });
    // Lifting a hold voids what is known of its nodes, so first see whether any could matter.
    if (std::ranges::none_of(
            holds, [&](const Hold* hold) { return could_matter(*hold, attempt.group()); }))
      return nullptr;
    const Transaction::Scope scope(attempt.transaction());
    for (Hold* hold : holds) attempt.transaction().lift(*hold);
    if (!attempt.place_next()) return nullptr;
    const std::vector<Hold*> under = holds_under(holds, attempt.layout().seats());
    return under.empty() ? holds.front() : under.front();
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
