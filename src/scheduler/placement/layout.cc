#include "scheduler/placement/layout.h"

#include <algorithm>

namespace platoon {

bool Layout::try_seat(const Member& member, NodeId node) {
  if (!cluster().exists(node) || member.ranking->room_now(node) == 0) return false;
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
  savepoints_.push_back(transaction_->savepoint());
  transaction_->place(tracked(*member.pod), node, this);
  footprint_.add(node);
  seats_.push_back({member, node});
}

void Layout::seat(std::span<const Assignment> seats) {
  for (const Assignment& one : seats) seat(one.member, one.node);
}

std::vector<Assignment> Layout::undo_to(size_t size) {
  std::vector<Assignment> undone(seats_.begin() + static_cast<ptrdiff_t>(size), seats_.end());
  if (size < seats_.size()) transaction_->roll_back_to(savepoints_[size]);
  return undone;
}

void Layout::unplaced() {
  footprint_.remove(seats_.back().node);
  seats_.pop_back();
  savepoints_.pop_back();
}

std::vector<Assignment> Layout::commit() {
  transaction_->commit();
  savepoints_.clear();
  return std::exchange(seats_, {});
}

std::vector<PodOnNode> pods_on_nodes(std::span<const Assignment> seats) {
  std::vector<PodOnNode> pods;
  pods.reserve(seats.size());
  for (const Assignment& seat : seats) pods.push_back({&tracked(*seat.member.pod), seat.node});
  return pods;
}

NodeSet nodes_of(std::span<const Assignment> seats) {
  NodeSet nodes;
  for (const Assignment& seat : seats) nodes.insert(seat.node);
  return nodes;
}

std::vector<Role> roles_of(std::span<const Member> members) {
  std::vector<Role> roles;
  absl::flat_hash_map<const Ranking*, size_t> earlier;
  for (const Member& member : members) {
    // Members of a kind mostly follow each other.
    size_t index = roles.size() - 1;
    if (roles.empty() || roles.back().ranking != member.ranking) {
      if (!roles.empty()) earlier.try_emplace(roles.back().ranking, index);
      const auto known = earlier.find(member.ranking);
      index = known != earlier.end() ? known->second : roles.size();
    }
    if (index < roles.size()) {
      roles[index].members.push_back(member);
      continue;
    }
    member.ranking->update();
    member.bound->update();
    roles.push_back({member.ranking, member.bound, {member}});
  }
  if (roles.size() == 1) return roles;
  std::ranges::stable_sort(roles, {}, [](const Role& role) {
    return std::pair(-role.ranking->evaluator().shape().gpu_amount.ceil(),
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
