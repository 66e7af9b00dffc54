#pragma once

#include <string>
#include <vector>

#include "model/gpu_report.h"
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
  std::string gpu_model;                      // Set by a VendorPlugin. Empty if it is unknown.

  bool operator==(const Node&) const = default;
};

}  // namespace platoon
