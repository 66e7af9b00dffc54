#include "scheduler/placement/layout.h"

#include <algorithm>

namespace platoon {

bool Layout::try_seat(const Member& member, NodeId node) {
  if (!cluster_->exists(node) || member.ranking->room_now(node) == 0) return false;
  seat(member, node);
  return true;
}

size_t Layout::try_shares(std::span<const Member> members, std::span<const Share> shares) {
  size_t seated = 0;
  for (const Share& share : shares) {
    const size_t end = seated + share.pods;
    while (seated < end && try_seat(members[seated], (*tree_)[share.node].node)) ++seated;
  }
  return seated;
}

void Layout::seat(const Member& member, NodeId node) {
  cluster_->add_pod(node, *member.pod, member.requests);
  footprint_.add(node);
  seats_.push_back({member, node});
}

std::vector<Assignment> Layout::undo_to(size_t size) {
  std::vector<Assignment> undone(seats_.begin() + static_cast<ptrdiff_t>(size), seats_.end());
  for (; seats_.size() > size; seats_.pop_back()) {
    const Assignment& seat = seats_.back();
    footprint_.remove(seat.node);
    cluster_->remove_pod(seat.node, *seat.member.pod, seat.member.requests);
  }
  return undone;
}

std::vector<Role> roles_of(std::span<const Member> members) {
  std::vector<Role> roles;
  for (const Member& member : members) {
    // From the back, since members of a kind mostly follow each other.
    const auto known =
        std::ranges::find(roles.rbegin(), roles.rend(), member.ranking, &Role::ranking);
    if (known != roles.rend()) {
      known->members.push_back(member);
      continue;
    }
    member.ranking->update();
    member.bound->update();
    roles.push_back({member.ranking, member.bound, {member}});
  }
  if (roles.size() == 1) return roles;
  std::ranges::stable_sort(roles, {}, [](const Role& role) {
    return std::pair(-role.ranking->evaluator().shape().gpus.ceil(),
                     role.bound->room(kWholeCluster) / role.size());
  });
  return roles;
}

bool affect_each_other(std::span<const Member> members) {
  return members.size() > 1 && std::ranges::any_of(members, [](const Member& member) {
           return member.ranking->rules().ties().affects_peers;
         });
}

}  // namespace platoon
