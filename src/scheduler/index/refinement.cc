#include "scheduler/index/refinement.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace platoon {

void Refinement::Scale::set(NodeId node, std::optional<int64_t> value) {
  const std::optional<int64_t> old = std::exchange(raw[node], value);
  if (old == value) return;
  if (value) ++counts[*value];
  if (!old) return;
  const auto entry = counts.find(*old);
  --entry->second;
  if (entry->second == 0) counts.erase(entry);
}

void Refinement::update(const Cluster& cluster, std::span<const NodeRating> plain,
                        std::vector<NodeId>& nodes) {
  const auto take_all = [&] {
    nodes.resize(plain.size());
    std::iota(nodes.begin(), nodes.end(), 0);
  };
  const bool surveys = std::ranges::any_of(
      rules_.preferences, [](const auto& preference) { return preference.rule->needs_survey(); });
  if (surveys || is_outdated()) take_all();
  epoch_ = rules_.epoch();
  rooms_.resize(plain.size());
  ratings_.resize(plain.size());

  for (const NodeId id : nodes) rooms_[id] = rules_.narrow(plain[id].room, cluster.state(id));
  if (score(cluster, nodes)) take_all();
  std::erase_if(nodes, [&](NodeId id) {
    const Rating rating = total(id, plain[id]);
    const bool is_unchanged = ratings_[id] == rating;
    ratings_[id] = rating;
    return is_unchanged;
  });
}

bool Refinement::score(const Cluster& cluster, std::span<const NodeId> nodes) {
  bool has_new_range = false;
  for (size_t i = 0; i < scales_.size(); ++i) {
    const Preference& rule = *rules_.preferences[i].rule;
    Scale& scale = scales_[i];
    if (rule.needs_survey()) {
      std::vector<const NodeState*> feasible;
      for (const NodeId id : nodes) {
        if (rooms_[id] > 0) feasible.push_back(&cluster.state(id));
      }
      rule.survey(feasible);
    }
    scale.raw.resize(rooms_.size());
    for (const NodeId id : nodes) {
      scale.set(id, rooms_[id] > 0 ? rule.raw_score(cluster.state(id)) : std::nullopt);
    }
    if (scale.counts.empty()) continue;
    const Preference::Range range{scale.counts.begin()->first, scale.counts.rbegin()->first};
    if (scale.range != range) has_new_range = true;
    scale.range = range;
  }
  return has_new_range;
}

Refinement::Rating Refinement::total(NodeId node, const NodeRating& plain) const {
  if (rooms_[node] == 0) return {};
  Rating rating{.score = plain.score, .room = rooms_[node]};
  for (size_t i = 0; i < scales_.size(); ++i) {
    const auto& [rule, weight] = rules_.preferences[i];
    const std::optional<int64_t> raw = scales_[i].raw[node];
    const int64_t points = raw ? weighted(rule->normalize(*raw, scales_[i].range), weight) : 0;
    rating.score += points;
    if (rule->is_stated()) rating.preference += points;
  }
  return rating;
}

}  // namespace platoon
