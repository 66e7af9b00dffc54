// A guarantee by model, or that of a queue with a pool, can be met on some nodes only. A job that
// starts there is evicted later, or, if it is within its own guarantee, keeps the owner out.
#include <algorithm>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

// Where the guarantees that are not in use could be met.
struct Owed {
  std::set<std::string> own_models;
  std::set<std::string> others_models;
  std::vector<const Queue*> others_pools;

  auto operator<=>(const Owed&) const = default;
};

class SteeringRule final : public Preference {
 public:
  explicit SteeringRule(Owed owed) : owed_(std::move(owed)) {}

  std::optional<int64_t> raw_score(const NodeState& state) const override {
    const Node& node = state.node();
    if (owed_.own_models.contains(node.gpu_model)) return kMaxScore;
    const auto has_node = [&](const Queue* queue) { return queue->excluder_of(node) == nullptr; };
    const bool is_owed = owed_.others_models.contains(node.gpu_model) ||
                         std::ranges::any_of(owed_.others_pools, has_node);
    return is_owed ? 0 : kMaxScore / 2;
  }
  int normalize(int64_t raw, const Range& /*range*/) const override {
    return static_cast<int>(raw);
  }
  // It must not split a gang over racks or models.
  bool is_stated() const override { return false; }

 private:
  Owed owed_;
};

}  // namespace

struct QueueTree::Steering : RulePool<Owed, SteeringRule> {};

Preferences QueueTree::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  const Queue* own = pods.empty() ? nullptr : tracked(*pods[0]).charged_to;
  if (own == nullptr || confined_.empty()) return {};
  Charges need;
  for (const Pod* pod : pods) keys_->add(need, *pod, "");
  Owed owed;
  for (const QuotaKey key : keys_->gpus_in(need)) {
    for (const Queue* queue : confined_) {
      const bool is_own = own->is_under(queue);
      const auto is_unused = [&](QuotaKey of) { return queue->active[of] < queue->guarantee[of]; };
      for (const QuotaKey part : queue->guaranteed_parts) {
        const QuotaKeys::Key& name = (*keys_)[part];
        if (name.whole == key && !name.model.empty() && is_unused(part))
          (is_own ? owed.own_models : owed.others_models).insert(name.model);
      }
      if (!is_own && queue->has_pool() && is_unused(key)) owed.others_pools.push_back(queue);
    }
  }
  if (owed == Owed()) return {};
  if (!steering_) steering_ = std::make_shared<Steering>();
  return Preferences(pods.size(), steering_->get(owed));
}

}  // namespace platoon
