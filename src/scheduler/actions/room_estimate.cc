#include "scheduler/actions/room_estimate.h"

#include <algorithm>
#include <numeric>

namespace platoon {
namespace {

// Far above any real amount, and low enough for the sums over a node.
int64_t bounded(int64_t amount) {
  return std::clamp(amount, -(int64_t{1} << 52), int64_t{1} << 52);
}

}  // namespace

RoomEstimate::RoomEstimate(const Clearing& clearing) : wanted_(clearing.count()) {
  const Cluster& cluster = clearing.cluster();
  const std::vector<Role>& roles = clearing.roles();
  for (const Role& role : roles) {
    sizes_.push_back(role.size());
    for (const Request& need : role.ranking->evaluator().needs()) {
      if (std::ranges::count(resources_, need.id) == 0) resources_.push_back(need.id);
    }
  }
  needs_.resize(roles.size() * resources_.size());
  for (size_t role = 0; role < roles.size(); ++role) {
    for (const Request& need : roles[role].ranking->evaluator().needs()) {
      const size_t resource = std::ranges::find(resources_, need.id) - resources_.begin();
      needs_[role * resources_.size() + resource] = bounded(need.amount);
    }
  }
  free_.reserve(cluster.id_limit() * resources_.size());
  caps_.reserve(cluster.id_limit() * roles.size());
  std::vector<NodeId> all(cluster.id_limit());
  std::iota(all.begin(), all.end(), 0);
  for (const NodeId node : all) {
    for (const ResourceId id : resources_) free_.push_back(bounded(cluster.state(node).free(id)));
    for (const Role& role : roles) caps_.push_back(role.ranking->admits(node) ? kMaxRoom : 0);
  }
  rooms_.resize(caps_.size());
  totals_.resize(roles.size());
  counts_.resize(all.size());
  restrict_to(all);
}

void RoomEstimate::cap(size_t role, NodeId node, int members) {
  int& known = caps_[node * sizes_.size() + role];
  known = std::min(known, members);
  recount(node);
}

void RoomEstimate::restrict_to(std::span<const NodeId> nodes) {
  for (const NodeId node : nodes_) {
    counts_[node] = false;
    recount(node);
  }
  nodes_.assign(nodes.begin(), nodes.end());
  for (const NodeId node : nodes_) {
    counts_[node] = true;
    recount(node);
  }
}

void RoomEstimate::release(const TrackedPod& pod, int sign) {
  if (!counts_[pod.node]) return;
  for (size_t i = 0; i < resources_.size(); ++i)
    free_[pod.node * resources_.size() + i] += sign * bounded(pod.request(resources_[i]));
  recount(pod.node);
}

void RoomEstimate::recount(NodeId node) {
  for (size_t role = 0; role < sizes_.size(); ++role) {
    int64_t room = counts_[node] ? caps_[node * sizes_.size() + role] : 0;
    for (size_t i = 0; i < resources_.size() && room > 0; ++i) {
      const int64_t need = needs_[role * resources_.size() + i];
      const int64_t free = free_[node * resources_.size() + i];
      if (need > 0 && free < need * __int128_t{room}) room = free < need ? 0 : free / need;
    }
    int& known = rooms_[node * sizes_.size() + role];
    totals_[role] += room - known;
    known = static_cast<int>(room);
  }
}

int64_t RoomEstimate::members() const {
  int64_t sum = 0;
  for (size_t role = 0; role < sizes_.size(); ++role)
    sum += std::min<int64_t>(sizes_[role], totals_[role]);
  return sum;
}

int64_t RoomEstimate::room() const { return std::reduce(totals_.begin(), totals_.end()); }

int64_t RoomEstimate::room(NodeId node) const {
  const auto rooms = std::span(rooms_).subspan(node * sizes_.size(), sizes_.size());
  return std::accumulate(rooms.begin(), rooms.end(), int64_t{0});
}

bool RoomEstimate::is_open(NodeId node) const {
  return std::ranges::any_of(std::span(caps_).subspan(node * sizes_.size(), sizes_.size()),
                             [](int members) { return members > 0; });
}

}  // namespace platoon
