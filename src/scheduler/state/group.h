#pragma once

#include <absl/container/btree_set.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "scheduler/diagnosis/diagnosis.h"
#include "scheduler/plugin.h"
#include "scheduler/state/gang_progress.h"
#include "scheduler/state/tracked_pod.h"

namespace platoon {

struct EquivalenceClass;

// A group's place in line; the least goes first.
struct QueueKey {
  enum class Kind { kHalfBound, kMinimum, kExtras };

  Kind kind = Kind::kMinimum;
  int64_t negated_priority = 0;
  Time created;
  Duration handicap{};  // Under ShortestFirst, a long job counts as if it had come this much later.
  std::string name;     // Unique.

  // Members above a minimum have their job's priority, and among equals come after the minimums.
  std::tuple<bool, int64_t, Kind> rank() const {
    return {kind != Kind::kHalfBound, negated_priority, kind};
  }
  bool operator<(const QueueKey& other) const {
    if (rank() != other.rank()) return rank() < other.rank();
    const Time due = created + handicap;
    const Time others = other.created + other.handicap;
    return std::tie(due, name) < std::tie(others, other.name);
  }
};

// The states of a group. One that runs is queued again whenever it has a member to place.
//
//   Incomplete ──► Queued ──► AtPermit ──► Running ◄──► Degraded
//                   │ ▲ ▲        │            │
//                   ▼ │ │        ▼ rejected   │ a bind fails,
//         Unschedulable └── BackingOff ◄──────┘ or it is rolled back

// Has not started, and may not be tried: members are missing, or its queue refuses it.
struct Incomplete {};

// To be tried in this cycle, or its search has yielded.
struct Queued {
  std::optional<Time> permit_deadline;  // Set if it has lost the seats that it had at permit.
};

// Has been tried, and waits for an event that could help it.
struct Unschedulable {};

struct BackingOff {
  std::optional<Time> until;  // Events carry no time, so after one the next cycle sets it.
  Diagnosis why;
};

// Keeps its seats while a permit plugin waits.
struct AtPermit {
  Time deadline;
  Diagnosis why;
};

struct Running {};

// Has started, is below its minimum, and has no member that could be placed.
struct Degraded {};

using GroupState =
    std::variant<Incomplete, Queued, Unschedulable, BackingOff, AtPermit, Running, Degraded>;

inline std::string gang_key(const std::string& ns, const std::string& id) {
  return ns + "/group/" + id;
}

inline size_t gang_hash(const std::string& ns, const Membership& membership) {
  return std::hash<std::string>()(gang_key(ns, membership.id));
}

// A gang, or a lone pod.
struct Group {
  struct ByName {
    bool operator()(const TrackedPod* a, const TrackedPod* b) const {
      return std::tie(a->name, a->uid) < std::tie(b->name, b->uid);
    }
  };

  // What outlasts a change of state.
  struct History {
    int failures = 0;  // Each doubles the next back-off.
    // What it waited for at permit may never come, so from now on it waits without seats.
    bool has_timed_out = false;
    bool is_broken = false;  // It has started, and is not known to be whole.
    bool has_ended = false;  // A member has, so its run time has been noted.
    bool has_checked_marks = false;
    bool is_evacuated = false;
    bool has_lent_spares = false;
    std::string owner;                 // As in Admission. It stays when the owner goes.
    bool has_marked_member = false;    // One that runs and may not be evicted.
    int whole_with = 0;                // Its minimum when it was last seen whole.
    Time first_created = Time::max();  // Keeps its place in line through a rollback.
  };

  // Written by the PodCache.
  std::string key;  // Unique.
  std::string ns;
  Shared<Membership> membership;
  absl::btree_set<TrackedPod*, ByName> pods;
  // It has no pods, and stands for a job between two of its runs, as the owner of its holds.
  bool is_keeper = false;

  // Written by admit().
  const Profile* profile = nullptr;
  Admission admission;
  GangProgress progress;
  std::vector<TrackedPod*> ready;  // By rank.
  std::vector<TrackedPod*> placed;
  std::vector<std::unique_ptr<TrackedPod>> expected;  // Placeholders, which are in `ready` too.
  Queue* queue = nullptr;
  const User* user = nullptr;   // Null if the plugin Queues is off.
  int64_t gpus = 0;             // Of all its pods, if it has a queue.
  Charges need;                 // Of next_pods(), if it has a queue.
  bool spares_overdue = false;  // See RunTimes.
  Time complete_since;
  Time admitted_at;        // By its plugin.
  int stated_minimum = 1;  // Whatever has started, and without placeholders.
  int started_with = 0;    // The minimum that it started with; 0 if that is not known.
  QueueKey order;

  // Written by the Backlog. Set from a failed attempt until the group starts or changes.
  EquivalenceClass* equivalence_class = nullptr;

  // Written by Provision. The diagnosis follows the other causes, and may replace their reason.
  enum class Grant : uint8_t { kUnknown, kWithheld, kGiven };
  Grant grant = Grant::kUnknown;  // What the autoscaler has said to its request.
  std::unique_ptr<Diagnosis> awaited_nodes;

  GroupState state;
  History history;

  template <class State>
  bool is() const {
    return std::holds_alternative<State>(state);
  }
  std::string name() const { return membership ? ns + '/' + membership->name : ""; }
  std::string title() const { return membership ? name() : (*pods.begin())->key(); }
  int32_t priority() const { return static_cast<int32_t>(-order.negated_priority); }
  bool is_protected() const { return std::ranges::any_of(ready, &TrackedPod::is_protected); }
  bool may_preempt() const {
    return !admission.never_preempts && std::ranges::none_of(ready, &TrackedPod::never_preempts);
  }
};

// "namespace/name" of a gang, or else of a pod's controller. It outlasts a restart of the job.
inline std::string job_name(const TrackedPod& pod) {
  if (pod.group != nullptr && pod.group->membership) return pod.group->name();
  return pod.controller ? pod.ns + '/' + pod.controller->name : pod.key();
}
inline std::string job_name(const Group& group) {
  return group.membership ? group.name() : job_name(**group.pods.begin());
}

struct ByQueueKey {
  bool operator()(const Group* a, const Group* b) const { return a->order < b->order; }
};

inline PodRef ref_of(const TrackedPod& pod) {
  const bool is_member = pod.group != nullptr && pod.group->membership;
  return {pod.uid,
          pod.ns,
          pod.name,
          is_member ? pod.group->name() : "",
          pod.evaluator ? pod.evaluator->profile().scheduler_name : pod.scheduler_name,
          is_member ? pod.group->membership->pod_group : "",
          pod.charged_to != nullptr ? pod.charged_to->spec.name : ""};
}

}  // namespace platoon
