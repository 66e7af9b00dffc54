#include "scheduler/actions/room_estimate.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace platoon {
namespace {

constexpr size_t kManyRoles = 8;

// Far above any real amount, and low enough for the sums over a node.
int64_t bounded(int64_t amount) {
  return std::clamp(amount, -(int64_t{1} << 52), int64_t{1} << 52);
}

std::vector<NodeId> all_nodes(const Cluster& cluster) {
  std::vector<NodeId> all(cluster.id_limit());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

RoomEstimate::RoomEstimate(const Clearing& clearing)
    : RoomEstimate(clearing, all_nodes(clearing.cluster())) {}

RoomEstimate::RoomEstimate(const Clearing& clearing, std::span<const NodeId> nodes)
    : wanted_(clearing.count()), slot_of_(clearing.cluster().id_limit()), slots_(nodes.size() + 1) {
  const Cluster& cluster = clearing.cluster();
  const std::vector<Role>& roles = clearing.roles();
  read_needs(roles);
  merge_roles(roles);
  free_.resize(resources_.size());
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    slot_of_[nodes[i]] = i + 1;
    for (const ResourceId id : resources_)
      free_.push_back(bounded(cluster.state(nodes[i]).free(id)));
  }
  for (uint32_t role = 0; role < roles.size(); ++role) {
    if (firsts_[role] != role) continue;
    const AdmittedNodes& admitted = roles[role].ranking->evaluator().admitted();
    for (const NodeId node : admitted.is_pinned() ? admitted.nodes() : nodes) {
      if (slot_of_[node] != 0 && admitted.contains(node)) entries_.push_back({node, role});
    }
  }
  if (roles.size() > 1) std::ranges::stable_sort(entries_, {}, &Entry::node);
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    Slot& slot = slots_[slot_of_[entries_[i].node]];
    if (slot.end == 0) slot.first = i;
    slot.end = i + 1;
  }
  cluster.work().add(2 * std::ssize(nodes) + std::ssize(entries_));
  restrict_to(nodes);
}

void RoomEstimate::read_needs(std::span<const Role> roles) {
  for (const Role& role : roles) {
    sizes_.push_back(role.size());
    for (const Request& need : role.ranking->evaluator().needs()) {
      if (std::ranges::count(resources_, need.id) == 0) resources_.push_back(need.id);
    }
  }
  totals_.resize(roles.size());
  needs_.resize(roles.size() * resources_.size());
  for (size_t role = 0; role < roles.size(); ++role) {
    for (const Request& need : roles[role].ranking->evaluator().needs()) {
      const size_t resource = std::ranges::find(resources_, need.id) - resources_.begin();
      needs_[role * resources_.size() + resource] = bounded(need.amount);
    }
  }
}

void RoomEstimate::merge_roles(std::span<const Role> roles) {
  firsts_.resize(roles.size());
  std::iota(firsts_.begin(), firsts_.end(), 0);
  if (roles.size() < kManyRoles) return;
  const auto needs_of = [&](size_t role) {
    return std::span(needs_).subspan(role * resources_.size(), resources_.size());
  };
  std::map<std::tuple<const AdmittedNodes*, Constraints, std::vector<int64_t>>, uint32_t> kinds;
  for (uint32_t role = 0; role < roles.size(); ++role) {
    std::vector<int64_t> devices;
    for (size_t i = 0; i < resources_.size(); ++i) {
      if (resources_[i] >= ResourceId::kPods) devices.push_back(needs_of(role)[i]);
    }
    const Ranking& ranking = *roles[role].ranking;
    const uint32_t first =
        kinds
            .try_emplace({&ranking.evaluator().admitted(), ranking.rules().constraints, devices},
                         role)
            .first->second;
    if (first == role) continue;
    firsts_[role] = first;
    sizes_[first] += sizes_[role];
    for (size_t i = 0; i < resources_.size(); ++i)
      needs_of(first)[i] = std::min(needs_of(first)[i], needs_of(role)[i]);
  }
}

void RoomEstimate::cap(size_t entry, int members) {
  entries_[entry].cap = std::min(entries_[entry].cap, members);
  recount(slot_of_[entries_[entry].node]);
}

void RoomEstimate::restrict_to(std::span<const NodeId> nodes) {
  const auto mark = [&](bool counts) {
    for (const NodeId node : nodes_) {
      slots_[slot_of_[node]].counts = counts && slot_of_[node] != 0;
      recount(slot_of_[node]);
    }
  };
  mark(false);
  nodes_.assign(nodes.begin(), nodes.end());
  mark(true);
}

void RoomEstimate::release(const TrackedPod& pod, int sign) {
  const uint32_t slot = slot_of_[pod.node];
  if (!slots_[slot].counts) return;
  for (size_t i = 0; i < resources_.size(); ++i)
    free_[slot * resources_.size() + i] += sign * bounded(pod.request(resources_[i]));
  recount(slot);
}

void RoomEstimate::recount(uint32_t slot) {
  for (uint32_t index = slots_[slot].first; index < slots_[slot].end; ++index) {
    Entry& entry = entries_[index];
    int64_t room = slots_[slot].counts ? entry.cap : 0;
    for (size_t i = 0; i < resources_.size() && room > 0; ++i) {
      const int64_t need = needs_[entry.role * resources_.size() + i];
      const int64_t free = free_[slot * resources_.size() + i];
      if (need > 0 && free < need * __int128_t{room}) room = free < need ? 0 : free / need;
    }
    int64_t& total = totals_[entry.role];
    members_ -= std::min<int64_t>(sizes_[entry.role], total);
    total += room - entry.room;
    members_ += std::min<int64_t>(sizes_[entry.role], total);
    room_ += room - entry.room;
    entry.room = static_cast<int>(room);
  }
}

std::span<const RoomEstimate::Entry> RoomEstimate::entries_of(NodeId node) const {
  const Slot& slot = slots_[slot_of_[node]];
  return std::span(entries_).subspan(slot.first, slot.end - slot.first);
}

int64_t RoomEstimate::room(NodeId node) const {
  int64_t sum = 0;
  for (const Entry& entry : entries_of(node)) sum += entry.room;
  return sum;
}

int RoomEstimate::room_for(size_t role, NodeId node) const {
  const std::span<const Entry> entries = entries_of(node);
  const auto found = std::ranges::find(entries, firsts_[role], &Entry::role);
  return found == entries.end() ? 0 : found->room;
}

bool RoomEstimate::is_open(NodeId node) const {
  return std::ranges::any_of(entries_of(node), [](const Entry& entry) { return entry.cap > 0; });
}

}  // namespace platoon
