#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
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
  struct Told {
    Time figures_at = Time::min();
    bool is_listed = false;  // It is to be told.
  };

  Reporter(ClusterState& state, Index& index) : state_(state), index_(index) {}

  // The group has changed, or has been tried.
  void note(Group& group);
  void forget(Group& group);

  // Adds the pods that have something new to hear, until it has done `slice` work.
  void report(std::vector<Wait>& waits, int64_t slice);
  bool is_done() const { return to_tell_.empty(); }
  std::vector<Wait> all();
  const absl::flat_hash_map<Group*, Told>& waiting() const { return waiting_; }

 private:
  struct Worded {
    std::shared_ptr<const Diagnosis> diagnosis;
    WaitStatus status;
  };

  static Worded worded(Diagnosis diagnosis);
  std::vector<Group*> waiting_in_order() const;
  void list_groups();
  Worded diagnose(const Group& group);
  Worded diagnose_room(const Group& group);
  Diagnosis misfit(const Group& group);
  std::vector<Cause> survey(const Group& group);
  void tell(Group& group, bool with_figures, std::vector<Wait>& waits);

  ClusterState& state_;
  Index& index_;
  absl::flat_hash_map<Group*, Told> waiting_;
  absl::flat_hash_set<Group*> noted_;
  std::deque<Group*> to_tell_;  // Some may have been forgotten since.
  int64_t slice_ = Work::kUnbounded;
  // Within one report, for the groups of one class that have no member placed.
  std::map<const EquivalenceClass*, Worded> misfits_;
  Cluster::Version version_ = 0;
  std::optional<Time> refresh_at_;
};

}  // namespace platoon
