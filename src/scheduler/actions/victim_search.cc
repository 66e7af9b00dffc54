#include "scheduler/actions/victim_search.h"

#include <algorithm>
#include <queue>

#include "scheduler/actions/room_estimate.h"
#include "scheduler/actions/victim_places.h"
#include "scheduler/actions/victim_seats.h"

namespace platoon {
namespace {

using Candidates = std::vector<const Candidate*>;

// The budgets count work, not time, so that the same objects always give the same plan.
constexpr size_t kFewCandidates = 24;
constexpr size_t kFewSpares = 6;
constexpr int64_t kStepsAmongFew = 50'000;
constexpr int64_t kStepsAmongMany = 1'000;
constexpr int64_t kStepsOnNode = 300;
// One question to the real filters costs this many steps, and one for each victim.
constexpr int64_t kStepsPerFit = 10;

constexpr Duration kBindPause = std::chrono::seconds(1);
// A plan that loses at most this many times the work of another is as good.
constexpr double kAsGood = 1.02;

// How one greedy pass chooses.
struct Strategy {
  enum class Order { kByLaw, kLeastWork, kFewestGpus };

  Order order = Order::kByLaw;
  bool takes_gangs_whole = false;
  std::optional<Harm> ceiling;  // No victim is of a higher tier or priority than these.
};

class Search {
 public:
  explicit Search(const VictimSearch& search)
      : search_(search), taker_(search.taker), places_(search, result_.obstacles) {}

  VictimSearchResult run() && {
    result_.candidates = places_.found();
    if (places_.candidates().empty()) return std::move(result_);
    whole_.emplace(places_.room());
    for (const Candidate& one : places_.candidates()) whole_->release(pods_of(one));
    result_.most_members = whole_->members();
    const bool could_fit = whole_->is_enough();
    for (const Candidate& one : places_.candidates()) whole_->release(pods_of(one), -1);
    if (!could_fit) return std::move(result_);

    room_.emplace(*whole_);
    reach_.emplace(*whole_);
    places_.for_each([&](const VictimPlace& place) { search_in(place); });
    result_.hit_limit = result_.hit_limit || taker_.attempt().hit_search_limit();
    return std::move(result_);
  }

 private:
  // Some victims that make more room on one node.
  struct Step {
    Harm cost;  // Its work is for each member that gains room.
    size_t node = 0;
    Candidates victims;

    bool operator<(const Step& other) const {
      return std::tie(other.cost, other.node) < std::tie(cost, node);
    }
  };

  static std::span<const TrackedPod* const> pods_of(const Candidate& one) {
    return {one.pods.data(), one.pods.size()};
  }

  VictimSet new_set(const Charges& need) {
    return {search_.context, taker_.group(), need, search_.outsized_above, result_.obstacles};
  }

  bool take(const Candidate& candidate) {
    if (!set_->try_add(candidate)) return false;
    room_->release(pods_of(candidate));
    return true;
  }

  void keep_first(size_t count) {
    while (set_->victims().size() > count) {
      room_->release(pods_of(*set_->victims().back()), -1);
      set_->remove_last();
    }
  }

  bool could_be_best(const Harm& harm) const { return !result_.plan || harm < result_.plan->harm; }

  // Whether the estimate and the queues' limits let the taker in.
  bool may_fit() const { return room_->is_enough() && places_.keeps_limits(set_->victims()); }

