#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/state/group.h"

namespace platoon {

// The nodes for which the API server keeps refusing a job's binds, as an admission policy can. The
// job avoids them, or packing would send it back for ever. Other jobs may still use them.
class BindRefusals {
 public:
  // Returns whether this sets the node aside for the first time.
  bool strike(TrackedPod& pod, const std::string& node, Time now);
  // Sorted.
  std::vector<std::string> avoided_by(const Group& group) const;
  // Whether the refusals are so lasting, and of so few nodes, that others should make room. A job
  // that many nodes refuse is itself the cause, and would evict its way through the cluster in
  // vain.
  bool justify_taking_room(const Group& group, Time now) const;
  // Lets the job try those nodes again, and returns whether it had any that it may.
  bool relent(const Group& group);
  // Trying them has cost the gang a rollback, so when it is back it waits for others.
  void harden(const Group& group, Time back_at);

  // When the job's refusals are forgotten, if it has any.
  std::optional<Time> expiry(const Group& group) const;
  void sweep(Time now);

 private:
  enum class Standing { kAvoided, kTriedAgain, kBarred };
  struct Record {
    std::map<std::string, Standing> nodes;
    Time since;
    Time until;
  };

  std::map<std::string, Record> jobs_;
};

}  // namespace platoon
