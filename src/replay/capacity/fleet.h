#pragma once

// A scenario's GPU nodes, as a cluster that can be made larger or smaller.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "replay/inputs.h"
#include "replay/scenario.h"
#include "scheduler/profile.h"

namespace platoon {

// Nodes with as many GPUs, of one model, and equal in each label that a job or a queue selects on.
struct NodeKind {
  int gpus = 0;  // Of each.
  std::map<std::string, std::string> labels;
  int nodes = 0;
};

// Every size keeps the kinds in proportion, and holds all the nodes of the sizes below it. A node
// that joins a recording after one of its kind has left takes that one's place, and both count as
// one. Nodes without GPUs are never counted and always stay.
class Fleet {
 public:
  // `scenario` must outlive it.
  Fleet(const Scenario& scenario, const SchedulerOptions& options, const ReplayInputs& inputs);

  int given() const { return static_cast<int>(places_.size()); }
  // The nodes that pods ask for by name. No size is smaller.
  int pinned() const { return pinned_; }
  std::vector<NodeKind> mix(int size) const;
  int64_t gpus(int size) const;

  // A copy of a node lives as its original does, with its DaemonSets' pods, devices and faults, in
  // a copy of its rack. A job that ran at the start on a node that is left out waits for a place
  // anew, and keeps the work that it had done.
  Scenario resized(int size) const;

 private:
  struct Place {
    size_t kind = 0;
    std::vector<std::string> nodes;  // One after another in time.
  };

  const Scenario& scenario_;
  std::vector<std::string> network_labels_;
  int nodes_per_rack_;
  int racks_per_block_;
  std::vector<NodeKind> kinds_;
  std::vector<Place> places_;  // A size takes the first ones, and starts over for copies.
  int pinned_ = 0;
};

}  // namespace platoon
