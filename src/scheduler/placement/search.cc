#include "scheduler/placement/search.h"

#include <algorithm>
#include <map>

namespace platoon {
namespace {

// The sum of what must fit for the first `counts` members of each role.
class Needs {
 public:
  Needs(std::span<const Role> roles, std::span<const int> counts) {
    for (size_t i = 0; i < roles.size(); ++i) {
      for (const Request& need : roles[i].ranking->evaluator().needs()) {
        if (counts[i] > 0) amounts_[need.id] += __int128_t{need.amount} * counts[i];
      }
    }
  }

  bool fit(const NodeState& node) const {
    return std::ranges::all_of(
        amounts_, [&](const auto& need) { return need.second <= node.free(need.first); });
  }
  // Returns whether any need is left.
  bool take_from(const NodeState& node) {
    bool is_left = false;
    for (auto& [id, amount] : amounts_) {
      amount -= std::max<int64_t>(node.free(id), 0);
      is_left = is_left || amount > 0;
    }
    return is_left;
  }

 private:
  std::map<ResourceId, __int128_t> amounts_;
};

// A layout divides the members into bundles, each on a node of its own. A bundle needs no more
// candidate nodes than there are members, since the other bundles cannot take them all.
class SmallSearch {
 public:
  SmallSearch(Layout& layout, std::span<const Role> roles, DomainId within)
      : layout_(layout), roles_(roles), within_(within) {
    for (const Role& role : roles) members_ += role.size();
  }

  bool run(int max_nodes) {
    Bundle all;
    for (const Role& role : roles_) all.push_back(role.size());
    for (int nodes = 1; nodes <= std::min(max_nodes, members_); ++nodes) {
      if (!divide(all, nodes)) continue;
      Bundle placed(roles_.size());
      for (const auto& [node, bundle] : owners_) {
        for (size_t i = 0; i < roles_.size(); ++i) {
          for (int n = 0; n < chosen_[bundle][i]; ++n) {
            layout_.seat(roles_[i].members[placed[i]++], layout_.tree()[node].node);
          }
        }
      }
      return true;
    }
    return false;
  }

 private:
  using Bundle = std::vector<int>;  // How many of each role.

  bool divide(const Bundle& left, int nodes) {
    const auto first = std::ranges::find_if(left, [](int count) { return count > 0; });
    if (first == left.end()) return match();
    if (nodes == 0) return false;
    // Counts down through the bundles that hold a member of the first role left.
    Bundle bundle = left;
    const auto lead = static_cast<size_t>(first - left.begin());
    while (bundle[lead] > 0) {
      if (!candidates(bundle).empty()) {
        Bundle rest = left;
        for (size_t i = 0; i < rest.size(); ++i) rest[i] -= bundle[i];
        chosen_.push_back(bundle);
        if (divide(rest, nodes - 1)) return true;
        chosen_.pop_back();
      }
      size_t digit = bundle.size() - 1;
      for (; bundle[digit] == 0; --digit) bundle[digit] = left[digit];
      --bundle[digit];
    }
    return false;
  }

  // Gives each chosen bundle a node of its own: a bipartite matching, by augmenting paths.
  bool match() {
    owners_.clear();
    for (size_t bundle = 0; bundle < chosen_.size(); ++bundle) {
      std::vector<DomainId> visited;
      if (!augment(bundle, visited)) return false;
    }
    return true;
  }

  bool augment(size_t bundle, std::vector<DomainId>& visited) {
    const std::vector<DomainId>& nodes = candidates(chosen_[bundle]);
    for (const DomainId node : nodes) {
      if (owners_.contains(node)) continue;
      owners_[node] = bundle;
      return true;
    }
    for (const DomainId node : nodes) {
      if (std::ranges::count(visited, node) > 0) continue;
      visited.push_back(node);
      if (!augment(owners_[node], visited)) continue;
      owners_[node] = bundle;
      return true;
    }
    return false;
  }

  const std::vector<DomainId>& candidates(const Bundle& bundle) {
    const auto [entry, added] = candidates_.try_emplace(bundle);
    std::vector<DomainId>& found = entry->second;
    if (!added) return found;
    size_t lead = 0;
    while (bundle[lead] == 0) ++lead;
    const Needs needs(roles_, bundle);
    Ranking::Cursor cursor(*roles_[lead].ranking, within_);
    while (static_cast<int>(found.size()) < members_) {
      const DomainId node = cursor.next(bundle[lead]);
      if (node == kNoDomain) break;
      const NodeId id = layout_.tree()[node].node;
      if (needs.fit(layout_.cluster().state(id)) && holds(id, bundle)) found.push_back(node);
    }
    return found;
  }

