#include "plugins/devices/search.h"

#include <algorithm>

#include "plugins/topology/quality.h"

namespace platoon {

DeviceSearch::DeviceSearch(const DeviceProblem& problem, WorkMeter& meter)
    : problem_(problem), meter_(meter), holders_(problem.holders), uses_(problem.items.size()) {
  for (const DeviceProblem::Counter& counter : problem.counters) left_.push_back(counter.left);
}

void DeviceSearch::add_pod(std::span<const DeviceProblem::Wish* const> claims, RequiredLink link,
                           const GpuLinks* links) {
  for (const DeviceProblem::Wish* wish : claims) {
    const size_t tallies =
        wish->source->constraints.size() * (1 + problem_.attribute_of_value.size());
    claims_.push_back({wish, pods_.size(), slots_.size(), 0, {}, std::vector<int>(tallies)});
    for (const std::vector<Option>& options : wish->requests)
      slots_.push_back({claims_.size() - 1, options});
    meter_.spend(4 * std::ssize(wish->requests) + static_cast<int64_t>(tallies / 64));
  }
  pods_.push_back({link, links});
  if (link != RequiredLink::kAny) blocks_.clear();
}

bool DeviceSearch::is_free(const Candidate& candidate) const {
  const DeviceProblem::Item& item = problem_.items[candidate.item];
  const auto is_left = [&](const DeviceProblem::Draw& draw) {
    return draw.amount <= left_[draw.counter];
  };
  if (!std::ranges::all_of(candidate.share, is_left)) return false;
  if (uses_[candidate.item] > 0) return item.is_shareable;
  return std::ranges::all_of(item.draws, is_left) &&
         std::ranges::all_of(item.groups, [&](const DeviceProblem::Groups& own) {
           return std::ranges::any_of(
               own.groups, [&](int group) { return holders_[group] == holders_[own.set]; });
         });
}

// Lists match if one value is in them all, and differ if no value is in two.
bool DeviceSearch::meets_constraints(const Claim& claim, const Option& option,
                                     const Candidate& candidate) const {
  for (size_t i = 0; i < option.constraints.size(); ++i) {
    const int* tally =
        &claim.tallies[option.constraints[i] * (1 + problem_.attribute_of_value.size())];
    const std::vector<int>& values = candidate.values[i];
    if (claim.wish->source->constraints.at(option.constraints[i]).must_differ
            ? std::ranges::any_of(values, [&](int value) { return tally[1 + value] > 0; })
            : std::ranges::none_of(values, [&](int value) { return tally[1 + value] == *tally; }))
      return false;
  }
  return true;
}

bool DeviceSearch::meets_link(const Pod& pod, const DeviceProblem::Item& item) const {
  return pod.link == RequiredLink::kAny || !item.published->is_gpu ||
         std::ranges::all_of(pod.gpus, [&](int other) {
           return pod.links != nullptr &&
                  (other == item.link || meets(pod.links->link(other, item.link), pod.link));
         });
}

bool DeviceSearch::is_viable(size_t slot, const Option& option, const Candidate& candidate) const {
  if (!option.is_admin && !is_free(candidate)) return false;
  const Claim& claim = claims_[slots_[slot].claim];
  const DeviceProblem::Item& item = problem_.items[candidate.item];
  // A request has a device once, and so has a claim unless the device can be shared.
  const auto has_it = [&](const std::pair<size_t, int>& own) {
    return own.second == candidate.item && (own.first == slot || !item.is_shareable);
  };
  if ((item.is_shareable || claim.wish->has_admin) && std::ranges::any_of(claim.picks, has_it))
    return false;
  return meets_constraints(claim, option, candidate) && meets_link(pods_[claim.pod], item);
}

void DeviceSearch::count(const Pick& pick, int sign) {
  const Candidate& candidate = *pick.candidate;
  const DeviceProblem::Item& item = problem_.items[candidate.item];
  Claim& claim = claims_[slots_[pick.slot].claim];
  slots_[pick.slot].missing -= sign;
  for (size_t i = 0; i < pick.option->constraints.size(); ++i) {
    int* tally =
        &claim.tallies[pick.option->constraints[i] * (1 + problem_.attribute_of_value.size())];
    *tally += sign;
    for (const int value : candidate.values[i]) tally[1 + value] += sign;
  }
  if (pick.option->is_admin) return;
  for (const auto& [counter, amount] : candidate.share) left_[counter] -= sign * amount;
  uses_[candidate.item] += sign;
  if (uses_[candidate.item] != (sign > 0 ? 1 : 0)) return;
  for (const auto& [counter, amount] : item.draws) left_[counter] -= sign * amount;
  for (const auto& [set, groups] : item.groups) {
    holders_[set] += sign;
    for (const int group : groups) holders_[group] += sign;
  }
}

void DeviceSearch::pick(size_t slot, const Candidate& candidate) {
  count(picks_.emplace_back(Pick{slot, slots_[slot].option, &candidate}), 1);
  Claim& claim = claims_[slots_[slot].claim];
  claim.picks.emplace_back(slot, candidate.item);
  const DeviceProblem::Item& item = problem_.items[candidate.item];
  if (item.published->is_gpu) pods_[claim.pod].gpus.push_back(item.link);
  meter_.spend(1);
}

void DeviceSearch::undo_to(size_t picks) {
  for (; picks_.size() > picks; picks_.pop_back()) {
    const Pick& last = picks_.back();
    count(last, -1);
    Claim& claim = claims_[slots_[last.slot].claim];
    claim.picks.pop_back();
    if (problem_.items[last.candidate->item].published->is_gpu) pods_[claim.pod].gpus.pop_back();
  }
}

bool DeviceSearch::decide(size_t slot, const Option& option) {
  Slot& own = slots_[slot];
  if (claims_[own.claim].grants + option.count > DeviceProblem::kMostGrants) return false;
  claims_[own.claim].grants += option.count;
  own.option = &option;
  own.missing = option.count;
  own.is_banned.assign(option.candidates.size(), false);
  return true;
}

void DeviceSearch::undecide(size_t slot) {
  Slot& own = slots_[slot];
  if (own.option != nullptr) claims_[own.claim].grants -= own.option->count;
  own.option = nullptr;
}

void DeviceSearch::restart() {
  undo_to(0);
  for (size_t slot = 0; slot < slots_.size(); ++slot) undecide(slot);
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].options.size() == 1) decide(slot, slots_[slot].options[0]);
  }
  meter_.spend(std::ssize(slots_));
}

