#pragma once

#include <optional>
#include <vector>

#include "live/announcer.h"
#include "live/conditions.h"
#include "live/observation.h"
#include "live/once_each.h"
#include "live/write.h"
#include "scheduler/scheduler.h"

namespace platoon {

// All of the daemon's logic: observations and outcomes in, writes out. Like the engine it has no
// I/O, threads or clock, so tests can put it through any order of faults.
class Coordinator {
 public:
  // So few that binds never wait behind them.
  static constexpr int kMostBackgroundWrites = 4;

  // In a dry run it follows the pods of every scheduler, and returns no writes.
  Coordinator(SchedulerOptions options, bool is_dry_run);

  void observe(Observation observation);
  void finish(const Outcome& outcome, Time now);

  struct Step {
    std::vector<Write> urgent;
    std::vector<Write> background;
    std::optional<Time> wake_at;
  };
  // Call it only while leading, with every list applied. Each write must get its finish().
  Step step(Time now);
  // In place of step() while standing by.
  void idle() { scheduler_.idle(); }

 private:
  void finish(const Bind& bind, const Outcome& outcome, Time now);
  void finish(const VolumeWrite& write, const Outcome& outcome, Time now);
  void finish(const ConditionWrite& write, const Outcome& outcome, Time now);
  void finish(const EventWrite& write, const Outcome& outcome, Time now);
  void complain(std::string_view what, const Outcome& outcome);
  void log_binds(const std::vector<Bind>& binds) const;
  std::optional<Write> next_background(Time now);

  bool is_dry_run_;
  Scheduler scheduler_;
  Conditions conditions_;
  Announcer announcer_;
  OnceEach once_each_;
  int urgent_out_ = 0;
  int background_out_ = 0;
  int last_complaint_ = -1;
};

}  // namespace platoon
