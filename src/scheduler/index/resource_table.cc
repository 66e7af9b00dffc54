#include "scheduler/index/resource_table.h"

namespace platoon {

const ResourceTable::Column& ResourceTable::column(ResourceId id) {
  Column& column = columns_[id];
  column.free.resize(cluster_.id_limit());
  column.allocatable.resize(cluster_.id_limit());
  cluster_.for_each_change(column.version, [&](NodeId node, bool /*object_changed*/) {
    column.free[node] = cluster_.state(node).free(id);
    column.allocatable[node] = cluster_.state(node).allocatable(id);
    cluster_.work().add(1);
  });
  column.version = cluster_.version();
  return column;
}

std::vector<NodeId> ResourceTable::nodes_with_room(const ShapeEvaluator& evaluator) {
  const std::span<const NodeId> admitted = evaluator.admitted().nodes();
  std::vector<NodeId> nodes(admitted.begin(), admitted.end());
  if (evaluator.admitted().is_pinned()) return nodes;
  cluster_.work().add(std::ssize(nodes) / 8);
  for (const Request& need : evaluator.needs()) {
    // The allocator decides on devices.
    if (need.is_for_claimed_gpus() || nodes.empty()) continue;
    const std::vector<int64_t>& free = column(need.id).free;
    std::erase_if(nodes, [&](NodeId node) { return free[node] < need.amount; });
  }
  return nodes;
}

void ResourceTable::trim() {
  // The fixed ones come first, and the others are made again when they are asked for.
  constexpr size_t kMostColumns = 32;
  if (columns_.size() > kMostColumns)
    columns_.erase(columns_.upper_bound(ResourceId::kDeviceGpus), columns_.end());
}

}  // namespace platoon
