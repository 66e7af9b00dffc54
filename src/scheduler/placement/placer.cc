#include "scheduler/placement/placer.h"

#include <algorithm>

#include "scheduler/placement/search.h"
#include "scheduler/placement/stepwise.h"
#include "scheduler/placement/tree_search.h"

namespace platoon {
namespace {

// How many of the domains that can hold a gang of several roles are compared, tightest first.
constexpr int kDomainsCompared = 8;
// Fewer are for a large gang: this is in members, times roles.
constexpr size_t kMostCompared = 20'000;
// A tree of up to so many members is searched for a tighter layout than the greedy one.
constexpr size_t kMaxSmallTree = 16;
// Preemption asks thousands of times in one attempt. Each question may still search a little.
constexpr int64_t kStepsPerQuestion = 200;

// The widest domain that the rest of a started gang may use; kNoDomain if its anchors already break
// the rule.
DomainId widest_allowed(const PlacementRequest& request, const DomainTree& tree, DomainId within,
                        LevelSet required) {
  DomainId scope = around_anchors(request, tree);
  if (scope == kNoDomain || !tree.is_within(scope, required)) return kNoDomain;
  while (tree.is_within(tree[scope].parent, required)) scope = tree[scope].parent;
  if (tree.contains(within, scope)) return scope;
  return tree.contains(scope, within) ? within : kNoDomain;
}

bool has_room_for_each(std::span<const Role> roles, DomainId id) {
  return std::ranges::all_of(roles,
                             [&](const Role& role) { return role.bound->room(id) >= role.size(); });
}

}  // namespace

bool Placer::place(const PlacementRequest& request) {
  spare_steps_ = std::max(spare_steps_, kStepsPerQuestion);
  return place_within(request, kWholeCluster);
}

bool Placer::backtrack(const PlacementRequest& request) {
  const bool was_exact = request.parts.empty() &&
                         (!affect_each_other(request.members) ||
                          (request.slices.empty() && (request.members.size() <= kMaxSmallGang ||
                                                      roles_of(request.members).size() == 1)));
  if (was_exact) return false;
  tree_steps_ = std::max(tree_steps_, kStepsPerQuestion);
  const size_t mark = layout_.size();
  const TreeResult result = search_tree(layout_, request, {}, tree_steps_);
  may_have_missed_ = may_have_missed_ || result == TreeResult::kUnknown;
  if (result != TreeResult::kFound || keeps_rules_as_seated(request, mark, true))
    return result == TreeResult::kFound;
  const std::vector<Assignment> seats = layout_.undo_to(mark);
  if (search_tree(layout_, request, {.with_preferred = true}, spare_steps_) != TreeResult::kFound)
    layout_.seat(seats);
  return true;
}

bool Placer::place_within(const PlacementRequest& request, DomainId within) {
  const bool has_preferred_level = (request.preferred & ~request.required) != 0;
  return (has_preferred_level &&
          place_under(request, within, request.required | request.preferred)) ||
         place_under(request, within, request.required);
}

bool Placer::place_by_preference(const PlacementRequest& request) {
  const std::vector<Role> roles = roles_of(request.members);
  const bool affects_scores = std::ranges::any_of(
      roles, [](const Role& role) { return role.ranking->rules().affects_scores(); });
  bool is_restricted = false;
  for (const Role& role : roles) {
    if (affects_scores || role.ranking->rules().preferences.empty()) continue;
    const std::vector<NodeId> all = role.ranking->nodes_with_room(kWholeCluster);
    const std::vector<NodeId> best = role.ranking->most_preferred(all);
    if (best.size() == all.size()) continue;
    is_restricted = true;
    if (!affect_each_other(request.members)) role.ranking->restrict_to(best);
  }
  if (!affects_scores && !is_restricted) return false;

  // If the most preferred nodes hold all the members, the layout is both preferred and compact.
  bool is_placed = !affects_scores && !affect_each_other(request.members) && place(request);
  for (const Role& role : roles) role.ranking->lift_restriction();
  follows_preferences_ = true;
  is_placed = is_placed || place(request);
  follows_preferences_ = false;
  return is_placed;
}

bool Placer::place_under(const PlacementRequest& request, DomainId within, LevelSet required) {
  if (required != 0 && !request.anchors.empty()) {
    within = widest_allowed(request, tree_, within, required);
    if (within == kNoDomain) return false;
  }
  const bool is_stepwise = follows_preferences_ || affect_each_other(request.members);
  if (is_stepwise && !request.slices.empty())
    return place_under(split_into_slices(request), within, required);
  const size_t mark = layout_.size();
  const std::vector<Role> roles = roles_of(request.members);
  if (roles.size() == 1 && request.parts.empty() && !is_stepwise) {
    const std::vector<Share> shares =
        plan_compact(*roles[0].ranking, layout_.footprint(),
                     {roles[0].size(), within, required, request.slices});
    if (shares.empty()) return false;
    if (layout_.try_shares(request.members, shares) == request.members.size()) {
      order_ranks(request, mark);
      return true;
    }
    // A filter promised more room than there was.
    layout_.undo_to(mark);
    if (!request.slices.empty()) return place_under(split_into_slices(request), within, required);
  }
  if (!place_by_search(request, roles, within, required)) return false;
  if (request.parts.empty()) order_ranks(request, mark);
  return true;
}

bool Placer::place_by_search(const PlacementRequest& request, std::span<const Role> roles,
                             DomainId within, LevelSet required) {
  const size_t mark = layout_.size();
  if (!has_enough_in_total(layout_.cluster(), roles, within)) return false;
  if (follows_preferences_) return place_in_widest(request, roles, within, required);
  if (fill_best_node(request, roles, within, required)) return true;
  const bool are_coupled = affect_each_other(request.members);
  // Each role looks at the nodes of the others.
  const size_t cost = request.members.size() * roles.size();
  for (const std::vector<DomainId>& level : candidates(request, roles, within, required)) {
    std::vector<Assignment> best;
    std::vector<int> best_spans;
    int compared = 0;
    int failed = 0;
    for (const DomainId domain : level) {
      // Rules that spread members fail alike in every narrow domain, and each try is costly.
      if (are_coupled && failed >= kDomainsCompared && !is_widest(domain, within, required))
        continue;
      if (!has_enough_in_total(layout_.cluster(), roles, domain)) continue;
      if (!fill(request, roles, domain)) {
        ++failed;
        continue;
      }
      const std::vector<int> spans = layout_.footprint().spans();
      std::vector<Assignment> seats = layout_.undo_to(mark);
      if (best.empty() || spans < best_spans) {
        best = std::move(seats);
        best_spans = spans;
      }
      ++compared;
      if (compared == kDomainsCompared || compared * cost > kMostCompared ||
          tree_[domain].node != kNoNode)
        break;
    }
    layout_.seat(best);
    if (!best.empty()) return true;
  }
  return false;
}

// Tries the first of the candidates if that is a node, which saves listing the others.
bool Placer::fill_best_node(const PlacementRequest& request, std::span<const Role> roles,
                            DomainId within, LevelSet required) {
  if (!layout_.footprint().empty()) return false;
  Ranking::Cursor cursor(*roles.front().bound, within);
  const int pods = roles.front().size();
  for (DomainId id = cursor.next(pods); id != kNoDomain; id = cursor.next(pods)) {
    if (!has_room_for_each(roles, id) || !tree_.is_within(id, required) ||
        !has_enough_in_total(layout_.cluster(), roles, id))
      continue;
    if (fill(request, roles, id)) return true;
    break;
  }
  for (const Role& role : roles) role.bound->update();
  return false;
}

// Whether no wider domain with more nodes is allowed.
bool Placer::is_widest(DomainId id, DomainId within, LevelSet required) const {
  for (; id != within && tree_.is_within(tree_[id].parent, required); id = tree_[id].parent) {
    const DomainId parent = tree_[id].parent;
    if (id != parent + 1 || tree_[id].end != tree_[parent].end) return false;
  }
  return true;
}

bool Placer::place_in_widest(const PlacementRequest& request, std::span<const Role> roles,
                             DomainId within, LevelSet required) {
  std::vector<DomainId> widest;
  for (const std::vector<DomainId>& level : candidates(request, roles, within, required)) {
    std::ranges::copy_if(level, std::back_inserter(widest),
                         [&](DomainId id) { return is_widest(id, within, required); });
  }
  std::ranges::stable_sort(widest, std::greater(), [&](DomainId id) {
    int64_t preference = 0;
    for (const Role& role : roles) preference += role.size() * role.ranking->preference(id);
    return preference;
  });
  return std::ranges::any_of(widest, [&](DomainId id) { return fill(request, roles, id); });
}

// The domains with room for each role taken alone: by level from the narrowest, tightest first.
std::vector<std::vector<DomainId>> Placer::candidates(const PlacementRequest& request,
                                                      std::span<const Role> roles, DomainId within,
                                                      LevelSet required) const {
  DomainId around = around_anchors(request, tree_);
  if (!tree_.contains(within, around)) around = kNoDomain;
  std::vector<std::vector<DomainId>> levels(tree_.node_level() + 1);
  for (DomainId id = within; id < tree_[within].end;) {
    if (!has_room_for_each(roles, id) || (around != kNoDomain && !tree_.contains(id, around))) {
      id = tree_[id].end;
      continue;
    }
    const bool equals_child = tree_[id].node == kNoNode && tree_[id + 1].end == tree_[id].end;
    if (tree_.is_within(id, required) && !equals_child) {
      levels[tree_.node_level() - tree_[id].level].push_back(id);
    }
    const bool has_no_such_node =
        tree_[id].holds_only_nodes && roles.front().bound->largest_room(id) < roles.front().size();
    id = has_no_such_node ? tree_[id].end : id + 1;
  }
  const Ranking& lead = *roles.front().bound;
  const Footprint& occupied = layout_.footprint();
  for (std::vector<DomainId>& level : levels) {
    std::ranges::sort(level, [&](DomainId a, DomainId b) {
      if (occupied.contains(a) != occupied.contains(b)) return occupied.contains(a);
      if (tree_[a].node == kNoNode && lead.room(a) != lead.room(b)) {
        return lead.room(a) < lead.room(b);
      }
      return lead.ranks_above(a, b);
    });
  }
  return levels;
}

bool Placer::fill(const PlacementRequest& request, std::span<const Role> roles, DomainId domain) {
  if (layout_.cluster().work().left() <= 0) return false;
  if (!request.parts.empty()) return fill_tree(request, domain);
  if (follows_preferences_ || affect_each_other(request.members))
    return fill_coupled(request, roles, domain);
  const size_t mark = layout_.size();
  const int nodes_before = layout_.footprint().spans().back();
  const bool is_small = request.members.size() <= kMaxSmallGang;
  if (!fill_with_roles(roles, domain)) {
    if (is_small) return search_small(layout_, roles, domain, kMaxSmallGang);
    const std::vector<Role> easiest_first(roles.rbegin(), roles.rend());
    return fill_with_roles(easiest_first, domain) || search_large(layout_, roles, domain, steps_);
  }
  // A single node was ruled out before this wider domain was tried, so two nodes are the fewest.
  const std::vector<int> greedy_spans = layout_.footprint().spans();
  const int nodes = greedy_spans.back() - nodes_before;
  if (!is_small || nodes <= 2) return true;
  const std::vector<Assignment> greedy = layout_.undo_to(mark);
  if (search_small(layout_, roles, domain, nodes - 1) &&
      layout_.footprint().spans() < greedy_spans) {
    return true;
  }
  layout_.undo_to(mark);
  layout_.seat(greedy);
  return true;
}

bool Placer::fill_tree(const PlacementRequest& request, DomainId domain) {
  const size_t mark = layout_.size();
  if (fill_with_parts(request, domain) && !request.overlaps.empty() &&
      !keeps_rules_as_seated(request, mark, false))
    layout_.undo_to(mark);
  const bool is_filled = layout_.size() > mark;
  if (follows_preferences_ || request.members.size() > kMaxSmallTree || spare_steps_ <= 0)
    return is_filled;

  TreeGoal goal{.within = domain, .with_preferred = true, .wants_tightest = true};
  if (is_filled && keeps_rules_as_seated(request, mark, true))
    goal.tighter_than = layout_.footprint().spans();
  const std::vector<Assignment> greedy = layout_.undo_to(mark);
  if (search_tree(layout_, request, goal, spare_steps_) == TreeResult::kFound) return true;
  layout_.seat(greedy);
  goal.with_preferred = false;
  return is_filled || search_tree(layout_, request, goal, spare_steps_) == TreeResult::kFound;
}

bool Placer::keeps_rules_as_seated(const PlacementRequest& request, size_t mark,
                                   bool with_preferred) const {
  absl::flat_hash_map<const Pod*, NodeId> nodes;
  for (const Assignment& seat : std::span(layout_.seats()).subspan(mark))
    nodes[seat.member.pod] = seat.node;
  return keeps_rules(request, tree_, nodes, with_preferred);
}

bool Placer::fill_with_parts(const PlacementRequest& request, DomainId domain) {
  std::vector<const PlacementRequest*> order = parts_in_order(request);
  const size_t mark = layout_.size();
  // A part that fails gets one more chance, by going first.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto failed = std::ranges::find_if_not(
        order, [&](const PlacementRequest* part) { return place_within(*part, domain); });
    if (failed == order.end()) return true;
    layout_.undo_to(mark);
    if (failed == order.begin()) break;
    std::rotate(order.begin(), failed, failed + 1);
  }
  return false;
}

