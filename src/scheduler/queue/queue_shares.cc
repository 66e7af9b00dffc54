// What each queue deserves, which goes first, and what may be reclaimed.
#include <algorithm>
#include <cmath>

#include "scheduler/queue/queue_tree.h"
#include "scheduler/queue/quota.h"

namespace platoon {
namespace {

bool is_under(const Queue* queue, const Queue* ancestor) {
  while (queue != nullptr && queue != ancestor) queue = queue->parent;
  return queue == ancestor;
}

const Queue* common_ancestor(const Queue* a, const Queue* b) {
  while (a != nullptr && !is_under(b, a)) a = a->parent;
  return a;
}

double deserved_of(const Queue& queue, std::string_view resource) {
  const auto found = queue.deserved.find(resource);
  return found == queue.deserved.end() ? 0 : found->second;
}

}  // namespace

// The queue `default` that nobody has defined has a share only while it is in use.
void QueueTree::share_out() const {
  const bool with_default =
      implicit_default_ == nullptr || amount_in(implicit_default_->used, kPods) > 0;
  if (std::exchange(shared_with_default_, with_default) == with_default) return;
  for (const auto& [resource, total] : totals_)
    share_out(nullptr, resource, static_cast<double>(amount_in(totals_, resource)));
}

void QueueTree::share_out(const Queue* parent, const std::string& resource, double total) const {
  std::vector<Queue*> children;
  double guaranteed = 0;
  double weights = 0;
  for (const auto& [name, queue] : queues_) {
    if (!queue->exists || queue->parent != parent) continue;
    children.push_back(queue.get());
    guaranteed += static_cast<double>(amount_in(queue->spec.guaranteed, resource));
    if (queue.get() != implicit_default_ || *shared_with_default_) weights += queue->spec.weight;
  }
  for (Queue* child : children) {
    const QueueSpec& spec = child->spec;
    const double all_weights =
        weights + (child == implicit_default_ && !*shared_with_default_ ? spec.weight : 0);
    auto deserved = static_cast<double>(amount_in(spec.guaranteed, resource));
    if (spec.weight > 0) deserved += std::max(total - guaranteed, 0.0) * spec.weight / all_weights;
    if (const auto limit = spec.limit.find(resource); limit != spec.limit.end())
      deserved = std::min(deserved, static_cast<double>(limit->second));
    child->deserved[resource] = deserved;
    share_out(child, resource, deserved);
  }
}

double QueueTree::share_of(const Queue& queue, const Quota& used) const {
  double most = 0;
  for (const auto& entry : used) {
    const std::string& resource = entry.first;
    const int64_t amount = amount_in(used, resource);
    if (amount == 0 || resource == kPods || resource == kDeviceGpus ||
        resource.find('@') != std::string::npos)
      continue;
    // Queues that deserve nothing are still told apart by what they use.
    const double floor =
        1e-6 * static_cast<double>(amount_in(totals_, resource) + 1) * (queue.spec.weight + 1e-3);
    most =
        std::max(most, static_cast<double>(amount) / std::max(deserved_of(queue, resource), floor));
  }
  return most;
}

int QueueTree::compare(const Queue& a, const Queue& b) const {
  share_out();
  const Queue* common = common_ancestor(&a, &b);
  const auto standing = [&](const Queue* queue) {
    if (queue == common) return std::pair(share_of(*queue, queue->own), queue->past_use);
    while (queue->parent != common) queue = queue->parent;
    return std::pair(share_of(*queue, queue->used), queue->past_use);
  };
  const auto order = standing(&a) <=> standing(&b);
  return order < 0 ? -1 : order > 0 ? 1 : 0;
}

// GPUs count, and whatever else the queue is guaranteed. For pods without those, cpu and memory.
bool QueueTree::is_within_share(const Queue& queue, const Quota& used, const Quota& wanted) const {
  const auto is_within = [&](std::string_view resource) {
    return static_cast<double>(amount_in(used, resource)) <= deserved_of(queue, resource) + 1e-9;
  };
  bool has_counted = false;
  for (const auto& [resource, amount] : wanted) {
    if (std::ranges::count(gpu_resources_, resource) == 0 &&
        amount_in(queue.spec.guaranteed, resource) == 0)
      continue;
    if (!is_within(resource)) return false;
    has_counted = true;
  }
  return has_counted || (is_within(kCpu) && is_within(kMemory));
}

QueueTree::Entitlement::Entitlement(const QueueTree& tree, const Group& group)
    : tree_(tree), own_(group.queue) {
  if (own_ == nullptr) return;
  tree.share_out();
  const Quota need = next_need(group);
  for (const Queue* queue = own_; queue != nullptr; queue = queue->parent) {
    Quota after = queue->used;
    for (const auto& [resource, amount] : need) add_to(after, resource, amount);
    if (tree.is_within_share(*queue, after, need)) entitled_.push_back(queue);
  }
}

// The taker is within its share at some level below their common ancestor, and the victim at none.
// So the victim cannot take it back.
bool QueueTree::Entitlement::may_reclaim(const TrackedPod& victim) const {
  if (entitled_.empty() || victim.charged_to == nullptr) return false;
  const Queue* common = common_ancestor(own_, victim.charged_to);
  if (entitled_.front() == common || !is_under(entitled_.front(), common)) return false;
  Quota wanted;
  add_requests(wanted, victim);
  for (const Queue* queue = victim.charged_to; queue != common; queue = queue->parent) {
    const auto after = gone_.find(queue);
    if (!queue->spec.is_reclaimable ||
        tree_.is_within_share(*queue, after == gone_.end() ? queue->used : after->second, wanted))
      return false;
  }
  return true;
}

void QueueTree::Entitlement::count_as_gone(const TrackedPod& victim) {
  for (const Queue* queue = victim.charged_to; queue != nullptr; queue = queue->parent) {
    add_requests(gone_.try_emplace(queue, queue->used).first->second, victim, -1);
  }
}

void QueueTree::advance(Time now) {
  const std::chrono::duration<double> passed = now - std::exchange(now_, now).value_or(now);
  if (!is_active_ || passed.count() <= 0) return;
  const double kept = std::exp2(-(passed / policy_.half_life));
  for (const auto& [name, queue] : queues_) {
    queue->past_use = queue->past_use * kept + queue->last_share * (1 - kept);
    queue->gpu_seconds += static_cast<double>(queue->last_gpus) * passed.count();
  }
}

void QueueTree::take_stock() {
  if (!is_active_) return;
  share_out();
  for (const auto& [name, queue] : queues_) {
    queue->last_share = share_of(*queue, queue->used);
    queue->last_gpus = 0;
    for (const std::string& resource : gpu_resources_)
      queue->last_gpus += amount_in(queue->used, resource);
  }
}

std::vector<QueueReport> QueueTree::report() const {
  std::vector<QueueReport> reports;
  if (!is_active_) return reports;
  share_out();
  for (const auto& [name, queue] : queues_) {
    if (!queue->exists) continue;
    QueueReport& report = reports.emplace_back(QueueReport{queue->spec, queue->used});
    if (queue->parent == nullptr) report.spec.parent.clear();
    std::erase_if(report.used, [](const auto& entry) { return entry.second == 0; });
    report.gpu_hours = queue->gpu_seconds / 3600;
    for (const std::string& resource : gpu_resources_) {
      report.gpus += amount_in(queue->used, resource);
      report.share_gpus += deserved_of(*queue, resource);
    }
  }
  return reports;
}

}  // namespace platoon
