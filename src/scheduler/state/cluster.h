#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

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
  // With one unit of "pods".
  std::vector<Amount> amounts_of(const Demand& demand);
  bool is_gpu(ResourceId id) const;
  int64_t gpus_in(std::span<const Amount> requests) const;

  // A node has an id while it exists or a pod names it.
  NodeId id_for(const std::string& name);
  NodeId find(const std::string& name) const;
  NodeId id_limit() const { return static_cast<NodeId>(slots_.size()); }
  bool exists(NodeId id) const { return slots_[id].exists; }
  const NodeState& state(NodeId id) const { return slots_[id].state; }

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
  // Changes when a node comes, goes or changes its labels.
  Version layout_version() const { return layout_version_; }

  // Calls visit(id, whether the Node object changed) once for each node changed after `since`.
  template <class Visit>
  void for_each_change(Version since, Visit visit) const {
    for (NodeId id = newest_; id != kNoNode && slots_[id].changed > since; id = slots_[id].older) {
      visit(id, slots_[id].object_changed > since);
    }
  }

  int nodes_with(std::string_view label_key) const;
  // One for each profile that has one. They all know the same.
  const std::vector<DevicePlugin*>& device_plugins() const { return devices_; }
  const GpuUsage& gpu_usage() const { return usage_; }

 private:
  struct Slot {
    NodeState state;
    bool exists = false;
    Version changed = 0;
    Version object_changed = 0;
    NodeId older = kNoNode;
    NodeId newer = kNoNode;
  };

  void count_usage(const Slot& slot, int sign);
  void count_node(const Slot& slot, int sign);
  void count_layout(const Slot& slot, int sign);
  void free_if_unused(NodeId id);

  std::vector<ReservePlugin*> tallies_;
  std::vector<WatchPlugin*> watches_;
  std::vector<DevicePlugin*> devices_;
  absl::flat_hash_map<std::string, ResourceId> resource_ids_;
  std::vector<ResourceId> gpu_ids_;

  std::deque<Slot> slots_;
  std::vector<NodeId> free_ids_;
  absl::flat_hash_map<std::string, NodeId> ids_;
  absl::flat_hash_map<std::string, int> label_keys_;

  NodeId newest_ = kNoNode;
  Version version_ = 0;
  Version layout_version_ = 0;
  GpuUsage usage_;
};

}  // namespace platoon
