#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>

#include "scheduler/state/group.h"
#include "scheduler/state/usage/users.h"

namespace platoon {

// A job's place within its queue: by priority, then by its user's turn, then by its own key.
struct Place {
  Users::Turn turn;
  const Group* group;

  bool operator<(const Place& other) const {
    const QueueKey& own = group->order;
    const QueueKey& others = other.group->order;
    return own.rank() == others.rank() && turn != other.turn ? turn < other.turn : own < others;
  }
};

// The groups of one queue. Each user puts forward its first, and each namespace its first user's,
// so a change of one user's turn costs only that path.
class UserLine {
 public:
  explicit UserLine(const Users& users) : users_(&users) {}

  void insert(Group& group);
  bool erase(Group& group);
  bool empty() const { return firsts_.empty(); }
  Group* first() const { return *by_user_.at(firsts_.begin()->group->user).groups.begin(); }

  // For a user whose turn, or whose namespace's, has changed.
  void refresh(const User* user);
  void refresh_all();

 private:
  struct OfUser {
    std::set<Group*, ByQueueKey> groups;
    std::optional<Place> entered;
  };
  struct OfNamespace {
    std::set<Place> firsts;
    std::optional<Place> entered;
  };

  const Users* users_;
  absl::flat_hash_map<const User*, OfUser> by_user_;
  absl::flat_hash_map<const User*, OfNamespace> by_namespace_;
  std::set<Place> firsts_;
};

}  // namespace platoon
