#include "scheduler/actions/victim_search.h"

#include <algorithm>
#include <queue>

#include "scheduler/actions/room_estimate.h"
#include "scheduler/actions/victim_places.h"
#include "scheduler/actions/victim_reprieve.h"
#include "scheduler/actions/victim_screen.h"
#include "scheduler/actions/victim_seats.h"

namespace platoon {
namespace {

// The budgets count work, not time, so that the same objects always give the same plan.
constexpr int64_t kStepsAmongFew = 50'000;
constexpr int64_t kStepsAmongMany = 1'000;
constexpr int64_t kStepsOnNode = 300;
// One question to the real filters costs this many steps, and one for each victim.
constexpr int64_t kStepsPerFit = 10;
// A gang of more pods makes much the same room whichever node it is taken for, so few are tried.
constexpr size_t kWideGang = 32;
constexpr size_t kNodesPerWideGang = 8;
// How often a pass asks the filters just because its next victims would be of a higher standing.
constexpr int kChecksBeforeRising = 4;
constexpr int64_t kWorkForChecks = 15 * Work::kPerMillisecond;

// How one greedy pass chooses.
struct Strategy {
  enum class Order { kByLaw, kLeastWork, kFewestGpus };

  Order order = Order::kByLaw;
  bool takes_gangs_whole = false;
  std::optional<Harm> ceiling;  // No victim is of a higher tier or priority than these.
};

class Search {
 public:
  Search(const VictimSearch& search, const VictimTerms& terms, VictimScreen& screen,
         const std::vector<NodeId>* nodes)
      : search_(search),
        taker_(search.taker),
        work_(taker_.cluster().work()),
        obstacles_(screen.obstacles()),
        places_(search, terms, screen, nodes) {}

  VictimSearchResult run() && {
    result_.candidates = places_.found();
    result_.nodes_with_candidates = places_.nodes_found();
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

  VictimSet new_set(const Charges& need) {
    return {search_.context, taker_.group(), need, search_.outsized_above, obstacles_};
  }

  bool take(const Candidate& candidate) {
    work_.add(4 + 4 * std::ssize(candidate.pods));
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
    if (work_.left() <= 0) return;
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
        place.candidates, kNoNode, [](const RoomEstimate& room) { return room.is_enough(); },
        [&](const Harm& harm, const Candidate* /*next*/) { return could_be_best(harm); },
        [&](const Harm& /*harm*/) { return may_fit() && offer(); });
    result_.hit_limit = result_.hit_limit || steps_ <= 0;
    steps_left_ -= allowed - steps_;
  }

  // Visits the legal sets that add some of `open` and reach the goal, which is about one node or
  // all. One that `visit` calls complete is not added to. `is_promising` cuts off what can only be
  // worse than what is known. It is asked before and after a candidate is taken.
  template <class Goal, class IsPromising, class Visit>
  void explore(std::span<const Candidate* const> open, NodeId node, Goal goal,
               IsPromising is_promising, Visit visit) {
    reach_node_ = node;
    for (const Candidate* one : open) reach(*one, 1);
    branch(open, {}, goal, is_promising, visit);
    for (const Candidate* one : open) reach(*one, -1);
  }

  void reach(const Candidate& one, int sign) {
    if (reach_node_ == kNoNode || one.pods.size() == 1) return reach_->release(pods_of(one), sign);
    for (const auto& [owner, pod] : places_.pods_on(reach_node_)) {
      if (owner == &one) reach_->release(*pod, sign);
    }
  }

