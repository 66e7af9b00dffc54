// Which choices would fail because one like them has.
#include <absl/hash/hash.h>

#include <algorithm>
#include <numeric>

#include "plugins/devices/search.h"

namespace platoon {
namespace {

// A fact about a device. Counters, groups and values are named in one range of numbers.
struct Mention {
  int name;  // -1 if it names nothing.
  uint64_t detail;
  int attribute = -1;  // If it names a value.
};
using Mentions = std::vector<std::vector<Mention>>;  // By item.

uint64_t hash_of(Millis amount) {
  return absl::HashOf(static_cast<uint64_t>(amount), static_cast<uint64_t>(amount >> 64));
}

Mentions mentions_in(const DeviceProblem& problem, bool with_links) {
  Mentions all(problem.items.size());
  const auto first_holder = static_cast<int>(problem.counters.size());
  const auto first_value = first_holder + static_cast<int>(problem.holders.size());
  const auto add_draws = [&](size_t item, const std::vector<DeviceProblem::Draw>& draws) {
    for (const auto& [counter, amount] : draws)
      all[item].push_back(
          {counter, absl::HashOf(hash_of(amount), hash_of(problem.counters[counter].left))});
  };
  for (size_t i = 0; i < all.size(); ++i) {
    const DeviceProblem::Item& item = problem.items[i];
    all[i].push_back(
        {-1, absl::HashOf(item.is_shareable, item.published->is_gpu, with_links ? item.link : 0)});
    add_draws(i, item.draws);
    for (const auto& [set, groups] : item.groups) {
      all[i].push_back({first_holder + set, absl::HashOf('s', problem.holders[set])});
      for (const int group : groups)
        all[i].push_back({first_holder + group, absl::HashOf('g', problem.holders[group])});
    }
  }
  const auto add_option = [&](const DeviceProblem::Option& option) {
    for (const DeviceProblem::Candidate& candidate : option.candidates) {
      all[candidate.item].push_back({-1, absl::HashOf(&option)});
      add_draws(candidate.item, candidate.share);
      for (size_t place = 0; place < candidate.values.size(); ++place) {
        for (const int value : candidate.values[place])
          all[candidate.item].push_back(
              {first_value + value, place, problem.attribute_of_value[value]});
      }
    }
  };
  for (const DeviceProblem::Wish& wish : problem.wishes) {
    for (const auto& options : wish.requests) std::ranges::for_each(options, add_option);
  }
  return all;
}

// For each item, the first of those that it is tied to by the mentions that `ties`.
template <class Ties>
std::vector<int> tied_items(const Mentions& mentions, size_t names, Ties ties) {
  std::vector<int> parent(mentions.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int item) {
    while (parent[item] != item) item = parent[item] = parent[parent[item]];
    return item;
  };
  std::vector<int> first(names, -1);
  for (int item = 0; item < std::ssize(mentions); ++item) {
    for (const Mention& mention : mentions[item]) {
      if (mention.name < 0 || !ties(mention)) continue;
      if (first[mention.name] < 0) first[mention.name] = item;
      const int a = root(first[mention.name]);
      const int b = root(item);
      parent[std::max(a, b)] = std::min(a, b);
    }
  }
  for (int item = 0; item < std::ssize(parent); ++item) parent[item] = root(item);
  return parent;
}

}  // namespace

// Blocks are single devices, cards with their partitions, and those with equal values of one
// attribute. What only one block names, such as its UUID, is told by the order of its appearance.
void DeviceSearch::find_blocks() {
  const Mentions mentions = mentions_in(problem_, std::ranges::any_of(pods_, [](const Pod& pod) {
                                          return pod.link != RequiredLink::kAny;
                                        }));
  const size_t names = left_.size() + holders_.size() + problem_.attribute_of_value.size();
  for (int level = -2; level < problem_.attributes && !meter_.is_spent(); ++level) {
    Blocks blocks{tied_items(mentions, names, [&](const Mention& mention) {
      return level > -2 && (mention.attribute < 0 || mention.attribute == level);
    })};
    constexpr int kSeveral = -2;
    std::vector<int> owner(names, -1);
    for (size_t item = 0; item < mentions.size(); ++item) {
      for (const Mention& mention : mentions[item]) {
        if (mention.name < 0) continue;
        int& own = owner[mention.name];
        own = own == -1 || own == blocks.of_item[item] ? blocks.of_item[item] : kSeveral;
      }
      meter_.spend_on(2 * mentions[item].size());
    }
    std::vector<int> sizes(mentions.size());
    std::vector<int> private_names(mentions.size());
    std::vector<int> alias(names);
    blocks.shape.resize(mentions.size());
    for (size_t item = 0; item < mentions.size(); ++item) {
      const int block = blocks.of_item[item];
      blocks.place.push_back(sizes[block]++);
      for (auto [name, detail, attribute] : mentions[item]) {
        if (name >= 0 && owner[name] != kSeveral) {
          if (alias[name] == 0) alias[name] = -2 - private_names[block]++;
          name = alias[name];
        }
        blocks.shape[block] = absl::HashOf(blocks.shape[block], sizes[block], name, detail);
      }
    }
    if (blocks_.empty() || blocks.of_item != blocks_.back().of_item)
      blocks_.push_back(std::move(blocks));
  }
}

std::vector<uint64_t> DeviceSearch::traces() const {
  std::vector<bool> is_served(claims_.size(), true);
  for (const Slot& slot : slots_) is_served[slot.claim] = is_served[slot.claim] && !slot.is_open();
  std::vector<uint64_t> all;
  all.reserve(picks_.size());
  for (const auto& [slot, option, candidate] : picks_) {
    // Whose device it is only matters while that can rule out another.
    const Claim& claim = claims_[slots_[slot].claim];
    const bool is_alone = option->constraints.empty() && !claim.wish->has_admin &&
                          !(problem_.items[candidate->item].is_shareable && slots_[slot].is_open());
    const bool is_anybodys =
        (is_alone || is_served[slots_[slot].claim]) && pods_[claim.pod].link == RequiredLink::kAny;
    uint64_t hash = absl::HashOf(option->is_admin, is_anybodys ? 0 : slot + 1);
    for (const DeviceProblem::Draw& draw : candidate->share)
      hash = absl::HashOf(hash, hash_of(draw.amount));
    all.push_back(hash);
  }
  return all;
}

uint64_t DeviceSearch::state() {
  uint64_t hash = 0;
  for (const Slot& slot : slots_) {
    hash = slot.option != nullptr ? absl::HashOf(hash, slot.option, slot.missing, 0)
                                  : absl::HashOf(hash, slot.options.size(), slot.options.data());
  }
  const std::vector<uint64_t> all = traces();
  for (size_t i = 0; i < all.size(); ++i) hash += absl::HashOf(all[i], picks_[i].candidate->item);
  meter_.spend_on(8 + slots_.size() + all.size());
  return hash;
}

std::vector<size_t> DeviceSearch::candidates_like(const Option& option,
                                                  const Candidate& candidate) {
  if (blocks_.empty()) find_blocks();
  const std::vector<uint64_t> all = traces();
  std::vector<size_t> found = {static_cast<size_t>(&candidate - option.candidates.data())};
  for (const Blocks& blocks : blocks_) {
    std::vector<uint64_t> states = blocks.shape;
    for (size_t i = 0; i < all.size(); ++i) {
      const int item = picks_[i].candidate->item;
      states[blocks.of_item[item]] += absl::HashOf(all[i], blocks.place[item]);
    }
    for (size_t i = 0; i < option.candidates.size(); ++i) {
      const int item = option.candidates[i].item;
      if (blocks.place[item] == blocks.place[candidate.item] &&
          states[blocks.of_item[item]] == states[blocks.of_item[candidate.item]])
        found.push_back(i);
    }
    meter_.spend_on(4 + picks_.size() + option.candidates.size() + states.size() / 8);
  }
  return found;
}

// Whether two claims could trade all that they are yet to get.
bool DeviceSearch::are_twins(const Claim& a, const Claim& b) const {
  if (&a == &b) return true;
  if (a.wish != b.wish || !a.picks.empty() || !b.picks.empty() ||
      pods_[a.pod].link != RequiredLink::kAny || pods_[b.pod].link != RequiredLink::kAny)
    return false;
  for (size_t i = 0; i < a.wish->requests.size(); ++i) {
    const Slot& one = slots_[a.first_slot + i];
    const Slot& other = slots_[b.first_slot + i];
    if (one.option != other.option || one.options.data() != other.options.data() ||
        one.options.size() != other.options.size())
      return false;
  }
  return true;
}

void DeviceSearch::ban_like(size_t slot, const Candidate& candidate) {
  if (meter_.is_spent()) return;
  const Option& option = *slots_[slot].option;
  const Claim& claim = claims_[slots_[slot].claim];
  const std::vector<size_t> alike = candidates_like(option, candidate);
  for (size_t s = 0; s < slots_.size(); ++s) {
    Slot& other = slots_[s];
    if (other.option == nullptr || other.option->kind != option.kind) continue;
    const Claim& others = claims_[other.claim];
    const bool can_trade = option.is_loose && pods_[claim.pod].link == RequiredLink::kAny &&
                           pods_[others.pod].link == RequiredLink::kAny;
    if (!can_trade && !(other.option == &option && are_twins(claim, others))) continue;
    for (const size_t index : alike) {
      if (!other.is_banned[index]) bans_.push_back({s, index, false});
      other.is_banned[index] = true;
    }
    meter_.spend_on(alike.size());
  }
}

void DeviceSearch::ban_like(size_t slot, const Option& option) {
  const Claim& claim = claims_[slots_[slot].claim];
  const auto index = static_cast<size_t>(&option - slots_[slot].options.data());
  for (const Claim& other : claims_) {
    if (!are_twins(claim, other)) continue;
    const size_t twin = other.first_slot + slot - claim.first_slot;
    if ((slots_[twin].banned_options >> index & 1) == 0) bans_.push_back({twin, index, true});
    slots_[twin].banned_options |= uint64_t{1} << index;
  }
}

void DeviceSearch::lift_bans(size_t kept) {
  for (; bans_.size() > kept; bans_.pop_back()) {
    const auto [slot, index, is_option] = bans_.back();
    if (is_option) {
      slots_[slot].banned_options &= ~(uint64_t{1} << index);
    } else {
      slots_[slot].is_banned[index] = false;
    }
  }
}

}  // namespace platoon
