#include "scheduler/state/cluster.h"

#include <algorithm>

namespace platoon {

Cluster::Cluster(const SchedulerOptions& options) {
  for (const Profile& profile : options.profiles) {
    tallies_.insert(tallies_.end(), profile.reserves.begin(), profile.reserves.end());
    watches_.insert(watches_.end(), profile.watches.begin(), profile.watches.end());
    if (profile.devices != nullptr) devices_.push_back(profile.devices);
  }
  for (const std::string_view name : {kCpu, kMemory, kEphemeralStorage, kPods, kDeviceGpus}) {
    resource_id(std::string(name));
  }
  for (const std::string& name : options.gpu_resources) gpu_ids_.push_back(resource_id(name));
}

ResourceId Cluster::resource_id(const std::string& name) {
  const auto next = static_cast<ResourceId>(resource_ids_.size());
  return resource_ids_.try_emplace(name, next).first->second;
}

std::vector<Amount> Cluster::amounts_of(const Demand& demand) {
  std::vector<Amount> amounts;
  amounts.reserve(demand.requests.size() + 1);
  for (const Resource& request : demand.requests) {
    amounts.push_back({resource_id(request.name), request.amount});
  }
  amounts.push_back({ResourceId::kPods, 1});
  return amounts;
}

bool Cluster::is_gpu(ResourceId id) const {
  return std::ranges::find(gpu_ids_, id) != gpu_ids_.end();
}

int64_t Cluster::gpus_in(std::span<const Amount> requests) const {
  constexpr int64_t kMost = 1 << 16;
  int64_t gpus = 0;
  for (const Amount& amount : requests) {
    if (is_gpu(amount.id)) gpus += std::min(amount.value, kMost);
    if (amount.id == ResourceId::kDeviceGpus) gpus += (amount.value + 999) / 1000;
  }
  return gpus;
}

NodeId Cluster::id_for(const std::string& name) {
  const auto [entry, added] = ids_.try_emplace(name, id_limit());
  if (!added) return entry->second;
  if (free_ids_.empty()) {
    slots_.emplace_back();
  } else {
    entry->second = free_ids_.back();
    free_ids_.pop_back();
  }
  NodeState& state = slots_[entry->second].state;
  state = NodeState();
  state.id_ = entry->second;
  state.node_.name = name;
  return entry->second;
}

NodeId Cluster::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? kNoNode : found->second;
}

NodeId Cluster::set_node(Node node) {
  const NodeId id = id_for(node.name);
  Slot& slot = slots_[id];
  if (slot.exists && slot.state.node() == node) return kNoNode;

  std::vector<Amount> allocatable;
  allocatable.reserve(node.allocatable.size());
  for (const Resource& resource : node.allocatable) {
    allocatable.push_back({resource_id(resource.name), resource.amount});
  }
  const bool moves = !slot.exists || slot.state.node().labels != node.labels;
  count_node(slot, -1);
  if (moves) count_layout(slot, -1);
  slot.state.set_node(std::move(node), allocatable);
  slot.state.count_gpus(gpu_ids_);
  slot.exists = true;
  count_node(slot, 1);
  if (moves) count_layout(slot, 1);
  touch(id);
  slot.object_changed = version_;
  return id;
}

NodeId Cluster::delete_node(const std::string& name) {
  const NodeId id = find(name);
  if (id == kNoNode || !exists(id)) return kNoNode;
  Slot& slot = slots_[id];
  count_node(slot, -1);
  count_layout(slot, -1);
  slot.exists = false;
  slot.state.set_node({.name = name}, {});
  touch(id);
  slot.object_changed = version_;
  free_if_unused(id);
  return id;
}

void Cluster::add_pod(NodeId id, const Pod& pod, std::span<const Amount> requests) {
  Slot& slot = slots_[id];
  count_usage(slot, -1);
  slot.state.add(pod, requests);
  slot.state.count_gpus(gpu_ids_);
  count_usage(slot, 1);
  touch(id);
  if (!slot.exists) return;
  for (ReservePlugin* tally : tallies_) tally->reserve(pod, slot.state);
}

void Cluster::remove_pod(NodeId id, const Pod& pod, std::span<const Amount> requests) {
  Slot& slot = slots_[id];
  if (slot.exists) {
    for (ReservePlugin* tally : tallies_) tally->unreserve(pod, slot.state);
  }
  count_usage(slot, -1);
  slot.state.remove(pod, requests);
  slot.state.count_gpus(gpu_ids_);
  count_usage(slot, 1);
  touch(id);
  free_if_unused(id);
}

int Cluster::nodes_with(std::string_view label_key) const {
  const auto found = label_keys_.find(std::string(label_key));
  return found == label_keys_.end() ? 0 : found->second;
}

void Cluster::touch(NodeId id) {
  Slot& slot = slots_[id];
  slot.changed = ++version_;
  if (newest_ == id) return;
  if (slot.newer != kNoNode) slots_[slot.newer].older = slot.older;
  if (slot.older != kNoNode) slots_[slot.older].newer = slot.newer;
  if (newest_ != kNoNode) slots_[newest_].newer = id;
  slot.older = newest_;
  slot.newer = kNoNode;
  newest_ = id;
}

bool Cluster::observe(const ObjectChange& change) {
  bool matters = false;
  for (WatchPlugin* watch : watches_) matters = watch->observe(change) || matters;
  return matters;
}

void Cluster::count_node(const Slot& slot, int sign) {
  if (!slot.exists) return;
  count_usage(slot, sign);
  for (WatchPlugin* watch : watches_) watch->count_node(slot.state.node(), sign);
}

void Cluster::count_usage(const Slot& slot, int sign) {
  const NodeState& state = slot.state;
  if (!slot.exists || state.gpus() == 0) return;
  usage_.gpus += sign * state.gpus();
  usage_.allocated_millis += sign * state.allocated_gpu_millis_;
  usage_.allocated = usage_.allocated_millis / 1000;
  if (state.allocated_gpu_millis_ > 0) {
    usage_.on_used_nodes += sign * state.gpus();
  } else {
    usage_.free_nodes += sign;
  }
}

// Tallies may count by label, so a node's pods leave them before its labels change.
void Cluster::count_layout(const Slot& slot, int sign) {
  if (!slot.exists) return;
  ++layout_version_;
  for (const auto& [key, value] : slot.state.node().labels.entries()) {
    const auto entry = label_keys_.try_emplace(std::string(key), 0).first;
    entry->second += sign;
    if (entry->second == 0) label_keys_.erase(entry);
  }
  for (ReservePlugin* tally : tallies_) {
    for (const Pod* pod : slot.state.pods()) {
      sign > 0 ? tally->reserve(*pod, slot.state) : tally->unreserve(*pod, slot.state);
    }
  }
}

void Cluster::free_if_unused(NodeId id) {
  const Slot& slot = slots_[id];
  if (slot.exists || !slot.state.pods().empty()) return;
  ids_.erase(slot.state.node().name);
  free_ids_.push_back(id);
}

}  // namespace platoon