bool DeviceSearch::try_first_fit(size_t slot, const Option& option) {
  const size_t mark = picks_.size();
  if (!meter_.spend_on(option.candidates.size()) || !decide(slot, option)) return false;
  for (const Candidate& candidate : option.candidates) {
    if (is_viable(slot, option, candidate)) pick(slot, candidate);
    if (slots_[slot].missing == 0) return true;
  }
  undo_to(mark);
  undecide(slot);
  return false;
}

// Most claims need no search, and no counting either.
bool DeviceSearch::try_first_fit() {
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].option != nullptr) continue;
    if (std::ranges::none_of(slots_[slot].options,
                             [&](const Option& option) { return try_first_fit(slot, option); }))
      return false;
  }
  return true;
}

bool DeviceSearch::solve() {
  if (try_first_fit()) return true;
  restart();
  return complete();
}

// Failures count too, so that a part without a solution is not tried again for each of the others'.
DeviceSearch::Slot* DeviceSearch::tightest() {
  const auto choices = [](const Slot& slot) { return std::ssize(slot.viable) - slot.need + 1; };
  Slot* best = nullptr;
  for (Slot& slot : slots_) {
    if (slot.is_open() && (best == nullptr || choices(slot) * (1 + best->failures) <
                                                  choices(*best) * (1 + slot.failures)))
      best = &slot;
  }
  return best;
}

// A choice that fails is banned.
bool DeviceSearch::try_next_choice(size_t slot) {
  const Candidate& candidate = *slots_[slot].viable[0];
  if (slots_[slot].option != nullptr) {
    pick(slot, candidate);
    if (complete()) return true;
    undo_to(picks_.size() - 1);
    ban_like(slot, candidate);
    return false;
  }
  // The first viable candidate is one of the first option that could do.
  const Option& option = *std::ranges::find_if(slots_[slot].options, [&](const Option& one) {
    return std::ranges::any_of(one.candidates,
                               [&](const Candidate& c) { return &c == &candidate; });
  });
  if (decide(slot, option) && complete()) return true;
  undecide(slot);
  ban_like(slot, option);
  return false;
}

bool DeviceSearch::complete() {
  if (!dead_ends_.empty() && dead_ends_.contains(state())) return false;
  const size_t kept = bans_.size();
  bool is_solved = false;
  while (!is_solved && narrow()) {
    Slot* slot = tightest();
    is_solved = slot == nullptr || try_next_choice(slot - slots_.data());
    if (!is_solved) ++slot->failures;
  }
  lift_bans(kept);
  if (!is_solved && !meter_.is_spent()) dead_ends_.insert(state());
  return is_solved;
}

void DeviceSearch::replay(std::span<const Pick> picks) {
  undo_to(0);
  for (size_t slot = 0; slot < slots_.size(); ++slot) undecide(slot);
  for (const Pick& one : picks) {
    if (slots_[one.slot].option == nullptr) decide(one.slot, *one.option);
    pick(one.slot, *one.candidate);
  }
}

void DeviceSearch::prefer_first_options() {
  for (Slot& slot : slots_) {
    const Option* found = slot.option;
    for (const Option* better = slot.options.data(); better < found; ++better) {
      if (meter_.is_spent()) break;
      const std::vector<Pick> known = picks_;
      slot.options = {better, 1};
      replay({});
      if (solve()) {
        found = better;
      } else {
        replay(known);
      }
    }
    slot.options = {found, 1};
  }
}

}  // namespace platoon
