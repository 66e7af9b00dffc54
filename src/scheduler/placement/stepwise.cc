#include "scheduler/placement/stepwise.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <map>
#include <set>

#include "scheduler/placement/compact.h"

namespace platoon {
namespace {

constexpr int kManyMembers = 64;
constexpr size_t kMostRecent = 32;

// The members that are still to be placed, by role.
using Left = std::vector<std::span<const Member>>;

Left all_of(std::span<const Role> roles) {
  Left left;
  for (const Role& role : roles) left.emplace_back(role.members);
  return left;
}

bool is_done(const Left& left) {
  return std::ranges::all_of(left, [](const auto& members) { return members.empty(); });
}

// How far one call of fill_stepwise() got in earlier slices.
struct Filled {
  std::vector<std::pair<int, NodeId>> seats;  // With the member's order.
  bool has_failed = false;
};

class Stepper {
 public:
  Stepper(Layout& layout, std::span<const Role> roles, DomainId within, bool follows_preferences,
          int64_t& steps)
      : layout_(layout),
        roles_(roles),
        within_(within),
        follows_preferences_(follows_preferences),
        steps_(steps),
        work_(layout.cluster().work()) {}

  bool run(Progress* progress) {
    if (progress == nullptr || layout_.transaction().is_trial()) return fill(all_of(roles_), false);
    const DomainTree& tree = layout_.tree();
    Filled& kept = progress->of<Filled>(
        absl::HashOf(layout_.transaction().fingerprint(), roles_.front().ranking,
                     roles_.front().members.front().order, roles_.front().size(), roles_.size(),
                     follows_preferences_, tree[within_].level, tree[tree[within_].end - 1].node));
    if (kept.has_failed) return false;
    const size_t mark = layout_.size();
    Left left = take_up(kept);
    since_ = work_.done();
    const auto save = [&] {
      kept.seats.clear();
      for (const Assignment& seat : std::span(layout_.seats()).subspan(mark))
        kept.seats.emplace_back(seat.member.order, seat.node);
    };
    const bool is_filled = fill(std::move(left), true);
    if (!is_filled && !has_yielded_) {
      layout_.undo_to(mark);
      kept.has_failed = true;
    }
    save();
    // The attempt knows all members, and says what to hold.
    if (has_yielded_ || (work_.keep(since_) && !is_filled && work_.left() > 0)) throw Pause();
    return is_filled;
  }

 private:
  // Seats the members as before, as far as that still works, and returns the others.
  Left take_up(const Filled& kept) {
    Left left = all_of(roles_);
    for (const auto& seat : kept.seats) {
      const auto next = std::ranges::find_if(left, [&](std::span<const Member> members) {
        return !members.empty() && members.front().order == seat.first;
      });
      if (next == left.end() || !layout_.cluster().exists(seat.second) ||
          !layout_.tree().contains(within_, layout_.tree().domain_of(seat.second)) ||
          !layout_.try_seat(next->front(), seat.second))
        break;
      *next = next->subspan(1);
    }
    return left;
  }

  // If it yields, it keeps the seats.
  bool fill(Left left, bool may_yield) {
    const size_t mark = layout_.size();
    size_t batch = kMaxRoom;
    for (size_t role = 0; role < roles_.size();) {
      Ranking& ranking = *roles_[role].ranking;
      if (!left[role].empty()) ranking.update();
      if (left[role].empty() || ranking.room(within_) == 0) {
        ++role;
        batch = kMaxRoom;
        continue;
      }
      if (const auto keys = ranking.rules().founding_keys(); !keys.empty()) {
        if (try_each_site(role, keys, left)) return true;
        break;
      }
      if (work_.left() <= 0) break;
      const size_t placed = step(ranking, left[role].first(std::min(batch, left[role].size())), {});
      if (placed == 0) break;
      left[role] = left[role].subspan(placed);
      left[role] = left[role].subspan(seat_nearby(roles_[role], left[role], placed));
      if (may_yield && work_.keep(std::exchange(since_, work_.done())) && !is_done(left)) {
        has_yielded_ = true;
        return false;
      }
      // Planning for many members is wasted if the rules again admit only a few.
      batch = 2 * placed;
      // An earlier role may have been waiting for this one.
      if (!std::all_of(left.begin(), left.begin() + static_cast<ptrdiff_t>(role),
                       [](const auto& members) { return members.empty(); })) {
        role = 0;
      }
    }
    if (!is_done(left)) layout_.undo_to(mark);
    return is_done(left);
  }

  // The nodes with equal values of some labels.
  struct Site {
    std::vector<NodeId> nodes;
    int64_t room = 0;
    int64_t room_for_all = 0;
    int64_t preference = 0;
  };

  // Returns how many of the members, from the first, it placed. Empty `nodes` means any node.
  size_t step(Ranking& ranking, std::span<const Member> members, std::vector<NodeId> nodes) {
    if (follows_preferences_) {
      nodes = ranking.most_preferred(nodes.empty() ? ranking.nodes_with_room(within_) : nodes);
      if (ranking.rules().affects_scores()) members = members.first(1);
    }
    if (!nodes.empty()) ranking.restrict_to(nodes);
    const auto pods =
        static_cast<int>(std::min<int64_t>(std::ssize(members), ranking.room(within_)));
    const std::vector<Share> shares = plan_compact(ranking, layout_.footprint(), {pods, within_});
    ranking.lift_restriction();
    return layout_.try_shares(members, shares);
  }

