#include "scheduler/actions/standings.h"

#include <algorithm>

namespace platoon {
namespace {

// From the top queue down.
using Standing = std::vector<std::pair<int32_t, double>>;

Standing standing_of(const QueueTree& queues, const Queue& queue, const Queue& taker) {
  Standing standing;
  for (const Queue* level = &queue; !taker.is_under(level); level = level->parent)
    standing.insert(standing.begin(), {level->spec.priority, -queues.surplus(*level)});
  return standing;
}

const Queue* ladder_of(const Standings::Job& job) {
  return job.ground == Ground::kOutranked ? nullptr : job.queue;
}

}  // namespace

void Standings::add(const Job& job) {
  if (job.ground >= Ground::kBorrowed) ladders_[ladder_of(job)].seen.insert(job.priority);
}

void Standings::settle(const QueueTree& queues, const Queue* taker) {
  std::vector<std::pair<Standing, Ladder*>> others;
  for (auto& [queue, ladder] : ladders_) {
    ladder.priorities.assign(ladder.seen.begin(), ladder.seen.end());
    ladder.tier = static_cast<int>(ladders_.size());
    if (queue != nullptr) others.emplace_back(standing_of(queues, *queue, *taker), &ladder);
  }
  std::ranges::sort(others);
  for (size_t i = 0; i < others.size(); ++i) {
    const bool is_level = i > 0 && others[i].first == others[i - 1].first;
    others[i].second->tier = is_level ? others[i - 1].second->tier : static_cast<int>(i) + 1;
  }
}

Standings::Rank Standings::rank_of(const Job& job) const {
  if (job.ground < Ground::kBorrowed) return {};
  const auto found = ladders_.find(ladder_of(job));
  if (found == ladders_.end()) return {static_cast<int>(ladders_.size()) + 1};
  const std::vector<int32_t>& ladder = found->second.priorities;
  return {found->second.tier,
          static_cast<int>(std::ranges::lower_bound(ladder, job.priority) - ladder.begin())};
}

}  // namespace platoon
