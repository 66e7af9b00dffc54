#pragma once

#include <map>
#include <span>
#include <vector>

#include "scheduler/state/shape_evaluator.h"

namespace platoon {

// What the nodes have of each resource, in plain arrays. A look at all nodes takes microseconds
// here, so a backlog of many shapes need not visit the nodes themselves.
class ResourceTable {
 public:
  // By node.
  struct Column {
    std::vector<int64_t> free;
    std::vector<int64_t> allocatable;
    Cluster::Version version = 0;
  };

  explicit ResourceTable(const Cluster& cluster) : cluster_(cluster) {}

  // Up to date, and valid until trim().
  const Column& column(ResourceId id);
  // The admitted nodes whose free resources might hold one such pod, by id.
  std::vector<NodeId> nodes_with_room(const ShapeEvaluator& evaluator);
  void trim();

 private:
  const Cluster& cluster_;
  std::map<ResourceId, Column> columns_;
};

}  // namespace platoon
