// What each queue uses and wants, and what the cluster has.
#include <absl/hash/hash.h>

#include <cmath>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

bool is_closed(const Node& node) {
  return node.unschedulable || is_down(node) || node.health.is_excluded();
}

// The tallies of one queue in which a pod on a node counts.
template <class Visit>
void for_each_tally(const TrackedPod& pod, Queue& queue, Visit visit) {
  if (pod.is_reserved) return visit(queue.reserved);
  visit(queue.used);
  if (pod.terminating) return;
  visit(queue.active);
  if (pod.is_protected) visit(queue.unevictable);
}

uint64_t checksum_of(const Queue& queue) {
  return absl::HashOf(queue.used.checksum(), queue.active.checksum(), queue.unevictable.checksum(),
                      queue.reserved.checksum(), queue.demand.checksum());
}

}  // namespace

void QueueTree::recount() {
  allocatable_ = {};
  outside_ = {};
  active_by_priority_.clear();
  closed_nodes_.clear();
  for (const auto& group : pods_->groups()) {
    for (const auto& placeholder : group->expected) placeholder->is_demanded = false;
  }
  for (const auto& pod : pods_->pods()) {
    pod->charged_to = queue_for(*pod, pod->queue);
    pod->is_demanded = false;
    pod_comes(*pod);
  }
  for (NodeId id = 0; id < cluster_->id_limit(); ++id) {
    if (!cluster_->exists(id)) continue;
    const NodeState& node = cluster_->state(id);
    count_node(node.node(), 1);
    for (const Pod* pod : node.pods()) reserve(*pod, node);
  }
}

void QueueTree::charge(const Pod& pod, const Node& node, int sign) {
  const TrackedPod& own = tracked(pod);
  if (!is_active_ || (own.charged_to == nullptr && pod.is_placeholder)) return;
  const Charges charges = keys_->charges_of(pod, node.gpu_model);
  if (own.charged_to == nullptr) outside_.add(charges, sign);
  changed_.insert(own.charged_to);
  is_capacity_stale_ = is_capacity_stale_ || own.charged_to == nullptr || is_closed(node);
  for (Queue* queue = own.charged_to; queue != nullptr; queue = queue->parent)
    for_each_tally(own, *queue, [&](QuotaTally& tally) { tally.add(charges, sign); });
  if (own.charged_to == nullptr || own.is_reserved) return;
  charge_user(own, charges, sign);
  if (own.terminating) return;
  std::map<int32_t, QuotaTally>& by_priority = active_by_priority_[own.charged_to];
  const auto tally = by_priority.try_emplace(own.priority).first;
  tally->second.add(charges, sign);
  if (tally->second.checksum() == 0) by_priority.erase(tally);
}

QuotaTally QueueTree::active_below(const Queue& leaf, int32_t priority) const {
  QuotaTally sum;
  const auto found = active_by_priority_.find(&leaf);
  if (found == active_by_priority_.end()) return sum;
  for (const auto& [own, tally] : found->second) {
    if (own < priority) sum.add(tally);
  }
  return sum;
}

void QueueTree::move(TrackedPod& pod, Queue* queue, bool is_protected) {
  if (pod.charged_to == queue && pod.is_protected == is_protected) return;
  const bool is_charged = pod.node != kNoNode && cluster_->exists(pod.node);
  const bool was_demanded = pod.is_demanded;
  set_demanded(pod, false);
  if (is_charged) unreserve(pod, cluster_->state(pod.node));
  pod.charged_to = queue;
  pod.is_protected = is_protected;
  if (is_charged) reserve(pod, cluster_->state(pod.node));
  set_demanded(pod, was_demanded);
}

void QueueTree::pod_comes(const Pod& pod) {
  set_demanded(tracked(pod), tracked(pod).node != kNoNode && !pod.terminating);
}

void QueueTree::set_demanded(const TrackedPod& pod, bool is_demanded) {
  if (pod.is_demanded == is_demanded) return;
  pod.is_demanded = is_demanded;
  if (pod.charged_to == nullptr) return;
  const Charges charges = keys_->charges_of(pod);
  for (Queue* queue = pod.charged_to; queue != nullptr; queue = queue->parent)
    queue->demand.add(charges, is_demanded ? 1 : -1);
  demand_for_user(pod, charges, is_demanded ? 1 : -1);
  changed_.insert(pod.charged_to);
  is_shared_.clear();
}

