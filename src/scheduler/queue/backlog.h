#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/placement/layout.h"
#include "scheduler/state/group.h"

namespace platoon {

class QueueTree;

// What the last attempt of a line's group found.
struct LastFailure {
  std::optional<WaitStatus> status;  // If something other than room keeps it waiting.
  std::string remark;                // For the end of its message.
  bool wants_reservation = false;
  bool is_blocked_by_budget = false;

  bool operator==(const LastFailure&) const = default;
};

// Groups that did not start and need the same. While the first does not, none does.
struct EquivalenceClass {
  struct Need {
    std::vector<std::shared_ptr<const ShapeEvaluator>> evaluators;
    int pods = 0;
    std::vector<std::string> required;
    Constraints constraints;
    const Queue* account = nullptr;
    int32_t priority = 0;
    bool preempts = false;
    bool is_extra = false;
    bool is_behind = false;        // Another is first in its strict queue.
    const Group* alone = nullptr;  // Set if no other group can be known to need the same.

    auto operator<=>(const Need&) const = default;
  };

  Group& first() const { return **groups.begin(); }

  const Need* need = nullptr;
  uint64_t fingerprint = 0;  // Of the constraints, when a group last failed.
  LastFailure standing;
  std::set<Group*, ByQueueKey> groups;
};

// The groups that are to be tried, and those that wait for an event that could help them.
// A group's turn and account may change only while it is not in here.
class Backlog {
 public:
  explicit Backlog(const QueueTree& queues) : queues_(queues) {}

  void push(Group& group);
  // The first of the groups that are due, or null. Follow with park() or remove().
  Group* pop();
  // `members` are those of the attempt that failed; without any, it is behind another group.
  EquivalenceClass& park(Group& group, std::span<const Member> members, bool is_alone);
  void remove(Group& group);

  // The group that must start before this one may, if its queue is strict.
  const Group* ahead_of(const Group& group) const;

  // Makes due the first of each line for which `could_gain` holds.
  void wake(const std::function<bool(const EquivalenceClass&)>& could_gain);
  // The same for each line whose constraints have seen pods come or go.
  void wake_by_fingerprint();
  // Makes due every group that waits under a constraint, which may now be another.
  void wake_constrained();

 private:
  using Turns = std::set<Group*, ByQueueKey>;

  void leave_line(Group& group, bool was_due);

  const QueueTree& queues_;
  std::map<const Queue*, Turns> due_;
  std::map<const Queue*, Turns> strict_;
  std::map<EquivalenceClass::Need, EquivalenceClass> lines_;
  std::set<EquivalenceClass*> constrained_;
  Group* popped_ = nullptr;
};

}  // namespace platoon
