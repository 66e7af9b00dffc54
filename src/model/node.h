#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "model/gpu_report.h"
#include "model/hardware/health.h"
#include "model/hardware/numa.h"
#include "model/images.h"
#include "model/labels.h"
#include "model/resources.h"
#include "model/taints.h"

namespace platoon {

// What scheduling needs of a Node. Heartbeats leave it equal.
struct Node {
  std::string name;
  Labels labels;
  Labels annotations;  // Without long values, and without those parsed into `gpus`.
  SharedResources allocatable;
  SharedList<Taint> taints;
  bool unschedulable = false;
  bool is_set_aside = false;  // The engine avoids it: its kubelet keeps rejecting pods.
  GpuReport gpus;
  SharedList<std::string> features;           // What its kubelet declares. Sorted.
  SharedList<Image> images;                   // Sorted.
  std::vector<std::string> served_resources;  // Those of `allocatable` that come from claims.
  Time created;
  SharedList<NodeCondition> conditions;
  SharedList<MaintenanceWindow> windows;  // Sorted. A VendorPlugin adds those of its platform.
  NodeHealth health;                      // Set by the engine, as is the next.
  Shared<NumaTopology> numa;
  bool is_spot = false;   // Set by a VendorPlugin.
  std::string gpu_model;  // Set by a VendorPlugin. Empty if it is unknown.

  bool operator==(const Node&) const = default;
};

// Whether the node controller has found that the node does not answer.
inline bool is_down(const Node& node) {
  return std::ranges::any_of(node.taints, [](const Taint& taint) {
    return taint.key == "node.kubernetes.io/not-ready" ||
           taint.key == "node.kubernetes.io/unreachable";
  });
}

}  // namespace platoon