void QueueTree::count_node(const Node& node, int sign) {
  if (!is_active_) return;
  is_capacity_stale_ = true;
  if (!is_closed(node)) {
    allocatable_.add(keys_->charges_of(node), sign);
  } else if (sign > 0) {
    closed_nodes_.insert(node.name);
  } else {
    closed_nodes_.erase(node.name);
  }
}

bool QueueTree::take_shift() {
  is_weighed_ = false;
  weigh_children(root_);
  uint64_t state = capacity_.checksum();
  for (const Queue* queue : all_) {
    state = absl::HashOf(state, queue->active.checksum(), queue->demand.checksum(),
                         queue->weight_scale);
  }
  const bool has_shifted = is_active_ && state != last_state_;
  last_state_ = state;
  return has_shifted;
}

void QueueTree::advance(Time now) {
  const Duration passed = now - now_.value_or(now);
  now_ = now;
  if (is_capacity_stale_ || passed.count() > 0) ++epoch_;
  if (is_capacity_stale_) {
    is_capacity_stale_ = false;
    is_shared_.clear();
    capacity_ = allocatable_;
    capacity_.add(outside_, -1);
    for (const std::string& name : closed_nodes_) {
      const NodeState& node = cluster_->state(cluster_->find(name));
      for (const Pod* pod : node.pods()) {
        if (!pod->is_placeholder) capacity_.add(keys_->charges_of(*pod, node.node().gpu_model));
      }
    }
  }
  if (!is_active_ || passed.count() <= 0) return;
  age_past_use(passed);
}

std::vector<QueueReport> QueueTree::report() const {
  std::vector<QueueReport> reports;
  std::map<std::pair<QuotaKey, const Queue*>, absl::flat_hash_map<const Queue*, double>> shares;
  const auto nominal_share = [&](const Queue& queue, QuotaKey key) {
    const Queue* asker = is_unused_implicit(queue) ? &queue : nullptr;
    const auto [known, added] = shares.try_emplace({key, asker});
    if (added) known->second = nominal_shares(key, asker);
    return known->second[&queue];
  };
  for (const auto& [name, queue] : queues_) {
    if (!queue.exists) continue;
    QueueReport& report = reports.emplace_back(QueueReport{queue.spec});
    if (queue.parent == &root_) report.spec.parent.clear();
    report.weight_scale = queue.weight_scale;
    report.gpu_hours = queue.gpu_seconds / 3600;
    for (QuotaKey key = 0; key < keys_->size(); ++key) {
      const auto used =
          static_cast<int64_t>(std::min(std::ceil(keys_->in_units(key, queue.used[key])), 9e18));
      if (used > 0) report.used[(*keys_)[key].name] = used;
      if (!(*keys_)[key].is_gpu || !keys_->is_whole(key)) continue;
      report.gpus += used;
      report.share_gpus += keys_->in_units(key, nominal_share(queue, key));
      report.fair_share_gpus += keys_->in_units(key, fair_share(queue, key));
    }
  }
  return reports;
}

uint64_t QueueTree::checksum() const {
  uint64_t sum = outside_.checksum();
  for (const Queue* queue : all_) sum = absl::HashOf(sum, checksum_of(*queue));
  return sum;
}

std::string QueueTree::audit(const Cluster& cluster) const {
  std::map<const Queue*, Queue> recounts;
  const auto add_demand = [&](const TrackedPod& pod) {
    for (const Queue* queue = pod.charged_to; pod.is_demanded && queue != nullptr;
         queue = queue->parent)
      recounts[queue].demand.add(keys_->charges_of(pod));
  };
  for (const auto& pod : pods_->pods()) add_demand(*pod);
  for (const auto& group : pods_->groups()) {
    for (const auto& placeholder : group->expected) add_demand(*placeholder);
  }
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    for (const Pod* pod : cluster.state(id).pods()) {
      const TrackedPod& own = tracked(*pod);
      const Charges charges = keys_->charges_of(own, cluster.state(id).node().gpu_model);
      for (const Queue* queue = own.charged_to; queue != nullptr; queue = queue->parent)
        for_each_tally(own, recounts[queue], [&](QuotaTally& tally) { tally.add(charges); });
    }
  }
  for (const Queue* queue : all_) {
    if (checksum_of(*queue) != checksum_of(recounts[queue]))
      return "the queue " + queue->spec.name + " miscounts its pods";
  }
  return "";
}

}  // namespace platoon
