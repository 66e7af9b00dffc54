#include "scheduler/state/holds.h"

#include <algorithm>

namespace platoon {

absl::flat_hash_set<NodeId> nodes_of(std::span<const Assignment> seats) {
  absl::flat_hash_set<NodeId> nodes;
  for (const Assignment& seat : seats) nodes.insert(seat.node);
  return nodes;
}

bool Hold::has_any_of(const absl::flat_hash_set<NodeId>& nodes) const {
  return std::ranges::any_of(placeholders,
                             [&](const TrackedPod& pod) { return nodes.contains(pod.node); });
}

Holds::Lift::Lift(Holds& holds, std::vector<Group*> owners)
    : holds_(holds), owners_(std::move(owners)) {
  for (const Group* owner : owners_) holds_.set_lifted(holds_.holds_.at(owner->key), true);
}

Holds::Lift::~Lift() {
  for (const Group* owner : owners_) {
    if (const auto hold = holds_.holds_.find(owner->key); hold != holds_.holds_.end())
      holds_.set_lifted(hold->second, false);
  }
}

void Holds::set_lifted(Hold& hold, bool is_lifted) {
  if (std::exchange(hold.is_lifted, is_lifted) == is_lifted) return;
  for (const TrackedPod& pod : hold.placeholders) {
    is_lifted ? cluster_.remove_pod(pod.node, pod, pod.requests)
              : cluster_.add_pod(pod.node, pod, pod.requests);
  }
}

const Hold* Holds::of(const Group& group) const {
  const auto found = holds_.find(group.key);
  return found == holds_.end() ? nullptr : &found->second;
}

void Holds::add(Group& group, Hold::Kind kind, const TrackedPod& pod, NodeId node) {
  Hold& hold = holds_.try_emplace(group.key, Hold{kind, &group}).first->second;
  // Without the pod's labels, so that no other pod's affinity counts on it being there.
  TrackedPod& placeholder = hold.placeholders.emplace_back();
  placeholder.uid = pod.uid;
  placeholder.ns = pod.ns;
  placeholder.demand = pod.demand;
  placeholder.anti_affinity = pod.anti_affinity;
  placeholder.is_placeholder = true;
  placeholder.requests = pod.requests;
  placeholder.node = node;
  placeholder.account = kind == Hold::Kind::kReservation ? nullptr : pod.account;
  if (!hold.is_lifted) cluster_.add_pod(node, placeholder, placeholder.requests);
}

bool Holds::set(Group& group, Hold::Kind kind, std::span<const Assignment> seats) {
  const auto is_same = [](const TrackedPod& placeholder, const Assignment& seat) {
    return placeholder.node == seat.node && placeholder.uid == seat.member.pod->uid;
  };
  if (has(group, kind) && std::ranges::equal(of(group)->placeholders, seats, is_same)) return false;
  drop(group);
  for (const Assignment& seat : seats) add(group, kind, tracked(*seat.member.pod), seat.node);
  return true;
}

void Holds::drop(const Group& group) {
  const auto found = holds_.find(group.key);
  if (found == holds_.end()) return;
  set_lifted(found->second, true);
  for (const TrackedPod& pod : found->second.placeholders) relieved_.insert(pod.node);
  holds_.erase(found);
}

std::vector<Group*> Holds::drop_on(NodeId node) {
  std::vector<Group*> owners = owners_of([&](const Hold& hold) { return hold.has_any_of({node}); });
  for (Group* owner : owners) {
    const Hold old = *of(*owner);
    drop(*owner);
    // Seats stand each for itself. The other holds are whole plans.
    for (const TrackedPod& pod : old.placeholders) {
      if (old.kind == Hold::Kind::kSeats && pod.node != node) add(*owner, old.kind, pod, pod.node);
    }
  }
  return owners;
}

}  // namespace platoon
