#include "scheduler/state/holds.h"

#include "model/check.h"

namespace platoon {

std::vector<PodOnNode> Hold::seats() const {
  std::vector<PodOnNode> all;
  all.reserve(placeholders.size());
  for (const TrackedPod& pod : placeholders) all.push_back({&pod, pod.node});
  return all;
}

NodeSet Hold::nodes() const {
  NodeSet all;
  for (const TrackedPod& pod : placeholders) all.insert(pod.node);
  return all;
}

bool Hold::has_any_of(const NodeSet& nodes) const {
  return std::ranges::any_of(placeholders,
                             [&](const TrackedPod& pod) { return nodes.contains(pod.node); });
}

bool Hold::has_seats(std::span<const PodOnNode> seats) const {
  return std::ranges::equal(placeholders, seats, [](const TrackedPod& held, const PodOnNode& seat) {
    return held.node == seat.node && held.uid == seat.pod->uid;
  });
}

std::vector<Hold*> Holds::all() const {
  std::vector<Hold*> found;
  for (const auto& [key, holds] : by_owner_) {
    for (const auto& hold : holds) found.push_back(hold.get());
  }
  return found;
}

std::vector<Hold*> Holds::of(const std::string& group_key) const {
  std::vector<Hold*> found;
  if (const auto own = by_owner_.find(group_key); own != by_owner_.end()) {
    for (const auto& hold : own->second) found.push_back(hold.get());
  }
  return found;
}

Hold* Holds::find(const Group& group, const HoldKind& kind) const {
  for (Hold* hold : of(group)) {
    if (hold->kind == &kind) return hold;
  }
  return nullptr;
}

Hold& Holds::add(Group& group, const HoldKind& kind, TimeSpan span,
                 std::span<const PodOnNode> seats) {
  Hold& hold =
      *by_owner_[group.key].emplace_back(std::make_unique<Hold>(Hold{&kind, &group, span}));
  extend(hold, seats);
  return hold;
}

void Holds::extend(Hold& hold, std::span<const PodOnNode> seats) {
  PLATOON_CHECK(!hold.is_lifted);
  for (const auto& [pod, node] : seats) {
    // Without the pod's labels, so that no other pod's affinity counts on it being there.
    TrackedPod& placeholder = hold.placeholders.emplace_back();
    placeholder.uid = pod->uid;
    placeholder.ns = pod->ns;
    placeholder.user = pod->user;
    placeholder.job = pod->job;
    placeholder.annotations = pod->annotations;
    placeholder.scheduler_name = pod->scheduler_name;
    placeholder.priority = pod->priority;
    placeholder.runtime = pod->runtime;
    placeholder.demand = pod->demand;
    placeholder.anti_affinity = pod->anti_affinity;
    placeholder.is_placeholder = true;
    placeholder.requests = pod->requests;
    placeholder.node = node;
    placeholder.charged_to = pod->charged_to;
    placeholder.is_protected = pod->is_protected;
    placeholder.is_reserved = hold.kind->is_reservation;
    cluster_.add_pod(node, placeholder, placeholder.requests);
  }
}

void Holds::drop(Hold& hold) {
  for (const TrackedPod& pod : hold.placeholders) relieved_.insert(pod.node);
  has_dropped_ = true;
  withdraw(hold);
}

void Holds::drop_seats(Hold& hold, const std::function<bool(const TrackedPod&)>& goes) {
  std::vector<PodOnNode> rest = hold.seats();
  const auto is_dropped = [&](const PodOnNode& seat) {
    const bool does = goes(*seat.pod);
    if (does) relieved_.insert(seat.node);
    return does;
  };
  if (std::erase_if(rest, is_dropped) == 0) return;
  if (rest.empty()) return drop(hold);
  has_dropped_ = true;
  const std::deque<TrackedPod> old = std::exchange(hold.placeholders, {});
  extend(hold, rest);
  for (const TrackedPod& pod : old) cluster_.remove_pod(pod.node, pod, pod.requests);
}

void Holds::withdraw(Hold& hold) {
  PLATOON_CHECK(!hold.is_lifted);
  for (const TrackedPod& pod : hold.placeholders) cluster_.remove_pod(pod.node, pod, pod.requests);
  const auto own = by_owner_.find(hold.owner->key);
  std::erase_if(own->second, [&](const auto& other) { return other.get() == &hold; });
  if (own->second.empty()) by_owner_.erase(own);
}

void Holds::drop_all(const Group& group) {
  for (Hold* hold : of(group)) drop(*hold);
}

void Holds::drop_plans(const Group& group) {
  for (Hold* hold : of(group)) {
    if (hold->kind->is_plan) drop(*hold);
  }
}

std::vector<Group*> Holds::drop_on(NodeId node) {
  std::vector<Group*> owners;
  for (Hold* hold : all()) {
    if (!hold->has_any_of({node})) continue;
    owners.push_back(hold->owner);
    std::vector<PodOnNode> rest;
    for (const TrackedPod& pod : hold->placeholders) {
      if (!hold->kind->is_plan && pod.node != node) rest.push_back({&pod, pod.node});
    }
    if (!rest.empty()) add(*hold->owner, *hold->kind, hold->span, rest);
    drop(*hold);
  }
  return owners;
}

}  // namespace platoon
