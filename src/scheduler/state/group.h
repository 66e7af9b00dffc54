#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "scheduler/plugin.h"
#include "scheduler/state/gang_progress.h"
#include "scheduler/state/shape_evaluator.h"
#include "scheduler/stats.h"

namespace platoon {

struct Queue;
struct Group;
struct EquivalenceClass;

enum class Stage {
  kWaiting,
  kHeld,     // Keeps a node while a permit plugin waits.
  kBinding,  // Its Bind is out.
  kInDoubt,  // Its Bind may or may not have taken effect, and is to be sent again.
  kRefused,  // Its Bind was refused. It keeps the node while its gang is half bound.
  kBound,
  kSucceeded,
};

// What a waiting pod last heard.
struct Told {
  WaitStatus status;
  std::string nominated_node;
};

// A pod and what the engine has made of it.
struct TrackedPod : Pod {
  Stage stage = Stage::kWaiting;
  NodeId node = kNoNode;  // The node that it uses.
  std::vector<Amount> requests;
  std::shared_ptr<const ShapeEvaluator> evaluator;  // Until it is bound.
  Group* group = nullptr;                           // Null for a lone pod that is bound.
  Queue* account = nullptr;
  bool is_own = false;  // It names a profile, or the engine has placed it.
  bool was_in_doubt = false;
  bool is_evicted = false;  // It only counts as terminating, so far.
  bool was_preempted = false;
  bool seems_endless = false;  // A reservation has lapsed waiting for it.
  Time spared_until = Time::min();
  std::shared_ptr<const Told> told;

  int64_t request(ResourceId id) const {
    const auto found = std::ranges::find(requests, id, &Amount::id);
    return found == requests.end() ? 0 : found->value;
  }

  bool is_blocked() const { return !gates.empty() || !unsupported.empty(); }
  bool is_placed() const {
    return stage == Stage::kBinding || stage == Stage::kInDoubt || stage == Stage::kBound;
  }
  bool awaits_bind() const {
    return stage != Stage::kBinding && stage != Stage::kBound && stage != Stage::kSucceeded;
  }
};

// Every pod that the engine hands out is one of these.
inline const TrackedPod& tracked(const Pod& pod) { return static_cast<const TrackedPod&>(pod); }

// Where a lost member was.
struct Vacancy {
  TrackedPod pod;
  std::string node;
};

// A group's place in line; the least goes first.
struct QueueKey {
  enum class Kind { kHalfBound, kMinimum, kExtras };

  Kind kind = Kind::kMinimum;
  int64_t negated_priority = 0;
  Time created;
  std::string name;  // Unique.

  auto operator<=>(const QueueKey&) const = default;
};

// A gang, or a lone pod.
struct Group {
  struct ByName {
    bool operator()(const TrackedPod* a, const TrackedPod* b) const {
      return std::tie(a->name, a->uid) < std::tie(b->name, b->uid);
    }
  };

  std::string key;  // Unique.
  std::string ns;
  std::optional<Membership> membership;
  std::set<TrackedPod*, ByName> pods;

  // As of the last time that it was admitted.
  const Profile* profile = nullptr;
  Admission admission;
  GangProgress progress;
  std::vector<TrackedPod*> ready;  // By rank.
  std::vector<TrackedPod*> placed;
  std::vector<std::unique_ptr<TrackedPod>> expected;  // Placeholders, which are in `ready` too.
  std::vector<std::string> lookups;
  Queue* account = nullptr;
  Time complete_since;
  QueueKey turn;

  EquivalenceClass* line = nullptr;  // Where it waits for room.
  bool is_due = false;
  bool hit_search_limit = false;

  // Set while it is not tried because of a failed bind or a permit plugin.
  std::optional<WaitStatus> setback;
  bool has_new_failure = false;
  int failures = 0;
  std::optional<Time> retry_at;
  std::optional<Time> hold_until;
  // What it waited for may never come, so from now on it waits without seats.
  bool has_timed_out = false;

  Time told_at = Time::min();
  std::optional<Time> alarm;
  Time lapsed_at = Time::min();

  // For the Healer.
  std::vector<Vacancy> vacancies;
  Time seats_until;
  std::optional<Time> broken_since;
  std::optional<Time> tend_at;
  bool had_pending = false;
  bool is_left_alone = false;
  int rollbacks = 0;
  Time first_created = Time::max();  // Keeps its place in line through a rollback.

  std::string name() const { return membership ? ns + '/' + membership->name : ""; }
  std::string title() const { return membership ? name() : (*pods.begin())->key(); }
  int32_t priority() const { return static_cast<int32_t>(-turn.negated_priority); }
  bool may_preempt() const { return std::ranges::none_of(ready, &TrackedPod::never_preempts); }
};

struct ByQueueKey {
  bool operator()(const Group* a, const Group* b) const { return a->turn < b->turn; }
};

}  // namespace platoon