  bool holds(NodeId node, const Bundle& bundle) {
    const size_t mark = layout_.size();
    bool fits = true;
    for (size_t i = 0; i < roles_.size(); ++i) {
      for (int n = 0; fits && n < bundle[i]; ++n)
        fits = layout_.try_seat(roles_[i].members[n], node);
    }
    layout_.undo_to(mark);
    return fits;
  }

  Layout& layout_;
  std::span<const Role> roles_;
  DomainId within_;
  int members_ = 0;
  std::map<Bundle, std::vector<DomainId>> candidates_;
  std::vector<Bundle> chosen_;
  std::map<DomainId, size_t> owners_;  // For each node, an index into `chosen_`.
};

// Places the members role by role. Those of one role take nodes in the order of their ranking,
// since swapping two of them changes nothing.
class LargeSearch {
 public:
  LargeSearch(Layout& layout, std::span<const Role> roles, DomainId within)
      : layout_(layout), roles_(roles), within_(within), nodes_(roles.size()) {
    for (size_t i = 0; i < roles.size(); ++i) {
      Ranking::Cursor cursor(*roles[i].ranking, within);
      for (DomainId node = cursor.next(); node != kNoDomain; node = cursor.next()) {
        nodes_[i].push_back(layout.tree()[node].node);
      }
      for (int n = 0; n < roles[i].size(); ++n) path_.push_back({i, n});
    }
  }

  bool run(int64_t& steps) {
    const size_t mark = layout_.size();
    for (size_t depth = 0; depth < path_.size();) {
      Step& step = path_[depth];
      if (steps <= 0 || (step.node == nodes_[step.role].size() && depth == 0)) {
        layout_.undo_to(mark);
        return false;
      }
      if (step.node == nodes_[step.role].size()) {
        --depth;
        layout_.undo_to(mark + depth);
        ++path_[depth].node;
        continue;
      }
      --steps;
      if (!layout_.try_seat(roles_[step.role].members[step.member], nodes_[step.role][step.node]) ||
          !leaves_room(step)) {
        layout_.undo_to(mark + depth);
        ++step.node;
        continue;
      }
      ++depth;
      if (depth < path_.size()) path_[depth].node = path_[depth].role == step.role ? step.node : 0;
    }
    return true;
  }

 private:
  struct Step {
    size_t role;
    int member;
    size_t node = 0;  // An index into the role's `nodes_`.
  };

  bool leaves_room(const Step& step) const {
    for (size_t i = step.role; i < roles_.size(); ++i) {
      roles_[i].ranking->update();
      const int left = roles_[i].size() - (i == step.role ? step.member + 1 : 0);
      if (roles_[i].ranking->room(within_) < left) return false;
    }
    return true;
  }

  Layout& layout_;
  std::span<const Role> roles_;
  DomainId within_;
  std::vector<std::vector<NodeId>> nodes_;
  std::vector<Step> path_;
};

void update(std::span<const Role> roles) {
  for (const Role& role : roles) role.bound->update();
}

}  // namespace

bool search_small(Layout& layout, std::span<const Role> roles, DomainId within, int max_nodes) {
  update(roles);
  return SmallSearch(layout, roles, within).run(max_nodes);
}

bool search_large(Layout& layout, std::span<const Role> roles, DomainId within, int64_t& steps) {
  if (steps <= 0) return false;
  update(roles);
  return LargeSearch(layout, roles, within).run(steps);
}

bool has_enough_in_total(const Cluster& cluster, std::span<const Role> roles, DomainId within) {
  update(roles);
  std::vector<int> counts;
  for (const Role& role : roles) counts.push_back(role.size());
  Needs needs(roles, counts);
  const DomainTree& tree = roles.front().ranking->tree();
  NodeSet counted;
  std::vector<const Ranking*> roaming;
  for (const Role& role : roles) {
    if (!role.bound->is_pinned()) {
      roaming.push_back(role.bound);
      continue;
    }
    for (const NodeId node : role.bound->pinned_nodes()) {
      const DomainId id = tree.domain_of(node);
      if (tree.contains(within, id) && role.bound->room(id) > 0 && counted.insert(node).second &&
          !needs.take_from(cluster.state(node)))
        return true;
    }
  }
  for (DomainId id = within; id < tree[within].end;) {
    if (std::ranges::none_of(roaming, [&](const Ranking* one) { return one->room(id) > 0; })) {
      id = tree[id].end;
      continue;
    }
    const NodeId node = tree[id].node;
    if (node != kNoNode && !counted.contains(node) && !needs.take_from(cluster.state(node)))
      return true;
    ++id;
  }
  return false;
}

}  // namespace platoon
