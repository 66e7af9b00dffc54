#include "scheduler/index/index.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr size_t kMaxTrees = 32;
// A ranking costs about 64 bytes for each node that has room, and twice that with rules.
constexpr size_t kMostBytes = size_t{192} << 20;
// The next job is often like one of the last.
constexpr size_t kAlwaysKept = 16;
// Nothing tells whether a job that has started will have the same rules as a later one.
constexpr size_t kMostKeptWithRules = 64;

}  // namespace

Index::View Index::view(const NetworkPlugin* network, std::vector<std::string> keys) {
  if (trees_.size() > kMaxTrees) trees_.clear();
  const DomainTree& plain = *tree({network, {}});
  std::erase_if(keys, [&](const std::string& key) { return plain.level_of(key) >= 0; });
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return {tree({network, keys}), network, keys};
}

const std::shared_ptr<DomainTree>& Index::tree(const TreeKey& key) {
  std::shared_ptr<DomainTree>& tree = trees_[key];
  if (tree && tree->version() == cluster_->layout_version()) return tree;
  const auto& [network, extra_keys] = key;
  Levels levels;
  if (network != nullptr) {
    levels = network->levels([&](std::string_view label) { return cluster_->nodes_with(label); });
  }
  std::ranges::copy(extra_keys, std::back_inserter(levels.unordered_keys));
  if (!tree || tree->levels() != levels || !tree->follow(*cluster_))
    tree = std::make_shared<DomainTree>(*cluster_, std::move(levels), ++trees_made_);
  return tree;
}

Ranking& Index::find(const Evaluator& evaluator, const View& view, const Rules& rules) {
  const RankingKey key{evaluator.get(), {view.network, view.extra_keys}, rules};
  const auto [place, added] = places_.try_emplace(key);
  if (added) {
    Ranking made(*cluster_, resources_, evaluator, rules);
    if (!rules.empty() && !made.is_pinned()) made.start_from(ranking(evaluator, view));
    place->second = rankings_.emplace(rankings_.begin(), key, std::move(made));
  } else {
    rankings_.splice(rankings_.begin(), rankings_, place->second);
  }
  return place->second->second;
}

Ranking& Index::ranking(const Evaluator& evaluator, const View& view, const Rules& rules) {
  Ranking& found = find(evaluator, view, rules);
  found.open(*view.tree, Refinement::Pace::kGoOn);
  return found;
}

Ranking& Index::ranking(const Evaluator& evaluator, const View& view, Rules rules,
                        const NodeClass& only) {
  rules.constraints.push_back(class_rules_.get(only, *cluster_));
  return ranking(evaluator, view, rules);
}

void Index::trim() {
  resources_.trim();
  if (rankings_.size() < trim_at_) return;
  // A shape is held by its pods, and a constraint by the jobs that wait under it. Besides, each is
  // in its pool, a shape once in each of its rankings, and a constraint there and in both keys.
  absl::flat_hash_map<const void*, int64_t> other_uses;
  for (const auto& [key, ranking] : rankings_) {
    other_uses.try_emplace(&ranking.evaluator(), ranking.evaluator_uses() - 1).first->second -= 1;
    for (const auto& rule : ranking.rules().constraints)
      other_uses.try_emplace(rule.get(), rule.use_count() - 1).first->second -= 3;
  }
  const auto is_awaited = [&](const Constraints& rules) {
    const auto is_held = [&](const auto& rule) { return other_uses.at(rule.get()) > 0; };
    return !rules.empty() && std::ranges::all_of(rules, is_held);
  };
  size_t seen = 0;
  size_t with_rules = 0;
  size_t bytes = 0;
  for (auto entry = rankings_.begin(); entry != rankings_.end(); ++seen) {
    const Ranking& ranking = entry->second;
    with_rules += ranking.rules().empty() ? 0 : 1;
    const bool is_wanted = other_uses.at(&ranking.evaluator()) > 0 &&
                           (ranking.rules().empty() || with_rules <= kMostKeptWithRules ||
                            has_searches_ || is_awaited(ranking.rules().constraints));
    if (seen < kAlwaysKept || (is_wanted && bytes < (has_searches_ ? 2 : 1) * kMostBytes)) {
      bytes += ranking.bytes();
      ++entry;
    } else {
      places_.erase(entry->first);
      entry = rankings_.erase(entry);
    }
  }
  trim_at_ = rankings_.size() * 9 / 8 + kAlwaysKept;
}

}  // namespace platoon
