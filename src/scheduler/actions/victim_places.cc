#include "scheduler/actions/victim_places.h"

#include <algorithm>
#include <numeric>

#include "scheduler/actions/victim_screen.h"

namespace platoon {
namespace {

// The address only breaks ties, and follows the order in which the candidates were found.
bool goes_before(const Candidate* a, const Candidate* b) {
  if (is_nearer(a, b) || is_nearer(b, a)) return is_nearer(a, b);
  return std::tie(a->tier, a->priority_rank, a->work, a) <
         std::tie(b->tier, b->priority_rank, b->work, b);
}

}  // namespace

VictimPlaces::VictimPlaces(const VictimSearch& search, const VictimTerms& terms,
                           VictimScreen& screen, const std::vector<NodeId>* nodes)
    : search_(search), taker_(search.taker), terms_(terms) {
  std::vector<bool> is_reached(taker_.cluster().id_limit());
  if (nodes != nullptr) {
    for (const NodeId node : *nodes) is_reached[node] = true;
  } else if (!terms.excesses.empty() || taker_.has_constraints()) {
    is_reached.flip();
  } else {
    is_reached = taker_.useful_nodes();
    if (search.lookahead != nullptr && terms.needs_one_node) {
      const std::vector<bool> is_useful =
          std::exchange(is_reached, std::vector<bool>(is_reached.size()));
      for (const TrackedPod* pod : search.lookahead->started)
        is_reached[pod->node] = is_useful[pod->node];
    }
  }
  const auto reaches = [&](NodeId node) -> bool { return is_reached[node]; };
  if (search.lookahead == nullptr ||
      std::ranges::any_of(search.lookahead->started, reaches, &TrackedPod::node))
    candidates_ = find_candidates(search.context, taker_, screen, reaches, search.lookahead,
                                  search.takes_young);
  found_ = candidates_.size();
  for (size_t i = 0; nodes != nullptr && i < candidates_.size(); ++i) {
    for (const TrackedPod* pod : candidates_[i].pods) nodes_found_.insert(pod->node);
  }
  if (search.spares_starting) std::erase_if(candidates_, std::mem_fn(&Candidate::is_starting));
  if (taker_.group().queue != nullptr) keep_lawful(screen.obstacles());
  if (candidates_.empty()) return;
  room_ = nodes == nullptr ? RoomEstimate(taker_) : RoomEstimate(taker_, with_free_room(*nodes));
  index();
  if (taker_.has_constraints()) probe_constraints();
}

// Adds the other nodes of the candidates, and as many with free room as the taker could use: of
// all, and of each place that one of `nodes` is in.
std::vector<NodeId> VictimPlaces::with_free_room(const std::vector<NodeId>& nodes) const {
  const DomainTree& tree = taker_.attempt().layout().tree();
  std::vector<NodeId> all = nodes;
  for (const Candidate& one : candidates_) {
    for (const TrackedPod* pod : one.pods) all.push_back(pod->node);
  }
  std::set<DomainId> places = {kWholeCluster};
  for (const NodeId node : nodes)
    places.insert(tree.domain_at(node, std::max(terms_.required_level, terms_.clique_level)));
  places.erase(kNoDomain);
  for (const Role& role : taker_.roles()) {
    role.bound->update();
    for (const DomainId place : places) {
      Ranking::Cursor cursor(*role.bound, place);
      for (int i = 0; i < role.size(); ++i) {
        const DomainId found = cursor.next();
        if (found == kNoDomain) break;
        all.push_back(tree[found].node);
      }
    }
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

// Drops the candidates that no plan could take, even with all that are nearer to the taker gone.
void VictimPlaces::keep_lawful(Obstacles& obstacles) {
  std::vector<const Candidate*> nearest_first;
  for (const Candidate& one : candidates_) nearest_first.push_back(&one);
  std::ranges::stable_sort(nearest_first, is_nearer);
  VictimSet set(search_.context, taker_.group(), terms_.best_need, nullptr, obstacles);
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
  const std::vector<RoomEstimate::Entry>& entries = room_->entries();
  // A rule may be slow to answer. Where it is not asked, the resources alone make the estimate.
  const auto ask = [&] {
    Work& work = cluster.work();
    const int64_t end = work.done() + 10 * Work::kPerMillisecond;
    std::vector<int> answers(entries.size(), kMaxRoom);
    size_t i = 0;
    for (; i < entries.size() && work.done() < end; ++i) {
      const Rules& rules = roles[entries[i].role].ranking->rules();
      answers[i] = rules.narrow(kMaxRoom, cluster.state(entries[i].node));
      work.add(1);
    }
    has_far_obstacles_ = has_far_obstacles_ || i < entries.size();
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
  has_far_obstacles_ = has_far_obstacles_ || before != after;
  if (before != after) is_open_now_.resize(cluster.id_limit());
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!is_open_now_.empty() && before[i] > 0) is_open_now_[entries[i].node] = true;
    const Ties ties = roles[entries[i].role].ranking->rules().ties();
    has_far_obstacles_ = has_far_obstacles_ || ties.affects_peers;
    // Seating one member may open a node to the next.
    if (!ties.non_monotonic) room_->cap(i, std::max(before[i], after[i]));
  }
}

void VictimPlaces::index() {
  node_starts_.assign(taker_.cluster().id_limit() + 1, 0);
  for (const Candidate& one : candidates_) {
    for (const TrackedPod* pod : one.pods) ++node_starts_[pod->node + 1];
    if (one.is_spare) spares_[one.gang].push_back(&one);
    if (one.gang != nullptr && !one.is_spare) whole_gangs_.insert(one.gang);
  }
  seen_at_.resize(candidates_.size());
  std::partial_sum(node_starts_.begin(), node_starts_.end(), node_starts_.begin());
  node_ends_ = node_starts_;
  std::vector<size_t> next = node_starts_;
  by_node_.resize(node_starts_.back());
  occupants_.resize(node_starts_.back());
  for (const Candidate& one : candidates_) {
    for (const TrackedPod* pod : one.pods) {
      occupants_[next[pod->node]++] = {&one, pod};
      size_t& end = node_ends_[pod->node];
      if (end == node_starts_[pod->node] || by_node_[end - 1] != &one) by_node_[end++] = &one;
    }
  }
  for (size_t node = 0; node + 1 < node_starts_.size(); ++node)
    std::sort(by_node_.data() + node_starts_[node], by_node_.data() + node_ends_[node],
              goes_before);
}

std::span<const Candidate* const> VictimPlaces::on(NodeId node) const {
  return std::span(by_node_).subspan(node_starts_[node], node_ends_[node] - node_starts_[node]);
}

std::span<const VictimPlaces::Occupant> VictimPlaces::pods_on(NodeId node) const {
  return std::span(occupants_)
      .subspan(node_starts_[node], node_starts_[node + 1] - node_starts_[node]);
}

std::vector<const Candidate*> VictimPlaces::spares_of(const Group& gang) const {
  const auto found = spares_.find(&gang);
  return found == spares_.end() ? std::vector<const Candidate*>() : found->second;
}

bool VictimPlaces::keeps_limits(std::span<const Candidate* const> victims) const {
  return std::ranges::all_of(terms_.excesses,
                             [&](const Excess& excess) { return excess.left(victims) <= 0; });
}

bool VictimPlaces::relieves_limit(std::span<const Candidate* const> victims,
                                  const Candidate& next) const {
  return std::ranges::any_of(terms_.excesses, [&](const Excess& excess) {
    return excess.relief(next) > 0 && excess.left(victims) > 0;
  });
}

// The estimate cannot tell what it costs to open a node, so those that are open go first, alone.
void VictimPlaces::for_each(const std::function<void(const VictimPlace&)>& visit) {
  if (!is_open_now_.empty() && candidates_.size() > kFewCandidates) visit_domains(false, visit);
  visit_domains(has_far_obstacles_, visit);
}

void VictimPlaces::visit_domains(bool takes_far,
                                 const std::function<void(const VictimPlace&)>& visit) {
  const auto is_open = [&](NodeId node) {
    return room_->is_open(node) && (takes_far == has_far_obstacles_ || is_open_now_[node]);
  };
  const DomainTree& tree = taker_.attempt().layout().tree();
  const bool reaches_far = takes_far || !terms_.excesses.empty();
  const int level =
      terms_.needs_one_node && !reaches_far ? tree.node_level() : terms_.required_level;
  const int clique_level = terms_.clique_level;
  const Cohorts& cohorts = taker_.attempt().cohorts();

  std::vector<NodeId> nodes;
  for (DomainId domain = tree.size(); domain-- > 0;) {
    if (tree[domain].level != level && (tree[domain].level != clique_level || clique_level < level))
      continue;
    nodes.clear();
    for (DomainId id = tree[domain].end; id-- > domain;) {
      if (tree[id].node != kNoNode && is_open(tree[id].node)) nodes.push_back(tree[id].node);
    }
    visit_nodes(nodes, takes_far, visit);
    if (nodes.size() < 2) continue;
    // The taker's rights depend on the model, so each that matters is a place too. So is each model
    // for a role that stays on one, with the nodes that its members without GPUs may need.
    const bool stays_on_one = cohorts.binds("");
    std::set<std::string_view> models(terms_.models.begin(), terms_.models.end());
    for (size_t i = 0; stays_on_one && i < nodes.size(); ++i) models.insert(model_of(nodes[i]));
    for (const std::string_view model : models) {
      std::vector<NodeId> some = nodes;
      std::erase_if(some, [&](NodeId node) {
        return model_of(node) != model &&
               !(stays_on_one && taker_.cluster().state(node).gpu_capacity() == 0);
      });
      if (some.size() < nodes.size()) visit_nodes(some, takes_far, visit);
    }
  }
}

void VictimPlaces::visit_nodes(const std::vector<NodeId>& nodes, bool takes_far,
                               const std::function<void(const VictimPlace&)>& visit) {
  if (nodes.empty()) return;
  place_.nodes = nodes;
  place_.need = &terms_.best_need;
  const std::string& model = model_of(nodes[0]);
  if (!terms_.models.empty() &&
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
  for (size_t i = 0; (takes_far || !terms_.excesses.empty()) && i < candidates_.size(); ++i) {
    if (takes_far || relieves_limit({}, candidates_[i])) add(&candidates_[i]);
  }
  taker_.cluster().work().add(2 * std::ssize(found));
  std::ranges::sort(found, goes_before);
  visit(place_);
}

}  // namespace platoon
