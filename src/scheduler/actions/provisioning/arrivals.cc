#include "scheduler/actions/provisioning/arrivals.h"

#include <map>

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

// By domain and then by role, the newest first.
using NodesByDomain = std::map<DomainId, std::vector<std::vector<NodeId>>>;

NodesByDomain nodes_for(const ArrivalsClaim& claim, Attempt& attempt, std::span<const Role> roles) {
  const Cluster& cluster = attempt.layout().cluster();
  const int level = attempt.required_level();
  NodesByDomain domains;
  for (size_t role = 0; role < roles.size(); ++role) {
    std::vector<NodeId> nodes = roles[role].ranking->nodes_with_room(kWholeCluster);
    cluster.work().add(5 * std::ssize(nodes));
    std::erase_if(nodes, [&](NodeId node) {
      return claim.kind_of(cluster.state(node).node()) == Arrival::kNotForIt;
    });
    std::ranges::stable_sort(nodes, std::greater(),
                             [&](NodeId node) { return cluster.state(node).node().created; });
    for (const NodeId node : nodes) {
      const DomainId domain = attempt.layout().tree().domain_at(node, level);
      if (domain != kNoDomain)
        domains.try_emplace(domain, roles.size()).first->second[role].push_back(node);
    }
  }
  return domains;
}

// It takes the domain that the autoscaler seems to fill, and among equals stays where it is.
std::vector<PodOnNode> seats_for(const Context& context, Transaction& transaction,
                                 const ArrivalsClaim& claim) {
  const Hold* old = context.state.holds.find(*claim.gang, kArrivalsHold);
  const NodeSet held = old == nullptr ? NodeSet() : old->nodes();
  const Transaction::Scope scope(transaction);
  for (Hold* own : context.state.holds.of(*claim.gang)) transaction.lift(*own);
  Attempt attempt(transaction, context.index, *claim.gang);
  Layout& layout = attempt.layout();
  const std::vector<Role> roles = roles_of(attempt.among(next_pods(*claim.gang)));
  const auto rank = [&](const std::vector<Assignment>& seats) {
    const auto is_new = [&](const Assignment& seat) {
      return claim.kind_of(layout.cluster().state(seat.node).node()) == Arrival::kNew;
    };
    return std::tuple(std::ranges::count_if(seats, is_new), seats.size(),
                      !seats.empty() && held.contains(seats.back().node));
  };
  std::vector<Assignment> best;
  for (const auto& [domain, nodes] : nodes_for(claim, attempt, roles)) {
    for (size_t role = 0; role < roles.size(); ++role) {
      auto member = roles[role].members.begin();
      for (const NodeId node : nodes[role]) {
        while (member != roles[role].members.end() && layout.try_seat(*member, node)) ++member;
      }
    }
    std::vector<Assignment> seats = layout.undo_to(0);
    if (rank(seats) > rank(best)) best = std::move(seats);
  }
  return pods_on_nodes(best);
}

}  // namespace

void hold_arrivals(const Context& context, std::span<ArrivalsClaim> claims) {
  Holds& holds = context.state.holds;
  std::vector<std::vector<PodOnNode>> seats;
  Transaction transaction(context.state);
  for (const ArrivalsClaim& claim : claims) {
    if (Hold* old = holds.find(*claim.gang, kArrivalsHold)) transaction.lift(*old);
  }
  for (const ArrivalsClaim& claim : claims) {
    for (const PodOnNode& seat : seats.emplace_back(seats_for(context, transaction, claim)))
      transaction.place(*seat.pod, seat.node);
  }
  transaction.roll_back();

  for (size_t i = 0; i < claims.size(); ++i) {
    Group& gang = *claims[i].gang;
    claims[i].seats = seats[i].size();
    Hold* old = holds.find(gang, kArrivalsHold);
    if (old == nullptr ? seats[i].empty() : old->has_seats(seats[i])) continue;
    if (!seats[i].empty()) holds.add(gang, kArrivalsHold, {}, seats[i]);
    if (old != nullptr) holds.drop(*old);
    // It may be waiting behind an equal gang, for which this room is not.
    if (gang.is<Unschedulable>()) context.backlog.push(gang);
  }
}

}  // namespace platoon
