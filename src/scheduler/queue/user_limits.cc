// What one user of a queue may not exceed.
#include <algorithm>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

template <class Change>
void change_tally(Queue& queue, const TrackedPod& pod, Change change) {
  if (queue.spec.user_limit.empty()) return;
  const auto entry = queue.users.try_emplace({pod.ns, pod.user_name()}).first;
  change(entry->second);
  if (entry->second.jobs.empty() && entry->second.demand.checksum() == 0) queue.users.erase(entry);
}

}  // namespace

void QueueTree::charge_user(const TrackedPod& pod, const Charges& charges, int sign) {
  for (Queue* queue = pod.charged_to; queue != nullptr; queue = queue->parent) {
    change_tally(*queue, pod, [&](Queue::UserTally& tally) {
      tally.used.add(charges, sign);
      tally.jobs[pod.job] += sign;
      if (tally.jobs[pod.job] == 0) tally.jobs.erase(pod.job);
    });
  }
}

// Jobs that the limit keeps out must not swell their queue's share, at the cost of the others'.
void QueueTree::demand_for_user(const TrackedPod& pod, const Charges& charges, int sign) {
  Queue& leaf = *pod.charged_to;
  change_tally(leaf, pod, [&](Queue::UserTally& tally) {
    const auto count_excess = [&](int direction) {
      for (const auto& [key, limit] : leaf.user_limits) {
        leaf.capped.add(
            key, direction * static_cast<__int128_t>(std::max(tally.demand[key] - limit, 0.0)));
      }
    };
    count_excess(-1);
    tally.demand.add(charges, sign);
    count_excess(1);
  });
}

std::optional<Diagnosis> QueueTree::why_not_for_user(const Group& group,
                                                     std::span<const Charge> need) const {
  if (group.ready.empty()) return std::nullopt;
  const TrackedPod& pod = *group.ready.front();
  for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent) {
    if (queue->spec.user_limit.empty()) continue;
    const Queue::UserTally none;
    const auto found = queue->users.find({pod.ns, pod.user_name()});
    const Queue::UserTally& tally = found == queue->users.end() ? none : found->second;
    const auto refuse = [&](std::string resource, double limit, double used, double needed) {
      return Diagnosis(WaitReason::kWaitingForQuota,
                       cause::QueueLimit{queue->spec.name, std::move(resource), limit, used, needed,
                                         pod.user_name()});
    };
    for (const auto& [key, limit] : queue->user_limits) {
      const auto wanted = static_cast<double>(amount_in(need, key));
      if (wanted == 0 || tally.used[key] + wanted <= limit) continue;
      return refuse((*keys_)[key].name, keys_->in_units(key, limit),
                    keys_->in_units(key, tally.used[key]), keys_->in_units(key, wanted));
    }
    const auto jobs = queue->spec.user_limit.find(QueueSpec::kJobs);
    if (jobs != queue->spec.user_limit.end() && std::ssize(tally.jobs) >= jobs->second &&
        !tally.jobs.contains(pod.job))
      return refuse(jobs->first, static_cast<double>(jobs->second),
                    static_cast<double>(tally.jobs.size()), 1);
  }
  return std::nullopt;
}

}  // namespace platoon
