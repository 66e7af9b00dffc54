#include "scheduler/actions/moves/move_trials.h"

#include <algorithm>

#include "scheduler/placement/fences.h"

namespace platoon {
namespace {

// Up to so many pods, a layout that fails is tried in other ways too.
constexpr size_t kFewMovedPods = 8;
constexpr size_t kFewTakerSeats = 4;
constexpr int kMostOrders = 3;

Attempt::Nodes by_member(const Seats& seats) {
  Attempt::Nodes nodes;
  for (const Assignment& seat : seats) nodes[seat.member.pod] = seat.node;
  return nodes;
}

}  // namespace

MovableSet largest_first(MovableSet movers) {
  std::ranges::stable_sort(movers, std::greater(), [](const Movable* one) {
    return std::pair(one->largest, one->pods.size());
  });
  return movers;
}

bool MoveTrials::place_successors(const MovableSet& movers, std::vector<PodOnNode>& seats) {
  return std::ranges::all_of(movers, [&](const Movable* one) {
    Successors& successors = successors_.try_emplace(one, context_, *one).first->second;
    return successors.place(taker_.attempt().transaction(), seats);
  });
}

std::optional<Moves> MoveTrials::confirm(Moves draft) {
  if (!is_large(draft)) return try_out(draft.movers, draft.seats);
  if (!taker_.seats_as_planned(pods_in(draft.movers), by_member(draft.seats))) return std::nullopt;
  return draft;
}

std::optional<Moves> MoveTrials::try_out(const MovableSet& movers, const Seats& known) {
  if (!movables_.can_go_together(movers)) return std::nullopt;
  const Pods pods = pods_in(movers);
  context_.state.cluster.work().add(20 + 20 * std::ssize(pods));
  const std::optional<Seats> best = taker_.seats_without(pods);
  std::optional<Moves> moves = best ? complete(largest_first(movers), *best) : std::nullopt;
  if (moves) return moves;

  std::optional<Seats> seats =
      known.empty() ? std::nullopt : taker_.seats_as_planned(pods, by_member(known));
  if (seats) moves = complete(movers, *seats);
  if (moves || !best || pods.size() > kFewMovedPods || best->size() > kFewTakerSeats) return moves;

  // A mover may need the very room that the taker likes best.
  for (const Assignment& seat : *best) {
    {
      Fences fences(taker_.attempt().transaction());
      fences.close(seat.node);
      seats = taker_.seats_without(pods);
    }
    if (seats) moves = complete(largest_first(movers), *seats);
    if (moves) break;
  }
  return moves;
}

// A mover that finds no seat chooses first in the next try.
std::optional<Moves> MoveTrials::complete(MovableSet movers, const Seats& seats) {
  const int orders = pods_in(movers).size() <= kFewMovedPods ? kMostOrders : 1;
  for (int order = 0; order < orders; ++order) {
    Moves moves{.seats = seats};
    const auto seated = static_cast<ptrdiff_t>(seat_in_order(movers, moves));
    if (seated == std::ssize(movers)) return moves;
    if (seated == 0) break;
    std::rotate(movers.begin(), movers.begin() + seated, movers.begin() + seated + 1);
  }
  return std::nullopt;
}

// Returns how many have found seats.
size_t MoveTrials::seat_in_order(const MovableSet& movers, Moves& moves) {
  Transaction& transaction = taker_.attempt().transaction();
  const Transaction::Scope scope(transaction);
  transaction.free_unused_claims();
  for (const TrackedPod* pod : pods_in(movers)) transaction.remove(*pod);
  taker_.attempt().layout().seat(moves.seats);
  size_t seated = 0;
  for (std::vector<PodOnNode> own;
       seated < movers.size() && place_successors({movers[seated]}, own); ++seated, own.clear()) {
    // One that would come back to where it is can stay.
    if (std::ranges::all_of(own, [](const PodOnNode& seat) { return seat.node == seat.pod->node; }))
      continue;
    moves.movers.push_back(movers[seated]);
    moves.new_seats.insert(moves.new_seats.end(), own.begin(), own.end());
  }
  moves.cost = cost_of(moves.movers);
  return seated;
}

}  // namespace platoon
