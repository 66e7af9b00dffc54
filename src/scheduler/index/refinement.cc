#include "scheduler/index/refinement.h"

#include <algorithm>
#include <utility>

namespace platoon {
namespace {

constexpr int64_t kQuickAnswer = 100;

}  // namespace

void Refinement::Scale::set(NodeId node, std::optional<int64_t> value, size_t limit) {
  const std::optional<int64_t> old = raw[node];
  if (old == value) return;
  raw.set(node, value, limit);
  if (value) ++counts[*value];
  if (!old) return;
  const auto entry = counts.find(*old);
  --entry->second;
  if (entry->second == 0) counts.erase(entry);
}

size_t Refinement::bytes() const {
  size_t sum = rooms_.bytes() + ratings_.bytes();
  for (const Scale& scale : scales_) sum += scale.raw.bytes();
  return sum;
}

bool Refinement::update(const Cluster& cluster, const Plain& plain, std::vector<NodeId>& nodes,
                        std::optional<Pace> pace) {
  const bool asks_all = is_outdated();
  if (asks_all) std::erase_if(nodes, [&](NodeId id) { return plain[id].room > 0; });
  const size_t changed = nodes.size();
  if (asks_all) {
    std::ranges::copy(plain.indexes(), std::back_inserter(nodes));
    unasked_.clear();
  } else if (pace) {
    std::ranges::copy(std::exchange(unasked_, {}), std::back_inserter(nodes));
  }
  epoch_ = rules_.epoch();

  Work& work = cluster.work();
  // Before a search, it leaves some of the allowance for using the nodes that it has found.
  const int64_t reserve = pace == Pace::kYield ? work.allowance() / 8 : 0;
  bool has_yielded = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeId id = nodes[i];
    const int room = plain[id].room;
    const bool is_put_off = room > 0 && (has_yielded || work.left() <= reserve);
    if (is_put_off) unasked_.push_back(id);
    const int64_t before = work.done();
    ask(cluster, id, is_put_off ? 0 : room);
    // The nodes that a search holds change in each slice, so asking them again is no progress.
    const bool is_progress = i >= changed || work.done() - before > kQuickAnswer;
    has_yielded = has_yielded || (pace == Pace::kYield && is_progress && work.keep(before));
  }
  const bool has_surveyed = survey(cluster);
  if (take_new_range() || has_surveyed)
    std::ranges::copy(rooms_.indexes(), std::back_inserter(nodes));
  work.add(std::ssize(nodes) / 2);
  std::erase_if(nodes, [&](NodeId id) {
    const Rating rating = total(id, plain[id]);
    if (ratings_[id] == rating) return true;
    ratings_.set(id, rating, cluster.id_limit());
    return false;
  });
  return !has_yielded || unasked_.empty();
}

void Refinement::ask(const Cluster& cluster, NodeId node, int plain_room) {
  if (plain_room == 0 && rooms_[node] == 0) return;
  Work& work = cluster.work();
  const NodeState& state = cluster.state(node);
  const int64_t doubts = work.doubts();
  int room = rules_.narrow(plain_room, state);
  if (room == 0 && work.doubts() != doubts) room = kInDoubt;
  doubted_ += (room == kInDoubt ? 1 : 0) - (rooms_[node] == kInDoubt ? 1 : 0);
  rooms_.set(node, room, cluster.id_limit());
  for (size_t i = 0; i < scales_.size(); ++i) {
    const Preference& rule = *rules_.preferences[i].rule;
    const bool is_scored = room > 0 && !rule.needs_survey();
    if (is_scored || room <= 0)
      scales_[i].set(node, is_scored ? rule.raw_score(state) : std::nullopt, cluster.id_limit());
  }
  work.add(std::ssize(rules_.constraints) + std::ssize(scales_));
}

// Scores all nodes anew for the preferences that need it, and returns whether there is any.
bool Refinement::survey(const Cluster& cluster) {
  std::optional<std::vector<const NodeState*>> feasible;
  for (size_t i = 0; i < scales_.size(); ++i) {
    const Preference& rule = *rules_.preferences[i].rule;
    if (!rule.needs_survey()) continue;
    if (!feasible) {
      feasible.emplace();
      for (const NodeId id : rooms_.indexes()) {
        if (rooms_[id] > 0) feasible->push_back(&cluster.state(id));
      }
    }
    rule.survey(*feasible);
    for (const NodeState* node : *feasible)
      scales_[i].set(node->id(), rule.raw_score(*node), cluster.id_limit());
    cluster.work().add(2 * std::ssize(*feasible));
  }
  return feasible.has_value();
}

bool Refinement::take_new_range() {
  bool has_new_range = false;
  for (Scale& scale : scales_) {
    if (scale.counts.empty()) continue;
    const Preference::Range range{scale.counts.begin()->first, scale.counts.rbegin()->first};
    if (scale.range != range) has_new_range = true;
    scale.range = range;
  }
  return has_new_range;
}

Refinement::Rating Refinement::total(NodeId node, const NodeRating& plain) const {
  if (rooms_[node] <= 0) return {};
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
