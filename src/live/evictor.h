#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "live/answers.h"
#include "scheduler/event.h"

namespace platoon {

// Carries out the engine's evictions: first a dry run of all victims of a plan, then the real ones,
// no faster than the cap. A request is sent again until there is a verdict, since sparing a victim
// makes the engine choose a dearer one.
class Evictor {
 public:
  void add(Eviction eviction);
  // With evictions switched off, returns the victims that have not been sent.
  std::vector<EvictionFailed> cancel();

  // For a plan that the engine has withdrawn. Returns the victims that stay: those that have not
  // been sent, unless their gang has lost a member already.
  std::vector<EvictionFailed> withdraw(uint64_t plan);
  std::vector<EvictionWrite> next(int per_minute, Time now);
  std::optional<Time> wake_at() const { return wake_at_; }
  // Returns the victims that stay after all.
  std::vector<EvictionFailed> finish(const EvictionWrite& write, const Outcome& outcome, Time now);

 private:
  struct Job {
    Eviction eviction;
    std::deque<Victim> unsent;
    std::multimap<Time, EvictionWrite> resends;
    int out = 0;
    bool is_checked = false;
    std::set<std::string> sent;     // The uids of those that have been sent in earnest.
    std::set<std::string> refused;  // In the dry run.

    bool is_idle() const { return out == 0 && unsent.empty() && resends.empty(); }
  };

  std::list<Job>::iterator find(uint64_t plan);

  std::list<Job> jobs_;
  std::deque<Time> sent_;  // Within the last minute.
  std::optional<Time> wake_at_;
};

}  // namespace platoon
