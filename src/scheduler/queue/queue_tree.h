#pragma once

#include <absl/container/inlined_vector.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/queue_spec.h"
#include "scheduler/queue/quota.h"
#include "scheduler/state/pod_cache.h"
#include "scheduler/state/run_times.h"
#include "scheduler/stats.h"

namespace platoon {

// On what ground a job may take room from other queues.
enum class Right { kNone, kFairShare, kGuarantee };

// Shares are fractions, so amounts this close count as equal.
inline bool is_at_most(double amount, double bound) { return amount <= bound * (1 + 1e-12) + 1e-6; }

// The queues. While there are none, no pod has a queue and this costs nothing.
class QueueTree final : public ReservePlugin,
                        public WatchPlugin,
                        public WorkloadPlugin,
                        public ConstraintPlugin,
                        public PreferencePlugin {
 public:
  // What the queues remember, by name.
  struct History {
    double past_use = 0;
    double gpu_seconds = 0;
  };

  QueueTree();
  ~QueueTree() override;

  // queue_tree.cc: which queues there are, and which takes a pod.

  // Call it once, before all else.
  void attach(const Cluster& cluster, const PodCache& pods, const RunTimes& run_times);
  void configure(const Policy& policy);
  bool observe(const ObjectChange& change) override;
  // Builds the tree anew if a queue has changed, or to forget the names that pods no longer use.
  // Every group must then be admitted again.
  bool rebuild();

  bool is_active() const { return is_active_; }
  const Queue& root() const { return root_; }
  const std::vector<Queue*>& leaves() const { return leaves_; }
  bool has_max_runtimes() const { return has_max_runtimes_; }
  bool has_movable_queues() const { return has_movable_queues_; }
  std::vector<QueueSpec> specs() const;
  QuotaKeys& keys() const { return *keys_; }

  // The leaf that pays for pods that name this queue, or none. Null without queues.
  Queue* queue_for(const std::string& named, const std::string& ns);
  // Null for another scheduler's pod that names no queue.
  Queue* queue_for(const TrackedPod& pod, const std::string& named) {
    return pod.is_own || !named.empty() ? queue_for(named, pod.ns) : nullptr;
  }
  // Why the queue that they name will not take them.
  std::optional<Diagnosis> refusal(const std::string& named, const std::string& ns) const;

  // queue_accounts.cc: what they use and want.

  void move(TrackedPod& pod, Queue* queue, bool is_protected);
  // Whether the pod counts in its queue's demand.
  void set_demanded(const TrackedPod& pod, bool is_demanded);
  // The part of what a leaf uses, and is not about to free, that is by pods below that priority.
  QuotaTally active_below(const Queue& leaf, int32_t priority) const;
  // Whether any queue's use or demand, or the capacity, has changed since the last call.
  bool take_shift();
  // What turn_of() says changes only for these and the queues above them, or else with the epoch.
  absl::flat_hash_set<const Queue*> take_changed_leaves() { return std::exchange(changed_, {}); }
  uint64_t epoch() const { return epoch_; }
  // Call it at the start of each cycle.
  void advance(Time now);
  std::vector<QueueReport> report() const;

  void reserve(const Pod& pod, const NodeState& node) override { charge(pod, node.node(), 1); }
  void unreserve(const Pod& pod, const NodeState& node) override { charge(pod, node.node(), -1); }
  void pod_comes(const Pod& pod) override;
  void pod_goes(const Pod& pod) override { set_demanded(tracked(pod), false); }
  void count_node(const Node& node, int sign) override;
  uint64_t checksum() const override;
  std::string audit(const Cluster& cluster) const override;

  // queue_past_use.cc: what they have had.

  // Call it at the end of each cycle.
  void take_stock();
  // Whether past use bears on any share.
  bool is_weighed() const { return is_weighed_; }
  // A job that is larger than its queue's share can only run by turns with other queues' jobs. This
  // says whether one of the two is such a job, and by past use it is the group's turn.
  bool is_owed_before(const Group& group, const Group& other) const;
  std::map<std::string, History> history() const;
  void restore(const std::map<std::string, History>& history, Time as_of);

  // queue_shares.cc: what they are owed.

  double capacity(QuotaKey key) const { return std::max(capacity_[key], 0.0); }
  // By the weights as they are configured. No fair share takes a queue below it.
  double plain_share(const Queue& queue, QuotaKey key) const { return share(queue, key, false); }
  // By the weights as past use has scaled them.
  double fair_share(const Queue& queue, QuotaKey key) const {
    return share(queue, key, is_weighed_);
  }
  // What it may evict and reserve for. Past use can only lower it, so evictions always lead towards
  // the plain shares, and queues never evict each other in turns.
  double claimable_share(const Queue& queue, QuotaKey key) const {
    return std::min(plain_share(queue, key), fair_share(queue, key));
  }
  // What is left for it if all others get their demand up to their guarantee.
  double beside_guarantees(const Queue& queue, QuotaKey key) const;
  // The part of `use` that its guarantee does not cover.
  double borrowed(const Queue& queue, QuotaKey key, const QuotaTally& use) const;
  // `use` includes the job's `need`. A guarantee by model holds whatever else the queue borrows.
  Right right_of(const Queue& queue, std::span<const QuotaKey> keys, const QuotaTally& use,
                 std::span<const Charge> need = {}) const;
  // Of the group's next pods. It counts their GPUs, or else cpu and memory. Against another queue
  // it is the best at any level below their common ancestor.
  Right right_of(const Group& group, const Queue* against = nullptr) const;
  // The same for a pod that runs.
  Right right_of(const TrackedPod& pod, const Queue& against) const;
  std::vector<QuotaKey> judged_keys(std::span<const Charge> charges) const;
  // Whether any queue that its own could take from uses more than its guarantee.
  bool has_borrowers(const Queue& taker) const;
  // How far it is above its fair share, as a part of the capacity.
  double surplus(const Queue& queue) const;
  // For a job under the queue.
  Queue::Turn turn_of(const Queue& queue, const Group& group) const;

  // queue_limits.cc: what they may not exceed.

  // Set if pods of the group that need this much would exceed a limit.
  std::optional<Diagnosis> why_not(const Group& group, std::span<const Charge> need) const;
  // Set if the limits on these GPU models, which are all that it could use, keep the group out.
  std::optional<Diagnosis> why_not_on(const Group& group,
                                      const std::set<std::string_view>& models) const;
  bool limits_models(const Queue& queue) const;
  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;

  // user_limits.cc: what one user may not exceed.

  std::optional<Diagnosis> why_not_for_user(const Group& group, std::span<const Charge> need) const;

  // queue_steering.cc: which nodes they had better leave to each other.

  // Above the default weights of packing and links together.
  static constexpr int kSteeringWeight = 40;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;

 private:
  struct Rules;
  struct Steering;

  void open_queues();
  void link_queues();
  void complete(Queue& queue);
  void settle_guarantee(Queue& queue);
  const Queue* find(const std::string& name) const;

  void recount();
  void charge(const Pod& pod, const Node& node, int sign);

  template <class Amount>
  double part_of_cluster(Amount amount) const;
  void age_past_use(Duration passed);
  void weigh_children(const Queue& parent);
  double past_use_with(const Queue& queue, std::span<const Charge> need, Duration runtime) const;

  double share(const Queue& queue, QuotaKey key, bool is_scaled) const;
  // Divides the capacity, and calls give(queue, amount). wants(leaf) is a leaf's demand.
  template <class Wants, class Give>
  void share_out(const Queue& parent, QuotaKey key, double total, bool is_scaled, Wants wants,
                 Give give) const;
  bool is_unused_implicit(const Queue& leaf) const;
  absl::flat_hash_map<const Queue*, double> nominal_shares(QuotaKey key, const Queue* asker) const;
  absl::InlinedVector<QuotaKey, 2> contested_keys(const Queue& queue) const;

  std::optional<double> protected_limit(const Queue& queue, QuotaKey key, double need) const;

  void charge_user(const TrackedPod& pod, const Charges& charges, int sign);
  void demand_for_user(const TrackedPod& pod, const Charges& charges, int sign);

  const Cluster* cluster_ = nullptr;
  const RunTimes* run_times_ = nullptr;
  const PodCache* pods_ = nullptr;
  std::unique_ptr<QuotaKeys> keys_;
  Policy policy_;
  std::map<std::string, QueueSpec> objects_;
  QuotaKey renew_keys_at_ = 64;
  bool is_outdated_ = false;
  bool is_active_ = false;
  bool has_max_runtimes_ = false;
  bool has_movable_queues_ = false;

  // One that no longer exists stays, since placeholders may point to it.
  std::map<std::string, Queue, std::less<>> queues_;
  std::map<std::string, Queue, std::less<>> direct_children_;
  Queue root_;
  std::vector<Queue*> all_;  // Those that exist, each after its parent. The root is not among them.
  std::vector<Queue*> leaves_;
  std::vector<const Queue*> confined_;  // Those with a pool, or a guarantee of part of a resource.
  std::map<std::string, Queue*> by_namespace_;
  const Queue* implicit_default_ = nullptr;

  absl::flat_hash_map<const Queue*, std::map<int32_t, QuotaTally>> active_by_priority_;
  QuotaTally allocatable_;  // Of the nodes that take pods.
  QuotaTally outside_;      // What the pods outside every queue use.
  std::set<std::string> closed_nodes_;
  QuotaTally capacity_;
  bool is_capacity_stale_ = false;
  mutable std::vector<bool> is_shared_;  // Two for each key: whether its shares are current.
  bool is_weighed_ = false;
  uint64_t last_state_ = 0;
  absl::flat_hash_set<const Queue*> changed_;
  uint64_t epoch_ = 1;
  std::optional<Time> now_;
  std::shared_ptr<Rules> rules_;
  std::shared_ptr<Steering> steering_;
};

}  // namespace platoon
