#include "scheduler/placement/compact.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "model/check.h"
#include "scheduler/placement/cost_curve.h"

namespace platoon {
namespace {

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

class Planner {
 public:
  Planner(const Ranking& ranking, const Footprint& occupied, const CompactRequest& request)
      : ranking_(ranking), tree_(ranking.tree()), occupied_(occupied), request_(request) {
    for (const Slicing& slicing : request.slices) sliced_ |= level_bit(slicing.level);
  }

  std::vector<Share> plan() {
    if (ranking_.room(request_.within) < request_.pods) return {};
    if (occupied_.empty() && plan_on_one_node()) return std::move(shares_);
    const Domain& within = tree_[request_.within];
    ranking_.cluster().work().add(20 + (within.end - request_.within) / 8 + 10 * request_.pods);
    const DomainId home = choose_home();
    if (home != kNoDomain) distribute(home, request_.pods);
    return std::move(shares_);
  }

 private:
  struct Child {
    DomainId id;
    int64_t room;
    bool occupied;
  };

  // Whether the domain's nodes have the label of each of `levels`, down to the domain's own level.
  bool is_labelled(DomainId id, LevelSet levels) const {
    return tree_.is_within(id, levels & (level_bit(tree_[id].level + 1) - 1));
  }

  int step_at(int level) const {
    int step = 1;
    for (const Slicing& slicing : request_.slices) {
      if (slicing.level == level) step = std::max(step, slicing.size);
    }
    return step;
  }

  // The room in whole slices.
  int64_t room(DomainId id) const {
    if (sliced_ == 0) return ranking_.room(id);
    if (ranking_.room(id) == 0 || !is_labelled(id, sliced_)) return 0;
    int64_t sum = 0;
    if (sliced_ < level_bit(tree_[id].level + 1)) {
      sum = ranking_.room(id);
    } else {
      tree_.for_each_child(id, [&](DomainId child) { sum += room(child); });
    }
    return sum - sum % step_at(tree_[id].level);
  }

  bool plan_on_one_node() {
    const LevelSet levels = request_.required | sliced_;
    if (request_.pods == 1 && levels == 0) {
      shares_.push_back({ranking_.best_node(request_.within), 1});
      return true;
    }
    Ranking::Cursor cursor(ranking_, request_.within);
    DomainId node = cursor.next(request_.pods);
    while (node != kNoDomain && !tree_.is_within(node, levels)) node = cursor.next(request_.pods);
    if (node != kNoDomain) shares_.push_back({node, request_.pods});
    return node != kNoDomain;
  }

  // The domains that could hold all the pods, of which one becomes their home. For a new group the
  // best is among the narrowest. A started group may do better by spreading over what it occupies.
  std::vector<Child> homes() const {
    std::vector<Child> found;
    DomainId id = request_.within;
    if (!occupied_.empty() && tree_.is_within(id, request_.required)) {
      DomainId around = occupied_.common();
      while (tree_.contains(id, around) && around != id && room(around) < request_.pods) {
        around = tree_[around].parent;
      }
      if (tree_.contains(id, around)) id = around;
    }
    for (const DomainId end = tree_[id].end; id < end;) {
      const Domain& domain = tree_[id];
      const int64_t holds = ranking_.room(id) < request_.pods ? 0 : room(id);
      const bool is_home = holds >= request_.pods && tree_.is_within(id, request_.required);
      if (is_home) {
        const int narrowest =
            found.empty() || !occupied_.empty() ? domain.level : tree_[found.front().id].level;
        if (domain.level > narrowest) found.clear();
        if (domain.level >= narrowest) found.push_back({id, holds, occupied_.contains(id)});
      }
      const bool is_done = occupied_.empty() ? domain.holds_only_nodes : is_home;
      id = holds < request_.pods || is_done ? domain.end : id + 1;
    }
    return found;
  }

  bool is_tighter(const Child& a, const Child& b) const {
    if (a.room != b.room) return a.room < b.room;
    if (occupied_.empty() && tree_[a.id].parent != tree_[b.id].parent) {
      const int64_t around_a = ranking_.room(tree_[a.id].parent);
      const int64_t around_b = ranking_.room(tree_[b.id].parent);
      if (around_a != around_b) return around_a < around_b;
    }
    return ranking_.ranks_above(a.id, b.id);
  }