  void search_in(const VictimPlace& place) {
    if (search_.lookahead != nullptr &&
        (result_.plan || std::ranges::none_of(place.candidates, &Candidate::is_foreseen)))
      return;
    room_->restrict_to(place.nodes);
    reach_->restrict_to(place.nodes);
    if (!set_ || place.need != need_) set_.emplace(new_set(*place.need));
    need_ = place.need;
    nodes_ = place.nodes;
    if (may_fit() && offer()) return;

    const bool is_few = place.candidates.size() <= kFewCandidates;
    if (place.nodes.size() > 1 || !is_few) search_greedily(place);
    if (!is_few && result_.plan) return;
    // Many places share one budget, but each may still try a little.
    const int64_t allowed =
        is_few ? std::max(steps_left_, kStepsOnNode) : std::min(steps_left_, kStepsAmongMany);
    steps_ = allowed;
    explore(
        place.candidates, {}, [](const RoomEstimate& room) { return room.is_enough(); },
        [&](const Harm& harm) { return could_be_best(harm); },
        [&](const Harm& /*harm*/) { return may_fit() && offer(); });
    result_.hit_limit = result_.hit_limit || steps_ <= 0;
    steps_left_ -= allowed - steps_;
  }

  // Visits the legal sets that add some of `open` and reach the goal. One that `visit` calls
  // complete is not added to. `is_promising` cuts off what can only be worse than what is known.
  template <class Goal, class IsPromising, class Visit>
  void explore(std::span<const Candidate* const> open, Harm harm, Goal goal,
               IsPromising is_promising, Visit visit) {
    for (const Candidate* one : open) reach_->release(pods_of(*one));
    branch(open, harm, goal, is_promising, visit);
    for (const Candidate* one : open) reach_->release(pods_of(*one), -1);
  }

  // `reach_` counts as gone the victims, and the candidates that are still open.
  template <class Goal, class IsPromising, class Visit>
  void branch(std::span<const Candidate* const> open, const Harm& harm, Goal& goal,
              IsPromising& is_promising, Visit& visit) {
    const size_t size = set_->victims().size();
    size_t passed = 0;
    for (; passed < open.size() && steps_ > 0 && goal(*reach_); ++passed) {
      --steps_;
      if (take(*open[passed])) {
        const Harm next = set_->harm_after(harm);
        if (is_promising(next) && !(goal(*room_) && visit(next)))
          branch(open.subspan(passed + 1), next, goal, is_promising, visit);
        keep_first(size);
      }
      reach_->release(pods_of(*open[passed]), -1);
    }
    for (const Candidate* one : open.first(passed)) reach_->release(pods_of(*one));
  }

  void search_greedily(const VictimPlace& place) {
    using Order = Strategy::Order;
    const auto is_spare = [](const Candidate* one) { return one->is_spare; };
    const auto differs = [&](const Candidate* one) {
      return one->tier != place.candidates[0]->tier || one->priority_rank > 0;
    };
    for (const bool whole : {false, true}) {
      if (whole && std::ranges::none_of(place.candidates, is_spare)) break;
      run_pass(place, {Order::kByLaw, whole});
      // The worst tier that it must take from counts, and below that only the work.
      if (result_.plan && std::ranges::any_of(place.candidates, differs))
        run_pass(place, {Order::kLeastWork, whole, result_.plan->harm});
      // Allowances go furthest if each GPU that is taken makes room.
      if (!result_.plan || result_.plan->harm.is_outsized || result_.plan->harm.cuts_guarantee)
        run_pass(place, {Order::kFewestGpus, whole});
    }
  }

  bool is_allowed(const Candidate& one, const Strategy& strategy) const {
    if (strategy.takes_gangs_whole && one.is_spare && places_.can_go_whole(*one.gang)) return false;
    return !strategy.ceiling || (one.tier <= strategy.ceiling->tier &&
                                 one.priority_rank <= strategy.ceiling->priority_rank);
  }

  void run_pass(const VictimPlace& place, const Strategy& strategy) {
    take_cheapest(place, strategy, &RoomEstimate::members, [&] { return room_->is_enough(); });
    if (room_->is_enough()) {
      Candidates rest;
      std::ranges::copy_if(place.candidates, std::back_inserter(rest),
                           [&](const Candidate* one) { return is_allowed(*one, strategy); });
      for (const Candidate* one : rest) {
        if (places_.relieves_limit(set_->victims(), *one)) take(*one);
      }
      finish_pass(place, strategy, rest);
    }
    keep_first(0);
  }

