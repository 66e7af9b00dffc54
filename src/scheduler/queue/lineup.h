#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>

#include "scheduler/queue/user_line.h"

namespace platoon {

class QueueTree;

// The groups that are due. Each queue puts forward the first job of its first child, so a change in
// one queue costs only its own path in the tree.
class Lineup {
 public:
  Lineup(QueueTree& queues, Users& users) : queues_(queues), users_(users) {}

  void insert(Group& group);
  // Returns whether it was there.
  bool erase(Group& group);
  // Null if there is none.
  Group* first();

 private:
  struct Contender {
    bool is_whole;  // Gangs that have lost members go first.
    Queue::Turn turn;
    Group* group;

    bool operator<(const Contender& other) const {
      return std::tie(is_whole, turn, group->order) <
             std::tie(other.is_whole, other.turn, other.group->order);
    }
  };
  using Contenders = std::set<Contender>;

  void follow_users();
  void catch_up();
  Group* first_under(const Queue& queue);

  QueueTree& queues_;
  Users& users_;
  absl::flat_hash_map<const Queue*, UserLine> lines_;  // None is empty.
  std::map<const Queue*, Contenders> by_parent_;
  absl::flat_hash_map<const Queue*, Contenders::iterator> entered_;
  absl::flat_hash_set<const Queue*> changed_;
  uint64_t epoch_ = 0;
  uint64_t users_epoch_ = 0;
};

}  // namespace platoon
