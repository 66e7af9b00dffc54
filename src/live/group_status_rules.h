#pragma once

// What each dialect's own scheduler or controller writes in the status of a group. Other
// controllers act on these fields, so platoon writes nothing that the owner would not.

#include <optional>
#include <string>

#include "model/pod_group.h"
#include "scheduler/wait_reason.h"

namespace platoon {

// How many of a group's pods are in each state.
struct MemberCounts {
  int all = 0;
  int own = 0;  // They name one of this scheduler's profiles.

  // By phase, whether or not they are being deleted.
  int running = 0;
  int succeeded = 0;
  int failed = 0;

  // Of those that have not ended.
  int unbound = 0;
  int bound = 0;
  int leaving = 0;  // Being deleted from a node. They count neither as bound nor as unbound.
  int running_and_leaving = 0;
  int refused = 0;  // Unbound, and the engine has found no place for them.

  int ever_bound = 0;

  void add(const MemberCounts& other, int times);
  bool operator==(const MemberCounts&) const = default;
};

struct GroupFacts {
  MemberCounts members;
  bool is_placed = false;  // Its minimum of pods, or of groups below it, has had nodes.
  int ran_with = 0;  // Its minimum when it was last whole, less the members collected since; or 0.
  std::optional<WaitStatus> wait;  // Set while the engine says that a member waits.
};

struct StatusChange {
  std::string patch;  // A JSON merge patch of the status.
  // The owner's controller may be about to write it, or it may hold only for a moment.
  bool can_wait = false;
};

// `json` is the whole object. Nothing if its status is to stay as it is.
std::optional<StatusChange> status_change(const PodGroup& group, const std::string& json,
                                          const GroupFacts& facts, Time now);

// Whether a native group's condition says that it has been scheduled, which is final.
bool is_initially_scheduled(const PodGroup& group, const std::string& json);

}  // namespace platoon
