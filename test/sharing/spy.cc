#include "sharing/spy.h"

#include <algorithm>

#include "scheduler/state/tracked_pod.h"

namespace platoon::test {

std::vector<Spy::Occupant> Spy::occupants() const {
  using Kind = Occupant::Kind;
  std::vector<Occupant> all;
  all.reserve(nodes_.size());
  for (const auto& [pod, node] : nodes_) {
    Kind kind = tracked(*pod).is_placed() ? Kind::kRunning : Kind::kPromised;
    if (pod->terminating) kind = Kind::kLeaving;
    if (tracked(*pod).is_reserved)
      kind = standbys_.contains({pod->uid, node}) ? Kind::kStandby : Kind::kReserved;
    all.push_back({pod->uid, node, kind, pod->started});
  }
  std::ranges::sort(all);
  return all;
}

void Spy::reserve(const Pod& pod, const NodeState& node) {
  nodes_[&pod] = node.node().name;
  // A reservation is for pods that wait.
  const auto is_original = [&](const auto& entry) {
    return entry.first->uid == pod.uid && tracked(*entry.first).is_placed() &&
           !entry.first->is_placeholder;
  };
  if (tracked(pod).is_reserved && std::ranges::any_of(nodes_, is_original))
    standbys_.emplace(pod.uid, node.node().name);
  if (pod.is_placeholder) {
    holds_.insert(
        {pod.uid, node.node().name,
         tracked(pod).is_reserved ? Occupant::Kind::kReserved : Occupant::Kind::kPromised});
  }
  if (!tracked(pod).is_being_evicted) {
    victims_.erase(pod.uid);
  } else if (victims_.insert(pod.uid).second) {
    moments_.push_back({.occupants = occupants(), .victim = pod.uid});
  }
}

void Spy::pod_comes(const Pod& pod) {
  if (tracked(pod).is_being_evicted) {
    evicting_.insert(pod.uid);
  } else if (evicting_.erase(pod.uid) > 0 && !pod.terminating) {
    spared_.push_back(pod.uid);
  }
}

Verdict Spy::permit(std::span<const Seat> seats, Time /*now*/) const {
  Moment& moment = moments_.emplace_back(Moment{occupants()});
  for (const Seat& seat : seats) moment.starters.push_back(seat.pod->uid);
  return Verdict::allow();
}

}  // namespace platoon::test
