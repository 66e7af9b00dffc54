#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <vector>

#include "scheduler/queue/queue_tree.h"

namespace platoon {

// Why a job may be evicted.
enum class Ground {
  kGuest,     // It has borrowed the taker's reservation, or accepts eviction.
  kOverdue,   // It has run past its queue's maximum.
  kBorrowed,  // Its queue may have to give back what it uses.
  kOutranked,
};

// Law 4 as numbers, for the jobs that one taker weighs: guests and overdue jobs go first, then
// other queues by their standing, then the taker's own.
class Standings {
 public:
  struct Job {
    Ground ground;
    const Queue* queue;
    int32_t priority;

    bool operator==(const Job&) const = default;
  };
  // Lower ones go first.
  struct Rank {
    int tier = 0;
    int priority = 0;  // Among the jobs of its own queue.

    auto operator<=>(const Rank&) const = default;
  };

  // Call add() for all jobs, then settle(), then rank_of().
  void add(const Job& job);
  void settle(const QueueTree& queues, const Queue* taker);
  Rank rank_of(const Job& job) const;

 private:
  struct Ladder {
    absl::btree_set<int32_t> seen;
    std::vector<int32_t> priorities;
    int tier = 0;
  };

  // The taker's own queue is null.
  absl::flat_hash_map<const Queue*, Ladder> ladders_;
};

}  // namespace platoon
