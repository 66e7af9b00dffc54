// What a queue may not exceed: its limits, its nodes, and what protected jobs may hold.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

// A limit that the pods of an attempt could reach.
struct Ceiling {
  const Queue* queue;
  std::string name;
  std::string model;
  QuotaKey key;
  bool is_for_protected;
  double limit;
  std::optional<Queue::UserKey> user;
  double request = 0;

  bool is_reached() const {
    if (user) {
      const auto tally = queue->users.find(*user);
      return (tally == queue->users.end() ? 0 : tally->second.used[key]) + request > limit;
    }
    return (is_for_protected ? queue->unevictable[key] : queue->counted_for_limit(key)) + request >
           limit;
  }
  auto operator<=>(const Ceiling&) const = default;
};

struct QueueRuleKey {
  const Queue* pooled;  // Set if it, or a queue above it, has a node selector.
  std::vector<Ceiling> ceilings;

  auto operator<=>(const QueueRuleKey&) const = default;
};

class QueueRule final : public Constraint {
 public:
  explicit QueueRule(QueueRuleKey key)
      : Constraint({.affects_peers = !key.ceilings.empty()}), key_(std::move(key)) {}

  Fit filter(const NodeState& node) const override {
    return excluder(node) == nullptr && reached(node) == nullptr ? Fit::yes() : Fit::no();
  }
  bool bars(const NodeState& node) const override { return excluder(node) != nullptr; }
  std::string rejection(const NodeState& node) const override {
    if (const Queue* queue = excluder(node))
      return "node(s) did not match the nodeSelector of the queue " + queue->spec.name;
    const Ceiling& ceiling = *reached(node);
    return fmt::format("node(s) would exceed the limit of {}{} of the queue {}", ceiling.name,
                       ceiling.is_for_protected ? " for protected jobs"
                       : ceiling.user           ? " for each user"
                                                : "",
                       ceiling.queue->spec.name);
  }
  uint64_t epoch() const override {
    uint64_t bits = 0;
    for (const Ceiling& ceiling : key_.ceilings) bits = 3 * bits + (ceiling.is_reached() ? 1 : 0);
    return bits;
  }

 private:
  const Queue* excluder(const NodeState& node) const {
    return key_.pooled == nullptr ? nullptr : key_.pooled->excluder_of(node.node());
  }

  const Ceiling* reached(const NodeState& node) const {
    for (const Ceiling& ceiling : key_.ceilings) {
      if ((ceiling.model.empty() || ceiling.model == node.node().gpu_model) && ceiling.is_reached())
        return &ceiling;
    }
    return nullptr;
  }

  QueueRuleKey key_;
};

// What a queue has taken out of reach: its guarantee, or more if protected jobs hold more.
double committed(const Queue& queue, QuotaKey key) {
  double held = queue.children.empty() ? queue.unevictable[key] : 0;
  for (const Queue* child : queue.children) held += committed(*child, key);
  return std::max(held, queue.guarantee[key]);
}

double uncommitted(const Queue& queue, QuotaKey key, double capacity) {
  if (queue.parent == nullptr) return capacity;
  double left = uncommitted(*queue.parent, key, capacity);
  for (const Queue* sibling : queue.parent->children) {
    if (sibling != &queue) left -= committed(*sibling, key);
  }
  return std::max(left, queue.guarantee[key]);
}

// What the pods count for under a key, if they all go where it applies.
double most_under(QuotaKeys& keys, QuotaKey key, std::span<const Pod* const> pods) {
  Charges charges;
  for (const Pod* pod : pods) keys.add(charges, *pod, keys[key].model);
  return static_cast<double>(amount_in(charges, key));
}

}  // namespace

struct QueueTree::Rules : RulePool<QueueRuleKey, QueueRule> {};

// Nothing if no guarantee is what keeps the job out. It then waits for nodes, not for quota.
std::optional<double> QueueTree::protected_limit(const Queue& queue, QuotaKey key,
                                                 double need) const {
  if (root_.guarantee[key] <= 0 || root_.unevictable[key] + need > capacity(key))
    return std::nullopt;
  return uncommitted(queue, key, capacity(key));
}

