#include "scheduler/index/index.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr size_t kMaxTrees = 32;
// Summed over all rankings. A node costs a ranking 64 bytes, so this is 256 MB.
constexpr size_t kMaxRankedNodes = 4'000'000;
constexpr size_t kMaxRankings = 1024;

}  // namespace

Index::View Index::view(const NetworkPlugin* network, std::vector<std::string> keys) {
  if (layout_version_ != cluster_->layout_version()) {
    layout_version_ = cluster_->layout_version();
    trees_.clear();
    // Otherwise each ranking would keep an outdated tree in memory.
    for (auto& [key, ranking] : rankings_) ranking.drop_tree();
  }
  if (trees_.size() > kMaxTrees) trees_.clear();

  const DomainTree& plain = *tree({network, {}});
  std::erase_if(keys, [&](const std::string& key) { return plain.level_of(key) >= 0; });
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return {tree({network, keys}), network, keys};
}

const std::shared_ptr<const DomainTree>& Index::tree(const TreeKey& key) {
  std::shared_ptr<const DomainTree>& tree = trees_[key];
  if (tree) return tree;
  const auto& [network, extra_keys] = key;
  Levels levels;
  if (network != nullptr) {
    levels = network->levels([&](std::string_view label) { return cluster_->nodes_with(label); });
  }
  std::ranges::copy(extra_keys, std::back_inserter(levels.unordered_keys));
  tree = std::make_shared<const DomainTree>(*cluster_, levels);
  return tree;
}

Ranking& Index::ranking(const std::shared_ptr<const ShapeEvaluator>& evaluator, const View& view,
                        const Rules& rules) {
  const RankingKey key{evaluator.get(), {view.network, view.extra_keys}, rules};
  const auto [place, added] = places_.try_emplace(key);
  if (added) {
    Ranking made =
        rules.empty() ? Ranking(*cluster_, evaluator) : Ranking(ranking(evaluator, view), rules);
    place->second = rankings_.emplace(rankings_.begin(), key, std::move(made));
  } else {
    rankings_.splice(rankings_.begin(), rankings_, place->second);
  }
  Ranking& ranking = place->second->second;
  ranking.update(view.tree);
  return ranking;
}

Ranking& Index::ranking(const std::shared_ptr<const ShapeEvaluator>& evaluator, const View& view,
                        Rules rules, const NodeClass& only) {
  rules.constraints.push_back(class_rules_.get(only, *cluster_));
  return ranking(evaluator, view, rules);
}

void Index::trim() {
  const size_t keep = std::min(kMaxRankings, 8 + kMaxRankedNodes / (cluster_->id_limit() + 1));
  while (rankings_.size() > keep) {
    places_.erase(rankings_.back().first);
    rankings_.pop_back();
  }
}

}  // namespace platoon