bool Placer::fill_with_roles(std::span<const Role> roles, DomainId domain) {
  const size_t mark = layout_.size();
  if (std::ranges::all_of(roles, [&](const Role& role) { return fill_with_role(role, domain); })) {
    return true;
  }
  layout_.undo_to(mark);
  return false;
}

bool Placer::fill_with_role(const Role& role, DomainId domain) {
  for (std::span<const Member> left = role.members; !left.empty();) {
    role.ranking->update();
    const auto pods = static_cast<int>(left.size());
    const int64_t room = role.ranking->room(domain);
    // With one node there is nothing to plan, which keeps a gang that is pinned to hosts linear.
    const std::vector<Share> shares =
        room >= pods && room == role.ranking->largest_room(domain)
            ? std::vector<Share>{{role.ranking->best_node(domain), pods}}
            : plan_compact(*role.ranking, layout_.footprint(), {pods, domain});
    const size_t placed = layout_.try_shares(left, shares);
    if (placed == 0) return false;
    left = left.subspan(placed);
  }
  return true;
}

bool Placer::fill_coupled(const PlacementRequest& request, std::span<const Role> roles,
                          DomainId domain) {
  if (fill_stepwise(layout_, roles, domain, follows_preferences_, steps_, progress_)) return true;
  if (roles.size() == 1 || follows_preferences_) return false;
  const std::vector<Role> easiest_first(roles.rbegin(), roles.rend());
  return fill_stepwise(layout_, easiest_first, domain, false, steps_, progress_) ||
         (request.members.size() <= kMaxSmallGang && search_orders(layout_, roles, domain, steps_));
}

