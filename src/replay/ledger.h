#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "replay/history.h"
#include "replay/scenario.h"

namespace platoon {

// Follows a scenario's members, decides when their jobs run, and writes the History.
//
//   absent -> waiting -> idle -> working -> gone
//                ^--------'--------'  evicted; if too few are left, the others go back to idle
class Ledger {
 public:
  enum class State { kAbsent, kWaiting, kIdle, kWorking, kGone };

  explicit Ledger(const Scenario& scenario);

  // Takes note of a Node or NodeDeleted, and ignores other events.
  void observe(const Event& event, Time now);
  void arrive(int member, Time now);
  // Returns the members that begin to work because of it.
  std::vector<int> bind(int member, const std::string& node, Time now);
  void evict(int member, Time now, Spell::Cause cause = Spell::Cause::kEviction);
  // All members of the job that are bound wait again, because a node has failed.
  void interrupt(int job, Time now);
  // Returns whether it was the last of its job.
  bool leave(int member, Time now);

  State state(int member) const { return members_[member].state; }
  Time since(int member) const { return members_[member].since; }
  // For a member that works: how much less than its duration this run takes.
  Duration time_saved(int member) const {
    return members_[member].saved - members_[member].restart;
  }
  Time works_from(int member) const { return members_[member].since + members_[member].restart; }
  const std::string& node_name(int member) const {
    return history_.nodes[members_[member].node].name;
  }
  JobOutcome& outcome(int job) { return history_.jobs[job]; }

  History close(Time now) &&;

 private:
  struct Standing {
    State state = State::kAbsent;
    int node = -1;
    int worked_on = -1;
    Time since;
    Duration saved{};    // By checkpoints.
    Duration restart{};  // How long its present run takes before it works.
  };
  struct Tally {
    int started = 0;  // Bound, or gone after it worked.
    int gone = 0;
    bool runs = false;
    Spell::Cause stopped_by = Spell::Cause::kEviction;  // When it last was.
  };

  int node_index(const std::string& name);
  void end_run(int member, Time now, bool is_lost);
  void change(int member, State state, Time now, bool is_lost = false);

  const Scenario& scenario_;
  std::vector<Standing> members_;
  std::vector<Tally> tallies_;
  absl::flat_hash_map<std::string, int> node_indexes_;
  History history_;
};

}  // namespace platoon
