#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <vector>

#include "scheduler/actions/action.h"
#include "scheduler/diagnosis/reporter.h"
#include "scheduler/engine/paused_turns.h"
#include "scheduler/scheduler.h"
#include "scheduler/state/health/deadlines.h"
#include "scheduler/state/nominations.h"
#include "scheduler/state/quarantine.h"
#include "scheduler/state/rejections.h"
#include "scheduler/state/usage/usage_meter.h"

namespace platoon {

// Behind Scheduler. Start reading at cycle.cc.
// Whether a member that was made at that time may use its gang's hold. The seats of expected
// members are not for those that were there when the hold began.
inline bool is_for(const Hold& hold, Time created) {
  return hold.kind != &kExpectedHold || created > hold.span.from;
}

class Scheduler::Engine {
 public:
  explicit Engine(SchedulerOptions options);

  // events.cc takes note of changes, and decides nothing.
  void apply(Node node);
  void apply(const NodeDeleted& event);
  void apply(Pod&& pod);
  void apply(const PodDeleted& event);
  void apply(const ObjectChange& change);
  void apply(const BindFailed& event);
  void apply(const EvictionFailed& event);
  void apply(const Policy& policy);
  void catch_up(Time now);

  // It starts nothing new once it has done `slice` work.
  Plan cycle(Time now, int64_t slice);
  void idle();

  // accounts.cc
  UsageReport take_usage() { return {meter_.settled_at(), meter_.take_days(), past_use()}; }
  std::vector<PastUse> past_use() const;

  // inventory.cc
  std::vector<PodReport> pod_reports() const;
  std::vector<std::string> line();
  Contents contents() const;

  // memory.cc
  EngineMemory memory() const;

  // snapshot.cc
  std::shared_ptr<const EngineSnapshot> snapshot() const;
  void restore(const EngineSnapshot& snapshot);

  // invariants.cc
  std::string audit(bool is_done) const;

 private:
  friend class Scheduler;

  // events.cc
  void relabel(Node node, const NodeState& before);
  void refresh_node(const std::string& name);
  void reconsider(const std::string& node);
  void follow_nomination(const std::string& uid, std::optional<Pod> nominee);
  void refresh_devices(DeviceTracker::Changes changes);
  void handle_rejections();
  void update_health();
  void rebuild_queues();

  // accounts.cc
  void restore_past_use();
  void settle_accounts();

  // memory.cc
  void recall_holds();
  void recall_hold(const EngineMemory::Hold& saved);
  bool has_running_gang(const std::string& job) const;

  // cycle.cc
  bool serve_line(int64_t end);
  Group* next_group();
  bool note_shift();
  void collect_news(Backlog::News& news);
  void wake_backlog(Backlog::News& news, bool is_within_cycle);
  void finish_step();
  Plan take_plan(bool is_done);
  void forget_names();

  // turn.cc
  void serve(Turn turn);
  bool withdraw_search_hold(const Group& group);
  void take_turn(Group& group, Turn& turn);
  bool retries_refusing_nodes(Group& group);

  // review.cc
  bool review_changed_groups(int64_t end);
  void review(Group& group);
  void check_marks(Group& group);
  void wind_up(Group& group);
  void back_off(Group& group, Diagnosis why);
  void resend_binds(Group& group);
  void release(Group& group, Stage stage);
  void expire_holds(Group& group);
  bool resume_at_permit(Group& group);

  // decisions.cc
  void start(Group& group, Attempt& attempt, const Start& decision);
  void take_seats(Group& group, Attempt& attempt, const Start& decision, bool binds);
  void bind(TrackedPod& pod, const std::string& locality);
  void hold_room(Group& group, const HoldRoom& decision);
  void let_go(Hold& hold, std::span<const PodOnNode> seats);
  void give_up_plans(Group& group);
  void displace(std::span<Hold* const> holds);
  void park(Group& group, std::span<const Member> members, Blocked blocked);

  QueueTree queues_;
  Nominations nominations_;
  Rejections job_rejections_;
  Deadlines deadlines_;
  SchedulerOptions options_;
  ClusterState state_;
  Index index_;
  Backlog backlog_;
  Plan plan_;  // Of the cycle under way or to come.
  std::vector<std::unique_ptr<Action>> actions_;
  Reporter reporter_;
  Quarantine quarantine_;
  UsageMeter meter_{state_.cluster, state_.pods};
  std::shared_ptr<const UsageReport> stored_usage_;  // Both until they are restored.
  std::shared_ptr<const EngineMemory> recalled_;
  bool has_cycled_ = false;
  std::vector<std::string> queue_faults_;  // Those that people have been told of.

  absl::flat_hash_set<Group*> at_permit_;
  // Where a gang's extra members were planned to go beside its minimum, for the rest of the cycle.
  absl::flat_hash_map<const Group*, Attempt::Nodes> planned_extras_;
  // Every object other than pods and nodes, by kind and key, for snapshots.
  std::map<std::string_view, absl::flat_hash_map<std::string, std::shared_ptr<const void>>>
      objects_;

  // What events have left for the next cycle.
  struct Rejected {
    Notice notice;
    Rejections::Job job;
    std::string witness;  // Who it counts as against the node. Empty if the node is not at fault.
  };
  std::vector<Rejected> rejections_;
  Backlog::News news_;
  std::set<std::string> network_keys_;  // The labels that could make a level of some network.

  // What one step leaves for the next.
  PausedTurns paused_;
  Backlog::News news_of_turns_;
  std::vector<Group*> to_review_;  // The last is next.
  Time retried_at_;                // When a search last began again for what it had missed.
  int64_t slice_ = 0;
  bool is_reviewing_ = false;   // It has not come to the line yet.
  bool was_cut_short_ = false;  // It has left groups in the line.
  bool has_resumed_ = false;    // It has gone to a search.

  int64_t yields_ = 0;
  std::map<std::string_view, int64_t> given_up_ = {{"placement", 0}, {"victims", 0}, {"moves", 0}};
};

}  // namespace platoon