  // The estimate is content, but the real filters may need more room, or other pods gone.
  void finish_pass(const VictimPlace& place, const Strategy& strategy, const Candidates& rest) {
    if (!may_fit() || (result_.plan && !could_be_best(thinned_harm()))) return;
    size_t next_check = 0;
    bool fits = false;
    const auto check = [&] {
      if (fits || set_->victims().size() < next_check) return fits;
      next_check = set_->victims().size() * 5 / 4 + 1;
      fits = offer();
      return fits;
    };
    take_cheapest(place, strategy, &RoomEstimate::room, check);
    for (auto one = rest.begin(); one != rest.end() && !check(); ++one) take(**one);
    if (!fits) offer();
  }

  // The harm of the victims that the estimate needs, as far as the set's own order tells.
  Harm thinned_harm() {
    Harm harm;
    Candidates back;
    for (const Candidate* victim : dearest_first(set_->victims())) {
      room_->release(pods_of(*victim), -1);
      if (room_->is_enough()) {
        back.push_back(victim);
        continue;
      }
      room_->release(pods_of(*victim));
      harm.add_standing_of(*victim);
      // Some of an elastic gang's members may turn out to be enough.
      harm.work += victim->gang == nullptr || victim->is_spare ? victim->work : 0;
    }
    for (const Candidate* victim : back) room_->release(pods_of(*victim));
    return harm;
  }

  using Measure = int64_t (RoomEstimate::*)() const;

  // Takes the cheapest step again and again, until `is_done` or no step is left.
  template <class IsDone>
  void take_cheapest(const VictimPlace& place, const Strategy& strategy, Measure measure,
                     IsDone is_done) {
    // Victims near the taker may give it rights that it lacked, so it goes round again.
    for (size_t before = SIZE_MAX; before != set_->victims().size() && !is_done();) {
      before = set_->victims().size();
      std::priority_queue<Step> steps;
      const auto add_step = [&](size_t node) {
        if (std::optional<Step> step = best_step(place, node, strategy, measure))
          steps.push(*std::move(step));
      };
      for (size_t node = 0; node < place.nodes.size(); ++node) add_step(node);
      while (!steps.empty() && !is_done()) {
        const size_t node = steps.top().node;
        steps.pop();
        // Earlier steps may have changed what it gains, and whether it is legal.
        std::optional<Step> step = best_step(place, node, strategy, measure);
        if (!step) continue;
        if (!steps.empty() && *step < steps.top()) {
          steps.push(*std::move(step));
          continue;
        }
        for (const Candidate* victim : step->victims) take(*victim);
        add_step(node);
      }
    }
  }

  std::optional<Step> best_step(const VictimPlace& place, size_t node, const Strategy& strategy,
                                Measure measure) {
    const NodeId id = place.nodes[node];
    open_.clear();
    for (const Candidate* one : places_.on(id)) {
      if (!set_->contains(*one) && is_allowed(*one, strategy)) open_.push_back(one);
    }
    if (open_.empty()) return std::nullopt;
    const size_t size = set_->victims().size();
    const int64_t measured = (*room_.*measure)();
    const auto cost_of = [&](Harm harm) {
      if (strategy.order != Strategy::Order::kByLaw)
        harm.tier = harm.rank_in_tier = harm.priority_rank = 0;
      if (strategy.order != Strategy::Order::kFewestGpus) return harm;
      harm = {.work = 0};
      for (const Candidate* one : std::span(set_->victims()).subspan(size))
        harm.work += one->gpus + 1;
      return harm;
    };
    // `reach_` knows nothing of the victims so far, so it is told of those on this node.
    Pods gone;
    for (const Candidate* one : places_.on(id)) {
      if (!set_->contains(*one)) continue;
      std::ranges::copy_if(one->pods, std::back_inserter(gone),
                           [&](const TrackedPod* pod) { return pod->node == id; });
    }
    reach_->release(gone);
    const int64_t room = room_->room(id);
    std::optional<Step> best;
    std::optional<Harm> least;
    steps_ = kStepsOnNode;
    explore(
        open_, {}, [&](const RoomEstimate& estimate) { return estimate.room(id) > room; },
        [&](const Harm& harm) { return !least || cost_of(harm) < *least; },
        [&](const Harm& harm) {
          const int64_t gain = (*room_.*measure)() - measured;
          if (gain == 0) return false;
          least = cost_of(harm);
          best = {*least,
                  node,
                  {set_->victims().begin() + static_cast<ptrdiff_t>(size), set_->victims().end()}};
          best->cost.work /= static_cast<double>(gain);
          return true;
        });
    reach_->release(gone, -1);
    return best;
  }

