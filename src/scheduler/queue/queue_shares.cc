// What each queue is owed, and which goes first.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

template <class Wants>
double demand_of(const Queue& queue, QuotaKey key, Wants wants) {
  double demand = queue.children.empty() ? wants(queue) : 0;
  for (const Queue* child : queue.children) demand += demand_of(*child, key, wants);
  for (const Queue::Limit& limit : queue.limits) {
    if (limit.key == key) demand = std::min(demand, limit.amount);
  }
  return demand;
}

struct Claimant {
  const Queue* queue;
  double weight;
  double wanted;
  double given;
};

// Divides `rest` by weight, up to what each wants, and returns what is left.
double fill_by_weight(std::span<Claimant> claimants, double rest) {
  std::ranges::stable_sort(claimants, {}, [](const Claimant& claimant) {
    return claimant.weight > 0 ? (claimant.wanted - claimant.given) / claimant.weight : 0;
  });
  double weights = 0;
  for (const Claimant& claimant : claimants) weights += claimant.weight;
  for (Claimant& claimant : claimants) {
    const double weight = claimant.weight;
    if (weight <= 0) continue;
    const double more =
        std::min(claimant.wanted - claimant.given, rest * weight / std::max(weights, weight));
    claimant.given += more;
    rest -= more;
    weights -= weight;
  }
  return rest;
}

}  // namespace

template <class Wants, class Give>
void QueueTree::share_out(const Queue& parent, QuotaKey key, double total, bool is_scaled,
                          Wants wants, Give give) const {
  give(parent, total);
  std::vector<Claimant> claimants;
  double guaranteed = 0;
  for (const Queue* child : parent.children) {
    const double wanted = demand_of(*child, key, wants);
    claimants.push_back({child, child->spec.weight * (is_scaled ? child->weight_scale : 1), wanted,
                         std::min(wanted, child->guarantee[key])});
    guaranteed += claimants.back().given;
  }
  // Guarantees that the cluster cannot meet all shrink alike.
  if (guaranteed > total) {
    for (Claimant& claimant : claimants) claimant.given *= total / guaranteed;
  }
  const auto priority = [](const Claimant& claimant) { return claimant.queue->spec.priority; };
  std::ranges::stable_sort(claimants, std::greater(), priority);
  double rest = std::max(total - guaranteed, 0.0);
  for (auto first = claimants.begin(); first != claimants.end();) {
    const auto last = std::find_if(first, claimants.end(), [&](const Claimant& claimant) {
      return priority(claimant) != priority(*first);
    });
    rest = fill_by_weight({first, last}, rest);
    first = last;
  }
  for (const Claimant& claimant : claimants)
    share_out(*claimant.queue, key, claimant.given, is_scaled, wants, give);
}

double QueueTree::share(const Queue& queue, QuotaKey key, bool is_scaled) const {
  const size_t kind = is_scaled ? 1 : 0;
  const size_t slot = size_t{2} * key + kind;
  if (slot >= is_shared_.size()) is_shared_.resize(slot + 1);
  if (!is_shared_[slot]) {
    is_shared_[slot] = true;
    cluster_->work().add(4 * std::ssize(all_));
    share_out(
        root_, key, capacity(key), is_scaled,
        [&](const Queue& leaf) { return leaf.demand[key] - leaf.capped[key]; },
        [&](const Queue& given_to, double amount) {
          std::vector<double>& shares = given_to.shares[kind];
          if (key >= shares.size()) shares.resize(key + 1);
          shares[key] = amount;
        });
  }
  return key < queue.shares[kind].size() ? queue.shares[kind][key] : 0;
}

bool QueueTree::is_unused_implicit(const Queue& leaf) const {
  return (&leaf == implicit_default_ || &leaf == leaf.parent->direct) &&
         leaf.demand.checksum() == 0;
}

// The leaves that nobody has defined count only while they are in use, and for their own share.
absl::flat_hash_map<const Queue*, double> QueueTree::nominal_shares(QuotaKey key,
                                                                    const Queue* asker) const {
  absl::flat_hash_map<const Queue*, double> shares;
  share_out(
      root_, key, capacity(key), false,
      [&](const Queue& leaf) {
        return &leaf != asker && is_unused_implicit(leaf) ? 0 : capacity(key);
      },
      [&](const Queue& given_to, double amount) { shares[&given_to] = amount; });
  return shares;
}

double QueueTree::beside_guarantees(const Queue& queue, QuotaKey key) const {
  if (queue.parent == nullptr) return capacity(key);
  double left = beside_guarantees(*queue.parent, key);
  for (const Queue* sibling : queue.parent->children) {
    if (sibling != &queue) left -= std::min(sibling->demand[key], sibling->guarantee[key]);
  }
  return std::max(left, queue.guarantee[key]);
}

double QueueTree::borrowed(const Queue& queue, QuotaKey key, const QuotaTally& use) const {
  double covered = queue.guarantee[key];
  for (const QuotaKey part : queue.guaranteed_parts) {
    if ((*keys_)[part].whole == key) covered -= std::max(queue.guarantee[part] - use[part], 0.0);
  }
  return std::max(use[key] - covered, 0.0);
}

