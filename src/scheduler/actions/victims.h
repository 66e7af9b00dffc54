#pragma once

// Who could be evicted for a taker, on what ground, and at what cost.

#include <absl/container/inlined_vector.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/actions/action.h"
#include "scheduler/actions/clearing.h"
#include "scheduler/actions/standings.h"

namespace platoon {

class VictimScreen;

// Pods that go together: a lone pod, a spare member or subgroup of a gang, or a whole gang.
struct Candidate {
  absl::InlinedVector<const TrackedPod*, 1> pods;
  const Group* gang = nullptr;  // Set if the gang has spare members.
  int most_spares = 0;          // How many those are.
  bool is_spare = false;
  const GangProgress::SpareSubgroup* subgroup = nullptr;
  bool has_overstayed = false;  // Its job's loan of the taker's reservation has ended.
  bool is_overdue = false;      // It goes to the back of the line, even if it is a guest too.
  bool is_foreseen = false;     // It reclaims a pod that only a lookahead has started.
  Ground ground = Ground::kOutranked;
  std::vector<Budget*> budgets;  // Once for each pod that spends one.

  const Queue* queue = nullptr;
  const Queue* ancestor = nullptr;  // The nearest that it shares with the taker.
  Charges charges;
  // For kBorrowed, what it is judged on, and what the taker is.
  std::vector<QuotaKey> keys;
  std::vector<QuotaKey> taker_keys;

  // Law 3: from when the taker's fair share counts against it.
  Time surplus_from = Time::min();

  int32_t priority = 0;
  // These two are its rank in the Standings.
  int tier = 0;
  int priority_rank = 0;
  double gpus = 0;  // In thousandths, as is the work.
  double work = 0;  // GPU-seconds lost.

  // Its eviction has to wait until its binds have been seen.
  bool is_starting() const {
    return std::ranges::any_of(pods,
                               [](const TrackedPod* pod) { return pod->stage != Stage::kBound; });
  }
  Standings::Job job() const { return {ground, queue, priority}; }
  bool is_of_other_queue() const { return queue != nullptr && ancestor != queue; }
};

// What has stood in the way of evictions.
struct Obstacles {
  std::set<std::string> budgets;
  std::set<std::string> marked;  // Jobs, as are the young and the old.
  std::set<std::string> young;
  std::set<std::string> old;
  std::set<std::string> owed;  // Queues, as are the unreclaimable.
  std::set<std::string> unreclaimable;
  bool is_over_share = false;
  bool has_shields = false;       // Law 10 has kept it from lower priorities in its own queue.
  bool has_right = false;         // Against some other queue.
  std::optional<Time> passes_at;  // When the first goes away by itself.

  void note_owed(const Queue& queue);
  void note_marked(const TrackedPod& pod);
  void note_old(const TrackedPod& pod, Time until);
  std::vector<Cause> causes(const Group& taker) const;
};

// What the transaction has done to show the cluster after another group's plan.
struct Lookahead {
  const Group& starter;
  Pods started;  // Copies of its pods, which run on their seats.
  std::span<const TrackedPod* const> gone;
};

// Those that `reaches` accepts for one of their nodes, with all spare members of their gangs. Among
// equals, the first are to go first.
std::vector<Candidate> find_candidates(const Context& context, const Clearing& taker,
                                       VictimScreen& screen,
                                       const std::function<bool(NodeId)>& reaches,
                                       const Lookahead* lookahead, bool takes_young);

// What the job is judged on if any member has GPUs, even one that waits. Otherwise empty.
std::vector<QuotaKey> gpu_keys_of(const QueueTree& queues, const Group& job);
// Law 10: whether the taker's priority does not count against a job of its queue that is judged on
// `keys`. Against a job that runs, that holds only while another queue borrows.
bool is_shielded(const QueueTree& queues, const Group& taker, const Charges& need,
                 std::span<const QuotaKey> keys);
bool is_shielded(const QueueTree& queues, const Group& taker, const Group& waiting);

int32_t priority_of(const TrackedPod& pod);
inline bool is_of_own_queue(const Group& taker, const TrackedPod& pod) {
  return pod.charged_to == taker.queue || pod.charged_to == nullptr || taker.queue == nullptr;
}
// Whether no mark or plugin keeps the taker from evicting the pod.
bool is_unmarked(const Group& taker, const TrackedPod& pod);
// Whether no mark, plugin or `reclaimable: false` keeps the taker from evicting the pod.
bool is_evictable_by(const Group& taker, const TrackedPod& pod);
// How long the pod is safe from the taker after its start.
Duration min_runtime(const Group& taker, const TrackedPod& pod);
// Whether a pod that accepts eviction gives way to the holder of a reservation.
bool steps_aside_for(const QueueTree& queues, const Group& holder, const TrackedPod& pod);

}  // namespace platoon
