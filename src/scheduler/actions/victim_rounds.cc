// Which nodes the search for victims looks at: on a small cluster all, and on a large one the most
// promising, round by round.

#include <absl/hash/hash.h>

#include "scheduler/actions/victim_shortlist.h"

namespace platoon {
namespace {

constexpr Duration kBindPause = std::chrono::seconds(1);
// A plan that loses at most this many times the work of another is as good.
constexpr double kAsGood = 1.02;
// In times the size of the first round.
constexpr size_t kLaterRound = 4;
constexpr size_t kMostCarried = 8;

// What outlasts a slice.
struct Rounds {
  NodeSet searched;
  // The nodes of the best plan. While there is none, those that a plan may yet combine with others.
  std::vector<NodeId> carried;
  Obstacles obstacles;
  bool had_plan = false;
  bool has_dropped_nodes = false;
  bool was_refused = false;
  bool hit_limit = false;
};

class RoundSearch {
 public:
  explicit RoundSearch(const VictimSearch& search)
      : search_(search),
        taker_(search.taker),
        work_(taker_.cluster().work()),
        size_(search.context.state.options.thresholds.shortlist_nodes),
        progress_(search.lookahead == nullptr ? taker_.attempt().progress() : nullptr),
        rounds_(progress_ != nullptr ? progress_->of<Rounds>(key()) : own_rounds_),
        terms_(search.context.queues, taker_),
        screen_(search.context, taker_.group(), taker_.need(), terms_.best_need, search.lookahead,
                rounds_.obstacles) {}

  VictimSearchResult run() && {
    if (search_.lookahead != nullptr) {
      if (screen_.is_closed(*search_.lookahead->started.front())) return {};
      for (const TrackedPod* pod : search_.lookahead->started) rounds_.carried.push_back(pod->node);
    }
    if (!is_large(search_.context.state)) {
      best_ = search_victims_on(search_, terms_, screen_, nullptr);
    } else if (search_.lookahead != nullptr && terms_.needs_one_node && terms_.excesses.empty()) {
      best_ = search_victims_on(search_, terms_, screen_, &rounds_.carried);
    } else {
      search_by_rounds();
    }
    best_.obstacles = rounds_.obstacles;
    return std::move(best_);
  }

 private:
  uint64_t key() const {
    const auto is_lifted = [](const Hold* hold) { return hold->is_lifted; };
    return absl::HashOf(taker_.count(), taker_.roles().size(), taker_.roles()[0].members[0].order,
                        taker_.roles().back().members.back().order, search_.spares_starting,
                        search_.takes_young,
                        std::ranges::count_if(search_.context.state.holds.all(), is_lifted));
  }

  void search_by_rounds() {
    for (const Role& role : taker_.roles()) role.ranking->update();
    VictimShortlist list(search_, terms_, screen_, rounds_.searched);
    std::erase_if(rounds_.carried, [&](NodeId node) { return !taker_.cluster().exists(node); });
    for (size_t size = size_;; size = kLaterRound * size_) {
      const int64_t since = work_.done();
      // A large gang that its rules have kept out is likely to need nodes from all over.
      const bool takes_all = !rounds_.had_plan && rounds_.was_refused &&
                             std::cmp_greater(taker_.count(), kLaterRound * size_);
      play_round(list, list.take(takes_all ? SIZE_MAX : size));
      const bool is_over = best_.plan ? !list.could_beat(*best_.plan) : list.empty();
      if (is_over || search_.lookahead != nullptr || work_.left() <= 0) break;
      if (progress_ != nullptr && work_.keep(since))
        throw Pause{best_.plan ? pods_on_nodes(best_.plan->seats) : std::vector<PodOnNode>()};
    }
    best_.most_members = list.most_members();
    best_.short_by = list.short_by();
    if (best_.plan || search_.lookahead != nullptr) return;
    // The plan of an earlier slice is void, and the nodes that came second are forgotten.
    if (rounds_.had_plan) screen_.has_come(search_.context.state.now + kBindPause);
    best_.hit_limit = rounds_.hit_limit || rounds_.has_dropped_nodes || work_.left() <= 0;
    if (list.most_members() >= taker_.count() && needs_all_nodes())
      best_ = search_victims_on(search_, terms_, screen_, nullptr);
  }

  // Whether the taker's rules may need pods gone that no one round has together.
  bool needs_all_nodes() const {
    const auto counts_pods = [](const Role& role) {
      return std::ranges::any_of(role.ranking->rules().constraints, [](const auto& rule) {
        return rule->fingerprint() != 0 || rule->repellers() != 0 || rule->ties().affects_peers;
      });
    };
    return (rounds_.has_dropped_nodes && rounds_.was_refused) ||
           std::ranges::any_of(taker_.roles(), counts_pods);
  }

  void play_round(const VictimShortlist& list, std::vector<NodeId> nodes) {
    rounds_.searched.insert(nodes.begin(), nodes.end());
    nodes.insert(nodes.end(), rounds_.carried.begin(), rounds_.carried.end());
    if (nodes.empty()) return;
    VictimSearchResult result = search_victims_on(search_, terms_, screen_, &nodes);
    best_.candidates += result.candidates;
    rounds_.hit_limit = rounds_.hit_limit || result.hit_limit;
    rounds_.was_refused = rounds_.was_refused || result.was_refused;
    if (result.plan && (!best_.plan || list.harm_of(*result.plan) < list.harm_of(*best_.plan))) {
      NodeSet used = nodes_of(result.plan->seats);
      for (const TrackedPod* victim : result.plan->victims) used.insert(victim->node);
      std::erase_if(nodes, [&](NodeId node) { return !used.contains(node); });
      rounds_.carried = std::move(nodes);
      rounds_.had_plan = true;
      best_.plan = std::move(result.plan);
      return;
    }
    if (best_.plan) return;

    // Those of the earlier rounds are the cheaper.
    std::rotate(nodes.begin(), nodes.end() - std::ssize(rounds_.carried), nodes.end());
    std::erase_if(nodes, [&](NodeId node) {
      return !list.has_partners(node) || !result.nodes_with_candidates.contains(node);
    });
    const size_t most = std::max(kMostCarried * size_, size_t{4} * taker_.count());
    rounds_.has_dropped_nodes = rounds_.has_dropped_nodes || nodes.size() > most;
    nodes.resize(std::min(nodes.size(), most));
    rounds_.carried = std::move(nodes);
  }

  const VictimSearch& search_;
  const Clearing& taker_;
  Work& work_;
  size_t size_;
  Progress* progress_;
  Rounds own_rounds_;
  Rounds& rounds_;
  VictimTerms terms_;
  VictimScreen screen_;
  VictimSearchResult best_;
};

}  // namespace

bool is_large(const ClusterState& state) {
  return state.cluster.size() > 2 * state.options.thresholds.shortlist_nodes;
}

// A job that has just started is often the cheapest victim, and is worth waiting for. On a busy
// cluster some job is always starting, so a plan that is as good without it goes ahead.
VictimSearchResult search_victims(const VictimSearch& search) {
  VictimSearchResult best = RoundSearch(search).run();
  if (!best.plan || !best.plan->takes_starting || search.lookahead != nullptr || search.takes_young)
    return best;
  VictimSearch at_once = search;
  at_once.spares_starting = true;
  VictimSearchResult other = RoundSearch(at_once).run();
  Harm bearable = best.plan->harm;
  bearable.work *= kAsGood;
  if (other.plan && other.plan->harm <= bearable) return other;
  return {.obstacles = {.passes_at = search.context.state.now + kBindPause}};
}

}  // namespace platoon
