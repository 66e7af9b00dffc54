#include "plugins/devices/allocator.h"

#include <algorithm>
#include <bit>

#include "plugins/devices/search.h"
#include "plugins/topology/quality.h"

namespace platoon {
namespace {

constexpr size_t kMostAsks = 1024;
constexpr size_t kMostAnswers = 16'384;

template <class Answers>
void store(Answers& answers, const std::string& key, typename Answers::mapped_type answer,
           size_t most = kMostAnswers) {
  if (answers.size() >= most) answers.clear();
  answers.emplace(key, std::move(answer));
}

std::vector<ClaimToServe> claims_of(std::span<const DeviceSeeker> pods) {
  std::vector<ClaimToServe> claims;
  for (const DeviceSeeker& pod : pods)
    claims.insert(claims.end(), pod.claims.begin(), pod.claims.end());
  return claims;
}

bool are_on_one_node(std::span<const DeviceSeeker> pods) {
  return std::ranges::all_of(pods, [&](const DeviceSeeker& pod) {
    return pod.node == pods[0].node &&
           std::ranges::all_of(pod.claims, [](auto& claim) { return claim.nodes.size() == 1; });
  });
}

// The problem of some pods, and a search on it.
struct Workbench {
  Workbench(std::span<const DeviceSeeker> all, Inventory& known, int64_t steps_to_build)
      : inventory(known),
        building(known.steps, steps_to_build),
        problem(DeviceProblem::of(claims_of(all), known, building)),
        meter(known.steps),
        search(problem, meter) {
    if (!is_ready()) return;
    size_t first = 0;
    for (const DeviceSeeker& pod : all) {
      add(pod, first);
      first += pod.claims.size();
    }
  }

  bool is_ready() const { return problem.fault.empty() && !problem.is_cut_short; }
  void add(const DeviceSeeker& pod, size_t first_claim) {
    search.add_pod(
        std::span(problem.claims).subspan(first_claim, pod.claims.size()), pod.link,
        pod.link == RequiredLink::kAny ? nullptr : NodeGpus::of(*pod.node, inventory).links);
  }

