#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "scheduler/judge.h"
#include "scheduler/plugin.h"

namespace platoon {

struct Group;
struct Line;

enum class Stage {
  kWaiting,
  kHeld,     // Keeps a node while a permit plugin waits.
  kBinding,  // Its Bind is out.
  kInDoubt,  // Its Bind may or may not have taken effect, and is to be sent again.
  kRefused,  // Its Bind was refused. It keeps the node while its gang is half bound.
  kBound,
  kSucceeded,
};

// A pod and what the engine has made of it.
struct TrackedPod : Pod {
  Stage stage = Stage::kWaiting;
  NodeId node = kNoNode;  // The node that it uses.
  std::vector<Amount> requests;
  std::shared_ptr<const Judge> judge;  // Until it is bound.
  Group* group = nullptr;              // Null for a lone pod that is bound.
  bool was_in_doubt = false;
  std::optional<WaitStatus> told;

  bool is_blocked() const { return !gates.empty() || !unsupported.empty(); }
  bool is_placed() const {
    return stage == Stage::kBinding || stage == Stage::kInDoubt || stage == Stage::kBound;
  }
  bool awaits_bind() const {
    return stage != Stage::kBinding && stage != Stage::kBound && stage != Stage::kSucceeded;
  }
};

// A group's place in line; the least goes first.
struct Turn {
  enum class Kind { kHalfBound, kMinimum, kExtras };

  Kind kind = Kind::kMinimum;
  int64_t negated_priority = 0;
  Time created;
  std::string name;  // Unique.

  auto operator<=>(const Turn&) const = default;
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
  std::vector<TrackedPod*> ready;  // By rank.
  std::vector<TrackedPod*> placed;
  Turn turn;

  Line* line = nullptr;  // Where it waits for room.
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

  std::string name() const { return membership ? ns + '/' + membership->name : ""; }
};

struct ByTurn {
  bool operator()(const Group* a, const Group* b) const { return a->turn < b->turn; }
};

}  // namespace platoon
