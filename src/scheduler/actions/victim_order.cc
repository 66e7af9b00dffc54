#include "scheduler/actions/victim_order.h"

#include <algorithm>
#include <map>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

struct Candidate {
  const TrackedPod* pod;
  int32_t priority;
  int64_t work;
};

// Pods of one node whose going makes room for more members.
struct Step {
  int32_t priority;
  double work_per_member;  // Infinite if their going alone makes no room.
  std::span<const Candidate> pods;
};

class Orderer {
 public:
  Orderer(const VictimSearch& search, const Clearing& clearing)
      : search_(search), clearing_(clearing), claims_(search.queues, search.group) {}

  VictimOrder run() {
    const Cluster& cluster = search_.cluster;
    const bool reaches_far = std::ranges::any_of(clearing_.roles(), [](const Role& role) {
      return !role.ranking->rules().constraints.empty();
    });
    std::vector<size_t> starts = {0};
    for (NodeId id = 0; id < cluster.id_limit(); ++id) {
      if (!cluster.exists(id) || (!reaches_far && !clearing_.is_useful(cluster.state(id))))
        continue;
      for (const Pod* pod : cluster.state(id).pods()) {
        const TrackedPod& victim = tracked(*pod);
        if (may_evict(victim))
          candidates_.push_back({&victim, priority_of(victim), work_of(victim)});
      }
      if (candidates_.size() > starts.back()) starts.push_back(candidates_.size());
    }
    for (size_t i = 1; i < starts.size(); ++i)
      add_steps(std::span(candidates_).subspan(starts[i - 1], starts[i] - starts[i - 1]));
    // Among equals the last ranks go first.
    std::ranges::sort(steps_, [](const Step& a, const Step& b) {
      return std::tie(a.priority, a.work_per_member, b.pods[0].pod->name, b.pods[0].pod->uid) <
             std::tie(b.priority, b.work_per_member, a.pods[0].pod->name, a.pods[0].pod->uid);
    });
    for (const Step& step : steps_) {
      for (const Candidate& candidate : step.pods) add_batch(*candidate.pod);
    }
    return std::move(order_);
  }

 private:
  struct Loss {
    int taken = 0;
    std::optional<int64_t> whole_work;
  };

  bool is_outranked(const TrackedPod& pod) const {
    return (pod.charged_to == search_.group.queue || pod.charged_to == nullptr) &&
           priority_of(pod) < search_.group.priority();
  }
  bool steps_aside(const TrackedPod& pod) const {
    return search_.has_reservation && pod.accepts_eviction &&
           priority_of(pod) <= search_.group.priority();
  }

  bool may_evict(const TrackedPod& pod) {
    if (pod.is_placeholder || pod.terminating || pod.group == &search_.group) return false;
    if (!is_outranked(pod) && !steps_aside(pod) && !claims_.may_reclaim(pod)) return false;
    const PreemptionPlugin& policy = *search_.group.profile->preemption;
    if (!policy.may_evict(pod, pod.is_own) ||
        (pod.group != nullptr && pod.group->admission.is_protected))
      return false;
    Time ripe = steps_aside(pod) || policy.min_runtime() == Duration::zero()
                    ? search_.now
                    : pod.started + policy.min_runtime();
    ripe = std::max(ripe, pod.spared_until);
    if (pod.stage != Stage::kBound) ripe = std::max(ripe, search_.now + std::chrono::seconds(1));
    if (ripe > search_.now) order_.more_at = earliest(order_.more_at, ripe);
    return ripe <= search_.now;
  }

  int64_t work_of(const TrackedPod& pod) {
    if (pod.group == nullptr || pod.group->progress.spare() > 0)
      return lost_work(pod, search_.cluster, search_.now);
    std::optional<int64_t>& whole = losses_[pod.group].whole_work;
    if (!whole) {
      whole = 0;
      for (const TrackedPod* member : pod.group->pods)
        *whole += member->is_placed() ? lost_work(*member, search_.cluster, search_.now) : 0;
    }
    return *whole;
  }