  Inventory& inventory;
  // What is spent on selectors depends on what is remembered, so the search has its own meter.
  WorkMeter building;
  DeviceProblem problem;
  WorkMeter meter;
  DeviceSearch search;
};

// The numbers of a pick's request and alternative.
std::pair<size_t, size_t> place_of(const DevicePick& pick, const DeviceWish& wish) {
  for (size_t request = 0;; ++request) {
    const std::vector<DeviceWish::Choice>& choices = wish.requests.at(request);
    for (size_t i = 0; i < choices.size(); ++i) {
      if (&choices[i] == pick.choice || choices[i] == *pick.choice) return {request, i};
    }
  }
}

}  // namespace

void Allocator::forget() {
  asks_.clear();
  last_ask_ = nullptr;
  rooms_.clear();
  scores_.clear();
  picks_.clear();
}

const Allocator::Ask& Allocator::ask_of(std::span<const DeviceSeeker> pods) {
  if (std::exchange(query_epoch_, inventory_.query_epoch()) != query_epoch_ ||
      asks_.size() >= kMostAsks)
    forget();
  std::vector<const DeviceWish*> wishes;
  for (const DeviceSeeker& pod : pods) {
    for (const ClaimToServe& claim : pod.claims) wishes.push_back(claim.wish);
  }
  const auto is_same = [](const DeviceWish& a, const DeviceWish* b) { return a == *b; };
  if (last_ask_ != nullptr && std::ranges::equal(last_ask_->first, wishes, is_same))
    return last_ask_->second;
  std::vector<DeviceWish> key;
  key.reserve(wishes.size());
  for (const DeviceWish* wish : wishes) key.push_back(*wish);
  const auto [ask, is_new] = asks_.try_emplace(std::move(key));
  if (is_new) ask->second = {++asks_made_, DeviceLens::of(wishes, inventory_)};
  last_ask_ = &*ask;
  return ask->second;
}

std::string Allocator::key_of(std::span<const DeviceSeeker> pods) {
  const Ask& ask = ask_of(pods);
  std::string key = likeness_of(*pods[0].node, ask.lens, inventory_);
  append_number(key, ask.id);
  for (const DeviceSeeker& pod : pods) {
    append_number(key, static_cast<uint32_t>(pod.claims.size()));
    key += static_cast<char>(pod.link);
  }
  append_number(key, static_cast<uint32_t>(pods.size()));
  return key;
}

DeviceRoom Allocator::remember(const std::string& key, const std::function<DeviceRoom()>& find) {
  if (const auto known = rooms_.find(key); known != rooms_.end()) return known->second;
  is_provisional_ = false;
  DeviceRoom room = find();
  if (!is_provisional_) store(rooms_, key, room);
  return room;
}

DeviceRoom Allocator::count_anew(std::span<const DeviceSeeker> pods, int most) {
  using Verdict = DeviceRoom::Verdict;
  Workbench bench(pods, inventory_, WorkMeter::kStepsPerQuestion / 2);
  if (!bench.problem.fault.empty()) return {.fault = bench.problem.fault};
  is_provisional_ = bench.problem.is_cut_short && bench.building.has_overdrawn();
  if (bench.problem.is_cut_short) return {Verdict::kGaveUp};
  int found = 0;
  while (bench.search.solve()) {
    ++found;
    if (found == most) break;
    bench.add(pods.back(), bench.problem.claims.size() - pods.back().claims.size());
  }
  if (found > 0) return {Verdict::kFits, bench.meter.is_spent() ? most : found};
  return {bench.meter.is_spent() ? Verdict::kGaveUp : Verdict::kDoesNotFit};
}

DeviceRoom Allocator::count(std::span<const DeviceSeeker> pods, int most) {
  if (pods.size() == 1 && pods[0].claims.empty()) return {DeviceRoom::Verdict::kFits, most};
  if (!are_on_one_node(pods)) return count_anew(pods, most);
  std::string key = key_of(pods);
  append_number(key, most);
  return remember(key, [&] { return count_anew(pods, most); });
}

std::optional<DevicePicks> Allocator::allocate_anew(std::span<const DeviceSeeker> pods,
                                                    const Waste& waste) {
  // What count() has found must not be lost here for lack of a remembered selector.
  Workbench bench(pods, inventory_, 4 * WorkMeter::kStepsPerQuestion);
  if (!bench.is_ready() || !bench.search.solve()) return std::nullopt;
  bench.search.prefer_first_options();
  if (pods.size() > 1) return picks_of(bench.search, bench.problem);
  return best_picks(bench.search, bench.problem, NodeGpus::of(*pods[0].node, inventory_), waste,
                    bench.meter);
}

std::optional<DevicePicks> Allocator::allocate(std::span<const DeviceSeeker> pods,
                                               const Waste& waste) {
  const DeviceSeeker& pod = pods[0];
  const std::vector<const PublishedDevice*>& devices = inventory_.site_of(*pod.node).devices;
  const auto can_be_wasted = [](auto* one) { return one->is_gpu && one->device->is_shareable; };
  if (pods.size() > 1 || !are_on_one_node(pods) || ask_of(pods).lens.sees_wide ||
      (waste && std::ranges::any_of(devices, can_be_wasted)))
    return allocate_anew(pods, waste);

  const std::string key = key_of(pods);
  if (const auto known = picks_.find(key); known != picks_.end()) {
    DevicePicks picks;
    for (const auto& [claim, request, alternative, device] : known->second) {
      const DeviceWish::Choice& choice = pod.claims[claim].wish->requests.at(request)[alternative];
      picks.push_back({claim, &choice, devices[device],
                       share_for(choice, *devices[device]->device).value_or(Capacities())});
    }
    return picks;
  }
  std::optional<DevicePicks> picks = allocate_anew(pods, nullptr);
  if (!picks) return picks;
  std::vector<Note> notes;
  for (const DevicePick& pick : *picks) {
    const auto [request, alternative] = place_of(pick, *pod.claims[pick.claim].wish);
    const size_t device = std::ranges::find(devices, pick.published) - devices.begin();
    notes.push_back({pick.claim, request, alternative, device});
  }
  store(picks_, key, std::move(notes), kMostAnswers / 8);
  return picks;
}

int Allocator::score(const DeviceSeeker& pod) {
  const std::string key = key_of({&pod, 1});
  if (const auto known = scores_.find(key); known != scores_.end()) return known->second;
  int score = 0;
  if (const std::optional<DevicePicks> picks = allocate({&pod, 1})) {
    std::map<std::pair<size_t, size_t>, size_t> chosen;  // By claim and request.
    for (const DevicePick& pick : *picks) {
      const auto [request, alternative] = place_of(pick, *pod.claims[pick.claim].wish);
      chosen[{pick.claim, request}] = alternative;
    }
    size_t ranks = 1;
    size_t rank = 0;
    for (const auto& [place, alternative] : chosen) {
      ranks += pod.claims[place.first].wish->requests.at(place.second).size() - 1;
      rank += alternative;
    }
    const NodeGpus gpus = NodeGpus::of(*pod.node, inventory_);
    const GpuSet set = linked_gpus(*picks, gpus);
    const int links = std::popcount(set) < 2 ? 0 : quality_of(*gpus.links, set).score;
    score = static_cast<int>(((ranks - 1 - rank) * 100 + links) / ranks);
  }
  store(scores_, key, score);
  return score;
}

}  // namespace platoon
