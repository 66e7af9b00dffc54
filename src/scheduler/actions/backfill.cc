// Starts a group in room that is held for another, if that hold lends it or gives way.

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/recovery/seat_finder.h"

namespace platoon {
namespace {

bool is_placeholder(const TrackedPod& pod) { return pod.is_placeholder; }

class Backfill final : public Action {
 public:
  explicit Backfill(const Context& context) : context_(context), state_(context.state) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    const Group& group = attempt.group();
    Blocked blocked;
    blocked.wake.room_without.emplace_back([this](const Group& first) { return liftable(first); });
    const Hold* crowded = reservation_crowded_by(context_, group);
    const Hold* obstacle =
        crowded != nullptr
            ? crowded
            : hold_in_the_way(attempt, earlier.why.reason == WaitReason::kWaitingForQuota);
    if (obstacle == nullptr) return blocked;
    blocked.why = {WaitReason::kWaitingForTurn,
                   cause::HeldFor{obstacle->kind->name, obstacle->owner->title()}};
    blocked.wake.any_departure = group.queue != nullptr;
    // Seats go when their owner starts, and the reason is then another.
    blocked.wake.holds = crowded != nullptr || obstacle->kind->name == kKeptHold.name ||
                         obstacle->kind == &kMovedHold || obstacle->kind == &kArrivalsHold;
    blocked.wake.next_within = longest_loan_refused(group, crowded);

    std::vector<std::pair<Hold*, Loan>> lending;
    for (Hold* hold : state_.holds.all()) {
      const std::optional<Loan> loan =
          hold->is_lifted ? std::nullopt : loan_of(context_, *hold, group);
      if (loan) lending.emplace_back(hold, *loan);
    }
    for (const auto& [hold, loan] : lending) attempt.transaction().lift(*hold);
    std::vector<Hold*> yielding;
    if (lending.empty() || !place(attempt)) {
      yielding = lift_yielding_holds(context_, attempt, Yield::kAtOnce);
      if ((yielding.empty() || !place(attempt)) && !place_by_moving_spares(attempt, yielding))
        return blocked;
    }
    const std::vector<Assignment>& seats = attempt.layout().seats();
    for (const auto& [hold, loan] : lending) {
      if (hold->kind == &kReservationHold) {
        note_guests(*hold, loan, seats, hold == crowded || limits_both(*hold, group));
      } else if (hold->has_any_of(nodes_of(seats))) {
        hold->owner->history.has_lent_spares = true;
      }
    }
    return Start{give_way(context_, std::move(yielding), seats)};
  }

 private:
  // A group that has cleared its room is not woken by that of its equals.
  WakeOn::PodFilter liftable(const Group& group) const {
    if (state_.holds.empty()) return nullptr;
    const Hold* cleared =
        group.admission.missing > 0 ? state_.holds.find(group, kVictimsHold) : nullptr;
    if (cleared == nullptr) return is_placeholder;
    return [own = cleared->nodes(), priority = group.priority()](const TrackedPod& pod) {
      return pod.is_placeholder &&
             (pod.is_reserved || pod.priority < priority || own.contains(pod.node));
    };
  }

  bool place(Attempt& attempt) const {
    const Group& group = attempt.group();
    return !context_.queues.why_not(group, group.need) &&
           reservation_crowded_by(context_, group) == nullptr &&
           place_in_free_room(context_, attempt);
  }

  // The spares that give way are added to `yielding`. Their owners then take the other room.
  bool place_by_moving_spares(Attempt& attempt, std::vector<Hold*>& yielding) const {
    std::vector<Hold*> spares = state_.holds.all();
    std::erase_if(spares,
                  [](const Hold* hold) { return hold->kind != &kSparesHold || hold->is_lifted; });
    // They count against the limit wherever they are.
    if (spares.empty() || context_.queues.why_not(attempt.group(), attempt.group().need))
      return false;
    Transaction& transaction = attempt.transaction();
    for (Hold* hold : spares) transaction.lift(*hold);
    if (!place(attempt)) return false;
    const NodeSet used = nodes_of(attempt.layout().seats());
    const Transaction::Scope scope(transaction);
    for (const bool must_move : {false, true}) {
      for (const Hold* hold : spares) {
        for (const TrackedPod& seat : hold->placeholders) {
          if (used.contains(seat.node) != must_move) continue;
          const std::optional<NodeId> node =
              must_move ? SeatFinder(context_, *hold->owner).find(seat, seat.node) : seat.node;
          if (!node) return false;
          transaction.place(seat, *node);
        }
      }
    }
    std::ranges::copy(spares, std::back_inserter(yielding));
    return true;
  }

  // The longest that a job could have the room of a reservation that does not lend it to the group.
  std::optional<Duration> longest_loan_refused(const Group& group, const Hold* crowded) const {
    std::optional<Duration> longest;
    for (const Hold* hold : state_.holds.all()) {
      if (hold->kind == &kSparesHold && !loan_of(context_, *hold, group))
        longest = longest.value_or(Duration::zero());
      if (hold->kind != &kReservationHold || hold->is_lifted || hold->span.from <= state_.now ||
          loan_of(context_, *hold, group) ||
          !(hold == crowded || limits_both(*hold, group) || could_matter(*hold, group)))
        continue;
      longest = std::max(longest.value_or(Duration::zero()), hold->span.from - state_.now);
    }
    return longest;
  }

  // A pod that shares a quota with the holder can be in its way on any node.
  void note_guests(const Hold& hold, const Loan& loan, std::span<const Assignment> seats,
                   bool shares_quota) {
    const NodeSet nodes = hold.nodes();
    for (const Assignment& seat : seats) {
      if (shares_quota || nodes.contains(seat.node))
        state_.reservations[hold.owner->key].guests[seat.member.pod->uid] = loan;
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
      state_.cluster.work().add(2 * std::ssize(hold.placeholders));
      for (const TrackedPod& placeholder : hold.placeholders) {
        const NodeState& node = state_.cluster.state(placeholder.node);
        const auto would_fit = [&](const Request& need) {
          return __int128_t{node.free(need.id)} + node.held(need.id) >= need.amount;
        };
        if (std::ranges::all_of(evaluator->needs(), would_fit)) return true;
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