  // How many members the node's resources would hold with these pods gone.
  int64_t room_without(const NodeState& node, std::span<const Candidate> gone) const {
    int64_t sum = 0;
    for (const Role& role : clearing_.roles()) {
      int64_t room = role.ranking->admits(node.id()) ? role.size() : 0;
      for (const Request& need : role.ranking->evaluator().needs()) {
        __int128_t free = node.free(need.id);
        for (const Candidate& candidate : gone) free += candidate.pod->request(need.id);
        room = std::min(room, static_cast<int64_t>(std::clamp<__int128_t>(
                                  free, 0, std::numeric_limits<int64_t>::max())) /
                                  need.amount);
      }
      sum += room;
    }
    return sum;
  }

  void add_steps(std::span<Candidate> pods) {
    std::ranges::sort(pods, [](const Candidate& a, const Candidate& b) {
      return std::tie(a.priority, a.work, b.pod->name, b.pod->uid) <
             std::tie(b.priority, b.work, a.pod->name, a.pod->uid);
    });
    const NodeState& node = search_.cluster.state(pods[0].pod->node);
    int64_t room = room_without(node, {});
    double work = 0;
    for (size_t first = 0, end = 1; end <= pods.size(); ++end) {
      const Candidate& last = pods[end - 1];
      work += static_cast<double>(last.work);
      const int64_t gain = room_without(node, pods.first(end)) - room;
      if (gain == 0 && end < pods.size() && pods[end].priority == last.priority) continue;
      steps_.push_back({last.priority, gain > 0 ? work / static_cast<double>(gain) : HUGE_VAL,
                        pods.subspan(first, end - first)});
      first = end;
      room += gain;
      if (gain > 0) work = 0;
    }
  }

  bool afford(const Batch& batch) {
    std::map<const Budgets::Budget*, int> more;
    for (const TrackedPod* pod : batch) {
      const std::vector<Budgets::Budget*> budgets = search_.budgets.over(*pod);
      // The API server evicts no pod that is under two.
      if (budgets.empty() || (budgets.size() == 1 && spent_[budgets[0]] + ++more[budgets[0]] <=
                                                         budgets[0]->object.allowed))
        continue;
      for (const Budgets::Budget* budget : budgets) order_.blocking_budgets.insert(budget->key);
      return false;
    }
    for (const auto& [budget, count] : more) spent_[budget] += count;
    return true;
  }

  void add_batch(const TrackedPod& pod) {
    if (!is_outranked(pod) && !steps_aside(pod) && !claims_.may_reclaim(pod)) return;
    Batch batch = {&pod};
    if (pod.group != nullptr) {
      if (listed_.contains(&pod)) return;
      if (losses_[pod.group].taken >= pod.group->progress.spare() ||
          !pod.group->progress.can_spare(pod)) {
        for (const TrackedPod* member : pod.group->pods) {
          if (member == &pod || member->node == kNoNode || listed_.contains(member)) continue;
          if (!may_evict(*member)) return;
          batch.push_back(member);
        }
      }
    }
    if (!afford(batch)) return;
    if (pod.group != nullptr) {
      losses_[pod.group].taken += static_cast<int>(batch.size());
      listed_.insert(batch.begin(), batch.end());
    }
    for (const TrackedPod* victim : batch) claims_.count_as_gone(*victim);
    order_.batches.push_back(std::move(batch));
  }

  const VictimSearch& search_;
  const Clearing& clearing_;
  QueueTree::Entitlement claims_;
  std::vector<Candidate> candidates_;
  std::vector<Step> steps_;
  absl::flat_hash_map<const Group*, Loss> losses_;
  absl::flat_hash_set<const TrackedPod*> listed_;
  std::map<const Budgets::Budget*, int> spent_;
  VictimOrder order_;
};

}  // namespace

int32_t priority_of(const TrackedPod& pod) {
  return pod.group == nullptr ? pod.priority : std::max(pod.priority, pod.group->priority());
}

int64_t lost_work(const TrackedPod& pod, const Cluster& cluster, Time now) {
  constexpr int64_t kRestartSeconds = 600;
  constexpr int64_t kLongestSeconds = 100'000'000;
  const int64_t seconds =
      std::clamp<int64_t>(std::chrono::floor<std::chrono::seconds>(now - pod.started).count(), 0,
                          kLongestSeconds) +
      kRestartSeconds;
  const int64_t gpus = cluster.gpus_of(pod).ceil();
  return gpus > 0 ? gpus * seconds : seconds / 16;
}

VictimOrder order_victims(const VictimSearch& search, const Clearing& clearing) {
  return Orderer(search, clearing).run();
}

}  // namespace platoon