  static Candidates dearest_first(Candidates victims) {
    std::ranges::sort(victims, std::greater(), [](const Candidate* one) {
      return std::tuple(one->tier, one->priority_rank, one->work, one);
    });
    return victims;
  }

  static Pods pods_of(const Candidates& victims) {
    Pods pods;
    for (const Candidate* victim : victims)
      pods.insert(pods.end(), victim->pods.begin(), victim->pods.end());
    return pods;
  }

  std::optional<Seats> seats_without(const Candidates& victims) {
    const Pods pods = pods_of(victims);
    steps_ -= kStepsPerFit + std::ssize(pods);
    return taker_.seats_without(pods);
  }

  // Returns whether the taker fits without the set's victims. If so, it spares those that are
  // needless, and keeps the rest if they make the best legal plan so far.
  bool offer() {
    Candidates victims = dearest_first(set_->victims());
    std::optional<Seats> seats = seats_without(victims);
    if (!seats) return false;
    reprieve(victims, *seats);
    if (search_.lookahead != nullptr && std::ranges::none_of(victims, &Candidate::is_foreseen))
      return true;
    std::optional<Preemption> plan = judge(victims, *std::move(seats));
    if (!plan && places_.depends_on_models()) {
      steps_ -= kStepsPerFit * taker_.count();
      seats = find_lawful_seats(taker_, *whole_, pods_of(victims), nodes_, [&](const Seats& some) {
        return judge(victims, some).has_value();
      });
      if (seats) plan = judge(victims, *std::move(seats));
    }
    if (plan && could_be_best(plan->harm) && (!search_.accepts || search_.accepts(*plan)))
      result_.plan = std::move(plan);
    return true;
  }

  static Candidates in_the_way(Candidates victims, const Seats& seats) {
    std::erase_if(victims, [nodes = nodes_of(seats)](const Candidate* one) {
      return std::ranges::none_of(one->pods,
                                  [&](const TrackedPod* pod) { return nodes.contains(pod->node); });
    });
    return victims;
  }

  // Sets of spare members that might make as much room as their whole gang, the likeliest first.
  std::vector<Candidates> spares_instead_of(const Candidate& whole, const Seats& seats) const {
    Candidates spares = places_.spares_of(*whole.gang);
    // A member that joined an overdue gang late goes on that ground only with the rest.
    if (whole.ground == Candidate::Ground::kOverdue)
      std::erase_if(spares, [&](const Candidate* one) { return one->ground > whole.ground; });
    std::vector<Candidates> sets;
    if (Candidates near = in_the_way(spares, seats); can_spare_all(near))
      sets.push_back(std::move(near));
    for (unsigned bits = 1; spares.size() <= kFewSpares && bits < 1U << spares.size(); ++bits) {
      Candidates set;
      Candidates left;
      for (size_t i = 0; i < spares.size(); ++i)
        ((bits >> i & 1) != 0 ? set : left).push_back(spares[i]);
      const auto fits_too = [&](const Candidate* one) {
        Candidates more = set;
        more.push_back(one);
        return can_spare_all(more);
      };
      if (can_spare_all(set) && std::ranges::none_of(left, fits_too))
        sets.push_back(std::move(set));
    }
    return sets;
  }

