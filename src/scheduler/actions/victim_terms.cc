#include "scheduler/actions/victim_terms.h"

namespace platoon {
namespace {

// One value under two parents makes two domains, which pod affinity takes for one.
bool has_unique_values(const Cluster& cluster, const DomainTree& tree, int level) {
  absl::flat_hash_set<std::string_view> values;
  for (DomainId id = 0; id < tree.size(); ++id) {
    if (tree[id].level != level) continue;
    const Node& node = cluster.state(tree[tree[id].end - 1].node).node();
    if (!values.insert(node.labels.find(tree.key_of(level)).value_or("")).second) return false;
  }
  return true;
}

// The narrowest level in which the members' affinity to each other keeps them.
int level_by_affinity(const Clearing& taker, const DomainTree& tree) {
  const Constraints& rules = taker.roles()[0].ranking->rules().constraints;
  const auto has_them = [&](const Role& role) {
    return role.ranking->rules().constraints == rules;
  };
  if (rules.empty() || !std::ranges::all_of(taker.roles(), has_them)) return 0;
  int narrowest = 0;
  for (const auto& rule : rules) {
    for (const std::string& key : rule->confining_keys()) {
      const int level = tree.level_of(key);
      if (level > narrowest && has_unique_values(taker.cluster(), tree, level)) narrowest = level;
    }
  }
  return narrowest;
}

}  // namespace

VictimTerms::VictimTerms(const QueueTree& queues, const Clearing& taker) : best_need(taker.need()) {
  const Group& group = taker.group();
  const QuotaKeys& keys = queues.keys();
  const Charges need = best_need;
  for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent) {
    for (const auto& [key, limit] : queue->limits) {
      const auto needed = static_cast<double>(amount_in(need, key));
      const double excess = queue->counted_for_limit(key) + needed - limit;
      if (needed > 0 && excess > 0) excesses.push_back({queue, key, excess});
    }
    for (const QuotaKey part : queue->guaranteed_parts) {
      if (queue->parent == nullptr || keys[part].model.empty()) continue;
      models.insert(keys[part].model);
      if (amount_in(best_need, part) == 0)
        best_need.push_back({part, amount_in(taker.need(keys[part].model), part)});
    }
  }
  const GangSpec& whole = group.admission.whole;
  // Other subgroups than the smallest may make up a minimum.
  needs_one_node = taker.count() == 1 && (group.admission.missing == 0 || group.ready.size() == 1 ||
                                          !whole.has_subgroups());
  const DomainTree& tree = taker.attempt().layout().tree();
  required_level = std::max(taker.attempt().required_level(), level_by_affinity(taker, tree));
  if (!whole.clique_key.empty() && taker.attempt().cohorts().binds(whole.clique_key))
    clique_level = tree.level_of(whole.clique_key);
}

}  // namespace platoon
