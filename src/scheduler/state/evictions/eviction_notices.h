#pragma once

#include <list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "scheduler/plan.h"
#include "scheduler/state/pod_cache.h"

namespace platoon {

// Holds an eviction back until its victims have had the notice that they ask for, and keeps their
// annotation `evict-at` in step. That annotation is all that the next leader needs.
class EvictionNotices {
 public:
  struct Deadline {
    Time at;
    std::string why;
  };
  using Deadlines = std::map<std::string, Deadline>;  // By uid.

  EvictionNotices(PodCache& pods, const SchedulerOptions& options)
      : pods_(pods), options_(options) {}

  // What the pod asks for, up to its queue's cap.
  Duration notice_of(const TrackedPod& pod) const;
  Duration longest_of(std::span<const TrackedPod* const> pods) const;
  // For the pods that something other than platoon is about to end.
  void warn_of(Deadlines ends) { ends_ = std::move(ends); }

  // Takes out of the plan the evictions that must wait, and puts in those whose time has come.
  // Returns the uids of the victims that stay, because theirs was withdrawn in between.
  std::vector<std::string> delay(Plan& plan, Time now);
  // Gives notices. With `takes_back` it also withdraws those that nothing stands behind.
  void write(Plan& plan, Time now, bool takes_back);
  // When these two are due again.
  std::optional<Time> next() const { return next_; }

 private:
  struct Given {
    Deadline deadline;
    Time since;           // A checkpoint from then on answers it...
    Time old_checkpoint;  // ...unless it is this one.
  };
  struct Written {
    Time value;
    Time at;
  };

  void give(Eviction& eviction, Time now);
  bool has_lost_its_ground(const Eviction& eviction) const;
  Time ready_at(const Eviction& eviction, Time now) const;
  void bring_in_step(const TrackedPod& pod, const Deadline* wanted, Plan& plan, Time now);

  PodCache& pods_;
  const SchedulerOptions& options_;
  std::list<Eviction> delayed_;
  Deadlines ends_;
  // Both by uid.
  std::map<std::string, Given> given_;
  std::map<std::string, Written> written_;
  std::optional<Time> next_;
};

}  // namespace platoon
