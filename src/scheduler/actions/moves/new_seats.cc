#include "scheduler/actions/moves/new_seats.h"

#include <algorithm>
#include <map>

#include "scheduler/actions/clearing.h"
#include "scheduler/actions/held_room.h"
#include "scheduler/actions/recovery/seat_finder.h"

namespace platoon {
namespace {

// However long the old pods take to go.
constexpr Duration kLongestMove = std::chrono::hours(1);
// A pod's creation is stamped by another clock, in whole seconds.
constexpr Duration kClockSlack = std::chrono::seconds(5);

using SeatsByGpus = std::map<GpuAmount, std::deque<const TrackedPod*>>;

// A keeper has the seats, and hands one to each successor that comes.
class NewSeats final : public Action {
 public:
  explicit NewSeats(const Context& context)
      : context_(context), state_(context.state), holds_(context.state.holds) {}

  void reconcile(Group& group) override {
    if (state_.moves.empty() || group.ready.empty()) return;
    Group* keeper = state_.pods.find_keeper(job_name(group));
    if (keeper == nullptr) return;
    for (Hold* hold : holds_.of(*keeper)) {
      if (hold->kind == &kMovedHold) hand_over(*hold, group);
    }
  }

  bool wind_up(Group& group) override {
    return group.is_keeper && holds_.find(group, kMovedHold) != nullptr;
  }

  // A search of its own might not find the layout that the plan has tried.
  ActionResult attempt(Attempt& attempt, const Blocked& /*earlier*/) override {
    const Group& group = attempt.group();
    const Hold* hold = state_.moves.empty() ? nullptr : holds_.find(group, kMovedHold);
    if (hold == nullptr) return Blocked();
    // Other plans have come on top of its seats and its quota, and count on its using them.
    const NodeSet held = hold->nodes();
    for (Hold* other : holds_.all()) {
      if (other->kind->is_reservation || other->has_any_of(held))
        attempt.transaction().lift(*other);
    }
    if (context_.queues.why_not(group, group.need)) return Blocked();
    SeatsByGpus seats = by_gpus(*hold);
    Attempt::Nodes nodes;
    for (const TrackedPod* pod : group.ready) {
      if (const TrackedPod* seat = take(seats, *pod)) nodes[pod] = seat->node;
    }
    if (attempt.place_as_planned(nodes) && attempt.cohorts().allows(attempt.layout().seats()))
      return Start();
    return Blocked();
  }

  void prepare_line() override {
    if (state_.moves.empty()) return;
    for (MoveLog::UnderWay& move : std::exchange(state_.moves.under_way, {})) {
      if (!is_over(move)) state_.moves.under_way.push_back(std::move(move));
    }
    for (Hold* hold : holds_.all()) {
      if (hold->kind == &kMovedHold) follow_old_pods(*hold);
    }
  }

  std::vector<const HoldKind*> hold_kinds() const override { return {&kMovedHold}; }

 private:
  SeatsByGpus by_gpus(const Hold& hold) const {
    SeatsByGpus seats;
    for (const TrackedPod& seat : hold.placeholders)
      seats[state_.cluster.gpus_of(seat)].push_back(&seat);
    return seats;
  }

  // Seats and members are both in the order of ranks.
  const TrackedPod* take(SeatsByGpus& seats, const TrackedPod& pod) const {
    std::deque<const TrackedPod*>& like = seats[state_.cluster.gpus_of(pod)];
    if (like.empty()) return nullptr;
    const TrackedPod* seat = like.front();
    like.pop_front();
    return seat;
  }

  void hand_over(Hold& hold, Group& group) {
    Hold* own = holds_.find(group, kMovedHold);
    SeatsByGpus had = own == nullptr ? SeatsByGpus() : by_gpus(*own);
    SeatsByGpus offered = by_gpus(hold);
    absl::flat_hash_set<const TrackedPod*> given;
    for (const TrackedPod* pod : group.ready) {
      // Another pod of the same controller may have been waiting before the move.
      const bool is_new =
          group.membership || !pod->last_report || pod->created + kClockSlack >= hold.span.from;
      if (is_new && take(had, *pod) == nullptr) given.insert(take(offered, *pod));
    }
    given.erase(nullptr);
    if (given.empty()) return;
    if (own == nullptr) own = &holds_.add(group, kMovedHold, hold.span, {});
    for (const PodOnNode& seat : hold.seats()) {
      if (given.contains(seat.pod)) holds_.extend(*own, {&seat, 1});
    }
    state_.pods.changes().groups.insert(hold.owner);
    holds_.drop_seats(hold, [&](const TrackedPod& seat) { return given.contains(&seat); });
  }

