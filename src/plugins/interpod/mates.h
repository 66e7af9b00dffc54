#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "plugins/interpod/census.h"

namespace platoon {

using Tallies = std::vector<std::shared_ptr<const Tally>>;

// Which of the pods of one attempt a tally would count.
class Mates {
 public:
  Mates(std::span<const Pod* const> pods, const Census& census) : pods_(pods), census_(census) {}

  // Empty for a pod on its own, which has no mates.
  const std::vector<size_t>& counted_by(const Tally& tally) {
    const auto [entry, added] = counted_.try_emplace(&tally);
    for (size_t i = 0; added && pods_.size() > 1 && i < pods_.size(); ++i) {
      if (census_.matches(tally.query(), *pods_[i])) entry->second.push_back(i);
    }
    return entry->second;
  }

  // For each pod, those of `tallies` that count it. Pods that differ in this cannot swap seats.
  std::vector<Tallies> counters(const std::vector<Tallies>& tallies) {
    std::vector<Tallies> result(pods_.size());
    std::set<const Tally*> seen;
    for (const Tallies& some : tallies) {
      for (const auto& tally : some) {
        if (!seen.insert(tally.get()).second) continue;
        for (const size_t i : counted_by(*tally)) result[i].push_back(tally);
      }
    }
    return result;
  }

 private:
  std::span<const Pod* const> pods_;
  const Census& census_;
  std::map<const Tally*, std::vector<size_t>> counted_;
};

}  // namespace platoon
