#include "plugins/interpod/spreading.h"

#include <algorithm>
#include <utility>

namespace platoon {

int Spreading::least(int min_domains) const {
  const State& state = sync();
  return state.counted_domains < std::max(min_domains, 1) ? 0
                                                          : state.domains_by_pods.begin()->first;
}

Spreading::Entry Spreading::read(const Node& node) const {
  const auto value = node.labels.find(scope_.key);
  if (!value) return {};
  const auto [number, added] = state_.numbers.try_emplace(std::string(*value));
  if (added) {
    if (state_.free_numbers.empty())
      state_.free_numbers.push_back(static_cast<int>(state_.domains.size()));
    number->second = state_.free_numbers.back();
    state_.free_numbers.pop_back();
    state_.domains.resize(std::max<size_t>(state_.domains.size(), number->second + 1));
    state_.domains[number->second].name = *value;
  }
  const bool has_all = std::ranges::all_of(
      scope_.all_keys, [&](const auto& key) { return node.labels.contains(key); });
  return {
      .domain = number->second,
      .has_all_keys = has_all,
      .counts =
          has_all && node.labels.contains_all(scope_.node_selector) &&
          (!scope_.node_affinity || scope_.node_affinity->matches(node.name, node.labels)) &&
          (!scope_.tolerations || first_untolerated(*scope_.tolerations, node.taints) == nullptr)};
}

void Spreading::free_if_empty(int number) const {
  if (number < 0 || state_.domains[number].nodes > 0) return;
  state_.numbers.erase(state_.domains[number].name);
  state_.free_numbers.push_back(number);
}

void Spreading::add(const Entry& entry, int sign) const {
  if (entry.domain < 0) return;
  Domain& domain = state_.domains[entry.domain];
  const auto list = [&](int times) {
    if (domain.counted_nodes == 0) return;
    state_.counted_domains += times;
    state_.fingerprint += times * std::hash<std::string>()(std::to_string(entry.domain) + ' ' +
                                                           std::to_string(domain.pods));
    state_.domains_by_pods[domain.pods] += times;
    if (state_.domains_by_pods[domain.pods] == 0) state_.domains_by_pods.erase(domain.pods);
  };
  if (std::max(domain.nodes, domain.nodes + sign) > 1) ++state_.changes;
  domain.nodes += sign;
  if (!entry.counts) return;
  list(-1);
  domain.counted_nodes += sign;
  domain.pods += sign * entry.pods;
  list(1);
}

const Spreading::State& Spreading::sync() const {
  if (state_.version == cluster_.version()) return state_;
  state_.nodes.resize(cluster_.id_limit());
  cluster_.for_each_change(state_.version, [&](NodeId id, bool object_changed) {
    const NodeState& node = cluster_.state(id);
    Entry entry = object_changed ? read(node.node()) : state_.nodes[id];
    entry.pods = entry.counts ? scope_.pods->count(node) : 0;
    if (entry == state_.nodes[id]) return;
    const Entry old = std::exchange(state_.nodes[id], entry);
    add(old, -1);
    add(entry, 1);
    free_if_empty(old.domain);
  });
  state_.version = cluster_.version();
  return state_;
}

}  // namespace platoon
