#pragma once

#include "scheduler/actions/lost_work.h"
#include "scheduler/actions/victims.h"

namespace platoon {

// Quick tests of single pods, which can only rule out that one taker evicts them. They note what
// stands in the way.
class VictimScreen {
 public:
  // `best_need` is what the taker would use on the GPU models that give it the most rights.
  VictimScreen(const Context& context, const Group& taker, const Charges& need,
               const Charges& best_need, const Lookahead* lookahead, Obstacles& obstacles);

  Obstacles& obstacles() const { return obstacles_; }
  // As terms_of_guests() says.
  const Reservation* reservation() const { return reservation_; }
  // What the taker is judged on if it has GPUs.
  const std::vector<QuotaKey>& gpu_keys() const { return gpu_keys_; }

  // Victims of the taker's own queue give it rights against others. If that matters, a bound on
  // their GPUs rules out more pods.
  bool minds_own_victims();
  void limit_own_victims(double gpus);
  // Whether the taker has no right against the pod's queue, even with all its own queue's lower
  // priorities gone. Most of a long backlog is over its share, and is spared a search.
  bool is_closed(const TrackedPod& pod);
  // False for such a pod, for one that could not be surplus, and for what is no victim at all.
  bool lets_through(const TrackedPod& pod);
  // The ground that its priority or its queue's use could give.
  std::optional<Ground> usual_ground(const TrackedPod& pod, bool is_alone);
  // For the pods of one job: whether it has run past its queue's maximum, or past its word.
  bool is_overdue(std::span<const TrackedPod* const> pods, Time started);
  // Whether its job could be a guest, or overdue.
  bool could_go_first(const TrackedPod& pod);
  // Whether a mark or a budget keeps it, whatever else goes.
  bool is_kept(const TrackedPod& pod);

  // Law 3: from when the taker's fair share counts against a job that started then.
  Time surplus_from(Time started) const;
  // If not, the taker is woken then.
  bool has_come(Time time);
  // Both in thousandths of a GPU.
  double gpus_of(const TrackedPod& pod);
  double lost_work(const TrackedPod& pod, double gpus) { return lost_work_.rated(pod, gpus); }

 private:
  bool is_exposed(const TrackedPod& pod);
  bool could_be_surplus(const TrackedPod& pod);
  bool borrows_gpus(const Queue& queue);
  const std::vector<const Group*>& ever_older();

  ClusterState& state_;
  const QueueTree& queues_;
  Backlog& backlog_;
  const Group& taker_;
  const Lookahead* lookahead_;
  Obstacles& obstacles_;
  const Charges& best_need_;
  const Reservation* reservation_;
  std::vector<QuotaKey> gpu_keys_;
  const Queue* closed_ = nullptr;  // It has no right against the other queues below this one.
  bool needs_surplus_ = false;     // It has no right by a guarantee.
  absl::flat_hash_map<const Queue*, bool> borrows_gpus_;
  absl::flat_hash_map<const Queue*, double> surplus_gpus_;
  absl::flat_hash_map<const Budget*, bool> is_spent_;
  absl::flat_hash_map<ResourceId, GpuAmount> millis_per_unit_;
  std::optional<std::vector<const Group*>> ever_older_;
  LostWork lost_work_{state_, [this](const TrackedPod& pod) { return is_exposed(pod); }};
};

}  // namespace platoon
