#include "scheduler/state/cluster.h"

#include <algorithm>

#include "model/check.h"

namespace platoon {

Cluster::Cluster(const SchedulerOptions& options)
    : tallies_(options.all(&PluginSet::reserves)),
      watches_(options.all(&PluginSet::watches)),
      vendors_(options.all(&PluginSet::vendors)),
      gpu_resources_(options.gpu_resources) {
  for (const VendorPlugin* vendor : vendors_)
    std::ranges::move(vendor->unknown_domain_values(), std::back_inserter(unknown_domain_values_));
  for (const Profile& profile : options.profiles) {
    if (profile.devices == nullptr) continue;
    PLATOON_CHECK(devices_ == nullptr || devices_ == profile.devices);
    devices_ = profile.devices;
  }
  for (const std::string_view name : {kCpu, kMemory, kEphemeralStorage, kPods, kDeviceGpus}) {
    resource_id(std::string(name));
  }
  for (const std::string& name : options.gpu_resources) gpu_ids_.push_back(resource_id(name));
}

ResourceId Cluster::resource_id(const std::string& name) {
  const auto [entry, added] = resource_ids_.try_emplace(name);
  if (added) entry->second = static_cast<ResourceId>(resources_seen_++);
  return entry->second;
}

void Cluster::forget_resources(absl::flat_hash_set<ResourceId> in_use) {
  in_use.insert(gpu_ids_.begin(), gpu_ids_.end());
  for (const Slot& slot : slots_) {
    for (const NodeState::Tally& tally : slot.state.tallies_) in_use.insert(tally.id);
  }
  absl::erase_if(resource_ids_, [&](const auto& entry) {
    return entry.second > ResourceId::kDeviceGpus && !in_use.contains(entry.second);
  });
  forget_resources_at_ = 2 * resource_ids_.size() + 64;
}

bool Cluster::knows(const Request& request) const {
  const auto found = resource_ids_.find(request.name);
  return found != resource_ids_.end() && found->second == request.id;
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

bool Cluster::is_gpu(const std::string& name) const {
  return std::ranges::count(gpu_resources_, name) > 0;
}

GpuAmount Cluster::gpus_of(const Pod& pod) const {
  return whole_gpus(pod.demand.requests, gpu_resources_) + claimed_gpus(pod.demand.requests);
}

GpuAmount Cluster::partitioned_gpus(const Resources& resources) const {
  GpuAmount sum;
  for (const Resource& resource : resources) {
    const auto knows = [&](const VendorPlugin* vendor) {
      return vendor->gpu_fraction(resource.name) > 0;
    };
    const auto vendor = std::ranges::find_if(vendors_, knows);
    // The configuration may say that it is a whole GPU.
    if (vendor == vendors_.end() || is_gpu(resource.name)) continue;
    sum += (*vendor)->gpu_fraction(resource.name) * std::min(resource.amount, kMostGpusCounted);
  }
  return sum;
}

GpuAmount Cluster::quota_gpus(const Resources& requests) const {
  return whole_gpus(requests, gpu_resources_) + claimed_gpus(requests) + partitioned_gpus(requests);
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

std::vector<NodeId> Cluster::nodes_called(const Hosts& hosts) const {
  std::vector<NodeId> nodes;
  for (const std::string& host : hosts) {
    if (const NodeId named = find(host); named != kNoNode && exists(named)) nodes.push_back(named);
    auto alias = aliases_.lower_bound({host, 0});
    for (; alias != aliases_.end() && alias->first == host; ++alias) nodes.push_back(alias->second);
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

void Cluster::describe(Node& node) {
  for (const VendorPlugin* vendor : vendors_) vendor->describe(node);
  if (devices_ != nullptr) devices_->describe(node);
}

bool Cluster::take_stale_descriptions() {
  const uint64_t before = vendors_epoch_;
  vendors_epoch_ = 0;
  for (const VendorPlugin* vendor : vendors_) vendors_epoch_ += vendor->epoch();
  return vendors_epoch_ != before;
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
  note_object_change(id, moves);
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
  slot.state.count_gpus(gpu_ids_);
  note_object_change(id, true);
  free_if_unused(id);
  return id;
}

void Cluster::note_object_change(NodeId id, bool has_moved) {
  touch(id);
  slots_[id].object_changed = object_version_ = version_;
  if (has_moved) slots_[id].moved = layout_version_ = version_;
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

std::string_view Cluster::domain_name(NodeId id, std::string_view label_key) const {
  const std::string_view value = state(id).node().labels.find(label_key).value_or("");
  return std::ranges::count(unknown_domain_values_, value) > 0 ? "" : value;
}

std::string Cluster::level_noun(std::string_view label_key) const {
  if (label_key == kHostname) return "node";
  std::string noun;
  for (const VendorPlugin* vendor : vendors_) {
    if (noun.empty()) noun = vendor->level_name(label_key);
  }
  if (noun.empty()) noun = label_key.substr(label_key.rfind('/') + 1);
  if (noun.ends_with("_id") || noun.ends_with("-id")) noun.resize(noun.size() - 3);
  if (noun.empty()) noun = label_key;
  std::ranges::replace(noun, '_', ' ');
  // These take no plural s: "2 leaf domains", "3 tier-0 domains".
  const bool is_plain = !noun.empty() && noun.back() >= 'a' && noun.back() <= 'z' &&
                        std::string_view("fhsxy").find(noun.back()) == std::string_view::npos;
  return is_plain ? noun : noun + " domain";
}

void Cluster::touch(NodeId id) {
  Slot& slot = slots_[id];
  slot.changed = ++version_;
  // It stands for the whole change, with the tallies of the plugins.
  work_.add(10);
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
  spot_nodes_ += slot.state.node().is_spot ? sign : 0;
  count_usage(slot, sign);
  for (WatchPlugin* watch : watches_) watch->count_node(slot.state.node(), sign);
  const std::string& model = slot.state.node().gpu_model;
  if (model.empty() && slot.state.gpu_capacity() == 0) return;
  gpu_models_[model] += sign;
  if (gpu_models_[model] == 0) gpu_models_.erase(model);
}

void Cluster::count_usage(const Slot& slot, int sign) {
  if (slot.exists) usage_.count_node(slot.state.gpu_capacity(), slot.state.allocated_gpus_, sign);
}

// Tallies may count by label, so a node's pods leave them before its labels change.
void Cluster::count_layout(const Slot& slot, int sign) {
  if (!slot.exists) return;
  size_ += sign;
  const Node& node = slot.state.node();
  if (const auto host = node.labels.find(kHostname); host && host != node.name) {
    if (sign > 0) aliases_.emplace(*host, slot.state.id());
    if (sign < 0) aliases_.erase({std::string(*host), slot.state.id()});
  }
  for (const auto& [key, value] : slot.state.node().labels.entries()) {
    const auto entry = label_keys_.try_emplace(std::string(key), 0).first;
    entry->second += sign;
    if (entry->second == 0) label_keys_.erase(entry);
  }
  for (ReservePlugin* tally : tallies_) {
    for (const Pod* pod : slot.state.pods()) {
      if (sign > 0) {
        tally->reserve(*pod, slot.state);
      } else {
        tally->unreserve(*pod, slot.state);
      }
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