// Swaps interchangeable members so that ranks follow the tree. It starts from the members that are
// placed already, or else from the first rank if it has a role of its own, as a launcher does.
void Placer::order_ranks(const PlacementRequest& request, size_t mark) {
  if (request.members.size() == 1) return;
  const std::vector<Assignment> original = layout_.undo_to(mark);
  std::vector<Assignment> seats = original;
  DomainId origin = request.anchors.empty() ? kNoDomain : request.anchors.back();
  const Ranking* first = request.members.front().ranking;
  if (origin == kNoDomain && request.members.back().ranking != first) {
    const auto seat = std::ranges::find(seats, first, [](auto& s) { return s.member.ranking; });
    origin = tree_.domain_of(seat->node);
  }
  std::ranges::stable_sort(seats, {}, [&](const Assignment& seat) {
    const DomainId node = tree_.domain_of(seat.node);
    return std::pair(origin == kNoDomain ? 0 : -tree_[tree_.common(origin, node)].level, node);
  });
  absl::flat_hash_map<const Ranking*, std::vector<NodeId>> nodes;
  for (auto seat = seats.rbegin(); seat != seats.rend(); ++seat) {
    nodes[seat->member.ranking].push_back(seat->node);
  }
  const bool are_coupled = affect_each_other(request.members);
  absl::flat_hash_map<std::pair<const Ranking*, NodeId>, std::vector<const Member*>>
      members_by_node;
  for (const Member& member : request.members) {
    std::vector<NodeId>& open = nodes[member.ranking];
    if (are_coupled) {
      members_by_node[{member.ranking, open.back()}].push_back(&member);
    } else {
      layout_.seat(member, open.back());
    }
    open.pop_back();
  }
  if (!are_coupled) return;
  // Members that affect each other are known to fit only if the nodes are filled in the same order.
  for (const Assignment& seat : original) {
    std::vector<const Member*>& waiting = members_by_node[{seat.member.ranking, seat.node}];
    layout_.seat(*waiting.back(), seat.node);
    waiting.pop_back();
  }
}

}  // namespace platoon
