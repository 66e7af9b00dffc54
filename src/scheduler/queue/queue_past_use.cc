// What each queue has borrowed in the past, and what that does to its weight.
#include <algorithm>
#include <cmath>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

// A queue that has had its whole due more than a sibling has a quarter of its weight left.
constexpr double kHalvingsPerDue = 2;
constexpr double kMostHalvings = 4;
// Shares move in steps, so that a little past use leaves them as they are.
constexpr double kStepsPerHalving = 4;

double kept_after(Duration passed, Duration half_life) {
  return std::exp2(-std::chrono::duration<double>(std::max(passed, Duration::zero())) / half_life);
}

// A parent's direct child has its name, and is told from it by a slash.
std::string stored_name(const Queue& queue) {
  return queue.spec.name + (queue.parent->direct == &queue ? "/" : "");
}

bool competes(const Queue& queue) { return queue.spec.weight > 0 && queue.demand.checksum() != 0; }

}  // namespace

// GPUs of all kinds count alike. Only a cluster without any goes by cpu.
template <class Amount>
double QueueTree::part_of_cluster(Amount amount) const {
  double part = 0;
  double whole = 0;
  for (const QuotaKey key : keys_->whole_gpus()) {
    part += amount(key);
    whole += capacity(key);
  }
  if (whole > 0) return std::min(part / whole, 1.0);
  const QuotaKey cpu = keys_->key_of(kCpu);
  return std::min(amount(cpu) / std::max(capacity(cpu), 1.0), 1.0);
}

void QueueTree::age_past_use(Duration passed) {
  const double kept = kept_after(passed, policy_.half_life);
  for (Queue* queue : all_) {
    queue->past_use = queue->past_use * kept + queue->last_share * (1 - kept);
    queue->gpu_seconds += queue->last_gpus * std::chrono::duration<double>(passed).count();
  }
}

void QueueTree::take_stock() {
  for (Queue* queue : all_) {
    queue->last_share =
        part_of_cluster([&](QuotaKey key) { return borrowed(*queue, key, queue->used); });
    queue->last_gpus = 0;
    for (const QuotaKey key : keys_->whole_gpus())
      queue->last_gpus += keys_->in_units(key, queue->used[key]);
  }
}

void QueueTree::weigh_children(const Queue& parent) {
  double weights = 0;
  double all_past = 0;
  double least = HUGE_VAL;
  for (const Queue* child : parent.children) {
    all_past += child->past_use;
    if (!competes(*child)) continue;
    weights += child->spec.weight;
    least = std::min(least, child->past_use / child->spec.weight);
  }
  const auto share = [&](QuotaKey key) { return plain_share(parent, key); };
  const double size =
      parent.parent == nullptr || all_past == 0 ? 1 : std::max(part_of_cluster(share), all_past);
  for (Queue* child : parent.children) {
    const double dues =
        competes(*child) ? (child->past_use / child->spec.weight - least) * weights / size : 0;
    const double halvings = std::min(kHalvingsPerDue * dues, kMostHalvings);
    const double stepped = std::exp2(-std::floor(halvings * kStepsPerHalving) / kStepsPerHalving);
    if (halvings != child->halvings) ++epoch_;
    if (stepped != child->weight_scale) is_shared_.clear();
    child->halvings = halvings;
    child->weight_scale = stepped;
    is_weighed_ = is_weighed_ || stepped < 1;
    if (!child->children.empty()) weigh_children(*child);
  }
}

// With half of the job counted, a queue of long jobs is as often ahead as behind.
double QueueTree::past_use_with(const Queue& queue, std::span<const Charge> need,
                                Duration runtime) const {
  const double part =
      part_of_cluster([&](QuotaKey key) { return static_cast<double>(amount_in(need, key)); });
  const double coming = part * (1 - kept_after(runtime, policy_.half_life));
  return (queue.past_use + coming / 2) / (queue.spec.weight + 1e-3);
}

bool QueueTree::is_owed_before(const Group& group, const Group& other) const {
  if (group.queue == nullptr || other.queue == nullptr || group.queue == other.queue) return false;
  const Queue* parent = group.queue->common_ancestor(*other.queue);
  const auto side_of = [&](const Queue* queue) {
    while (queue->parent != parent) queue = queue->parent;
    return queue;
  };
  const Queue& own = *side_of(group.queue);
  const Queue& rival = *side_of(other.queue);
  const auto exceeds_share = [&](const Queue& queue, const Group& job, auto amount) {
    return std::ranges::any_of(judged_keys(job.need), [&](QuotaKey key) {
      return !is_at_most(amount(key), std::max(plain_share(queue, key), queue.guarantee[key]));
    });
  };
  const auto is_oversized = [&](const Queue& queue, const Group& job) {
    return exceeds_share(
        queue, job, [&](QuotaKey key) { return static_cast<double>(amount_in(job.need, key)); });
  };
  const bool is_own_oversized = is_oversized(own, group);
  const bool is_rival_oversized = is_oversized(rival, other);
  if (own.spec.priority != rival.spec.priority || (!is_own_oversized && !is_rival_oversized) ||
      right_of(other, group.queue) == Right::kGuarantee)
    return false;
  if (is_own_oversized && is_rival_oversized) {
    return past_use_with(own, group.need, run_times_->usual(group)) <
           past_use_with(rival, other.need, run_times_->usual(other));
  }
  // A queue that wants little would keep a gang out for ever, and gain nothing by it.
  return own.weight_scale > rival.weight_scale &&
         exceeds_share(own, group, [&](QuotaKey key) { return own.demand[key]; });
}

std::map<std::string, QueueTree::History> QueueTree::history() const {
  std::map<std::string, History> all;
  for (const Queue* queue : all_) all[stored_name(*queue)] = {queue->past_use, queue->gpu_seconds};
  return all;
}

void QueueTree::restore(const std::map<std::string, History>& history, Time as_of) {
  ++epoch_;
  const double kept = kept_after(now_.value_or(as_of) - as_of, policy_.half_life);
  for (Queue* queue : all_) {
    const auto found = history.find(stored_name(*queue));
    queue->past_use = found == history.end() ? 0 : std::min(found->second.past_use * kept, 1.0);
    if (found == history.end()) continue;
    queue->gpu_seconds += found->second.gpu_seconds;
  }
}

}  // namespace platoon
