#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "scheduler/index/index.h"
#include "scheduler/plan.h"
#include "scheduler/state/group.h"
#include "scheduler/state/holds.h"

namespace platoon {

PodRef ref_of(const TrackedPod& pod);
WaitReason reason_of(const Group& group);

// Tells waiting pods why they wait. A new reason is told at once. A message that only has new
// figures can wait, and the more pods there are the longer: each is a write to the API server.
class Reporter {
 public:
  Reporter(Cluster& cluster, Index& index, Holds& holds)
      : cluster_(&cluster), index_(&index), holds_(&holds) {}

  // The group has changed, or has been tried.
  void note(Group& group);
  void forget(Group& group);

  // Returns when it should be called again.
  std::optional<Time> report(Time now, std::vector<Wait>& waits);
  std::vector<Wait> all();
  const absl::flat_hash_set<Group*>& waiting() const { return waiting_; }

 private:
  WaitStatus status_of(const Group& group);
  std::string misfit(const Group& group);
  void tell(Group& group, bool with_figures, std::vector<Wait>& waits);

  Cluster* cluster_;
  Index* index_;
  Holds* holds_;
  absl::flat_hash_set<Group*> waiting_;
  absl::flat_hash_set<Group*> noted_;
  // Within one report, for the groups of one line that have no member placed.
  std::map<const EquivalenceClass*, std::string> misfits_;

  Cluster::Version version_ = 0;
  std::optional<Time> refresh_at_;
};

}  // namespace platoon
