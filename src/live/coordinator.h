#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "live/announcer.h"
#include "live/conditions.h"
#include "live/evictor.h"
#include "live/extended_claims.h"
#include "live/group_statuses.h"
#include "live/metrics.h"
#include "live/observation.h"
#include "live/once_each.h"
#include "live/shadow.h"
#include "live/write.h"
#include "scheduler/scheduler.h"
#include "snapshot/snapshot.h"

namespace platoon {

// All of the daemon's logic: observations and outcomes in, writes out. Like the engine it has no
// I/O, threads or clock, so tests can put it through any order of faults.
class Coordinator {
 public:
  // So few that binds never wait behind them.
  static constexpr int kMostBackgroundWrites = 4;

  struct Options {
    bool is_dry_run = false;  // It follows the pods of every scheduler, and returns no writes.
    bool writes_volcano_status = false;
  };

  Coordinator(SchedulerOptions scheduler, Options options, Metrics& metrics);

  void observe(Observation observation);
  void set_policy(const Policy& policy);
  void finish(const Outcome& outcome, Time now);

  struct Step {
    // They are urgent too, and go first. Kept apart, since a backlog has many and they are small.
    std::vector<Bind> binds;
    std::vector<Write> urgent;
    std::vector<Write> background;
    std::optional<Time> wake_at;
    std::shared_ptr<const FaultHistory> fault_history;  // These three are as in Plan.
    std::shared_ptr<const MoveHistory> move_history;
    std::shared_ptr<const NodeDemand> node_demand;
    bool has_finished_jobs = false;
    bool is_unfinished = false;
  };
  // Call it only while leading, with every list applied. Each write must get its finish().
  Step step(Time now);
  // In place of step() while standing by.
  void idle() {
    scheduler_.idle();
    statuses_.idle();
  }

  const Policy& policy() const { return policy_; }
  Stats stats() const { return scheduler_.stats(); }
  UsageReport take_usage() { return scheduler_.take_usage(); }
  EngineMemory memory() const { return scheduler_.memory(); }
  // All that another engine needs to go on as this one would.
  Snapshot snapshot(Time now) const;
  const Shadow& shadow() const { return shadow_; }

 private:
  void finish(const Bind& bind, const Outcome& outcome, Time now);
  void finish(const StartNote& note, const Outcome& outcome, Time now);
  void finish(const NoticeWrite& notice, const Outcome& outcome, Time now);
  void finish(const OwnerCheck& check, const Outcome& outcome, Time now);
  void finish(const Preparation& write, const Outcome& outcome, Time now);
  void finish(const EvictionWrite& write, const Outcome& outcome, Time now);
  void finish(const ConditionWrite& write, const Outcome& outcome, Time now);
  void finish(const GroupStatusWrite& write, const Outcome& outcome, Time now);
  void finish(const EventWrite& write, const Outcome& outcome, Time now);
  void finish_telling(const std::string& uid, const Outcome& outcome);
  void complain(std::string_view what, const Outcome& outcome);
  void log(const Plan& plan) const;
  void pretend(const Plan& plan);
  void add_urgent(Plan& plan, Step& step, Time now);
  std::optional<Write> next_background(Time now);

  Options options_;
  Policy policy_;
  Metrics& metrics_;
  GroupStatuses statuses_;
  Scheduler scheduler_;
  Conditions conditions_;
  Announcer announcer_;
  Evictor evictor_;
  OnceEach once_each_;
  ExtendedClaims extended_claims_;
  Shadow shadow_;
  std::shared_ptr<const FaultHistory> faults_;  // The latest of each.
  std::shared_ptr<const MoveHistory> moves_;
  std::deque<StartNote> notes_;
  std::optional<Time> notes_retry_at_;
  std::string claims_version_;
  int urgent_out_ = 0;
  int background_out_ = 0;
  int last_complaint_ = -1;
};

}  // namespace platoon
