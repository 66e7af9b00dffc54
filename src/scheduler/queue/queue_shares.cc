// What each queue deserves, which goes first, and what may be reclaimed.
#include <algorithm>
#include <cmath>

#include "scheduler/queue/queue_tree.h"
#include "scheduler/queue/quota.h"

namespace platoon {
namespace {

bool is_under(const Queue* account, const Queue* ancestor) {
  while (account != nullptr && account != ancestor) account = account->parent;
  return account == ancestor;
}

const Queue* common_ancestor(const Queue* a, const Queue* b) {
  while (a != nullptr && !is_under(b, a)) a = a->parent;
  return a;
}

double deserved_of(const Queue& account, std::string_view resource) {
  const auto found = account.deserved.find(resource);
  return found == account.deserved.end() ? 0 : found->second;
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
  for (const auto& [name, account] : accounts_) {
    if (!account->exists || account->parent != parent) continue;
    children.push_back(account.get());
    guaranteed += static_cast<double>(amount_in(account->spec.guaranteed, resource));
    if (account.get() != implicit_default_ || *shared_with_default_)
      weights += account->spec.weight;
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

double QueueTree::share_of(const Queue& account, const Quota& used) const {
  double most = 0;
  for (const auto& entry : used) {
    const std::string& resource = entry.first;
    const int64_t amount = amount_in(used, resource);
    if (amount == 0 || resource == kPods || resource == kDeviceGpus ||
        resource.find('@') != std::string::npos)
      continue;
    // Queues that deserve nothing are still told apart by what they use.
    const double floor =
        1e-6 * static_cast<double>(amount_in(totals_, resource) + 1) * (account.spec.weight + 1e-3);
    most = std::max(most,
                    static_cast<double>(amount) / std::max(deserved_of(account, resource), floor));
  }
  return most;
}

int QueueTree::compare(const Queue& a, const Queue& b) const {
  share_out();
  const Queue* common = common_ancestor(&a, &b);
  const auto standing = [&](const Queue* account) {
    if (account == common) return std::pair(share_of(*account, account->own), account->past_use);
    while (account->parent != common) account = account->parent;
    return std::pair(share_of(*account, account->used), account->past_use);
  };
  const auto order = standing(&a) <=> standing(&b);
  return order < 0 ? -1 : order > 0 ? 1 : 0;
}

// GPUs count, and whatever else the queue is guaranteed. For pods without those, cpu and memory.
bool QueueTree::is_within_share(const Queue& account, const Quota& used,
                                const Quota& wanted) const {
  const auto is_within = [&](std::string_view resource) {
    return static_cast<double>(amount_in(used, resource)) <= deserved_of(account, resource) + 1e-9;
  };
  bool has_counted = false;
  for (const auto& [resource, amount] : wanted) {
    if (std::ranges::count(gpu_resources_, resource) == 0 &&
        amount_in(account.spec.guaranteed, resource) == 0)
      continue;
    if (!is_within(resource)) return false;
    has_counted = true;
  }
  return has_counted || (is_within(kCpu) && is_within(kMemory));
}

QueueTree::Claims::Claims(const QueueTree& tree, const Group& group)
    : tree_(tree), own_(group.account) {
  if (own_ == nullptr) return;
  tree.share_out();
  const Quota need = next_need(group);
  for (const Queue* account = own_; account != nullptr; account = account->parent) {
    Quota after = account->used;
    for (const auto& [resource, amount] : need) add_to(after, resource, amount);
    if (tree.is_within_share(*account, after, need)) entitled_.push_back(account);
  }
}

// The taker is within its share at some level below their common ancestor, and the victim at none.
// So the victim cannot take it back.
bool QueueTree::Claims::may_reclaim(const TrackedPod& victim) const {
  if (entitled_.empty() || victim.account == nullptr) return false;
  const Queue* common = common_ancestor(own_, victim.account);
  if (entitled_.front() == common || !is_under(entitled_.front(), common)) return false;
  Quota wanted;
  add_requests(wanted, victim);
  for (const Queue* account = victim.account; account != common; account = account->parent) {
    const auto after = gone_.find(account);
    if (!account->spec.is_reclaimable ||
        tree_.is_within_share(*account, after == gone_.end() ? account->used : after->second,
                              wanted))
      return false;
  }
  return true;
}

void QueueTree::Claims::count_as_gone(const TrackedPod& victim) {
  for (const Queue* account = victim.account; account != nullptr; account = account->parent) {
    add_requests(gone_.try_emplace(account, account->used).first->second, victim, -1);
  }
}

void QueueTree::advance(Time now) {
  const std::chrono::duration<double> passed = now - std::exchange(now_, now).value_or(now);
  if (!is_active_ || passed.count() <= 0) return;
  const double kept = std::exp2(-(passed / policy_.half_life));
  for (const auto& [name, account] : accounts_) {
    account->past_use = account->past_use * kept + account->last_share * (1 - kept);
    account->gpu_seconds += static_cast<double>(account->last_gpus) * passed.count();
  }
}

void QueueTree::take_stock() {
  if (!is_active_) return;
  share_out();
  for (const auto& [name, account] : accounts_) {
    account->last_share = share_of(*account, account->used);
    account->last_gpus = 0;
    for (const std::string& resource : gpu_resources_)
      account->last_gpus += amount_in(account->used, resource);
  }
}

std::vector<QueueReport> QueueTree::report() const {
  std::vector<QueueReport> reports;
  if (!is_active_) return reports;
  share_out();
  for (const auto& [name, account] : accounts_) {
    if (!account->exists) continue;
    QueueReport& report = reports.emplace_back(QueueReport{account->spec, account->used});
    if (account->parent == nullptr) report.spec.parent.clear();
    std::erase_if(report.used, [](const auto& entry) { return entry.second == 0; });
    report.gpu_hours = account->gpu_seconds / 3600;
    for (const std::string& resource : gpu_resources_) {
      report.gpus += amount_in(account->used, resource);
      report.share_gpus += deserved_of(*account, resource);
    }
  }
  return reports;
}

}  // namespace platoon
