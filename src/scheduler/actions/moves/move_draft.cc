#include "scheduler/actions/moves/move_draft.h"

#include <algorithm>
#include <map>
#include <queue>

namespace platoon {
namespace {

// What a node has free of each of a member's needs, once some movers are gone.
class Freed {
 public:
  Freed(const NodeState& node, std::span<const Request> needs) : node_(node.id()), needs_(needs) {
    for (const Request& need : needs) free_.push_back(static_cast<double>(node.free(need.id)));
  }

  void add(const Movable& movable, int sign) {
    for (const TrackedPod* pod : movable.pods) {
      for (size_t i = 0; pod->node == node_ && i < needs_.size(); ++i)
        free_[i] += sign * static_cast<double>(pod->request(needs_[i].id));
    }
  }
  // For how many members. It may be a fraction.
  double room() const {
    double least = kMaxRoom;
    for (size_t i = 0; i < needs_.size(); ++i)
      least = std::min(least, free_[i] / static_cast<double>(needs_[i].amount));
    return least;
  }
  double room_with(const Movable& movable, int sign) const {
    Freed changed = *this;
    changed.add(movable, sign);
    return changed.room();
  }

 private:
  NodeId node_;
  std::span<const Request> needs_;
  absl::InlinedVector<double, 8> free_;
};

// The cheapest that is enough by itself, or else the one that frees the most for its cost, until
// there is room for one member. Empty if there never is.
MovableSet enough_of(MovableSet left, Freed& freed, MoveOrder order) {
  MovableSet taken;
  while (freed.room() < 1) {
    if (left.empty()) return {};
    const auto next = std::ranges::min_element(left, {}, [&](const Movable* one) {
      const double room = freed.room_with(*one, 1);
      const auto rank = rank_of(one->cost, order);
      return std::tuple(room < 1, room < 1 ? (freed.room() - room) / (rank.first + 1e-9) : 0, rank);
    });
    freed.add(**next, 1);
    taken.push_back(*next);
    left.erase(next);
  }
  std::erase_if(taken, [&](const Movable* one) {
    const bool is_needless = freed.room_with(*one, -1) >= 1;
    if (is_needless) freed.add(*one, -1);
    return is_needless;
  });
  return taken;
}

}  // namespace

std::vector<MoveSite> sites_for(const Clearing& taker) {
  Attempt& attempt = taker.attempt();
  const DomainTree& tree = attempt.layout().tree();
  const int level = attempt.required_level();
  const std::vector<bool> is_useful = taker.useful_nodes();
  const bool minds_models = attempt.cohorts().binds("");
  const Ranking& hardest = *taker.roles().front().ranking;
  std::map<DomainId, std::vector<NodeId>> domains;
  std::map<std::pair<DomainId, std::string_view>, int64_t> rooms;
  taker.cluster().work().add(4 * int64_t{tree.size()});
  for (DomainId id = 0; id < tree.size(); ++id) {
    const NodeId node = tree[id].node;
    const DomainId domain =
        node == kNoNode || !is_useful[node] ? kNoDomain : tree.domain_at(node, level);
    if (domain == kNoDomain) continue;
    domains[domain].push_back(node);
    const std::string_view model = taker.cluster().state(node).node().gpu_model;
    rooms[{domain, minds_models ? model : ""}] += hardest.room(id);
  }
  std::vector<std::pair<std::pair<DomainId, std::string_view>, int64_t>> order(rooms.begin(),
                                                                               rooms.end());
  std::ranges::stable_sort(order, std::greater(), [](const auto& site) { return site.second; });
  std::vector<MoveSite> sites;
  for (const auto& [key, room] : order) {
    const DomainId domain = key.first;
    const auto is_inside = [&](const Anchor& anchor) {
      return tree.contains(domain, tree.domain_of(anchor.node));
    };
    if (!std::ranges::all_of(attempt.anchors(), is_inside)) continue;
    sites.push_back({domains[domain]});
    if (minds_models) sites.back().gpu_model = key.second;
  }
  return sites;
}

MoveDrafter::MoveDrafter(const Clearing& taker, const Movables& movables, MoveTrials& trials)
    : cluster_(taker.cluster()),
      attempt_(taker.attempt()),
      movables_(movables),
      trials_(trials),
      roles_(roles_of(attempt_.among(next_pods(taker.group())))) {
  for (NodeId id = 0; id < cluster_.id_limit(); ++id) {
    if (!cluster_.exists(id)) continue;
    roomiest_[1] = std::max(roomiest_[1], {cluster_.state(id).free_gpus(), id});
    if (roomiest_[1] > roomiest_[0]) std::swap(roomiest_[0], roomiest_[1]);
  }
}

std::optional<Moves> MoveDrafter::draft(const MoveSite& site, MoveOrder order,
                                        const std::optional<Moves>& rival, int64_t end) {
  order_ = order;
  for (const Reseat reseat : {Reseat::kAtTheEnd, Reseat::kAtOnce}) {
    const Transaction::Scope scope(attempt_.transaction());
    if (!seat_taker(site, reseat, end) ||
        (rival && rank_of(cost_of(chosen_), order) >= rank_of(rival->cost, order)))
      break;
    if (reseat == Reseat::kAtOnce) return result();
    chosen_ = largest_first(std::move(chosen_));
    const auto finds_seats = [&](const Movable* one) {
      return cluster_.work().done() < end && trials_.place_successors({one}, new_seats_);
    };
    if (movables_.can_go_together(chosen_) && std::ranges::all_of(chosen_, finds_seats))
      return result();
  }
  return std::nullopt;
}

Moves MoveDrafter::result() const {
  return {chosen_, attempt_.layout().seats(), new_seats_, cost_of(chosen_)};
}

bool MoveDrafter::seat_taker(const MoveSite& site, Reseat reseat, int64_t end) {
  reseat_ = reseat;
  chosen_.clear();
  new_seats_.clear();
  spares_taken_.clear();
  attempt_.transaction().free_unused_claims();
  return std::ranges::all_of(roles_, [&](const Role& role) { return seat_role(role, site, end); });
}

bool MoveDrafter::seat_role(const Role& role, const MoveSite& site, int64_t end) {
  left_ = role.members;
  const bool minds_model = site.gpu_model && cluster_.gpus_of(*left_.front().pod) > 0;
  std::vector<NodeId> nodes = site.nodes;
  cluster_.work().add(5 * std::ssize(nodes));
  std::erase_if(nodes, [&](NodeId node) {
    return !role.ranking->admits(node) ||
           (minds_model && cluster_.state(node).node().gpu_model != site.gpu_model);
  });
  for (const NodeId node : nodes) fill(node);

  const NodeSet usable(nodes.begin(), nodes.end());
  std::priority_queue<Option> options;
  const auto look_at = [&](NodeId node) {
    if (left_.empty() || !usable.contains(node)) return;
    if (std::optional<Option> option = option_on(node)) options.push(*std::move(option));
  };
  std::ranges::for_each(nodes, look_at);
  while (!left_.empty() && !options.empty() && cluster_.work().done() < end) {
    const Option old = options.top();
    options.pop();
    // Earlier movers may have come to the node.
    std::optional<Option> fresh = option_on(old.node);
    if (fresh && fresh->rank > old.rank) {
      options.push(*std::move(fresh));
    } else if (fresh && take(*fresh, usable)) {
      for (const TrackedPod* pod : pods_in(fresh->movers)) look_at(pod->node);
    }
  }
  return left_.empty();
}

void MoveDrafter::fill(NodeId node) {
  while (!left_.empty() && attempt_.layout().try_seat(left_.front(), node)) {
    left_ = left_.subspan(1);
    cluster_.work().add(10);
  }
}

// Without those that no other node has the free GPUs for.
MovableSet MoveDrafter::movers_on(NodeId node) const {
  const GpuAmount elsewhere = roomiest_[roomiest_[0].second == node ? 1 : 0].first;
  MovableSet found;
  for (const Pod* pod : cluster_.state(node).pods()) {
    for (const Movable* way : movables_.ways_for(*pod)) {
      const auto taken = spares_taken_.find(way->gang);
      const int spares = taken == spares_taken_.end() ? 0 : taken->second;
      if (way->is_spare ? spares >= way->gang->progress.spare() : spares > 0) continue;
      const GpuAmount gpus = way->pods.size() == 1 ? way->largest : cluster_.gpus_of(*pod);
      if (gpus <= elsewhere && std::ranges::count(found, way) == 0) found.push_back(way);
      break;
    }
  }
  std::ranges::sort(found, Group::ByName(), [](const Movable* one) { return one->pods.front(); });
  return found;
}

std::optional<MoveDrafter::Option> MoveDrafter::option_on(NodeId node) const {
  MovableSet movers = movers_on(node);
  cluster_.work().add(3 + std::ssize(movers) * (3 + std::ssize(movers)));
  Freed freed(cluster_.state(node), left_.front().ranking->evaluator().needs());
  // With room to spare, what is in the way is a port or a rule about other pods.
  if (freed.room() < 1) movers = enough_of(std::move(movers), freed, order_);
  if (movers.empty()) return std::nullopt;
  const double members = std::min(std::floor(freed.room()), static_cast<double>(left_.size()));
  const auto [first, second] = rank_of(cost_of(movers), order_);
  return Option{{first / members, second / members},
                attempt_.layout().tree().domain_of(node),
                node,
                largest_first(std::move(movers))};
}

bool MoveDrafter::take(const Option& option, const NodeSet& usable) {
  const bool reseats = reseat_ == Reseat::kAtOnce;
  MovableSet all = reseats ? chosen_ : MovableSet();
  all.insert(all.end(), option.movers.begin(), option.movers.end());
  if (!movables_.can_go_together(all)) return false;
  Transaction& transaction = attempt_.transaction();
  const Transaction::Savepoint start = transaction.savepoint();
  const std::span<const Member> before = left_;
  const Pods pods = pods_in(option.movers);
  cluster_.work().add(10 * std::ssize(pods));
  for (const TrackedPod* pod : pods) transaction.remove(*pod);
  fill(option.node);
  for (const TrackedPod* pod : pods) {
    if (usable.contains(pod->node)) fill(pod->node);
  }
  std::vector<PodOnNode> seats;
  if (left_.size() == before.size() ||
      (reseats && !trials_.place_successors(option.movers, seats))) {
    transaction.roll_back_to(start);
    left_ = before;
    return false;
  }
  chosen_.insert(chosen_.end(), option.movers.begin(), option.movers.end());
  new_seats_.insert(new_seats_.end(), seats.begin(), seats.end());
  for (const Movable* one : option.movers) {
    if (one->is_spare) ++spares_taken_[one->gang];
  }
  return true;
}

}  // namespace platoon
