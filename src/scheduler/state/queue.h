#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "model/node.h"
#include "model/queue_spec.h"
#include "scheduler/state/quota_tally.h"

namespace platoon {

// One queue and what it uses. Jobs run only in leaves: those that name a parent go to its `direct`
// child, which has the same name. Above the top queues is a root, which has no name.
struct Queue {
  struct Limit {
    QuotaKey key;
    double amount;
  };

  // What one user has under the queue.
  struct UserTally {
    QuotaTally used;  // Without reservations.
    QuotaTally demand;
    absl::flat_hash_map<size_t, int> jobs;  // The pods of each.
  };
  using UserKey = std::pair<std::string, std::string>;  // The namespace and the name.

  // Where its next job stands among those of its siblings. The least goes first.
  using Turn = std::tuple<int, int64_t, double, double>;

  QueueSpec spec;  // With the run times that it inherits.
  bool exists = false;
  int depth = 0;
  Queue* parent = nullptr;
  Queue* direct = nullptr;
  std::vector<Queue*> children;

  QuotaTally guarantee;
  std::vector<QuotaKey> guaranteed_parts;  // Such as one model of a GPU resource.
  std::vector<Limit> limits;
  std::vector<Limit> user_limits;
  std::map<UserKey, UserTally> users;  // Only if it has a userLimit.

  // These include the queues below it.
  QuotaTally used;         // By the pods on nodes.
  QuotaTally active;       // The same, without those that are terminating.
  QuotaTally unevictable;  // The active ones that are marked never to be evicted.
  QuotaTally reserved;     // By reservations, which count against limits only.
  QuotaTally demand;       // The pods that run, and those of complete jobs that wait.
  QuotaTally capped;       // The part of a leaf's demand that its userLimit rules out.

  // By key, without and with past use. Ask the QueueTree, which keeps them current.
  mutable std::array<std::vector<double>, 2> shares;

  double past_use = 0;      // The part of the cluster that it has borrowed, as a decaying mean.
  double halvings = 0;      // Of its weight, for that.
  double weight_scale = 1;  // The same in steps, for the shares.
  double gpu_seconds = 0;
  // As of the end of the last cycle.
  double last_share = 0;
  double last_gpus = 0;

  double counted_for_limit(QuotaKey key) const { return used[key] + reserved[key]; }

  bool has_limits() const { return !limits.empty() || (parent != nullptr && parent->has_limits()); }
  bool has_user_limits() const {
    return !spec.user_limit.empty() || (parent != nullptr && parent->has_user_limits());
  }
  // Whether a job can be evicted for running too long.
  bool bounds_runtime() const { return spec.max_runtime || spec.is_shortest_first; }
  bool has_pool() const { return spec.nodes || (parent != nullptr && parent->has_pool()); }
  // The first queue from here up whose node selector does not match, or null.
  const Queue* excluder_of(const Node& node) const {
    const Queue* queue = this;
    while (queue != nullptr &&
           (!queue->spec.nodes || queue->spec.nodes->matches(node.name, node.labels)))
      queue = queue->parent;
    return queue;
  }
  bool is_under(const Queue* ancestor) const {
    const Queue* queue = this;
    while (queue != nullptr && queue != ancestor) queue = queue->parent;
    return queue == ancestor;
  }
  const Queue* common_ancestor(const Queue& other) const {
    const Queue* queue = this;
    while (queue != nullptr && !other.is_under(queue)) queue = queue->parent;
    return queue;
  }
};

}  // namespace platoon
