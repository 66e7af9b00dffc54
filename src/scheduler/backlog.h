#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/group.h"
#include "scheduler/trial.h"

namespace platoon {

class QueueTree;

// What the last attempt of a line's group found.
struct Standing {
  std::optional<WaitStatus> status;  // If something other than room keeps it waiting.
  std::string remark;                // For the end of its message.
  bool wants_reservation = false;
  bool is_blocked_by_budget = false;

  bool operator==(const Standing&) const = default;
};

// Groups that did not start and need the same. While the first does not, none does.
struct Line {
  struct Need {
    std::vector<std::shared_ptr<const Judge>> judges;
    int pods = 0;
    std::vector<std::string> required;
    Constraints constraints;
    const Account* account = nullptr;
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
  Standing standing;
  std::set<Group*, ByTurn> groups;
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
  Line& park(Group& group, std::span<const Member> members, bool is_alone);
  void remove(Group& group);

  // The group that must start before this one may, if its queue is strict.
  const Group* ahead_of(const Group& group) const;

  // Makes due the first of each line for which `could_gain` holds.
  void wake(const std::function<bool(const Line&)>& could_gain);
  // The same for each line whose constraints have seen pods come or go.
  void wake_by_fingerprint();
  // Makes due every group that waits under a constraint, which may now be another.
  void wake_constrained();

 private:
  using Turns = std::set<Group*, ByTurn>;

  void leave_line(Group& group, bool was_due);

  const QueueTree& queues_;
  std::map<const Account*, Turns> due_;
  std::map<const Account*, Turns> strict_;
  std::map<Line::Need, Line> lines_;
  std::set<Line*> constrained_;
  Group* popped_ = nullptr;
};

}  // namespace platoon
