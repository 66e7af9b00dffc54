#include "scheduler/placement/tree_search.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include "scheduler/placement/search.h"

namespace platoon {
namespace {

// Each member takes a few frames of the stack.
constexpr size_t kMaxSearchedMembers = 4096;
// Looking at so many domains costs one step.
constexpr int kDomainsPerStep = 16;

uint64_t mixed(uint64_t a, uint64_t b) {
  uint64_t z = (a + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9 + b;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Some members that must share a domain.
struct Tie {
  LevelSet levels = 0;
  std::map<size_t, int> counts;  // By role.
  size_t last_run = 0;
  DomainId domain = kNoDomain;

  int level() const { return static_cast<int>(std::bit_width(levels)) - 1; }
};

// Interchangeable members with the same ties.
struct Run {
  size_t role = 0;
  std::vector<size_t> ties;
  std::vector<Member> members;
};

// A request as a list of runs, in the order in which they are seated.
class Agenda {
 public:
  Agenda(const PlacementRequest& request, const DomainTree& tree, bool with_preferred)
      : roles(roles_of(request.members)), tree_(tree), with_preferred_(with_preferred) {
    for (size_t i = 0; i < roles.size(); ++i) role_of_[roles[i].ranking] = i;
    add_ties(request, request.required);
    add_runs(request);
  }

  std::vector<Role> roles;
  std::vector<Tie> ties;
  std::vector<Run> runs;
  bool is_broken = false;  // By the members that have started.

 private:
  void add_ties(const PlacementRequest& request, LevelSet levels) {
    if (!request.slices.empty()) return add_ties(split_into_slices(request), levels);
    if (levels != 0) {
      Tie& tie = ties.emplace_back(Tie{levels});
      for (const Member& member : request.members) {
        ++tie.counts[role_of_.at(member.ranking)];
        ties_of_[member.pod].push_back(ties.size() - 1);
      }
      if (!request.anchors.empty()) anchor(tie, around_anchors(request, tree_));
    }
    for (const auto* some : {&request.parts, &request.overlaps}) {
      for (const PlacementRequest& part : *some)
        add_ties(part, part.required | (with_preferred_ ? part.preferred : 0));
    }
  }

  void anchor(Tie& tie, DomainId around) {
    is_broken = is_broken || around == kNoDomain || !tree_.is_within(around, tie.levels);
    if (is_broken) return;
    while (tree_[around].level > tie.level()) around = tree_[around].parent;
    tie.domain = around;
  }

  void add_runs(const PlacementRequest& request) {
    std::vector<const PlacementRequest*> parts = parts_in_order(request);
    std::ranges::stable_sort(parts, {}, [](const PlacementRequest* part) {
      return part->required == 0 && part->slices.empty() && part->parts.empty();
    });
    for (const PlacementRequest* part : parts) add_runs(*part);
    if (!parts.empty()) return;
    std::vector<Member> members = request.members;
    std::ranges::stable_sort(members, {},
                             [&](const Member& member) { return role_of_.at(member.ranking); });
    for (const Member& member : members) {
      const size_t role = role_of_.at(member.ranking);
      const std::vector<size_t>& own = ties_of_[member.pod];
      if (runs.empty() || runs.back().role != role || runs.back().ties != own)
        runs.push_back({role, own});
      runs.back().members.push_back(member);
      for (const size_t tie : own) ties[tie].last_run = runs.size() - 1;
    }
  }

  const DomainTree& tree_;
  bool with_preferred_;
  absl::flat_hash_map<const Ranking*, size_t> role_of_;
  absl::flat_hash_map<const Pod*, std::vector<size_t>> ties_of_;
};

// Calls visit(id) for each domain of a level, in or around `scope`, in which the ranking has room.
template <class Visit>
void for_each_at(int level, DomainId scope, const Ranking& ranking, Visit visit) {
  const DomainTree& tree = ranking.tree();
  while (tree[scope].level > level) {
    scope = tree[scope].parent;
    if (tree[scope].level < level) return;  // Its nodes lack that level's label.
  }
  for (DomainId id = scope; id < tree[scope].end;) {
    const bool has_room = ranking.room(id) > 0;
    if (has_room && tree[id].level == level) visit(id);
    id = has_room && tree[id].level < level ? id + 1 : tree[id].end;
  }
}

// Can only rule a layout out: the ties of a level hold more bundles of some size than its domains.
bool domains_hold_ties(const Agenda& agenda, DomainId within) {
  std::set<size_t> overlapping;
  for (const Run& run : agenda.runs) {
    LevelSet seen = 0;
    for (const size_t tie : run.ties) {
      const LevelSet level = level_bit(agenda.ties[tie].level());
      if ((seen & level) != 0) overlapping.insert(tie);
      seen |= level;
    }
  }
  std::map<std::pair<int, size_t>, std::map<int, int>> sizes;  // By level and role.
  for (size_t i = 0; i < agenda.ties.size(); ++i) {
    if (overlapping.contains(i)) continue;
    for (const auto& [role, count] : agenda.ties[i].counts)
      ++sizes[{agenda.ties[i].level(), role}][count];
  }
  for (const auto& [key, ties_by_size] : sizes) {
    const Ranking& ranking = *agenda.roles[key.second].bound;
    for (const auto& bundle : ties_by_size) {
      int64_t left = 0;
      for (const auto& [size, ties] : ties_by_size) left += int64_t{size / bundle.first} * ties;
      for_each_at(key.first, within, ranking,
                  [&](DomainId id) { left -= ranking.room(id) / bundle.first; });
      if (left > 0) return false;
    }
  }
  return true;
}

// Whether nodes with equal resources and equal room can still differ for these members.
bool tells_nodes_apart(const Role& role) {
  const Pod& pod = *role.members.front().pod;
  return role.ranking->rules().ties().affects_peers || pod.asks_for_devices() ||
         !pod.claims.empty() || !pod.disks.empty() ||
         !role.ranking->evaluator().shape().annotations.empty();
}

class TreeSearch {
 public:
  TreeSearch(Layout& layout, Agenda& agenda, const TreeGoal& goal, int64_t& steps)
      : layout_(layout),
        tree_(layout.tree()),
        roles_(agenda.roles),
        ties_(agenda.ties),
        runs_(agenda.runs),
        goal_(goal),
        steps_(steps),
        mark_(layout.size()) {
    for (const Role& role : roles_) {
      left_.push_back(role.size());
      // Such a rule is asked about every node again.
      update_cost_ += role.bound->rules().ties().affects_peers ? 1 + tree_.size() / 20 : 1;
    }
    describe_domains();
  }

  bool run() {
    start_run(0);
    layout_.undo_to(mark_);
    layout_.seat(best_);
    return !best_.empty();
  }

 private:
  struct Spot {
    DomainId node;
    int64_t room_from_here;  // On this node and those after it.
  };

  // Each of these four returns true once the search is over.

  bool start_run(size_t run) {
    if (run == runs_.size()) {
      best_.assign(layout_.seats().begin() + static_cast<ptrdiff_t>(mark_), layout_.seats().end());
      goal_.tighter_than = layout_.footprint().spans();
      return !goal_.wants_tightest;
    }
    uint64_t state = mixed(seats_, run);
    for (size_t i = 0; i < ties_.size(); ++i) {
      if (ties_[i].domain != kNoDomain && ties_[i].last_run >= run)
        state += mixed(i, ties_[i].domain);
    }
    return seen_.insert(state).second && choose_domains(run);
  }

  bool choose_domains(size_t run) {
    steps_ -= update_cost_;
    for (size_t i = 0; i < roles_.size(); ++i) {
      roles_[i].bound->update();
      if (roles_[i].bound->room(goal_.within) < left_[i]) return false;
    }
    DomainId scope = goal_.within;
    Tie* open = nullptr;
    for (const size_t tie : runs_[run].ties) {
      const DomainId domain = ties_[tie].domain;
      if (domain == kNoDomain) {
        if (open == nullptr) open = &ties_[tie];
      } else if (tree_.contains(scope, domain)) {
        scope = domain;
      } else if (!tree_.contains(domain, scope)) {
        return false;
      }
    }
    if (open != nullptr) return try_domains(run, *open, scope);
    const std::vector<Spot> spots = spots_for(*roles_[runs_[run].role].bound, scope);
    return try_nodes(run, 0, spots, 0);
  }

  bool try_domains(size_t run, Tie& tie, DomainId scope) {
    for (const DomainId domain : domains_for(tie, scope)) {
      tie.domain = domain;
      if (steps_ <= 0 || choose_domains(run)) return true;
    }
    tie.domain = kNoDomain;
    return false;
  }

  // A run's members take nodes in the order of the spots, since swapping two changes nothing.
  bool try_nodes(size_t run, size_t next, std::span<const Spot> spots, int on_first) {
    const Run& own = runs_[run];
    if (next == own.members.size()) return start_run(run + 1);
    absl::flat_hash_set<uint64_t> tried;
    for (size_t i = 0; i < spots.size(); ++i, on_first = 0) {
      if (spots[i].room_from_here - on_first < static_cast<int64_t>(own.members.size() - next))
        break;
      if (--steps_ <= 0) return true;
      const DomainId node = spots[i].node;
      if (!tried.insert(likeness_of(node)).second ||
          !layout_.try_seat(own.members[next], tree_[node].node))
        continue;
      seats_ += mixed(own.role, node);
      --left_[own.role];
      if ((goal_.tighter_than.empty() || layout_.footprint().spans() < goal_.tighter_than) &&
          try_nodes(run, next + 1, spots.subspan(i), on_first + 1))
        return true;
      ++left_[own.role];
      seats_ -= mixed(own.role, node);
      layout_.undo_to(layout_.size() - 1);
    }
    return false;
  }

  // The nearest to the members so far come first, and of those the tightest.
  std::vector<DomainId> domains_for(const Tie& tie, DomainId scope) {
    const Ranking& lead = *roles_[tie.counts.begin()->first].bound;
    std::vector<std::tuple<int, int64_t, DomainId>> found;
    absl::flat_hash_set<uint64_t> known;
    int64_t visits = 0;
    for_each_at(tie.level(), scope, lead, [&](DomainId id) {
      ++visits;
      const auto has_room = [&](const auto& count) {
        return roles_[count.first].bound->room(id) >= count.second;
      };
      if (tree_.is_within(id, tie.levels) && std::ranges::all_of(tie.counts, has_room) &&
          known.insert(likeness_of(id)).second)
        found.emplace_back(-occupied_level(id), lead.room(id), id);
    });
    steps_ -= 1 + visits * 4 / kDomainsPerStep;
    std::ranges::sort(found);
    std::vector<DomainId> domains;
    domains.reserve(found.size());
    for (const auto& entry : found) domains.push_back(std::get<2>(entry));
    return domains;
  }

  // The nearest to the members so far come first, and of those the roomiest.
  std::vector<Spot> spots_for(const Ranking& ranking, DomainId scope) {
    std::vector<std::tuple<int, int64_t, DomainId, int64_t, DomainId>> found;
    for_each_at(tree_.node_level(), scope, ranking, [&](DomainId id) {
      const DomainId parent = tree_[id].parent;
      found.emplace_back(-occupied_level(id), -ranking.room(parent), parent, -ranking.room(id), id);
    });
    steps_ -= std::ssize(found) * 4 / kDomainsPerStep;
    std::ranges::sort(found);
    std::vector<Spot> spots(found.size());
    int64_t room = 0;
    for (size_t i = found.size(); i-- > 0;) {
      const DomainId node = std::get<4>(found[i]);
      room += ranking.room(node);
      spots[i] = {node, room};
    }
    return spots;
  }

  int occupied_level(DomainId id) const {
    while (id != kWholeCluster && !layout_.footprint().contains(id)) id = tree_[id].parent;
    return tree_[id].level;
  }

  // Equal for two domains that the gang does not use, if swapping them would change nothing.
  uint64_t likeness_of(DomainId id) const {
    uint64_t likeness = 0;
    for (; id > goal_.within && !layout_.footprint().contains(id); id = tree_[id].parent)
      likeness = mixed(likeness, contents_[id - goal_.within]);
    return mixed(likeness, id);
  }

  void describe_domains() {
    const DomainId first = goal_.within;
    const bool are_distinct = std::ranges::any_of(roles_, tells_nodes_apart);
    contents_.resize(tree_[first].end - first);
    steps_ -= std::ssize(contents_) * std::ssize(roles_) / kDomainsPerStep;
    for (DomainId id = tree_[first].end - 1; id > first; --id) {
      uint64_t& own = contents_[id - first];
      for (size_t i = 0; i < roles_.size() && tree_[id].node != kNoNode; ++i) {
        const int64_t room = roles_[i].bound->room(id);
        if (room == 0) continue;
        own = mixed(mixed(own, are_distinct ? id : i), room);
        // One role's room says all there is to say, unless another takes from it.
        for (const Request& need : roles_[i].bound->evaluator().needs()) {
          if (roles_.size() > 1)
            own = mixed(own, layout_.cluster().state(tree_[id].node).free(need.id));
        }
      }
      if (own != 0) own = mixed(own, tree_[id].level);
      contents_[tree_[id].parent - first] += own;
    }
  }

  Layout& layout_;
  const DomainTree& tree_;
  const std::vector<Role>& roles_;
  std::vector<Tie>& ties_;
  const std::vector<Run>& runs_;
  TreeGoal goal_;
  int64_t& steps_;
  size_t mark_;
  int64_t update_cost_ = 0;
  std::vector<int> left_;           // By role.
  std::vector<uint64_t> contents_;  // By domain: a hash of its room at the start.
  uint64_t seats_ = 0;              // A hash of which roles are on which nodes.
  absl::flat_hash_set<uint64_t> seen_;
  std::vector<Assignment> best_;
};

}  // namespace

TreeResult search_tree(Layout& layout, const PlacementRequest& request, const TreeGoal& goal,
                       int64_t& steps) {
  Agenda agenda(request, layout.tree(), goal.with_preferred);
  if (agenda.is_broken || !has_enough_in_total(layout.cluster(), agenda.roles, goal.within) ||
      !domains_hold_ties(agenda, goal.within))
    return TreeResult::kNone;
  if (steps <= 0 || request.members.size() > kMaxSearchedMembers) return TreeResult::kUnknown;
  if (TreeSearch(layout, agenda, goal, steps).run()) return TreeResult::kFound;
  // Members that open nodes to each other might fit in another order.
  const bool order_matters = std::ranges::any_of(
      agenda.roles, [](const Role& role) { return role.bound != role.ranking; });
  return steps <= 0 || order_matters ? TreeResult::kUnknown : TreeResult::kNone;
}

}  // namespace platoon
