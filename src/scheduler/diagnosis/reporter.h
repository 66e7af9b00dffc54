#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <optional>
#include <vector>

#include "scheduler/index/index.h"
#include "scheduler/plan.h"
#include "scheduler/state/cluster_state.h"

namespace platoon {

WaitReason reason_of(const Group& group);

// Tells waiting pods why they wait. A new reason is told at once. A message that only has new
// figures can wait, and the more pods there are the longer: each is a write to the API server.
class Reporter {
 public:
  Reporter(ClusterState& state, Index& index) : state_(state), index_(index) {}

  // The group has changed, or has been tried.
  void note(Group& group);
  void forget(Group& group);

  // Adds the pods that have something new to hear.
  void report(std::vector<Wait>& waits);
  std::vector<Wait> all();
  // With the time at which each was last told its figures.
  const absl::flat_hash_map<Group*, Time>& waiting() const { return waiting_; }

 private:
  struct Worded {
    std::shared_ptr<const Diagnosis> diagnosis;
    WaitStatus status;
  };

  static Worded worded(Diagnosis diagnosis);
  std::vector<Group*> waiting_in_order() const;
  Worded diagnose(const Group& group);
  Diagnosis misfit(const Group& group);
  void tell(Group& group, bool with_figures, std::vector<Wait>& waits);

  ClusterState& state_;
  Index& index_;
  absl::flat_hash_map<Group*, Time> waiting_;
  absl::flat_hash_set<Group*> noted_;
  // Within one report, for the groups of one class that have no member placed.
  std::map<const EquivalenceClass*, Worded> misfits_;
  Cluster::Version version_ = 0;
  std::optional<Time> refresh_at_;
};

}  // namespace platoon