  // Law 1.
  void reprieve(Candidates& victims, Seats& seats) {
    const auto try_instead = [&](Candidates fewer) {
      std::optional<Seats> found = fewer == victims ? std::nullopt : seats_without(fewer);
      if (!found) return false;
      victims = std::move(fewer);
      seats = *std::move(found);
      return true;
    };
    // Most needless victims are far from the seats, and one question spares them all.
    if (victims.size() > kFewCandidates) try_instead(in_the_way(victims, seats));
    for (const Candidate* victim : Candidates(victims)) {
      if (victim->gang == nullptr || victim->is_spare) continue;
      for (Candidates& spares : spares_instead_of(*victim, seats)) {
        std::ranges::remove_copy(victims, std::back_inserter(spares), victim);
        if (try_instead(dearest_first(std::move(spares)))) break;
      }
    }

    for (const Candidate* victim : victims) whole_->release(pods_of(*victim));
    for (const Candidate* victim : Candidates(victims)) {
      whole_->release(pods_of(*victim), -1);
      Candidates others;
      if (whole_->is_enough())
        std::ranges::remove_copy(victims, std::back_inserter(others), victim);
      if (!whole_->is_enough() || !try_instead(std::move(others)))
        whole_->release(pods_of(*victim));
    }
    for (const Candidate* victim : victims) whole_->release(pods_of(*victim), -1);
  }

  // Asks the laws again, now that the seats say what the taker will use.
  std::optional<Preemption> judge(Candidates victims, Seats seats) {
    Charges need;
    for (const Assignment& seat : seats) {
      if (taker_.group().queue == nullptr) break;
      search_.context.queues.keys().add(need, *seat.member.pod,
                                        taker_.cluster().state(seat.node).node().gpu_model);
    }
    VictimSet set = new_set(need);
    std::ranges::stable_sort(victims, is_nearer);
    Preemption plan{std::move(seats)};
    for (const Candidate* victim : victims) {
      if (!set.try_add(*victim)) return std::nullopt;
      plan.harm = set.harm_after(plan.harm);
      plan.outranks = plan.outranks || victim->ground == Candidate::Ground::kOutranked;
      plan.reclaims = plan.reclaims || victim->ground == Candidate::Ground::kBorrowed;
      plan.takes_starting = plan.takes_starting || victim->is_starting();
      if (victim->is_overdue) plan.overdue.push_back(victim->pods[0]);
    }
    if (!set.is_lawful()) return std::nullopt;
    plan.victims = set.pods();
    plan.gpus_of_others = set.gpus_of_others();
    return plan;
  }

  const VictimSearch& search_;
  const Clearing& taker_;
  VictimSearchResult result_;
  VictimPlaces places_;
  std::optional<VictimSet> set_;
  const Charges* need_ = nullptr;      // What `set_` takes the taker to use.
  std::span<const NodeId> nodes_;      // Of the place.
  std::optional<RoomEstimate> room_;   // In the place, without the set's victims.
  std::optional<RoomEstimate> reach_;  // The same without all that could still be added.
  std::optional<RoomEstimate> whole_;  // In the whole cluster.
  Candidates open_;
  int64_t steps_ = 0;
  int64_t steps_left_ = kStepsAmongFew;
};

}  // namespace

// A job that has just started is often the cheapest victim, and is worth waiting for. On a busy
// cluster some job is always starting, so a plan that is as good without it goes ahead.
VictimSearchResult search_victims(const VictimSearch& search) {
  VictimSearchResult best = Search(search).run();
  if (!best.plan || !best.plan->takes_starting || search.lookahead != nullptr || search.takes_young)
    return best;
  VictimSearch at_once = search;
  at_once.spares_starting = true;
  VictimSearchResult other = Search(at_once).run();
  Harm bearable = best.plan->harm;
  bearable.work *= kAsGood;
  if (other.plan && other.plan->harm <= bearable) return other;
  return {.obstacles = {.passes_at = search.context.state.now + kBindPause}};
}

}  // namespace platoon
