#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "scheduler/gpu_usage.h"
#include "scheduler/node_state.h"
#include "scheduler/profile.h"

namespace platoon {

inline constexpr NodeId kNoNode = std::numeric_limits<NodeId>::max();

// The nodes and what uses them. It remembers when each node last changed, so that whoever keeps
// results per node can catch up at the cost of the change.
class Cluster {
 public:
  using Version = uint64_t;

  explicit Cluster(const SchedulerOptions& options);

  ResourceId resource_id(const std::string& name);
  // Whether so many names have come that forget_resources() is worth its cost.
  bool has_many_resources() const { return resource_ids_.size() >= forget_resources_at_; }
  // Frees the names that neither a node nor `in_use` has. No id is ever given out again.
  void forget_resources(absl::flat_hash_set<ResourceId> in_use);
  bool knows(const Request& request) const;
  // With one unit of "pods".
  std::vector<Amount> amounts_of(const Demand& demand);
  bool is_gpu(ResourceId id) const;
  bool is_gpu(const std::string& name) const;
  // What a pod asks for, from device plugins and through claims.
  GpuAmount gpus_of(const Pod& pod) const;
  // The same for queues, where a part of a GPU with a resource name of its own counts too.
  GpuAmount quota_gpus(const Resources& requests) const;

  // A node has an id while it exists or a pod names it.
  NodeId id_for(const std::string& name);
  NodeId find(const std::string& name) const;
  // Those that exist, by id.
  std::vector<NodeId> nodes_called(const Hosts& hosts) const;
  int size() const { return size_; }
  NodeId id_limit() const { return static_cast<NodeId>(slots_.size()); }
  bool exists(NodeId id) const { return slots_[id].exists; }
  const NodeState& state(NodeId id) const { return slots_[id].state; }

  // Adds what the plugins know of a node. Call it before set_node().
  void describe(Node& node);
  // Whether all nodes must be described again, because of what was observed since the last call.
  bool take_stale_descriptions();
  // These return the node's id, or kNoNode if nothing changed.
  NodeId set_node(Node node);
  NodeId delete_node(const std::string& name);
  // Returns whether pods that wait under a constraint should be tried again.
  bool observe(const ObjectChange& change);

  // `pod` must stay where and as it is until it is removed.
  void add_pod(NodeId id, const Pod& pod, std::span<const Amount> requests);
  void remove_pod(NodeId id, const Pod& pod, std::span<const Amount> requests);

  // Voids what is known of a node, one of whose pods has changed in place.
  void touch(NodeId id);

  Version version() const { return version_; }
  Version changed_at(NodeId id) const { return slots_[id].changed; }
  // When a Node object last changed.
  Version object_version() const { return object_version_; }
  // When a node last came, went or changed its labels: any, and this one.
  Version layout_version() const { return layout_version_; }
  Version moved_at(NodeId id) const { return slots_[id].moved; }

  // Whoever reads the cluster at length counts that here.
  Work& work() const { return work_; }

  // Calls visit(id, whether the Node object changed) once for each node changed after `since`.
  template <class Visit>
  void for_each_change(Version since, Visit visit) const {
    for (NodeId id = newest_; id != kNoNode && slots_[id].changed > since; id = slots_[id].older) {
      visit(id, slots_[id].object_changed > since);
    }
  }

  int nodes_with(std::string_view label_key) const;
  // GPUs of an unknown model count as one more.
  bool has_several_gpu_models() const { return gpu_models_.size() > 1; }
  bool has_spot_nodes() const { return spot_nodes_ > 0; }
  // The node's domain under a topology label. Empty if it is in none.
  std::string_view domain_name(NodeId id, std::string_view label_key) const;
  // What people call one domain of a level: "rack" for example.com/rack.
  std::string level_noun(std::string_view label_key) const;

  // Null if no profile allocates resource claims.
  DeviceTracker* devices() const { return devices_; }
  const GpuUsage& gpu_usage() const { return usage_; }
  // Those that no pod uses, whether or not they are held.
  GpuAmount unallocated_gpus(NodeId id) const {
    return state(id).gpu_capacity() - state(id).allocated_gpus_;
  }

  // These two serve the invariant checker. They cover the nodes' tallies, the GPU usage and every
  // ReservePlugin, in linear time.
  // Equal again once a change of the pods on nodes is undone. It holds only within one process.
  uint64_t checksum() const;
  // Recounts from the pods on the nodes. Returns the first difference in words, or nothing.
  std::string audit() const;

 private:
  struct Slot {
    NodeState state;
    bool exists = false;
    Version changed = 0;
    Version object_changed = 0;
    Version moved = 0;
    NodeId older = kNoNode;
    NodeId newer = kNoNode;
  };

  void count_usage(const Slot& slot, int sign);
  void count_node(const Slot& slot, int sign);
  void count_layout(const Slot& slot, int sign);
  void note_object_change(NodeId id, bool has_moved);
  void free_if_unused(NodeId id);
  GpuAmount partitioned_gpus(const Resources& resources) const;
  std::string audit_node(const NodeState& state) const;

  std::vector<ReservePlugin*> tallies_;
  std::vector<WatchPlugin*> watches_;
  std::vector<const VendorPlugin*> vendors_;
  uint64_t vendors_epoch_ = 0;
  std::vector<std::string> unknown_domain_values_;
  DeviceTracker* devices_ = nullptr;
  absl::flat_hash_map<std::string, ResourceId> resource_ids_;
  uint32_t resources_seen_ = 0;
  size_t forget_resources_at_ = 64;
  std::vector<std::string> gpu_resources_;
  std::vector<ResourceId> gpu_ids_;

  std::deque<Slot> slots_;
  std::vector<NodeId> free_ids_;
  absl::flat_hash_map<std::string, NodeId> ids_;
  std::set<std::pair<std::string, NodeId>> aliases_;  // Hostname labels that are not the name.
  int size_ = 0;
  int spot_nodes_ = 0;
  absl::flat_hash_map<std::string, int> label_keys_;
  absl::flat_hash_map<std::string, int> gpu_models_;

  NodeId newest_ = kNoNode;
  Version version_ = 0;
  Version object_version_ = 0;
  Version layout_version_ = 0;
  mutable Work work_;
  GpuUsage usage_;
};

}  // namespace platoon
