#include "scheduler/actions/victim_set.h"

#include <algorithm>

namespace platoon {
namespace {

// Whether `holds` does for each queue from the candidate's up to, but without, the common ancestor.
template <class Holds>
bool at_each_level(const Candidate& candidate, Holds holds) {
  for (const Queue* queue = candidate.queue; queue != candidate.ancestor; queue = queue->parent) {
    if (!holds(*queue)) return false;
  }
  return true;
}

}  // namespace

bool can_spare_all(std::span<const Candidate* const> spares) {
  int64_t pods = 0;
  absl::flat_hash_map<int, int> siblings;
  return std::ranges::all_of(spares, [&](const Candidate* one) {
    pods += std::ssize(one->pods);
    return pods <= one->most_spares &&
           (one->subgroup == nullptr || ++siblings[one->subgroup->parent] <= one->subgroup->most);
  });
}

Pods pods_of(const Candidates& victims) {
  Pods pods;
  for (const Candidate* victim : victims)
    pods.insert(pods.end(), victim->pods.begin(), victim->pods.end());
  return pods;
}

Candidates dearest_first(Candidates victims) {
  std::ranges::sort(victims, std::greater(), [](const Candidate* one) {
    return std::tuple(one->tier, one->priority_rank, one->work, one);
  });
  return victims;
}

VictimSet::VictimSet(const Context& context, const Group& taker, const Charges& need,
                     std::function<double()> outsized_above, Obstacles& obstacles)
    : context_(context),
      queues_(context.queues),
      taker_(taker),
      need_(need),
      outsized_above_(std::move(outsized_above)),
      obstacles_(obstacles) {
  for (const Queue* queue = taker.queue; queue != nullptr; queue = queue->parent)
    use_of(*queue).add(need);
  for (const QuotaKey key : queues_.keys().gpus_in(need))
    own_gpus_ += static_cast<double>(amount_in(need, key));
}

QuotaTally& VictimSet::use_of(const Queue& queue) {
  return use_.try_emplace(&queue, queue.active).first->second;
}

const QuotaTally& VictimSet::use_of(const Queue& queue) const {
  const auto found = use_.find(&queue);
  return found == use_.end() ? queue.active : found->second;
}

// Guests and overdue jobs of other queues need no ground in their queues' use, so they go last.
void VictimSet::assume(const Candidate& candidate, int sign) {
  const Queue* first = candidate.ground == Ground::kBorrowed ? candidate.queue : candidate.ancestor;
  for (const Queue* queue = first; queue != nullptr; queue = queue->parent)
    use_of(*queue).add(candidate.charges, sign);
}

void VictimSet::count(const Candidate& candidate, int sign) {
  assume(candidate, -sign);
  for (const Budget* budget : candidate.budgets)
    allowed_.try_emplace(budget, context_.state.budgets.allowed(*budget)).first->second -= sign;
  if (candidate.is_of_other_queue() && candidate.ground != Ground::kGuest)
    gpus_of_others_ += sign * candidate.gpus;
  if (candidate.gang == nullptr) return;
  Losses& losses = losses_[candidate.gang];
  if (candidate.is_spare) {
    losses.spares += sign * static_cast<int>(candidate.pods.size());
    if (candidate.subgroup != nullptr) losses.subgroups[candidate.subgroup->parent] += sign;
    if (candidate.ground == Ground::kBorrowed) losses.of_spares.add(candidate.charges, sign);
  } else {
    losses.is_whole = sign > 0;
  }
}

bool VictimSet::try_add(const Candidate& candidate) {
  if (contains(candidate) || !keeps_gang(candidate)) return false;
  count(candidate, 1);
  victims_.push_back(&candidate);
  members_.insert(&candidate);
  if (keeps_budgets(candidate) &&
      (candidate.ground != Ground::kBorrowed || may_be_reclaimed(candidate)))
    return true;
  remove_last();
  return false;
}

void VictimSet::remove_last() {
  count(*victims_.back(), -1);
  members_.erase(victims_.back());
  victims_.pop_back();
}

// A gang goes whole, or stays at its minimum.
bool VictimSet::keeps_gang(const Candidate& candidate) {
  if (candidate.gang == nullptr) return true;
  Losses& losses = losses_[candidate.gang];
  const GangProgress::SpareSubgroup* subgroup = candidate.subgroup;
  if (subgroup != nullptr && losses.subgroups[subgroup->parent] >= subgroup->most) return false;
  return !losses.is_whole &&
         (candidate.is_spare ? losses.spares + std::ssize(candidate.pods) <= candidate.most_spares
                             : losses.spares == 0);
}

bool VictimSet::keeps_budgets(const Candidate& candidate) {
  for (const Budget* budget : candidate.budgets) {
    if (allowed_.at(budget) >= 0) continue;
    obstacles_.budgets.insert(budget->key);
    return false;
  }
  return true;
}

// Laws 2 and 3.
bool VictimSet::may_be_reclaimed(const Candidate& candidate) {
  const Right right = right_against(candidate);
  (right == Right::kNone ? obstacles_.is_over_share : obstacles_.has_right) = true;
  if (right == Right::kNone) return false;
  if ((right != Right::kGuarantee && !takes_only_surplus(candidate)) ||
      !(could_go_last(candidate) || have_order(candidate))) {
    obstacles_.owed.insert(candidate.queue->spec.name);
    return false;
  }
  if (right == Right::kGuarantee || candidate.surplus_from <= context_.state.now) return true;
  obstacles_.note_old(*candidate.pods[0], candidate.surplus_from);
  return false;
}

// What is guaranteed by model is no surplus either, or the queue would take it back.
bool VictimSet::takes_only_surplus(const Candidate& victim) const {
  return at_each_level(victim, [&](const Queue& queue) {
    const QuotaTally& use = use_of(queue);
    const auto keeps_part = [&](QuotaKey part) {
      return std::ranges::count(victim.keys, queues_.keys()[part].whole) == 0 ||
             use[part] >= std::min(queue.guarantee[part], queue.active[part]);
    };
    const auto keeps_share = [&](QuotaKey key) {
      return is_at_most(queues_.plain_share(queue, key), use[key]);
    };
    return std::ranges::all_of(victim.keys, keeps_share) &&
           std::ranges::all_of(queue.guaranteed_parts, keeps_part);
  });
}

bool VictimSet::is_lawful() const {
  return std::ranges::all_of(victims_, [&](const Candidate* victim) {
    return victim->ground != Ground::kBorrowed || right_against(*victim) == Right::kGuarantee ||
           (victim->surplus_from <= context_.state.now && takes_only_surplus(*victim));
  });
}

// The best that the taker has at any level below their common ancestor.
Right VictimSet::right_against(const Candidate& candidate) const {
  Right best = Right::kNone;
  for (const Queue* queue = taker_.queue; queue != candidate.ancestor; queue = queue->parent)
    best = std::max(best, queues_.right_of(*queue, candidate.taker_keys, use_of(*queue), need_));
  return best;
}

// A gang's spare members go as one borrower. Otherwise all of it could go where a part could not.
void VictimSet::put_back(const Candidate& victim, QuotaTally& use, int sign) const {
  if (victim.is_spare) return use.add(losses_.at(victim.gang).of_spares, sign);
  use.add(victim.charges, sign);
}

// Whether the queue would have borrowed more if the victim were back.
bool VictimSet::could_go_last(const Candidate& victim, const Queue& queue) {
  QuotaTally& use = use_of(queue);
  return std::ranges::any_of(victim.keys, [&](QuotaKey key) {
    const double without = queues_.borrowed(queue, key, use);
    const double used = use[key];
    put_back(victim, use, 1);
    const double with = queues_.borrowed(queue, key, use);
    const bool uses_none = use[key] == used;
    put_back(victim, use, -1);
    return with > without || (with > 0 && uses_none);
  });
}

bool VictimSet::could_go_last(const Candidate& victim) {
  return at_each_level(victim, [&](const Queue& queue) { return could_go_last(victim, queue); });
}

// Builds an order from its end. Putting a victim back only helps the others, so any that could go
// last will do.
bool VictimSet::have_order(const Candidate& newest) {
  const Queue* branch = newest.queue;
  while (branch->parent != newest.ancestor) branch = branch->parent;
  const auto is_under = [](const Candidate* victim, const Queue* queue) {
    return victim->ground == Ground::kBorrowed && victim->queue->is_under(queue);
  };
  // Mostly its own queue has nothing more to give, and that is quick to see.
  if (std::ranges::none_of(victims_, [&](const Candidate* victim) {
        return is_under(victim, newest.queue) && could_go_last(*victim, *newest.queue);
      }))
    return false;

  std::vector<const Candidate*> left;
  absl::flat_hash_set<const Group*> gangs;
  for (const Candidate* victim : victims_) {
    if (is_under(victim, branch) && (!victim->is_spare || gangs.insert(victim->gang).second))
      left.push_back(victim);
  }
  const auto shift = [&](const Candidate* victim, int sign) {
    for (const Queue* queue = victim->queue; queue != victim->ancestor; queue = queue->parent)
      put_back(*victim, use_of(*queue), sign);
  };
  std::vector<const Candidate*> back;
  const auto goes_last = [&](const Candidate* victim) {
    if (!could_go_last(*victim)) return false;
    shift(victim, 1);
    back.push_back(victim);
    return true;
  };
  while (std::erase_if(left, goes_last) > 0) {
  }
  for (const Candidate* victim : back) shift(victim, -1);
  return left.empty();
}

Harm VictimSet::harm_after(Harm before) const {
  const Candidate& last = *victims_.back();
  before.is_outsized = before.is_outsized || (gpus_of_others_ > kOutsizedFactor * own_gpus_ &&
                                              gpus_of_others_ > outsized_above_());
  const auto keeps_guarantee = [&](const Queue& queue) {
    return std::ranges::all_of(last.keys, [&](QuotaKey key) {
      const auto covered = [&](const QuotaTally& use) {
        return use[key] - queues_.borrowed(queue, key, use);
      };
      return covered(use_of(queue)) >= covered(queue.active);
    });
  };
  if (last.ground == Ground::kBorrowed && !at_each_level(last, keeps_guarantee))
    before.cuts_guarantee = true;
  return before.at_least_with(last);
}

}  // namespace platoon
