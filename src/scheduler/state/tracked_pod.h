#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "scheduler/plan.h"
#include "scheduler/state/queue.h"
#include "scheduler/state/shape_evaluator.h"

namespace platoon {

struct Budget;
struct Group;
struct User;

enum class Stage : uint8_t {
  kWaiting,
  kAtPermit,  // Keeps a node while a permit plugin waits.
  kBinding,   // Its Bind is out.
  kInDoubt,   // Its Bind may or may not have taken effect, and is to be sent again.
  kRefused,   // Its Bind was refused. It keeps the node for the first few tries, and
              // while its gang is half bound.
  kBound,
  kSucceeded,
};

// What was last reported of a waiting pod.
struct LastReport {
  WaitStatus status;
  std::string nominated_node;
};

// A pod and what the engine has made of it.
struct TrackedPod : Pod {
  Stage stage = Stage::kWaiting;
  NodeId node = kNoNode;  // The node that it uses.
  SharedList<Amount> requests;
  std::shared_ptr<const ShapeEvaluator> evaluator;  // Until it is bound.
  Group* group = nullptr;                           // Null for a lone pod that is bound.
  Queue* charged_to = nullptr;
  User* counted_for = nullptr;  // While it is on a node.
  size_t job = 0;               // A hash of its gang, or of itself.
  bool is_own = false;          // It names a profile, or the engine has placed it.
  bool was_bound_here = false;
  bool was_in_doubt = false;
  bool is_being_evicted = false;  // Eviction requested, not yet observed. It counts as terminating.
  bool is_protected = false;      // It or its gang is marked never to be evicted.
  bool is_reserved = false;       // It is a reservation's placeholder.
  mutable bool is_demanded = false;  // The QueueTree counts it in its queue's demand.
  Time refused_since = Time::max();  // Since its last bind whose outcome is unknown.
  int refusals = 0;                  // Of its binds, for which the node may be to blame.
  bool seems_endless = false;        // A reservation has lapsed waiting for it.
  Time spared_until = Time::min();   // Its eviction was refused, so others go first.
  // The one disruption budget that selects it, or null, as of that epoch of the budgets.
  mutable Budget* budget = nullptr;
  mutable uint32_t budgets_epoch = 0;
  size_t former_gang = 0;  // The gang_hash() of the gang that a terminating pod has left.
  std::shared_ptr<const LastReport> last_report;

  int64_t request(ResourceId id) const {
    const auto found = std::ranges::find(requests, id, &Amount::id);
    return found == requests.end() ? 0 : found->value;
  }
  bool is_blocked() const { return !gates.empty() || !unsupported.empty(); }
  bool is_placed() const {
    return stage == Stage::kBinding || stage == Stage::kInDoubt || stage == Stage::kBound;
  }
  bool awaits_bind() const {
    return stage != Stage::kBinding && stage != Stage::kBound && stage != Stage::kSucceeded;
  }
};

// Every pod that the engine hands out is one of these.
inline const TrackedPod& tracked(const Pod& pod) { return static_cast<const TrackedPod&>(pod); }

// Whether the node's resources would hold one such pod if those that `is_gone` names were gone.
template <class Predicate>
bool has_resources_without(const ShapeEvaluator& evaluator, const NodeState& node,
                           Predicate is_gone) {
  return std::ranges::all_of(evaluator.needs(), [&](const Request& need) {
    __int128_t free = node.free(need.id);
    for (const Pod* pod : node.pods()) {
      if (free >= need.amount) break;
      if (is_gone(tracked(*pod))) free += tracked(*pod).request(need.id);
    }
    return free >= need.amount;
  });
}

}  // namespace platoon