  // A move that loses a seat is withdrawn while it can be.
  bool is_over(MoveLog::UnderWay& move) {
    std::map<NodeId, Pods> arriving;
    state_.cluster.work().add(2 * std::ssize(move.new_nodes));
    for (const auto& [uid, node] : move.new_nodes) {
      const TrackedPod* pod = state_.pods.find(uid);
      if (pod != nullptr && pod->is_being_evicted)
        arriving[state_.cluster.find(node)].push_back(pod);
    }
    const Cluster::Version since = std::exchange(move.checked_at, state_.cluster.version());
    const bool has_lost_seat = std::ranges::any_of(arriving, [&](const auto& entry) {
      return has_failed(state_.cluster, entry.first) ||
             (state_.cluster.changed_at(entry.first) > since &&
              !would_take(state_.cluster.state(entry.first), entry.second));
    });
    if (has_lost_seat) context_.plan.withdrawals.push_back(move.eviction);
    return arriving.empty() || has_lost_seat;
  }

  // The node may have got a taint, or another scheduler's pod.
  bool would_take(const NodeState& node, const Pods& pods) const {
    return std::ranges::all_of(pods, [&](const TrackedPod* pod) {
      const auto evaluator = state_.pods.evaluator_for(*pod);
      const auto is_gone = [&](const TrackedPod& other) {
        const bool is_mate =
            other.uid != pod->uid && std::ranges::count(pods, other.uid, &TrackedPod::uid) > 0;
        return other.terminating || (other.is_placeholder && !is_mate);
      };
      return evaluator->admitted().admits(node) && has_resources_without(*evaluator, node, is_gone);
    });
  }

  // A seat has the uid of the pod that moves. Some controllers make the successor only once that
  // has gone.
  void follow_old_pods(Hold& hold) {
    Group& owner = *hold.owner;
    Time gone_by = state_.now;
    bool has_changed = false;
    const auto stays = [this](const TrackedPod& seat) {
      const TrackedPod* old = state_.pods.find(seat.uid);
      return old != nullptr && old->is_placed() && !old->terminating;
    };
    state_.cluster.work().add(2 * std::ssize(hold.placeholders));
    for (const TrackedPod& seat : hold.placeholders) {
      const TrackedPod* old = state_.pods.find(seat.uid);
      if (old != nullptr && old->terminating)
        gone_by = std::max(gone_by, old->leaves_by.value_or(hold.span.until));
      has_changed = has_changed || stays(seat);
    }
    if (const Time until = gone_by + owner.profile->repair_timeout; until < hold.span.until) {
      hold.span.until = until;
      has_changed = true;
    }
    if (!has_changed) return;
    state_.pods.changes().groups.insert(&owner);
    holds_.drop_seats(hold, stays);
  }

  Context context_;
  ClusterState& state_;
  Holds& holds_;
};

}  // namespace

void hold_new_seats(ClusterState& state, std::span<const PodOnNode> seats) {
  std::map<std::string, std::vector<PodOnNode>> jobs;
  Duration notice{};
  for (const PodOnNode& seat : seats) {
    jobs[job_name(*seat.pod)].push_back(seat);
    notice = std::max(notice, state.notices.notice_of(*seat.pod));
  }
  for (const auto& [job, own] : jobs) {
    Group& keeper = state.pods.keeper_like(*own.front().pod);
    state.holds.add(keeper, kMovedHold,
                    {state.now, state.now + notice + kLongestMove + keeper.profile->repair_timeout},
                    own);
    // A move that is only planned again counts once.
    if (own.front().pod->evict_at == Time::min() || state.moves.next_move(job, 1) <= state.now)
      state.moves.note(job, state.now);
  }
}

void note_moves(ClusterState& state, std::span<const PodOnNode> seats, Eviction& eviction) {
  MoveLog::UnderWay move{eviction.id};
  for (const auto& [pod, node] : seats)
    move.new_nodes[pod->uid] = state.cluster.state(node).node().name;
  for (Victim& victim : eviction.victims) victim.new_node = move.new_nodes[victim.pod.uid];
  state.moves.under_way.push_back(std::move(move));
}

void use_new_seats(Holds& holds, Hold& hold, std::span<const PodOnNode> used) {
  absl::flat_hash_map<NodeId, int> on_node;
  for (const PodOnNode& seat : used) ++on_node[seat.node];
  absl::flat_hash_set<const TrackedPod*> gone;
  for (const TrackedPod& seat : hold.placeholders) {
    if (on_node[seat.node]-- > 0) gone.insert(&seat);
  }
  for (const TrackedPod& seat : hold.placeholders) {
    if (gone.size() < used.size()) gone.insert(&seat);
  }
  holds.drop_seats(hold, [&](const TrackedPod& seat) { return gone.contains(&seat); });
}

std::unique_ptr<Action> make_new_seats(const Context& context) {
  return std::make_unique<NewSeats>(context);
}

}  // namespace platoon