  // `reach_` counts as gone the victims, and the candidates that are still open.
  template <class Goal, class IsPromising, class Visit>
  void branch(std::span<const Candidate* const> open, const Harm& harm, Goal& goal,
              IsPromising& is_promising, Visit& visit) {
    const size_t size = set_->victims().size();
    size_t passed = 0;
    for (; passed < open.size() && steps_ > 0 && goal(*reach_); ++passed) {
      --steps_;
      const Candidate& one = *open[passed];
      if ((one.pods.size() <= kWideGang || is_promising(harm.at_least_with(one), &one)) &&
          take(one)) {
        const Harm next = set_->harm_after(harm);
        if (is_promising(next, nullptr) && !(goal(*room_) && visit(next)))
          branch(open.subspan(passed + 1), next, goal, is_promising, visit);
        keep_first(size);
      }
      reach(one, -1);
    }
    for (const Candidate* one : open.first(passed)) reach(*one, 1);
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
    take_cheapest(place, strategy, &RoomEstimate::members,
                  [&](bool /*rises*/) { return room_->is_enough(); });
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
    size_t checked = SIZE_MAX;
    const int64_t end = work_.done() + kWorkForChecks;
    int extra_checks = kChecksBeforeRising;
    const auto check = [&](bool rises) {
      const size_t size = set_->victims().size();
      if (fits || size == checked || (size < next_check && (!rises || extra_checks-- <= 0)))
        return fits;
      checked = size;
      fits = offer();
      // Once that has become dear, it asks only with all that it may take of a standing.
      next_check = work_.done() < end ? size * 5 / 4 + 1 : SIZE_MAX;
      return fits;
    };
    take_cheapest(place, strategy, &RoomEstimate::room, check);
    for (auto one = rest.begin(); one != rest.end() && !check(false); ++one) take(**one);
    if (!fits && set_->victims().size() != checked) offer();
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

  // Takes the cheapest step again and again, until `is_done` or no step is left. That is told
  // whether the next step would raise the standing of the victims.
  template <class IsDone>
  void take_cheapest(const VictimPlace& place, const Strategy& strategy, Measure measure,
                     IsDone is_done) {
    // Victims near the taker may give it rights that it lacked, so it goes round again.
    for (size_t before = SIZE_MAX; before != set_->victims().size() && !is_done(false);) {
      before = set_->victims().size();
      tried_on_.clear();
      Harm standing;
      for (const Candidate* victim : set_->victims()) standing.add_standing_of(*victim);
      std::priority_queue<Step> steps;
      const auto add_step = [&](size_t node) {
        if (std::optional<Step> step = best_step(place, node, strategy, measure))
          steps.push(*std::move(step));
      };
      for (size_t node = 0; node < place.nodes.size(); ++node) add_step(node);
      while (!steps.empty() && !is_done(false)) {
        const size_t node = steps.top().node;
        steps.pop();
        // Earlier steps may have changed what it gains, and whether it is legal.
        std::optional<Step> step = best_step(place, node, strategy, measure);
        if (!step) continue;
        if (!steps.empty() && *step < steps.top()) {
          steps.push(*std::move(step));
          continue;
        }
        const Harm lower = standing;
        for (const Candidate* victim : step->victims) standing.add_standing_of(*victim);
        if (lower < standing && is_done(true)) return;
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
    const auto cost_of = [&](Harm harm, const Candidate* next = nullptr) {
      if (strategy.order != Strategy::Order::kByLaw)
        harm.tier = harm.rank_in_tier = harm.priority_rank = 0;
      if (strategy.order != Strategy::Order::kFewestGpus) return harm;
      harm = {.work = next == nullptr ? 0 : next->gpus + 1};
      for (const Candidate* one : std::span(set_->victims()).subspan(size))
        harm.work += one->gpus + 1;
      return harm;
    };
    // `reach_` knows nothing of the victims so far, so it is told of those on this node.
    Pods gone;
    for (const auto& [owner, pod] : places_.pods_on(id)) {
      if (set_->contains(*owner)) gone.push_back(pod);
    }
    reach_->release(gone);
    const int64_t room = room_->room(id);
    std::optional<Step> best;
    std::optional<Harm> least;
    steps_ = kStepsOnNode;
    explore(
        open_, id, [&](const RoomEstimate& estimate) { return estimate.room(id) > room; },
        [&](const Harm& harm, const Candidate* next) {
          return (!least || cost_of(harm, next) < *least) &&
                 (next == nullptr || may_try(*next, id));
        },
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

  bool may_try(const Candidate& wide, NodeId node) {
    NodeSet& nodes = tried_on_[&wide];
    if (nodes.size() < kNodesPerWideGang) nodes.insert(node);
    return nodes.contains(node);
  }

  std::optional<Seats> seats_without(const Candidates& victims) {
    const Pods pods = pods_of(victims);
    steps_ -= kStepsPerFit + std::ssize(pods);
    if (work_.left() <= 0) return std::nullopt;
    return taker_.seats_without(pods);
  }

  // Returns whether the taker fits without the set's victims. If so, it spares those that are
  // needless, and keeps the rest if they make the best legal plan so far.
  bool offer() {
    Candidates victims = dearest_first(set_->victims());
    std::optional<Seats> seats = seats_without(victims);
    result_.was_refused = result_.was_refused || !seats;
    if (!seats) return false;
    spare_needless(
        taker_, places_, *whole_, [&](const Candidates& some) { return seats_without(some); },
        victims, *seats);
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
    // Once the work has run out every question gets a no, so a victim may be needless.
    if (plan && could_be_best(plan->harm) && (!search_.accepts || search_.accepts(*plan)) &&
        work_.left() > 0)
      result_.plan = std::move(plan);
    return true;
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
      plan.outranks = plan.outranks || victim->ground == Ground::kOutranked;
      plan.reclaims = plan.reclaims || victim->ground == Ground::kBorrowed;
      plan.takes_starting = plan.takes_starting || victim->is_starting();
      plan.jobs.push_back(victim->job());
      if (victim->is_overdue) plan.overdue.push_back(victim->pods[0]);
    }
    if (!set.is_lawful()) return std::nullopt;
    plan.victims = pods_of(victims);
    plan.gpus_of_others = set.gpus_of_others();
    return plan;
  }

  const VictimSearch& search_;
  const Clearing& taker_;
  Work& work_;
  Obstacles& obstacles_;
  VictimSearchResult result_;
  VictimPlaces places_;
  std::optional<VictimSet> set_;
  const Charges* need_ = nullptr;      // What `set_` takes the taker to use.
  std::span<const NodeId> nodes_;      // Of the place.
  std::optional<RoomEstimate> room_;   // In the place, without the set's victims.
  std::optional<RoomEstimate> reach_;  // The same without all that could still be added.
  std::optional<RoomEstimate> whole_;  // In the whole cluster.
  NodeId reach_node_ = kNoNode;        // Set while that is kept only for one node.
  absl::flat_hash_map<const Candidate*, NodeSet> tried_on_;
  Candidates open_;
  int64_t steps_ = 0;
  int64_t steps_left_ = kStepsAmongFew;
};

}  // namespace

VictimSearchResult search_victims_on(const VictimSearch& search, const VictimTerms& terms,
                                     VictimScreen& screen, const std::vector<NodeId>* nodes) {
  return Search(search, terms, screen, nodes).run();
}

}  // namespace platoon
