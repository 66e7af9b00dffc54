#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/queue_spec.h"
#include "scheduler/state/group.h"
#include "scheduler/stats.h"

namespace platoon {

// The queues. While there are none, no pod has a queue and this costs nothing.
class QueueTree final : public ReservePlugin, public WatchPlugin, public ConstraintPlugin {
 public:
  // What one group may take back from the queues that have borrowed.
  class Entitlement {
   public:
    Entitlement(const QueueTree& tree, const Group& group);
    bool has_any() const { return !entitled_.empty(); }
    bool may_reclaim(const TrackedPod& victim) const;
    void count_as_gone(const TrackedPod& victim);

   private:
    const QueueTree& tree_;
    const Queue* own_;
    std::vector<const Queue*> entitled_;  // From its own up, those that stay within their share.
    std::map<const Queue*, Quota> gone_;
  };

  explicit QueueTree(std::vector<std::string> gpu_resources);
  ~QueueTree() override;

  bool is_active() const { return is_active_; }
  void configure(const Policy& policy);
  // Builds the tree anew if a queue has changed. Every pod must then be given its queue again.
  bool rebuild(const Cluster& cluster);

  // Where pods that name this queue, or none, are charged. Null without queues.
  Queue* queue_for(const std::string& named, const std::string& ns);
  // Why the queue that they name will not take them.
  std::optional<Diagnosis> refusal(const std::string& named, const std::string& ns) const;
  // Null for another scheduler's pod that names no queue.
  Queue* queue_for(const TrackedPod& pod, const std::string& named) {
    return pod.is_own || !named.empty() ? queue_for(named, pod.ns) : nullptr;
  }
  void move(TrackedPod& pod, Queue* queue, const Cluster& cluster);

  // Set if the group's next pods would exceed a limit.
  std::optional<Diagnosis> why_not(const Group& group) const;
  // Of two different queues, negative if `a` is served first and 0 if they are level.
  int compare(const Queue& a, const Queue& b) const;

  // Call these at the start and at the end of each cycle.
  void advance(Time now);
  void take_stock();
  std::vector<QueueReport> report() const;

  // What the queues remember, by name.
  struct History {
    double past_use = 0;
    double gpu_seconds = 0;
  };
  std::map<std::string, History> history() const;
  void restore(const std::map<std::string, History>& history);

  uint64_t checksum() const override;
  std::string audit(const Cluster& cluster) const override;
  void reserve(const Pod& pod, const NodeState& node) override {
    charge(tracked(pod), node.node(), 1);
  }
  void unreserve(const Pod& pod, const NodeState& node) override {
    charge(tracked(pod), node.node(), -1);
  }
  void count_node(const Node& node, int sign) override;
  bool observe(const ObjectChange& change) override;
  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;

 private:
  struct Limits;

  void link_queues();
  void charge(const TrackedPod& pod, const Node& node, int sign) const;
  void share_out() const;
  void share_out(const Queue* parent, const std::string& resource, double total) const;
  double share_of(const Queue& queue, const Quota& used) const;
  // Whether `used` is within the queue's share of the resources of `wanted` that count.
  bool is_within_share(const Queue& queue, const Quota& used, const Quota& wanted) const;

  std::vector<std::string> gpu_resources_;
  Policy policy_;
  std::map<std::string, QueueSpec> objects_;
  bool is_outdated_ = false;
  bool is_active_ = false;
  bool has_models_ = false;
  // One that no longer exists stays, since placeholders may point to it.
  std::map<std::string, std::unique_ptr<Queue>, std::less<>> queues_;
  std::map<std::string, Queue*> by_namespace_;
  Queue* implicit_default_ = nullptr;
  Quota totals_;
  mutable std::optional<bool> shared_with_default_;  // Nothing while the shares are out of date.
  std::optional<Time> now_;
  std::unique_ptr<Limits> limits_;
};

}  // namespace platoon