  DomainId choose_home() {
    std::vector<Child> candidates = homes();
    if (candidates.size() <= 1) return candidates.empty() ? kNoDomain : candidates.front().id;
    std::ranges::sort(candidates, [&](const Child& a, const Child& b) { return is_tighter(a, b); });

    const int level = tree_[candidates.front().id].level;
    weigh_levels_below(occupied_.empty() ? level : 0);
    const Cost least_above_nodes = occupied_.empty() ? least_cost_between(level) : 0;
    DomainId best = kNoDomain;
    Cost best_cost = kNever;
    for (const Child& home : candidates) {
      Cost cost = 0;
      for (DomainId id = home.id; id != kWholeCluster; id = tree_[id].parent) {
        cost += entry_cost(id);
      }
      const Cost least_nodes =
          weights_.back() * divide_up(request_.pods, ranking_.largest_room(home.id));
      if (cost + (occupied_.empty() ? least_above_nodes + least_nodes : 0) >= best_cost) continue;
      cost += cost_curve(home.id, request_.pods).cost_of(request_.pods);
      if (cost < best_cost) {
        best = home.id;
        best_cost = cost;
      }
    }
    return best;
  }

  // A lower bound for the levels between `level` and the nodes.
  Cost least_cost_between(int level) const {
    if (level + 1 >= tree_.node_level()) return 0;
    std::vector<int64_t> largest(tree_.node_level(), ranking_.largest_room(kWholeCluster));
    for (DomainId id = 1; id < tree_.size();) {
      const Domain& domain = tree_[id];
      if (domain.node == kNoNode) {
        largest[domain.level] = std::max(largest[domain.level], ranking_.room(id));
      }
      id = domain.holds_only_nodes ? domain.end : id + 1;
    }
    Cost cost = 0;
    int64_t most = 0;
    for (int at = tree_.node_level() - 1; at > level; --at) {
      most = std::max(most, largest[at]);
      cost += weights_[at] * divide_up(request_.pods, most);
    }
    return cost;
  }

  // A cost is the count of domains at each level, as the digits of one number.
  void weigh_levels_below(int top) {
    weights_.assign(tree_.node_level() + 1, 0);
    const auto digit_bits =
        static_cast<int>(std::bit_width(std::min<uint32_t>(request_.pods, tree_.size())));
    int shift = kCostBits;
    // Digits for which there are no bits left count for nothing here, only further down the tree.
    for (int level = top + 1; level <= tree_.node_level() && shift >= digit_bits; ++level) {
      shift -= digit_bits;
      weights_[level] = Cost{1} << shift;
    }
  }

  Cost entry_cost(DomainId id) const {
    if (occupied_.contains(id)) return 0;
    const auto first = weights_.begin() + tree_[tree_[id].parent].level + 1;
    return std::accumulate(first, weights_.begin() + tree_[id].level + 1, Cost{0});
  }

  // The least cost, below the domain itself, of each number of pods up to `limit`.
  CostCurve cost_curve(DomainId id, int limit) const {
    const Domain& domain = tree_[id];
    CostCurve result;
    if (domain.node != kNoNode) {
      result.extend(std::min<int64_t>(ranking_.room(id), limit), 0);
    } else if (domain.holds_only_nodes) {
      result = cost_curve_of_nodes(id, limit);
    } else {
      tree_.for_each_child(id, [&](DomainId child) {
        if (ranking_.room(child) == 0 || !is_labelled(child, sliced_)) return;
        result = result.combined(cost_curve(child, limit), entry_cost(child), limit);
      });
    }
    result.round_down(step_at(domain.level));
    return result;
  }

  CostCurve cost_curve_of_nodes(DomainId id, int limit) const {
    CostCurve result;
    if (!is_labelled(id + 1, sliced_)) return result;
    const auto first = weights_.begin() + tree_[id].level + 1;
    const Cost each = std::accumulate(first, weights_.end(), Cost{0});
    int64_t pods = 0;
    std::vector<int64_t> rooms;
    for (const Child& node : children(id)) {
      if (node.occupied) {
        pods += node.room;
      } else {
        rooms.push_back(node.room);
      }
    }
    std::ranges::sort(rooms, std::greater());
    result.extend(std::min<int64_t>(pods, limit), 0);
    for (size_t i = 0; i < rooms.size() && pods < limit; ++i) {
      pods += rooms[i];
      result.extend(std::min<int64_t>(pods, limit), each * static_cast<Cost>(i + 1));
    }
    return result;
  }

  std::vector<Child> children(DomainId id) const {
    std::vector<Child> found;
    const bool is_occupied = occupied_.contains(id);
    tree_.for_each_child(id, [&](DomainId child) {
      const int64_t holds = room(child);
      if (holds > 0) found.push_back({child, holds, is_occupied && occupied_.contains(child)});
    });
    return found;
  }

  void distribute(DomainId id, int pods) {
    if (tree_[id].node != kNoNode) {
      shares_.push_back({id, pods});
    } else if (tree_[id].holds_only_nodes) {
      pick_nodes(id, pods);
    } else {
      for (const Share& share : split(id, pods)) distribute(share.node, share.pods);
    }
  }

