#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/profile.h"
#include "sharing/engine_view.h"
#include "sharing/judge.h"
#include "sharing/patience.h"

namespace platoon::test {

// A start or an eviction, and what the laws say of it.
struct Ruling {
  View view;  // Just before it.
  int job = 0;
  std::vector<int> pods;    // Those that start, or for which room is made.
  Choice choice;            // A start has no victims.
  bool is_in_full = false;  // Otherwise the view was not exact, and only protections were checked.
  std::string objection;    // Empty if it is legal. It starts with its kind and a colon.

  std::string describe() const;
};

// Holds one engine to the laws of eviction, by what that engine knows.
class Witness {
 public:
  // Adds a spy to the options, whose engine must outlive all calls. See EngineView for the script.
  Witness(const Scene& script, SchedulerOptions& options);

  // Call it with each event that the engine is given.
  void observe(const Event& event);
  // The engine has heard that a victim was gone before its eviction.
  void note_vain_eviction(const std::string& uid) { known_.note_reprieve(uid); }
  // The engine has heard of a refusal that may be about the node.
  void note_refusal(const Bind& bind);
  // Call it after each cycle, with the plan's evictions. The rulings are in the engine's order.
  std::vector<Ruling> judge(const std::vector<Eviction>& evictions);

  const View& last_view() const { return last_view_; }  // After the last cycle.
  bool has_spared() const { return has_spared_; }       // A victim, around the last cycle.
  // Whether a job that had its turn in the last cycle had room promised on the node.
  bool had_promise(int job, int node) const { return promises_.contains({job, node}); }
  // The start or the eviction that a job could have in a scene in which the engine is at rest.
  std::string what_is_owed(const Scene& scene, int job) const;

 private:
  struct Displacement {
    int job;
    std::optional<int> replaced_by;
    int64_t at;
  };

  View view_of(const std::vector<Spy::Occupant>& occupants) const;
  void note_holds();
  bool note_spared();
  Ruling judge_start(const Spy::Moment& moment);
  Ruling judge_eviction(const Spy::Moment& moment, const Eviction& eviction);

  const Scene& script_;
  Spy* spy_;
  EngineView known_;
  bool has_spared_ = false;
  bool has_news_ = true;  // Since the last view, which had these occupants:
  std::vector<Spy::Occupant> occupants_;
  View last_view_;
  PatienceClock patience_;
  std::set<std::pair<int, int>> promises_;
  std::map<std::string, Displacement> evicting_;  // By uid, until the victim is seen to end.
  std::map<int, Displacement> requeued_;          // The jobs that were evicted as overdue.
  std::set<int> displaced_;                       // Those, and the others that spare overdue jobs.
  std::map<std::string, int> refusals_;           // By uid.
  std::map<int, std::vector<int>> refusing_;      // By job, the nodes that it may avoid.
  std::map<int, int64_t> first_reserved_;         // By job.
};

}  // namespace platoon::test
