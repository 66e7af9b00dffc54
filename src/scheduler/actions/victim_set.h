#pragma once

// Which candidates the laws let a taker evict together, and how much harm that does.

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "scheduler/actions/victims.h"

namespace platoon {

// Less is better. It never falls when a victim is added.
struct Harm {
  bool is_outsized = false;
  bool cuts_guarantee = false;
  int tier = 0;
  int rank_in_tier = 0;   // The highest priority among the victims of that tier...
  int priority_rank = 0;  // ...and among all.
  double work = 0;

  void add_standing(Standings::Rank rank) {
    std::tie(tier, rank_in_tier) =
        std::max(std::pair(tier, rank_in_tier), std::pair(rank.tier, rank.priority));
    priority_rank = std::max(priority_rank, rank.priority);
  }
  void add_standing_of(const Candidate& victim) {
    add_standing({victim.tier, victim.priority_rank});
  }
  Harm at_least_with(const Candidate& victim) const {
    Harm more = *this;
    more.add_standing_of(victim);
    more.work += victim.work;
    return more;
  }
  auto operator<=>(const Harm&) const = default;
};

class VictimSet {
 public:
  // `need` is what the taker will use. `outsized_above()` is in thousandths of a GPU.
  VictimSet(const Context& context, const Group& taker, const Charges& need,
            std::function<double()> outsized_above, Obstacles& obstacles);

  const std::vector<const Candidate*>& victims() const { return victims_; }
  bool contains(const Candidate& candidate) const { return members_.contains(&candidate); }
  double gpus_of_others() const { return gpus_of_others_; }

  // Adds it if the set stays legal. The taker's rights can only grow by victims that are nearer to
  // it in the tree, so those must come first.
  bool try_add(const Candidate& candidate);
  void remove_last();
  // Asks law 3 again for each victim, since a job that is judged on GPUs takes its cpu along.
  bool is_lawful() const;
  // The harm of the set, from that of the set without its last victim.
  Harm harm_after(Harm before) const;

  // Counts these charges as used, or as gone, whatever the laws say.
  void assume(const Candidate& candidate, int sign);

 private:
  struct Losses {
    int spares = 0;
    absl::flat_hash_map<int, int> subgroups;  // By their parent.
    bool is_whole = false;
    QuotaTally of_spares;
  };

  QuotaTally& use_of(const Queue& queue);
  const QuotaTally& use_of(const Queue& queue) const;
  void count(const Candidate& candidate, int sign);
  bool keeps_gang(const Candidate& candidate);
  bool keeps_budgets(const Candidate& candidate);
  bool may_be_reclaimed(const Candidate& candidate);
  bool takes_only_surplus(const Candidate& victim) const;
  Right right_against(const Candidate& candidate) const;
  void put_back(const Candidate& victim, QuotaTally& use, int sign) const;
  bool could_go_last(const Candidate& victim, const Queue& queue);
  bool could_go_last(const Candidate& victim);
  bool have_order(const Candidate& newest);

  const Context& context_;
  const QueueTree& queues_;
  const Group& taker_;
  Charges need_;
  std::function<double()> outsized_above_;
  Obstacles& obstacles_;
  double own_gpus_ = 0;

  std::vector<const Candidate*> victims_;
  absl::flat_hash_set<const Candidate*> members_;
  std::map<const Queue*, QuotaTally> use_;  // With the taker, and without the victims.
  absl::flat_hash_map<const Group*, Losses> losses_;
  absl::flat_hash_map<const Budget*, int> allowed_;
  double gpus_of_others_ = 0;
};

// Law 5: how many times the GPUs that are needed a plan may take from other queues at once.
inline constexpr double kOutsizedFactor = 8;

// Whether a gang keeps its minimum without all of these spares of its own.
bool can_spare_all(std::span<const Candidate* const> spares);

using Candidates = std::vector<const Candidate*>;

// Among so many, every set can be tried.
inline constexpr size_t kFewCandidates = 24;

inline std::span<const TrackedPod* const> pods_of(const Candidate& one) {
  return {one.pods.data(), one.pods.size()};
}
Pods pods_of(const Candidates& victims);
Candidates dearest_first(Candidates victims);

// The order that try_add() needs.
inline bool is_nearer(const Candidate* a, const Candidate* b) {
  const auto depth = [](const Candidate* one) {
    return one->ancestor == nullptr ? 0 : one->ancestor->depth;
  };
  return depth(a) > depth(b);
}

}  // namespace platoon