  // Shares the pods out among the children of a domain.
  std::vector<Share> split(DomainId id, int pods) {
    std::vector<Child> all = children(id);
    std::ranges::sort(all, [&](const Child& a, const Child& b) {
      return a.occupied != b.occupied ? a.occupied : is_tighter(b, a);
    });
    std::vector<int64_t> before = {0};  // before[i] is the room of the first i children.
    for (const Child& child : all) before.push_back(before.back() + child.room);
    // The number of newly used children is the cost's leading digit, and taking the largest
    // children gives its least value. That rules out most states, and every child that is too small
    // to be one of so few.
    const int64_t occupied = std::ranges::count(all, true, &Child::occupied);
    const int64_t needed = std::ranges::lower_bound(before, pods) - before.begin();
    const int64_t new_ones = std::max<int64_t>(needed - occupied, 0);
    const int64_t smallest =
        new_ones == 0 ? kMaxRoom * int64_t{kMaxRoom} : pods - before[needed - 1];
    while (!all.back().occupied && all.back().room < smallest) all.pop_back();

    weigh_levels_below(tree_[id].level);
    const Cost digit = weights_[tree_[id].level + 1];
    const auto count = static_cast<int64_t>(all.size());
    std::vector<CostCurve> own;
    std::vector<CostCurve> first = {CostCurve()};  // first[i] covers the first i children.
    for (int64_t i = 0; i < count; ++i) {
      own.push_back(cost_curve(all[i].id, pods));
      CostCurve next = first.back().combined(own.back(), entry_cost(all[i].id), pods);
      next.keep_if([&](const CostCurve::Point& point) {
        const int64_t left = new_ones - static_cast<int64_t>(point.cost / digit);
        const int64_t last = std::min(std::max(i + 1, occupied) + left, count);
        return left >= 0 && point.pods + before[last] - before[i + 1] >= pods;
      });
      first.push_back(std::move(next));
    }

    // Backwards, so the tightest children get as many pods as an optimum allows.
    std::vector<Share> shares;
    Cost cost = first.back().cost_of(pods);
    for (int64_t i = count - 1; i >= 0 && pods > 0; --i) {
      const Cost entry = entry_cost(all[i].id);
      for (auto point = own[i].points().rbegin(); point != own[i].points().rend(); ++point) {
        const int taken = std::min(point->pods, pods);
        const Cost rest = first[i].cost_of(pods - taken);
        if (taken == 0 || rest == kNever || entry + point->cost + rest != cost) continue;
        shares.push_back({all[i].id, taken});
        pods -= taken;
        cost = rest;
        break;
      }
    }
    PLATOON_CHECK(pods == 0);
    return shares;
  }

  // The best-ranked nodes among all the smallest sets that hold the pods.
  void pick_nodes(DomainId id, int pods) {
    const int step = step_at(tree_.node_level());
    std::vector<int> rooms;
    if (occupied_.contains(id)) {
      for (const Child& node : children(id)) {
        if (node.occupied) {
          pods -= take(node.id, pods, step);
        } else {
          rooms.push_back(static_cast<int>(node.room));
        }
      }
      std::ranges::sort(rooms, std::greater());
    } else {
      rooms = ranking_.largest_rooms(id, pods, step);
    }
    // One smallest set, as how many nodes have each room. A node may replace the least of them if
    // the spare room covers the loss.
    std::map<int, int> set;
    int64_t spare = -pods;
    for (size_t i = 0; spare < 0; ++i) {
      ++set[rooms[i]];
      spare += rooms[i];
    }
    Ranking::Cursor cursor(ranking_, id);
    while (pods > 0) {
      const auto least = static_cast<int>(std::max<int64_t>(set.begin()->first - spare, step));
      const DomainId node = cursor.next(least);
      PLATOON_CHECK(node != kNoDomain);
      if (occupied_.contains(node)) continue;
      const auto holds = static_cast<int>(ranking_.room(node) - ranking_.room(node) % step);
      const auto replaced = set.lower_bound(holds);
      spare -= replaced->first - holds;
      --replaced->second;
      if (replaced->second == 0) set.erase(replaced);
      pods -= take(node, pods, step);
    }
  }

  int take(DomainId node, int pods, int step) {
    const auto holds = static_cast<int>(ranking_.room(node));
    const int taken = std::min(pods, holds - holds % step);
    if (taken > 0) shares_.push_back({node, taken});
    return taken;
  }

  const Ranking& ranking_;
  const DomainTree& tree_;
  const Footprint& occupied_;
  const CompactRequest& request_;
  LevelSet sliced_ = 0;
  std::vector<Cost> weights_;  // By level.
  std::vector<Share> shares_;
};

}  // namespace

std::vector<Share> plan_compact(const Ranking& ranking, const Footprint& occupied,
                                const CompactRequest& request) {
  return Planner(ranking, occupied, request).plan();
}

}  // namespace platoon
