#pragma once

#include <optional>
#include <tuple>
#include <vector>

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

  // These include the queues below it.
  QuotaTally used;         // By the pods on nodes.
  QuotaTally active;       // The same, without those that are terminating.
  QuotaTally unevictable;  // The active ones that are marked never to be evicted.
  QuotaTally reserved;     // By reservations, which count against limits only.
  QuotaTally demand;       // The pods that run, and those of complete jobs that wait.

  mutable std::vector<double> fair_share;  // By key. Ask the QueueTree, which keeps it current.

  double past_use = 0;  // Of its dominant share, decaying.
  double gpu_seconds = 0;
  // As of the end of the last cycle.
  double last_share = 0;
  double last_gpus = 0;

  double counted_for_limit(QuotaKey key) const { return used[key] + reserved[key]; }

  bool has_limits() const { return !limits.empty() || (parent != nullptr && parent->has_limits()); }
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
