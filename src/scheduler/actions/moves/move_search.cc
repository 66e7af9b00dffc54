#include "scheduler/actions/moves/move_search.h"

#include <algorithm>
#include <cmath>

#include "scheduler/actions/moves/move_draft.h"

namespace platoon {
namespace {

constexpr size_t kFewMovables = 10;
// For each stage. The search never yields, so all of them must fit into one step.
constexpr int64_t kDraftWork = 30 * Work::kPerMillisecond;
constexpr int64_t kStageWork = 15 * Work::kPerMillisecond;

bool is_better(const MoveCost& cost, const std::optional<Moves>& best, MoveOrder order) {
  return !best || rank_of(cost, order) < rank_of(best->cost, order);
}

class MoveSearch {
 public:
  MoveSearch(const Context& context, const Clearing& taker, const Movables& movables)
      : work_(context.state.cluster.work()),
        taker_(taker),
        movables_(movables),
        trials_(context, taker, movables),
        sites_(sites_for(taker)),
        drafter_(taker, movables, trials_) {}

  std::optional<Moves> best_draft(MoveOrder order) {
    const int64_t end = work_.done() + kDraftWork;
    std::optional<Moves> best;
    bool was_refused = false;
    for (auto site = sites_.begin(); site != sites_.end() && work_.done() < end; ++site) {
      std::optional<Moves> draft = drafter_.draft(*site, order, best, end);
      if (!draft) continue;
      std::optional<Moves> moves = trials_.confirm(*std::move(draft));
      was_refused = was_refused || !moves;
      if (moves) best = std::move(moves);
    }
    hit_limit_ = hit_limit_ || work_.done() >= end;
    if (!best && was_refused) best = clear_best_seats();
    if (best && !MoveTrials::is_large(*best)) drop_needless(*best);
    return best;
  }

  // Nothing if there are too many to try, or none is better than `best`.
  std::optional<Moves> best_set(double worth, const std::optional<Moves>& best) {
    const std::deque<Movable>& all = movables_.all();
    if (all.size() > kFewMovables || !taker_.seats_without(all_pods())) return std::nullopt;
    std::vector<std::pair<std::pair<double, double>, MovableSet>> sets;
    for (unsigned mask = 1; mask < 1U << all.size(); ++mask) {
      MovableSet set;
      for (size_t i = 0; i < all.size(); ++i) {
        if ((mask >> i & 1U) != 0) set.push_back(&all[i]);
      }
      const MoveCost cost = cost_of(set);
      if (cost.real <= worth && is_better(cost, best, MoveOrder::kFewestPods))
        sets.emplace_back(rank_of(cost, MoveOrder::kFewestPods), std::move(set));
    }
    work_.add(int64_t{4} << all.size());
    std::ranges::stable_sort(sets, {}, [](const auto& set) { return set.first; });
    const int64_t end = work_.done() + kStageWork;
    for (auto set = sets.begin(); set != sets.end() && work_.done() < end; ++set) {
      if (std::optional<Moves> moves = trials_.try_out(set->second)) return moves;
    }
    hit_limit_ = hit_limit_ || work_.done() >= end;
    return std::nullopt;
  }

  bool hit_limit() const { return hit_limit_; }

 private:
  Pods all_pods() const {
    Pods pods;
    for (const Movable& one : movables_.all()) {
      for (const TrackedPod* pod : one.pods) {
        if (movables_.ways_for(*pod).front() == &one) pods.push_back(pod);
      }
    }
    work_.add(20 * std::ssize(pods));
    return pods;
  }

  // For rules that a draft knows nothing of: the taker chooses its seats as if all could move.
  std::optional<Moves> clear_best_seats() {
    const std::optional<Seats> seats = taker_.seats_without(all_pods());
    if (!seats) return std::nullopt;
    const NodeSet nodes = nodes_of(*seats);
    MovableSet movers;
    for (const Movable& one : movables_.all()) {
      const auto is_in_the_way = [&](const TrackedPod* pod) {
        return nodes.contains(pod->node) && movables_.ways_for(*pod).front() == &one;
      };
      if (std::ranges::any_of(one.pods, is_in_the_way)) movers.push_back(&one);
    }
    return trials_.try_out(largest_first(std::move(movers)), *seats);
  }

  // The dearest first. Once one can stay, so may another that could not before.
  void drop_needless(Moves& moves) {
    const int64_t end = work_.done() + kStageWork;
    for (bool has_dropped = true; std::exchange(has_dropped, false);) {
      MovableSet order = moves.movers;
      std::ranges::stable_sort(order, std::greater(), [](const Movable* one) {
        return rank_of(one->cost, MoveOrder::kFewestPods);
      });
      for (const Movable* one : order) {
        MovableSet fewer = moves.movers;
        if (std::erase(fewer, one) == 0 || fewer.empty() || work_.done() >= end) continue;
        std::optional<Moves> smaller = trials_.try_out(fewer, moves.seats);
        has_dropped = has_dropped || smaller.has_value();
        if (smaller) moves = *std::move(smaller);
      }
    }
  }

  Work& work_;
  const Clearing& taker_;
  const Movables& movables_;
  MoveTrials trials_;
  std::vector<MoveSite> sites_;
  MoveDrafter drafter_;
  bool hit_limit_ = false;
};

}  // namespace

MoveSearchResult search_moves(const Context& context, const Clearing& taker,
                              const Movables& movables, const std::function<double()>& worth) {
  MoveSearch search(context, taker, movables);
  std::optional<Moves> best = search.best_draft(MoveOrder::kFewestPods);
  const bool is_least = !best;
  if (!best) best = search.best_set(HUGE_VAL, std::nullopt);
  if (!best) return {.hit_limit = search.hit_limit()};
  const double most = worth();
  if (is_least && best->cost.real <= most) return {std::move(best)};

  if (best->cost.real > most) {
    std::optional<Moves> cheaper = search.best_draft(MoveOrder::kLeastLoss);
    if (cheaper && cheaper->cost.real < best->cost.real) best = std::move(cheaper);
  }
  MoveSearchResult result;
  (best->cost.real <= most ? result.plan : result.too_dear) = std::move(best);
  if (std::optional<Moves> better = search.best_set(most, result.plan)) return {std::move(better)};
  return result;
}

}  // namespace platoon
