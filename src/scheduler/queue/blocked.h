#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "scheduler/state/group.h"

namespace platoon {

// What could help a group that waits. Room for a member on a node that changes always could.
struct WakeOn {
  using PodFilter = std::function<bool(const TrackedPod&)>;

  // So could room that is there but for pods that an action can get out of the way. Each of these
  // says which pods those are at the moment, or returns null if there are none.
  std::vector<std::function<PodFilter(const Group&)>> room_without;
  // Only once such room has come for so many members, since that many are lacking at best.
  int64_t short_by = 0;
  bool any_departure = false;  // A queue's use may have fallen.
  bool checkpoints = false;    // A job has reported one.
  bool budgets = false;        // A disruption budget allows more.
  bool holds = false;          // A hold has ended.
  bool searches = false;       // A search has let go of the room that it held.
  bool layout = false;         // A node has come, gone or moved, even one without room.
  // The nodes could not hold it even if they were empty, so only a change of a node helps, and no
  // later action is asked.
  bool is_hopeless = false;
  std::optional<Time> time;
  // The queues' use, demand or capacity has changed, and this says that the group may now gain.
  std::function<bool(const Group&)> shares;
  // The same for the end of a pod on any node.
  std::function<bool(const Group&)> departures;
  // Set if an equivalent group that is later in line may succeed where this one failed, provided
  // that it needs held room for no longer than this.
  std::optional<Duration> next_within;

  void add(WakeOn other) {
    std::ranges::move(other.room_without, std::back_inserter(room_without));
    short_by = std::max(short_by, other.short_by);
    any_departure = any_departure || other.any_departure;
    checkpoints = checkpoints || other.checkpoints;
    budgets = budgets || other.budgets;
    holds = holds || other.holds;
    searches = searches || other.searches;
    layout = layout || other.layout;
    is_hopeless = is_hopeless || other.is_hopeless;
    time = earliest(time, other.time);
    if (other.shares) shares = std::move(other.shares);
    if (other.departures) departures = std::move(other.departures);
    if (other.next_within) next_within = other.next_within;
  }
};

// Why a group does not start now, and what could change that.
struct Blocked {
  // With the reason Unschedulable, its causes follow those of the misfit, which are worked out only
  // when somebody asks.
  Diagnosis why;
  WakeOn wake;

  // Takes in what a later action found. A reason of its own replaces the earlier causes.
  void add(Blocked later) {
    wake.add(std::move(later.wake));
    if (later.why.reason != WaitReason::kUnschedulable) {
      why = std::move(later.why);
    } else if (why.reason == WaitReason::kUnschedulable) {
      std::ranges::move(later.why.causes, std::back_inserter(why.causes));
    }
  }
};

}  // namespace platoon