Right QueueTree::right_of(const Queue& queue, std::span<const QuotaKey> keys, const QuotaTally& use,
                          std::span<const Charge> need) const {
  const auto is_covered = [&](QuotaKey key) {
    const double after = borrowed(queue, key, use);
    if (after == 0 || queue.guaranteed_parts.empty() || amount_in(need, key) == 0)
      return after == 0;
    QuotaTally before = use;
    before.add(need, -1);
    return after <= borrowed(queue, key, before);
  };
  if (std::ranges::all_of(keys, is_covered)) return Right::kGuarantee;
  const bool is_within_share = std::ranges::all_of(keys, [&](QuotaKey key) {
    return is_covered(key) || is_at_most(use[key], claimable_share(queue, key));
  });
  return is_within_share ? Right::kFairShare : Right::kNone;
}

Right QueueTree::right_of(const Group& group, const Queue* against) const {
  Right best = Right::kNone;
  for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent) {
    QuotaTally use = queue->active;
    use.add(group.need);
    // Its nodes are not known yet, so any model may be the one.
    for (const QuotaKey part : queue->guaranteed_parts) {
      if (!(*keys_)[part].model.empty()) use.add(part, amount_in(group.need, (*keys_)[part].whole));
    }
    best = std::max(best, right_of(*queue, judged_keys(group.need), use, group.need));
    if (against == nullptr || against->is_under(queue->parent)) break;
  }
  return best;
}

Right QueueTree::right_of(const TrackedPod& pod, const Queue& against) const {
  const Charges own = keys_->charges_of(pod, cluster_->state(pod.node).node().gpu_model);
  Right best = Right::kNone;
  for (const Queue* queue = pod.charged_to; !against.is_under(queue); queue = queue->parent)
    best = std::max(best, right_of(*queue, judged_keys(own), queue->active, own));
  return best;
}

std::vector<QuotaKey> QueueTree::judged_keys(std::span<const Charge> charges) const {
  std::vector<QuotaKey> keys = keys_->gpus_in(charges);
  if (!keys.empty()) return keys;
  for (const std::string_view name : {kCpu, kMemory}) {
    const QuotaKey key = keys_->key_of(name);
    if (amount_in(charges, key) > 0) keys.push_back(key);
  }
  if (keys.empty()) keys.push_back(keys_->key_of(kPods));
  return keys;
}

// The GPU resources that it wants, or else cpu and memory.
absl::InlinedVector<QuotaKey, 2> QueueTree::contested_keys(const Queue& queue) const {
  absl::InlinedVector<QuotaKey, 2> keys;
  for (const QuotaKey key : keys_->whole_gpus()) {
    if (queue.demand[key] > 0 || queue.used[key] > 0) keys.push_back(key);
  }
  if (!keys.empty()) return keys;
  keys = {keys_->key_of(kCpu)};
  if (queue.demand[keys_->key_of(kMemory)] > 0) keys.push_back(keys_->key_of(kMemory));
  return keys;
}

bool QueueTree::has_borrowers(const Queue& taker) const {
  return std::ranges::any_of(leaves_, [&](const Queue* leaf) {
    for (QuotaKey key = 0; leaf != &taker && key < keys_->size(); ++key) {
      if (keys_->is_whole(key) && borrowed(*leaf, key, leaf->active) > 0) return true;
    }
    return false;
  });
}

double QueueTree::surplus(const Queue& queue) const {
  double most = -HUGE_VAL;
  for (const QuotaKey key : contested_keys(queue)) {
    const double above = queue.active[key] - fair_share(queue, key);
    most = std::max(most, std::round(above / std::max(capacity(key), 1.0) * 1e9) / 1e9);
  }
  return most;
}

// Jobs that keep their queues within their guarantees go first, by how much of it those have. The
// others follow by priority, and then by what they have borrowed for their weight. So free room
// fills the shares, and a borrower does not start in room that is about to be reclaimed.
Queue::Turn QueueTree::turn_of(const Queue& queue, const Group& group) const {
  const Charges& need = group.need;
  std::optional<double> filled;
  double above = 0;
  for (const QuotaKey key : contested_keys(queue)) {
    const double guarantee = queue.guarantee[key];
    const double use = queue.active[key];
    if (use < guarantee && use + static_cast<double>(amount_in(need, key)) <= guarantee)
      filled = std::max(filled.value_or(0), use / guarantee);
    above = std::max(above, (use - guarantee) / std::max(capacity(key), 1.0));
  }
  const double past = past_use_with(queue, need, run_times_->usual(group));
  if (filled) return {0, 0, *filled, past};
  const double weight = queue.spec.weight * std::exp2(-queue.halvings);
  return {weight > 0 ? 1 : 2, -int64_t{queue.spec.priority}, weight > 0 ? above / weight : above,
          past};
}

}  // namespace platoon