std::optional<Diagnosis> QueueTree::why_not(const Group& group,
                                            std::span<const Charge> need) const {
  if (std::optional<Diagnosis> capped = why_not_for_user(group, need)) return capped;
  for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent) {
    for (const auto& [key, limit] : queue->limits) {
      const auto wanted = static_cast<double>(amount_in(need, key));
      const double used = queue->counted_for_limit(key);
      if (wanted == 0 || used + wanted <= limit) continue;
      return Diagnosis(
          WaitReason::kWaitingForQuota,
          cause::QueueLimit{queue->spec.name, (*keys_)[key].name, keys_->in_units(key, limit),
                            keys_->in_units(key, used), keys_->in_units(key, wanted)});
    }
  }
  if (group.queue == nullptr || !group.is_protected()) return std::nullopt;
  const bool has_gpus = !keys_->gpus_in(need).empty();
  for (const auto& [key, amount] : need) {
    if (has_gpus && !(*keys_)[key].is_gpu) continue;
    const auto wanted = static_cast<double>(amount);
    const double used = group.queue->unevictable[key];
    const std::optional<double> limit = protected_limit(*group.queue, key, wanted);
    if (!limit || used + wanted <= *limit) continue;
    return Diagnosis(WaitReason::kWaitingForQuota,
                     cause::ProtectedLimit{group.queue->spec.name, (*keys_)[key].name,
                                           keys_->in_units(key, *limit), keys_->in_units(key, used),
                                           keys_->in_units(key, wanted)});
  }
  return std::nullopt;
}

bool QueueTree::limits_models(const Queue& queue) const {
  const auto names_model = [&](const Queue::Limit& limit) {
    return !(*keys_)[limit.key].model.empty();
  };
  return std::ranges::any_of(queue.limits, names_model) ||
         std::ranges::any_of(queue.user_limits, names_model) ||
         (queue.parent != nullptr && limits_models(*queue.parent));
}

std::optional<Diagnosis> QueueTree::why_not_on(const Group& group,
                                               const std::set<std::string_view>& models) const {
  const std::vector<const Pod*> pods = next_pods(group);
  std::optional<Diagnosis> first;
  double allowed_part = 0;  // Of the job, over all the models.
  for (const std::string_view model : models) {
    Charges need;
    for (const Pod* pod : pods) keys_->add(need, *pod, model);
    const std::optional<Diagnosis> refused = why_not(group, need);
    const auto* reached = refused ? refused->find<cause::QueueLimit>() : nullptr;
    if (reached == nullptr) return std::nullopt;
    const auto count = static_cast<double>(pods.size());
    allowed_part +=
        std::floor(std::max(reached->limit - reached->used, 0.0) / reached->needed * count) / count;
    if (!first) first = refused;
  }
  return allowed_part < 1 ? first : std::nullopt;
}

// why_not() covers a minimum. This stops the members beyond it, and steers by model and by pool.
Constraints QueueTree::constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  const Queue* own = pods.empty() ? nullptr : tracked(*pods[0]).charged_to;
  if (own == nullptr) return {};
  const Group* group = tracked(*pods[0]).group;
  const bool is_minimum = group != nullptr && std::ssize(pods) == group->admission.missing;
  const auto is_covered = [&](QuotaKey key) { return is_minimum && (*keys_)[key].model.empty(); };
  std::vector<Ceiling> near;
  for (const Queue* queue = own; queue != nullptr; queue = queue->parent) {
    for (const auto& [key, limit] : queue->limits) {
      if (!is_covered(key) && queue->counted_for_limit(key) + most_under(*keys_, key, pods) > limit)
        near.push_back({queue, (*keys_)[key].name, (*keys_)[key].model, key, false, limit});
    }
    for (const auto& [key, limit] : queue->user_limits) {
      if (is_covered(key)) continue;
      Ceiling ceiling{queue,
                      (*keys_)[key].name,
                      (*keys_)[key].model,
                      key,
                      false,
                      limit,
                      Queue::UserKey(pods[0]->ns, pods[0]->user_name()),
                      most_under(*keys_, key, pods)};
      if (ceiling.is_reached()) near.push_back(std::move(ceiling));
    }
  }
  for (QuotaKey key = 0; tracked(*pods[0]).is_protected && key < keys_->size(); ++key) {
    if (!(*keys_)[key].is_gpu || is_covered(key)) continue;
    const std::optional<double> limit = protected_limit(*own, key, 0);
    if (limit && own->unevictable[key] + most_under(*keys_, key, pods) > *limit)
      near.push_back({own, (*keys_)[key].name, (*keys_)[key].model, key, true, *limit});
  }
  const Queue* pooled = own->has_pool() ? own : nullptr;
  if (near.empty() && pooled == nullptr) return {};
  if (!rules_) rules_ = std::make_shared<Rules>();
  return for_each_pod<Constraints>(pods, [&](const Pod& pod) {
    QueueRuleKey rule{pooled, near};
    const Pod* const alone = &pod;
    for (Ceiling& ceiling : rule.ceilings)
      ceiling.request = most_under(*keys_, ceiling.key, {&alone, 1});
    std::erase_if(rule.ceilings, [](const Ceiling& ceiling) { return ceiling.request == 0; });
    return rule.ceilings.empty() && pooled == nullptr ? nullptr : rules_->get(rule);
  });
}

}  // namespace platoon