  // A rule that spreads pods opens and closes whole zones with each seat, and rating all their
  // nodes each time would be quadratic. So a large gang first fills up the racks that it has just
  // used. Returns how many of the members it placed.
  size_t seat_nearby(const Role& role, std::span<const Member> members, size_t last_placed) {
    if (role.size() < kManyMembers || follows_preferences_ || role.bound == role.ranking) return 0;
    const DomainTree& tree = layout_.tree();
    for (const Assignment& seat : std::span(layout_.seats()).last(last_placed)) {
      const DomainId rack = tree[tree.domain_of(seat.node)].parent;
      std::erase_if(recent_, [&](NodeId node) {
        return node == seat.node ||
               (rack != kWholeCluster && tree.contains(rack, tree.domain_of(node)));
      });
      recent_.push_back(seat.node);
      if (recent_.size() > kMostRecent) recent_.erase(recent_.begin());
    }
    size_t seated = 0;
    for (size_t before = SIZE_MAX; before != seated;) {
      before = seated;
      for (auto node = recent_.begin(); node != recent_.end() && seated < members.size(); ++node) {
        const DomainId rack = tree[tree.domain_of(*node)].parent;
        if (role.bound->room_now(*node) == 0 && rack != kWholeCluster &&
            tree.contains(within_, rack)) {
          role.bound->update();
          if (role.bound->room(rack) > 0) *node = tree[role.bound->best_node(rack)].node;
        }
        work_.add(10);
        seated += layout_.try_seat(members[seated], *node) ? 1 : 0;
      }
    }
    return seated;
  }

  std::vector<Site> sites(size_t role, const std::vector<std::string>& keys,
                          const Left& left) const {
    const Ranking& ranking = *roles_[role].ranking;
    for (const Role& other : roles_) other.bound->update();
    std::map<std::vector<std::string_view>, Site> by_values;
    for (const NodeId node : ranking.nodes_with_room(within_)) {
      const Labels& labels = layout_.cluster().state(node).node().labels;
      std::vector<std::string_view> values;
      values.reserve(keys.size());
      for (const std::string& key : keys) values.push_back(labels.find(key).value_or(""));
      Site& site = by_values[values];
      const DomainId domain = layout_.tree().domain_of(node);
      site.nodes.push_back(node);
      site.room += ranking.room(domain);
      site.preference =
          std::max(site.preference, follows_preferences_ ? ranking.preference(domain) : 0);
      for (const Role& other : roles_) site.room_for_all += other.bound->room(domain);
    }
    // If one role can only follow another, the room that they need in a site is not known yet.
    const bool is_open_ended =
        std::ranges::any_of(roles_, [](const Role& other) { return other.bound != other.ranking; });
    std::vector<Site> result;
    for (auto& [values, site] : by_values) {
      if (is_open_ended || site.room >= std::ssize(left[role])) result.push_back(std::move(site));
    }
    std::ranges::stable_sort(result, {}, [&](const Site& site) {
      return std::pair(-site.preference, is_open_ended ? -site.room_for_all : site.room);
    });
    return result;
  }

  // The next member's site decides where the others must go, so each site is tried in turn.
  bool try_each_site(size_t role, const std::vector<std::string>& keys, const Left& left) {
    const size_t mark = layout_.size();
    Ranking& ranking = *roles_[role].ranking;
    for (Site& site : sites(role, keys, left)) {
      ranking.update();
      Left rest = left;
      rest[role] = rest[role].subspan(step(ranking, left[role], std::move(site.nodes)));
      if (layout_.size() > mark && fill(std::move(rest), false)) return true;
      layout_.undo_to(mark);
      // Each try asks the rules about every node, so it costs more in a larger cluster.
      steps_ -= 10 + layout_.cluster().id_limit() / 20;
      if (steps_ <= 0) break;
    }
    return false;
  }

  Layout& layout_;
  std::span<const Role> roles_;
  DomainId within_;
  bool follows_preferences_;
  int64_t& steps_;
  Work& work_;
  int64_t since_ = 0;  // When it last counted its work as kept.
  bool has_yielded_ = false;
  std::vector<NodeId> recent_;  // One in each of the racks that were used last.
};

class OrderSearch {
 public:
  OrderSearch(Layout& layout, std::span<const Role> roles, DomainId within, int64_t& steps)
      : layout_(layout), left_(all_of(roles)), steps_(steps) {
    for (const Role& role : roles) {
      role.bound->update();
      nodes_.push_back(role.bound->nodes_with_room(within));
    }
  }

  bool run() {
    if (is_done(left_)) return true;
    const bool is_new = seen_.insert(choices_).second;
    if (!is_new) return false;
    for (size_t role = 0; role < left_.size(); ++role) {
      const std::span<const Member> members = left_[role];
      for (size_t i = 0; !members.empty() && i < nodes_[role].size(); ++i) {
        --steps_;
        if (steps_ <= 0) break;
        if (!layout_.try_seat(members.front(), nodes_[role][i])) continue;
        const auto choice = choices_.emplace(role, nodes_[role][i]);
        left_[role] = members.subspan(1);
        if (run()) return true;
        left_[role] = members;
        choices_.erase(choice);
        layout_.undo_to(layout_.size() - 1);
      }
    }
    return false;
  }

 private:
  using Choices = std::multiset<std::pair<size_t, NodeId>>;

  Layout& layout_;
  Left left_;
  int64_t& steps_;
  std::vector<std::vector<NodeId>> nodes_;
  Choices choices_;
  std::set<Choices> seen_;
};

}  // namespace

bool fill_stepwise(Layout& layout, std::span<const Role> roles, DomainId within,
                   bool follows_preferences, int64_t& steps, Progress* progress) {
  return Stepper(layout, roles, within, follows_preferences, steps).run(progress);
}

bool search_orders(Layout& layout, std::span<const Role> roles, DomainId within, int64_t& steps) {
  return steps > 0 && OrderSearch(layout, roles, within, steps).run();
}

}  // namespace platoon
