#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "scheduler/actions/victims.h"

namespace platoon {

// What a search for victims must achieve, wherever it looks.
struct VictimTerms {
  // By how much the taker would exceed a limit.
  struct Excess {
    const Queue* queue;
    QuotaKey key;
    double amount;

    double relief(const Candidate& candidate) const {
      const bool counts = candidate.queue != nullptr && candidate.queue->is_under(queue);
      return counts ? static_cast<double>(amount_in(candidate.charges, key)) : 0;
    }
    double left(std::span<const Candidate* const> victims) const {
      double rest = amount;
      for (const Candidate* victim : victims) rest -= relief(*victim);
      return rest;
    }
  };

  VictimTerms(const QueueTree& queues, const Clearing& taker);

  std::vector<Excess> excesses;
  std::set<std::string> models;  // Those that the taker's queues are guaranteed.
  Charges best_need;             // As if each of them were the one.
  bool needs_one_node = false;
  // Of the tree: the narrowest level that its rules require, and that of its clique, or else 0.
  int required_level = 0;
  int clique_level = 0;
};

}  // namespace platoon
