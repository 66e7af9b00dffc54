#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/queue_spec.h"
#include "scheduler/state/group.h"

namespace platoon {

// One queue and what it uses.
struct Queue {
  QueueSpec spec;
  bool exists = false;
  Queue* parent = nullptr;
  Quota used;  // With the queues below it.
  Quota own;
  // Its share of the cluster: what it is guaranteed, and by weight a part of the rest.
  std::map<std::string, double, std::less<>> deserved;

  double past_use = 0;  // Of its dominant share, decaying.
  double gpu_seconds = 0;
  // As of the end of the last cycle.
  double last_share = 0;
  int64_t last_gpus = 0;
};

// The queues. While there are none, no pod has an account and this costs nothing.
class QueueTree final : public ReservePlugin, public WatchPlugin, public ConstraintPlugin {
 public:
  // What one group may take back from the queues that have borrowed.
  class Claims {
   public:
    Claims(const QueueTree& tree, const Group& group);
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
  // Builds the tree anew if a queue has changed. Every pod must then be given its account again.
  bool rebuild(const Cluster& cluster);

  // Where pods that name this queue, or none, are charged. Null without queues.
  Queue* account_for(const std::string& queue, const std::string& ns);
  // Why the queue that they name will not take them.
  std::optional<WaitStatus> refusal(const std::string& queue, const std::string& ns) const;
  void move(TrackedPod& pod, Queue* account, const Cluster& cluster);

  // Set if the group's next pods would exceed a limit.
  std::optional<WaitStatus> why_not(const Group& group) const;
  // Of two different queues, negative if `a` is served first and 0 if they are level.
  int compare(const Queue& a, const Queue& b) const;

  // Call these at the start and at the end of each cycle.
  void advance(Time now);
  void take_stock();
  std::vector<QueueReport> report() const;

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

  void link_accounts();
  void charge(const TrackedPod& pod, const Node& node, int sign) const;
  void share_out() const;
  void share_out(const Queue* parent, const std::string& resource, double total) const;
  double share_of(const Queue& account, const Quota& used) const;
  // Whether `used` is within the account's share of the resources of `wanted` that count.
  bool is_within_share(const Queue& account, const Quota& used, const Quota& wanted) const;

  std::vector<std::string> gpu_resources_;
  Policy policy_;
  std::map<std::string, QueueSpec> objects_;
  bool is_outdated_ = false;
  bool is_active_ = false;
  bool has_models_ = false;
  // One that no longer exists stays, since placeholders may point to it.
  std::map<std::string, std::unique_ptr<Queue>, std::less<>> accounts_;
  std::map<std::string, Queue*> by_namespace_;
  Queue* implicit_default_ = nullptr;
  Quota totals_;
  mutable std::optional<bool> shared_with_default_;  // Nothing while the shares are out of date.
  std::optional<Time> now_;
  std::unique_ptr<Limits> limits_;
};

}  // namespace platoon
