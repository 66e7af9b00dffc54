#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "scheduler/group.h"
#include "scheduler/trial.h"

namespace platoon {

// Groups that did not fit and need the same. While the first does not fit, none does.
struct Line {
  struct Need {
    std::vector<std::shared_ptr<const Judge>> judges;
    int pods = 0;
    std::vector<std::string> required;
    Constraints constraints;
    const Group* alone = nullptr;  // Set if no other group can be known to need the same.

    auto operator<=>(const Need&) const = default;
  };

  const Need* need = nullptr;
  uint64_t fingerprint = 0;  // Of the constraints, when a group last failed.
  std::set<Group*, ByTurn> groups;
};

// The groups that are to be tried, and those that wait for an event that could help them.
// A group's turn may change only while it is not in here.
class Queue {
 public:
  void push(Group& group) { due_.insert(&group); }
  // The first of the groups that are due, or null. Follow with park() or remove().
  Group* pop();
  // `members` are those of the attempt that failed.
  void park(Group& group, std::span<const Member> members);
  void remove(Group& group);

  // Makes due the first of each line that could use one of these nodes.
  void wake(const Cluster& cluster, const absl::flat_hash_set<NodeId>& nodes);
  void wake_all();
  // Makes due the first of each line whose constraints have seen pods come or go.
  void wake_by_fingerprint();
  // Makes due every group that waits under a constraint, which may now be another.
  void wake_constrained();

 private:
  std::set<Group*, ByTurn> due_;
  std::map<Line::Need, Line> lines_;
  Group* popped_ = nullptr;
  std::set<Line*> constrained_;
};

}  // namespace platoon
