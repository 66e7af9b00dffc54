#include "scheduler/actions/victim_places.h"

#include <algorithm>
#include <numeric>

namespace platoon {
namespace {

// The address only breaks ties, and follows the order in which the candidates were found.
bool goes_before(const Candidate* a, const Candidate* b) {
  if (is_nearer(a, b) || is_nearer(b, a)) return is_nearer(a, b);
  return std::tie(a->tier, a->priority_rank, a->work, a) <
         std::tie(b->tier, b->priority_rank, b->work, b);
}

}  // namespace

VictimPlaces::VictimPlaces(const VictimSearch& search, Obstacles& obstacles)
    : search_(search), taker_(search.taker), best_need_(taker_.need()) {
  const QuotaKeys& keys = search.context.queues.keys();
  const Charges need = best_need_;
  for (const Queue* queue = taker_.group().queue; queue != nullptr; queue = queue->parent) {
    for (const auto& [key, limit] : queue->limits) {
      const auto needed = static_cast<double>(amount_in(need, key));
      const double excess = queue->counted_for_limit(key) + needed - limit;
      if (needed > 0 && excess > 0) excesses_.push_back({queue, key, excess});
    }
    for (const QuotaKey part : queue->guaranteed_parts) {
      if (queue->parent == nullptr || keys[part].model.empty()) continue;
      models_.insert(keys[part].model);
      if (amount_in(best_need_, part) == 0)
        best_need_.push_back({part, amount_in(taker_.need(keys[part].model), part)});
    }
  }
  const bool looks_everywhere = !excesses_.empty() || taker_.has_constraints();
  const auto is_foreseen = [&](NodeId node) {
    return std::ranges::count(search.lookahead->started, node, &TrackedPod::node) > 0;
  };
  const auto reaches = [&](NodeId node) {
    return looks_everywhere || (taker_.is_useful(node) && (search.lookahead == nullptr ||
                                                           !needs_one_node() || is_foreseen(node)));
  };
  if (search.lookahead == nullptr ||
      std::ranges::any_of(search.lookahead->started, reaches, &TrackedPod::node))
    candidates_ = find_candidates(search.context, taker_, best_need_, reaches, search.lookahead,
                                  search.takes_young, obstacles);
  found_ = candidates_.size();
  if (search.spares_starting) std::erase_if(candidates_, std::mem_fn(&Candidate::is_starting));
  if (taker_.group().queue != nullptr) keep_lawful(obstacles);
  if (candidates_.empty()) return;
  room_.emplace(taker_);
  index();
  if (taker_.has_constraints()) probe_constraints();
}

// Other subgroups than the smallest may make up a minimum.
bool VictimPlaces::needs_one_node() const {
  const Group& group = taker_.group();
  return taker_.count() == 1 && (group.admission.missing == 0 || group.ready.size() == 1 ||
                                 !group.admission.whole.has_subgroups());
}

// Drops the candidates that no plan could take, even with all that are nearer to the taker gone.
void VictimPlaces::keep_lawful(Obstacles& obstacles) {
  std::vector<const Candidate*> nearest_first;
  for (const Candidate& one : candidates_) nearest_first.push_back(&one);
  std::ranges::stable_sort(nearest_first, is_nearer);
  VictimSet set(search_.context, taker_.group(), best_need_, nullptr, obstacles);
  std::vector<bool> is_lawful(candidates_.size());
  absl::flat_hash_set<const Group*> lawful_gangs;
  size_t nearer = 0;
  for (const Candidate* one : nearest_first) {
    for (; is_nearer(nearest_first[nearer], one); ++nearer) {
      const Candidate& gone = *nearest_first[nearer];
      if (is_lawful[&gone - candidates_.data()]) set.assume(gone, -1);
    }
    if (!set.try_add(*one)) continue;
    set.remove_last();
    is_lawful[one - candidates_.data()] = true;
    if (one->gang != nullptr && !one->is_spare) lawful_gangs.insert(one->gang);
  }
  std::vector<Candidate> lawful;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    // Even a member that may not go by itself can show that the rest of its gang need not.
    if (is_lawful[i] || lawful_gangs.contains(candidates_[i].gang))
      lawful.push_back(std::move(candidates_[i]));
  }
  candidates_ = std::move(lawful);
}

// Asks the constraints of each node twice: now, and with all candidates gone.
void VictimPlaces::probe_constraints() {
  const Cluster& cluster = taker_.cluster();
  const std::vector<Role>& roles = taker_.roles();
  const auto ask = [&] {
    std::vector<int> answers;
    for (NodeId node = 0; node < cluster.id_limit(); ++node) {
      for (const Role& role : roles) {
        const Rules& rules = role.ranking->rules();
        answers.push_back(role.ranking->admits(node) ? rules.narrow(kMaxRoom, cluster.state(node))
                                                     : 0);
      }
    }
    return answers;
  };
  const std::vector<int> before = ask();
  Transaction& transaction = taker_.attempt().transaction();
  const Transaction::Scope scope(transaction);
  for (const Candidate& one : candidates_) {
    // A spare member is in its whole gang too.
    if (!one.is_spare || !can_go_whole(*one.gang))
      std::ranges::for_each(one.pods, [&](const TrackedPod* pod) { transaction.remove(*pod); });
  }
  const std::vector<int> after = ask();
  has_far_obstacles_ = before != after;
  for (size_t i = 0; i < before.size(); ++i) {
    const size_t role = i % roles.size();
    const Ties ties = roles[role].ranking->rules().ties();
    has_far_obstacles_ = has_far_obstacles_ || ties.affects_peers;
    // Seating one member may open a node to the next.
    if (!ties.non_monotonic)
      room_->cap(role, static_cast<NodeId>(i / roles.size()), std::max(before[i], after[i]));
  }
}

