// Passes the seats of moved pods, and how often each job has been moved, from leader to leader.

#include <map>

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

class StoreMoves final : public Action {
 public:
  explicit StoreMoves(const Context& context) : context_(context), state_(context.state) {}

  // An engine that has moved jobs itself knows better.
  void observe(const ObjectChange& change) override {
    if (change.is<MoveHistory>() && state_.moves.empty()) stored_ = change.as<MoveHistory>();
  }

  // The nodes are known only now, and no successor may have had its review before.
  void reconcile(Group& /*group*/) override { restore_moves(); }
  void prepare_line() override { restore_moves(); }

  void finish_cycle() override {
    if (state_.moves.empty() || !state_.pods.objects().is_live()) return;
    std::vector<MoveHistory::Seat> seats;
    for (const Hold* hold : state_.holds.all()) {
      if (hold->kind != &kMovedHold) continue;
      state_.cluster.work().add(10 * std::ssize(hold->placeholders));
      const std::string job = job_name(*hold->owner);
      for (const TrackedPod& seat : hold->placeholders) {
        seats.push_back({job, seat.uid, state_.pods.node_name(seat),
                         seat.charged_to == nullptr ? "" : seat.charged_to->spec.name,
                         seat.demand.requests, hold->span.until});
      }
    }
    if (seats == told_) return;
    told_ = seats;
    const std::deque<MoveHistory::Move>& moves = state_.moves.all();
    context_.plan.move_history = std::make_shared<const MoveHistory>(
        MoveHistory{{moves.begin(), moves.end()}, std::move(seats)});
  }

 private:
  void restore_moves() {
    if (!stored_) return;
    const std::shared_ptr<const MoveHistory> stored = std::move(stored_);
    for (const MoveHistory::Move& move : stored->moves) state_.moves.note(move.job, move.at);
    told_ = stored->seats;
    std::map<std::string, Hold*> holds;
    for (const MoveHistory::Seat& seat : stored->seats) {
      const NodeId node = state_.cluster.find(seat.node);
      if (seat.until <= state_.now || node == kNoNode || !state_.cluster.exists(node)) continue;
      if (state_.moves.empty()) state_.moves.note(seat.job, state_.now);
      Group& keeper = state_.pods.keeper_for(seat.job);
      TrackedPod pod{Pod{.uid = seat.pod, .ns = keeper.ns}};
      pod.demand.requests = seat.requests;
      pod.requests = state_.cluster.amounts_of(pod.demand);
      pod.charged_to = context_.queues.queue_for(seat.queue, keeper.ns);
      keeper.profile = &state_.pods.profile_for(pod);
      keeper.queue = pod.charged_to;
      Hold*& hold = holds[seat.job];
      if (hold == nullptr) hold = &state_.holds.add(keeper, kMovedHold, {.until = seat.until}, {});
      state_.holds.extend(*hold, {{{&pod, node}}});
    }
  }

  Context context_;
  ClusterState& state_;
  std::shared_ptr<const MoveHistory> stored_;  // Until it is restored.
  std::vector<MoveHistory::Seat> told_;
};

}  // namespace

std::unique_ptr<Action> make_store_moves(const Context& context) {
  return std::make_unique<StoreMoves>(context);
}

}  // namespace platoon
