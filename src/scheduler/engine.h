#pragma once

#include <set>

#include "scheduler/actions/contention.h"
#include "scheduler/actions/repair.h"
#include "scheduler/diagnosis/reporter.h"
#include "scheduler/placement/attempt.h"
#include "scheduler/queue/queue_tree.h"
#include "scheduler/scheduler.h"
#include "scheduler/state/quarantine.h"

namespace platoon {

// Behind Scheduler. engine_events.cc takes events in, engine_cycle.cc decides, and scheduler.cc
// answers questions.
class Scheduler::Engine {
 public:
  explicit Engine(SchedulerOptions options);

  void apply(Node node);
  void apply(const NodeDeleted& event);
  void apply(Pod&& pod);
  void apply(const PodDeleted& event) { pod_cache_.delete_pod(event.uid); }
  void apply(const ObjectChange& change);
  void apply(const BindFailed& event);
  void apply(const EvictionFailed& event);
  void apply(const Policy& policy);

  Plan cycle(Time now);
  void idle();

 private:
  friend class Scheduler;
  using SeatMap = absl::flat_hash_map<const Pod*, NodeId>;

  // Applies again what the engine adds to a node.
  void refresh_node(const std::string& name);
  void refresh_devices(DeviceTracker::Changes changes);
  void catch_up();
  void handle_rejections();

  void review_changes();
  void review(Group& group);
  void set_alarm(Group& group, std::optional<Time> time);
  void back_off(Group& group);
  void end_backoff(Group& group);
  void release(Group& group, Stage stage);
  bool resume_hold(Group& group);

  void wake();
  void serve(Group& group);
  bool seat(Group& group, Attempt& attempt);
  void park(Group& group, std::span<const Member> members, const Contention::Outcome& outcome);
  void settle(Group& group, Attempt& attempt);
  void start(Group& group, Attempt& attempt, bool is_allowed);
  void bind(TrackedPod& pod, const std::string& locality);

  QueueTree queues_;
  SchedulerOptions options_;
  Cluster cluster_;
  PodCache pod_cache_;
  Index index_;
  Backlog backlog_;
  Holds holds_;
  Plan plan_;  // Of the cycle under way or to come.
  Healer healer_;
  Contention contention_;
  Reporter reporter_;
  Quarantine quarantine_;

  std::set<std::pair<Time, Group*>> alarms_;
  absl::flat_hash_set<Group*> at_permit_;
  std::vector<Notice> rejections_;
  Cluster::Version layout_version_ = 0;
  bool has_new_objects_ = false;
  Time now_;
  absl::flat_hash_map<const Group*, SeatMap> plans_for_extras_;
};

}  // namespace platoon