void VictimPlaces::index() {
  std::vector<std::pair<NodeId, const Candidate*>> pairs;
  for (const Candidate& one : candidates_) {
    for (const TrackedPod* pod : one.pods) pairs.emplace_back(pod->node, &one);
    if (one.is_spare) spares_[one.gang].push_back(&one);
    if (one.gang != nullptr && !one.is_spare) whole_gangs_.insert(one.gang);
  }
  seen_at_.resize(candidates_.size());
  node_starts_.assign(taker_.cluster().id_limit() + 1, 0);
  for (const auto& [node, one] : pairs) ++node_starts_[node + 1];
  std::partial_sum(node_starts_.begin(), node_starts_.end(), node_starts_.begin());
  node_ends_ = node_starts_;
  by_node_.resize(pairs.size());
  for (const auto& [node, one] : pairs) {
    size_t& end = node_ends_[node];
    if (end == node_starts_[node] || by_node_[end - 1] != one) by_node_[end++] = one;
  }
  for (size_t node = 0; node + 1 < node_starts_.size(); ++node)
    std::sort(by_node_.data() + node_starts_[node], by_node_.data() + node_ends_[node],
              goes_before);
}

std::span<const Candidate* const> VictimPlaces::on(NodeId node) const {
  return std::span(by_node_).subspan(node_starts_[node], node_ends_[node] - node_starts_[node]);
}

std::vector<const Candidate*> VictimPlaces::spares_of(const Group& gang) const {
  const auto found = spares_.find(&gang);
  return found == spares_.end() ? std::vector<const Candidate*>() : found->second;
}

double VictimPlaces::Excess::relief(const Candidate& candidate) const {
  const bool counts = candidate.queue != nullptr && candidate.queue->is_under(queue);
  return counts ? static_cast<double>(amount_in(candidate.charges, key)) : 0;
}

double VictimPlaces::Excess::left(std::span<const Candidate* const> victims) const {
  double rest = amount;
  for (const Candidate* victim : victims) rest -= relief(*victim);
  return rest;
}

bool VictimPlaces::keeps_limits(std::span<const Candidate* const> victims) const {
  return std::ranges::all_of(excesses_,
                             [&](const Excess& excess) { return excess.left(victims) <= 0; });
}

bool VictimPlaces::relieves_limit(std::span<const Candidate* const> victims,
                                  const Candidate& next) const {
  return std::ranges::any_of(excesses_, [&](const Excess& excess) {
    return excess.relief(next) > 0 && excess.left(victims) > 0;
  });
}

void VictimPlaces::for_each(const std::function<void(const VictimPlace&)>& visit) {
  const DomainTree& tree = taker_.attempt().layout().tree();
  const bool reaches_far = has_far_obstacles_ || !excesses_.empty();
  int level = needs_one_node() && !reaches_far ? tree.node_level() : 0;
  for (const std::string& key : taker_.group().admission.whole.topology.required)
    level = std::max(level, tree.level_of(key));

  const Cohorts& cohorts = taker_.attempt().cohorts();
  const std::string& clique = taker_.group().admission.whole.clique_key;
  const int clique_level = cohorts.binds(clique) && !clique.empty() ? tree.level_of(clique) : -1;

  std::vector<NodeId> nodes;
  for (DomainId domain = tree.size(); domain-- > 0;) {
    if (tree[domain].level != level && (tree[domain].level != clique_level || clique_level < level))
      continue;
    nodes.clear();
    for (DomainId id = tree[domain].end; id-- > domain;) {
      if (tree[id].node != kNoNode && room_->is_open(tree[id].node)) nodes.push_back(tree[id].node);
    }
    visit_nodes(nodes, visit);
    if (nodes.size() < 2) continue;
    // The taker's rights depend on the model, so each that matters is a place too. So is each model
    // for a role that stays on one, with the nodes that its members without GPUs may need.
    const bool stays_on_one = cohorts.binds("");
    std::set<std::string_view> models(models_.begin(), models_.end());
    for (size_t i = 0; stays_on_one && i < nodes.size(); ++i) models.insert(model_of(nodes[i]));
    for (const std::string_view model : models) {
      std::vector<NodeId> some = nodes;
      std::erase_if(some, [&](NodeId node) {
        return model_of(node) != model &&
               !(stays_on_one && taker_.cluster().state(node).gpu_capacity() == 0);
      });
      if (some.size() < nodes.size()) visit_nodes(some, visit);
    }
  }
}

void VictimPlaces::visit_nodes(const std::vector<NodeId>& nodes,
                               const std::function<void(const VictimPlace&)>& visit) {
  if (nodes.empty()) return;
  place_.nodes = nodes;
  place_.need = &best_need_;
  const std::string& model = model_of(nodes[0]);
  if (!models_.empty() &&
      std::ranges::all_of(nodes, [&](NodeId node) { return model_of(node) == model; })) {
    if (!needs_.contains(model)) needs_[model] = taker_.need(model);
    place_.need = &needs_[model];
  }
  // Marks are quicker than sorting out the gangs that several nodes list.
  ++visits_;
  std::vector<const Candidate*>& found = place_.candidates;
  found.clear();
  const auto add = [&](const Candidate* one) {
    size_t& seen = seen_at_[one - candidates_.data()];
    if (seen != visits_) found.push_back(one);
    seen = visits_;
  };
  for (const NodeId node : nodes) std::ranges::for_each(on(node), add);
  for (size_t i = 0; (has_far_obstacles_ || !excesses_.empty()) && i < candidates_.size(); ++i) {
    if (has_far_obstacles_ || relieves_limit({}, candidates_[i])) add(&candidates_[i]);
  }
  std::ranges::sort(found, goes_before);
  visit(place_);
}

}  // namespace platoon
