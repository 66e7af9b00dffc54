// What the search can rule out by counting.
#include <algorithm>
#include <map>
#include <numeric>

#include "plugins/devices/search.h"

namespace platoon {
namespace {

// Whether each demand can have so many of its keys to itself, by augmenting paths.
class Matching {
 public:
  Matching(size_t keys, WorkMeter& meter) : owners_(keys, -1), meter_(meter) {}

  bool add(std::vector<int> keys, int need) {
    keys_.push_back(std::move(keys));
    for (; need > 0; --need) {
      is_visited_.assign(keys_.size(), false);
      if (!augment(static_cast<int>(keys_.size()) - 1)) return false;
    }
    return true;
  }

 private:
  bool augment(int demand) {
    is_visited_[demand] = true;
    const std::vector<int>& keys = keys_[demand];
    if (!meter_.spend_on(keys.size() / 4)) return false;
    auto key = std::ranges::find_if(keys, [&](int one) { return owners_[one] < 0; });
    if (key == keys.end()) {
      key = std::ranges::find_if(
          keys, [&](int one) { return !is_visited_[owners_[one]] && augment(owners_[one]); });
    }
    if (key != keys.end()) owners_[*key] = demand;
    return key != keys.end();
  }

  std::vector<std::vector<int>> keys_;  // By demand.
  std::vector<int> owners_;             // By key.
  std::vector<bool> is_visited_;
  WorkMeter& meter_;
};

const std::vector<DeviceProblem::Draw>& draws_of(const DeviceProblem::Candidate& candidate,
                                                 const DeviceProblem& problem) {
  const DeviceProblem::Item& item = problem.items[candidate.item];
  return item.is_shareable ? candidate.share : item.draws;
}

void lower_to(DeviceProblem::Weights& least, const DeviceProblem::Weights& other) {
  for (size_t unit = 0; unit < least.size(); ++unit)
    least[unit] = std::min(least[unit], other[unit]);
}

using Slots = std::span<const DeviceSearch::Slot* const>;

// By card: no more picks fit than of its lightest candidates.
std::vector<int> most_picks(Slots slots, const DeviceProblem& problem,
                            std::span<const Millis> left) {
  std::vector<std::pair<int, const DeviceProblem::Candidate*>> picks;  // By card.
  std::vector<bool> is_listed(problem.items.size());
  for (const DeviceSearch::Slot* slot : slots) {
    for (const DeviceProblem::Candidate* candidate : slot->viable) {
      const DeviceProblem::Item& item = problem.items[candidate->item];
      if (item.is_shareable || !is_listed[candidate->item])
        picks.emplace_back(item.card, candidate);
      is_listed[candidate->item] = true;
    }
  }
  std::ranges::sort(picks);
  std::vector<int> most(problem.cards);
  std::vector<int> counted_for(left.size(), -1);
  std::vector<Millis> weights;
  for (auto first = picks.begin(), last = first; first != picks.end(); first = last) {
    const int card = first->first;
    DeviceProblem::Weights room{};
    for (; last != picks.end() && last->first == card; ++last) {
      for (const DeviceProblem::Draw& draw : draws_of(*last->second, problem)) {
        if (std::exchange(counted_for[draw.counter], card) != card)
          room[problem.counters[draw.counter].unit] += left[draw.counter];
      }
    }
    most[card] = static_cast<int>(last - first);
    for (size_t unit = 0; unit < room.size(); ++unit) {
      if (room[unit] == 0) continue;
      weights.clear();
      for (auto pick = first; pick != last; ++pick) weights.push_back(pick->second->weights[unit]);
      std::ranges::sort(weights);
      int count = 0;
      for (; count < most[card] && weights[count] <= room[unit]; ++count)
        room[unit] -= weights[count];
      most[card] = count;
    }
  }
  return most;
}

// Hall's condition, with each card as so many places as it has room for picks.
bool fit_on_cards(Slots slots, const DeviceProblem& problem, std::span<const Millis> left,
                  WorkMeter& meter) {
  const std::vector<int> most = most_picks(slots, problem, left);
  std::vector<int> first_place(most.size() + 1);
  std::partial_sum(most.begin(), most.end(), first_place.begin() + 1);
  Matching matching(first_place.back(), meter);
  std::vector<const DeviceSearch::Slot*> listed_for(most.size());
  meter.spend_on(16 + most.size());
  return std::ranges::all_of(slots, [&](const DeviceSearch::Slot* slot) {
    std::vector<int> places;
    for (const DeviceProblem::Candidate* candidate : slot->viable) {
      const int card = problem.items[candidate->item].card;
      if (std::exchange(listed_for[card], slot) == slot) continue;
      for (int place = first_place[card]; place < first_place[card + 1]; ++place)
        places.push_back(place);
    }
    return meter.spend_on(2 * slot->viable.size() + places.size() / 2) &&
           matching.add(std::move(places), slot->need);
  });
}

}  // namespace

bool DeviceSearch::list_viable(size_t slot) {
  Slot& own = slots_[slot];
  own.viable.clear();
  own.need = DeviceProblem::kMostGrants;
  for (size_t o = 0; o < own.options.size(); ++o) {
    const Option& option = own.options[o];
    const bool is_decided = own.option != nullptr;
    if (is_decided ? own.option != &option : o >= 64 || (own.banned_options >> o & 1) != 0)
      continue;
    const size_t before = own.viable.size();
    for (size_t i = 0; i < option.candidates.size(); ++i) {
      if (!(is_decided && own.is_banned[i]) && is_viable(slot, option, option.candidates[i]))
        own.viable.push_back(&option.candidates[i]);
    }
    meter_.spend_on(option.candidates.size() * (1 + option.constraints.size()));
    const int need = is_decided ? own.missing : option.count;
    if (own.viable.size() < before + need) {
      own.viable.resize(before);
    } else {
      own.need = std::min(own.need, need);
    }
  }
  return !own.viable.empty();
}

bool DeviceSearch::narrow_by_constraint(const Claim& claim, int constraint) {
  std::vector<std::pair<Slot*, size_t>> covered;  // With the constraint's place in the option.
  for (Slot& slot : std::span(slots_).subspan(claim.first_slot, claim.wish->requests.size())) {
    if (slot.option == nullptr || slot.missing == 0) continue;
    const auto found = std::ranges::find(slot.option->constraints, constraint);
    if (found != slot.option->constraints.end())
      covered.emplace_back(&slot, found - slot.option->constraints.begin());
  }
  if (!meter_.spend_on(claim.wish->requests.size()) || covered.empty()) return true;
  const size_t values = problem_.attribute_of_value.size();
  if (claim.wish->source->constraints.at(constraint).must_differ) {
    Matching matching(values, meter_);
    for (const auto& [slot, place] : covered) {
      std::vector<int> firsts;
      for (const Candidate* candidate : slot->viable) {
        if (!candidate->values[place].empty()) firsts.push_back(candidate->values[place][0]);
      }
      if (firsts.size() == slot->viable.size() && !matching.add(std::move(firsts), slot->need))
        return false;
    }
    return true;
  }
  // A value will only do if each request has enough devices with it.
  std::vector<size_t> served(values);
  for (const auto& [slot, place] : covered) {
    std::vector<int> counts(values);
    for (const Candidate* candidate : slot->viable) {
      for (const int value : candidate->values[place]) {
        ++counts[value];
        if (counts[value] == slot->need) ++served[value];
      }
    }
    meter_.spend_on(8 + 2 * slot->viable.size() + values / 16);
  }
  for (const auto& [slot, place] : covered) {
    std::erase_if(slot->viable, [&, place = place](const Candidate* candidate) {
      return std::ranges::none_of(candidate->values[place],
                                  [&](int value) { return served[value] == covered.size(); });
    });
    if (std::ssize(slot->viable) < slot->need) return false;
  }
  return true;
}

// Hall's condition, for the requests that take whole devices.
bool DeviceSearch::has_enough_devices() {
  Matching matching(problem_.items.size(), meter_);
  for (const Slot& slot : slots_) {
    if (!slot.is_open() || std::ranges::any_of(slot.options, &Option::is_admin)) continue;
    std::vector<int> items;
    items.reserve(slot.viable.size());
    for (const Candidate* candidate : slot.viable) {
      if (!problem_.items[candidate->item].is_shareable) items.push_back(candidate->item);
    }
    if (items.size() == slot.viable.size() && !matching.add(std::move(items), slot.need))
      return false;
  }
  return true;
}

// For the requests of each kind, and for all together.
bool DeviceSearch::has_enough_on_cards() {
  std::map<int, std::vector<const Slot*>> by_kind;
  std::vector<const Slot*> all;
  for (const Slot& slot : slots_) {
    if (!slot.is_open() || std::ranges::any_of(slot.options, &Option::is_admin)) continue;
    all.push_back(&slot);
    if (slot.option != nullptr) by_kind[slot.option->kind].push_back(&slot);
  }
  return std::ranges::all_of(by_kind,
                             [&](const auto& kind) {
                               return kind.second.size() == all.size() ||
                                      fit_on_cards(kind.second, problem_, left_, meter_);
                             }) &&
         fit_on_cards(all, problem_, left_, meter_);
}

// All requests together need no more of a unit than the counters that they could draw on have.
bool DeviceSearch::has_enough_in_all() {
  DeviceProblem::Weights spare{};
  std::vector<bool> is_counted(left_.size());
  for (const Slot& slot : slots_) {
    if (!slot.is_open()) continue;
    DeviceProblem::Weights least = slot.viable[0]->weights;
    for (const Candidate* candidate : slot.viable) lower_to(least, candidate->weights);
    for (size_t unit = 0; unit < least.size(); ++unit) spare[unit] -= least[unit] * slot.need;
    for (const Candidate* candidate : slot.viable) {
      for (const DeviceProblem::Draw& draw : draws_of(*candidate, problem_)) {
        const size_t unit = problem_.counters[draw.counter].unit;
        if (least[unit] <= 0 || is_counted[draw.counter]) continue;
        is_counted[draw.counter] = true;
        spare[unit] += left_[draw.counter];
      }
    }
    meter_.spend_on(2 * slot.viable.size());
  }
  return std::ranges::all_of(spare, [](Millis amount) { return amount >= 0; });
}

bool DeviceSearch::narrow() {
  if (!meter_.spend(8 + std::ssize(slots_))) return false;
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].is_open() && (!list_viable(slot) || meter_.is_spent())) return false;
  }
  for (const Claim& claim : claims_) {
    for (int i = 0; i < std::ssize(claim.wish->source->constraints); ++i) {
      if (!narrow_by_constraint(claim, i) || meter_.is_spent()) return false;
    }
  }
  return has_enough_devices() && (left_.empty() || (has_enough_on_cards() && has_enough_in_all()));
}

}  // namespace platoon
