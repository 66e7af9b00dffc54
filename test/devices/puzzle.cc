#include "devices/puzzle.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace platoon::test {
namespace {

using Json = nlohmann::json;
// What each card has: three slices of memory, and cores.
constexpr std::array kCounters = {1, 1, 1, 4};

using Usage = std::vector<int>;  // By device.

template <class T>
void shuffle(std::vector<T>& items, Dice& dice) {
  for (int i = 1; i < std::ssize(items); ++i) std::swap(items[i], items[dice.roll(0, i)]);
}

// A whole device, one that can be shared, or a GPU in partitions.
std::vector<Puzzle::Device> random_card(Dice& dice) {
  if (dice.chance(45)) return {{.kind = dice.roll(0, 2)}};
  if (dice.chance(35)) return {{.kind = dice.roll(0, 2), .capacity = dice.roll(3, 6)}};
  std::vector<Puzzle::Device> parts;
  for (const auto& [first, size] : {std::pair(0, 1), {1, 1}, {2, 1}, {0, 2}, {1, 2}, {0, 3}}) {
    if (dice.chance(35)) continue;
    Puzzle::Device& part = parts.emplace_back(Puzzle::Device{.kind = size - 1});
    part.draws = {0, 0, 0, size + dice.roll(0, 1)};
    std::fill_n(part.draws.begin() + first, size, 1);
    if (dice.chance(5)) part.capacity = 4;
  }
  return parts;
}

// Cards are mostly alike, since that is where an allocator takes short cuts.
void add_pool(Puzzle& puzzle, Dice dice, int pool, int reach, int cards) {
  std::vector<Puzzle::Device> card = random_card(dice);
  const int per_root = dice.roll(1, 2);
  for (int c = 0; c < cards; ++c) {
    if (dice.chance(35)) card = random_card(dice);
    for (Puzzle::Device device : card) {
      device.name = fmt::format("d{}", puzzle.devices.size());
      device.pool = pool;
      device.reach = reach;
      device.attributes = {{"parent", {pool * 10 + c}}, {"root", {c / per_root}}};
      if (dice.chance(90)) device.attributes["numa"] = {c % 2};
      if (dice.chance(10)) device.attributes["numa"] = {c % 2, 2};
      device.card = pool * 10 + c;
      puzzle.devices.push_back(std::move(device));
    }
  }
}

Puzzle::Claim random_claim(Dice& dice, int most_requests, bool is_shared) {
  Puzzle::Claim claim;
  for (int r = dice.roll(1, most_requests); r > 0; --r) {
    Puzzle::Request& request = claim.requests.emplace_back(Puzzle::Request{fmt::format("r{}", r)});
    for (int c = dice.chance(25) ? dice.roll(2, 3) : 1; c > 0; --c) {
      request.choices.push_back({.kinds = dice.pick({1, 1, 2, 3, 3, 4, 5, 6, 7, 7}),
                                 .count = dice.pick({1, 1, 1, 1, 2, 2, 3}),
                                 .amount = dice.chance(10) ? dice.roll(1, 3) : 0});
      // What "all" means for a claim of several nodes depends on which pod comes first.
      if (!is_shared && dice.chance(5)) request.choices.back().count = 0;
    }
    if (request.choices.size() == 1) request.choices[0].is_admin = dice.chance(6);
    if (claim.requests.size() > 1 && dice.chance(25)) request.choices = claim.requests[0].choices;
  }
  for (int k = dice.pick({0, 0, 0, 1, 1, 2}); k > 0; --k) {
    Puzzle::Constraint& constraint = claim.constraints.emplace_back(Puzzle::Constraint{
        .attribute = dice.pick({"parent", "root", "numa"}), .must_differ = dice.chance(40)});
    for (const Puzzle::Request& request : claim.requests) {
      if (dice.chance(50)) continue;
      constraint.requests.push_back(request.name);
      if (request.choices.size() > 1 && dice.chance(30)) constraint.requests.back() += "/c0";
    }
  }
  return claim;
}

// A request that names no amount takes the device's default, which is 2.
int amount_on(const Puzzle::Device& device, const Puzzle::Choice& choice) {
  return device.capacity == 0 ? 1 : choice.amount == 0 ? 2 : choice.amount;
}

bool is_within_limits(const Puzzle& puzzle, const Usage& usage) {
  std::array<std::array<int, kCounters.size()>, 40> drawn{};  // By card.
  for (size_t d = 0; d < usage.size(); ++d) {
    if (usage[d] == 0) continue;
    const Puzzle::Device& device = puzzle.devices[d];
    if (usage[d] > std::max(device.capacity, 1)) return false;
    for (size_t i = 0; i < device.draws.size(); ++i) {
      drawn[device.card][i] += device.draws[i];
      if (drawn[device.card][i] > kCounters[i]) return false;
    }
  }
  return true;
}

Usage usage_at_start(const Puzzle& puzzle) {
  Usage usage;
  for (const Puzzle::Device& device : puzzle.devices) usage.push_back(device.used);
  return usage;
}

// Of the first `grants.size()` requests.
bool keeps(const Puzzle& puzzle, const Puzzle::Claim& claim,
           const std::vector<Puzzle::Grant>& grants, const Puzzle::Constraint& constraint) {
  std::map<int, int> holders;
  int covered = 0;
  for (size_t r = 0; r < grants.size(); ++r) {
    const std::string& name = claim.requests[r].name;
    if (!constraint.requests.empty() && std::ranges::count(constraint.requests, name) == 0 &&
        std::ranges::count(constraint.requests, fmt::format("{}/c{}", name, grants[r].choice)) == 0)
      continue;
    for (const int d : grants[r].devices) {
      if (!puzzle.devices[d].attributes.contains(constraint.attribute)) return false;
      ++covered;
      for (const int value : puzzle.devices[d].attributes.at(constraint.attribute))
        ++holders[value];
    }
  }
  int most = 0;
  for (const auto& [value, count] : holders) most = std::max(most, count);
  return constraint.must_differ ? most <= 1 : most == covered;
}

class Trial {
 public:
  Trial(const Puzzle& puzzle, const std::vector<int>& seats)
      : puzzle_(puzzle), nodes_of_(puzzle.claims.size()) {
    for (size_t m = 0; m < seats.size(); ++m) {
      for (const int claim : puzzle.members[m]) nodes_of_[claim] |= 1 << seats[m];
    }
  }

  std::vector<int> candidates(size_t claim, const Puzzle::Choice& choice) const {
    std::vector<int> found;
    for (int d = 0; d < std::ssize(puzzle_.devices); ++d) {
      const Puzzle::Device& device = puzzle_.devices[d];
      if ((nodes_of_[claim] & ~device.reach) == 0 && (choice.kinds >> device.kind & 1) != 0 &&
          choice.amount <= device.capacity)
        found.push_back(d);
    }
    return found;
  }

  // Adds the last of the grants to `usage`, and says whether all is still well.
  bool add(size_t c, const std::vector<Puzzle::Grant>& grants, Usage& usage) const {
    const Puzzle::Claim& claim = puzzle_.claims[c];
    const Puzzle::Choice& choice = claim.requests[grants.size() - 1].choices[grants.back().choice];
    for (const int d : grants.back().devices) {
      if (!choice.is_admin) usage[d] += amount_on(puzzle_.devices[d], choice);
      for (size_t r = 0; r + 1 < grants.size() && puzzle_.devices[d].capacity == 0; ++r) {
        if (std::ranges::count(grants[r].devices, d) > 0) return false;
      }
    }
    return is_within_limits(puzzle_, usage) &&
           std::ranges::all_of(claim.constraints, [&](const Puzzle::Constraint& constraint) {
             return keeps(puzzle_, claim, grants, constraint);
           });
  }

  bool solve() {
    // A claim that fails alone would otherwise be tried after each allocation of those before it.
    const Usage usage = usage_at_start(puzzle_);
    for (size_t c = 0; c < puzzle_.claims.size(); ++c) {
      if (!solve(c, {}, usage)) return false;
    }
    is_alone_ = false;
    return solve(0, {}, usage);
  }

 private:
  bool solve(size_t c, const std::vector<Puzzle::Grant>& grants, const Usage& usage) {
    if (c == puzzle_.claims.size()) return true;
    if (grants.size() == puzzle_.claims[c].requests.size())
      return is_alone_ || (seen_.emplace(c, usage).second && solve(c + 1, {}, usage));
    const std::vector<Puzzle::Choice>& choices = puzzle_.claims[c].requests[grants.size()].choices;
    for (int i = 0; i < std::ssize(choices); ++i) {
      const std::vector<int> all = candidates(c, choices[i]);
      std::vector<Puzzle::Grant> more = grants;
      more.push_back({i});
      if (!all.empty() &&
          choose(c, more, usage, all, 0, choices[i].count == 0 ? all.size() : choices[i].count))
        return true;
    }
    return false;
  }

  bool choose(size_t c, std::vector<Puzzle::Grant>& grants, const Usage& usage,
              const std::vector<int>& all, size_t from, size_t count) {
    Usage after = usage;
    if (!add(c, grants, after)) return false;
    if (count == 0) return solve(c, grants, after);
    for (size_t i = from; i + count <= all.size(); ++i) {
      grants.back().devices.push_back(all[i]);
      if (choose(c, grants, usage, all, i + 1, count - 1)) return true;
      grants.back().devices.pop_back();
    }
    return false;
  }

  const Puzzle& puzzle_;
  std::vector<int> nodes_of_;  // By claim, a bit for each.
  std::set<std::pair<size_t, Usage>> seen_;
  bool is_alone_ = true;
};

bool has_seats_for(const Puzzle& puzzle, const std::vector<int>& seats) {
  return std::ranges::all_of(
      seats, [&](int node) { return std::ranges::count(seats, node) <= puzzle.pods_per_node; });
}

Json object(const std::string& kind, const std::string& name, const Json& spec) {
  return {{"kind", kind}, {"metadata", {{"name", name}}}, {"spec", spec}};
}

Json json_of(const Puzzle& puzzle, const Puzzle::Device& device) {
  Json json = {{"name", device.name}};
  json["attributes"]["x.io/kind"]["int"] = device.kind;
  json["attributes"]["uuid"]["string"] = device.name;
  for (const auto& [name, values] : device.attributes) {
    json["attributes"]["x.io/" + name] =
        values.size() == 1 ? Json{{"int", values[0]}} : Json{{"ints", values}};
  }
  for (size_t i = 0; i < device.draws.size(); ++i) {
    Json& set = json["consumesCounters"][0];
    set["counterSet"] = fmt::format("card-{}", device.card);
    if (device.draws[i] > 0) set["counters"][fmt::format("n{}", i)]["value"] = device.draws[i];
  }
  if (device.capacity > 0) {
    json["allowMultipleAllocations"] = true;
    json["capacity"]["memory"] = {{"value", device.capacity}, {"requestPolicy", {{"default", 2}}}};
  }
  Json reach = {{"key", "number"}, {"operator", "In"}};
  for (int n = 0; n < puzzle.nodes; ++n) {
    if ((device.reach >> n & 1) != 0) reach["values"].push_back(std::to_string(n));
  }
  if (device.pool == puzzle.nodes)
    json["nodeSelector"]["nodeSelectorTerms"][0]["matchExpressions"][0] = reach;
  return json;
}

Json slice_of(const Puzzle& puzzle, int pool) {
  Json spec = {{"driver", "gpu.nvidia.com"}, {"pool", {{"name", fmt::format("p{}", pool)}}}};
  if (pool < puzzle.nodes) spec["nodeName"] = fmt::format("n{}", pool);
  std::map<std::string, Json> sets;
  for (const Puzzle::Device& device : puzzle.devices) {
    if (device.pool != pool) continue;
    spec["devices"].push_back(json_of(puzzle, device));
    for (size_t i = 0; i < device.draws.size(); ++i)
      sets[fmt::format("card-{}", device.card)][fmt::format("n{}", i)]["value"] = kCounters[i];
  }
  for (const auto& [name, counters] : sets)
    spec["sharedCounters"].push_back({{"name", name}, {"counters", counters}});
  return object("ResourceSlice", fmt::format("s{}", pool), spec);
}

Json json_of(const Puzzle::Claim& claim) {
  Json devices;
  for (const Puzzle::Request& request : claim.requests) {
    Json json = {{"name", request.name}};
    for (size_t i = 0; i < request.choices.size(); ++i) {
      const Puzzle::Choice& choice = request.choices[i];
      Json one = {{"deviceClassName", "any"}, {"count", choice.count}};
      one["selectors"][0]["cel"]["expression"] =
          fmt::format("{} / [1, 2, 4][device.attributes['x.io'].kind] % 2 == 1", choice.kinds);
      if (choice.count == 0) one["allocationMode"] = "All";
      if (choice.amount > 0) one["capacity"]["requests"]["memory"] = choice.amount;
      if (choice.is_admin) one["adminAccess"] = true;
      if (request.choices.size() > 1) one["name"] = fmt::format("c{}", i);
      (request.choices.size() == 1 ? json["exactly"] : json["firstAvailable"][i]) = one;
    }
    devices["requests"].push_back(json);
  }
  for (const Puzzle::Constraint& constraint : claim.constraints) {
    devices["constraints"].push_back(
        {{"requests", constraint.requests},
         {constraint.must_differ ? "distinctAttribute" : "matchAttribute",
          "x.io/" + constraint.attribute}});
  }
  return {{"devices", devices}};
}

Json claim_that_uses(const Puzzle::Device& device) {
  Json result = {{"driver", "gpu.nvidia.com"},
                 {"pool", fmt::format("p{}", device.pool)},
                 {"device", device.name}};
  if (device.capacity > 0)
    result.update({{"shareID", "1"}, {"consumedCapacity", {{"memory", device.used}}}});
  Json claim = object("ResourceClaim", "old-" + device.name, Json::object());
  claim["status"]["allocation"]["devices"]["results"][0] = result;
  claim["status"]["reservedFor"][0] = {{"resource", "others"}, {"uid", "other"}};
  return claim;
}

}  // namespace

Puzzle Puzzle::random(Dice& dice, int members) {
  Puzzle puzzle{.nodes = dice.roll(1, members == 1 ? 2 : 3)};
  if (puzzle.nodes > 1 && dice.chance(25)) puzzle.pods_per_node = dice.roll(1, 2);
  Dice pattern(dice.roll(0, 1 << 30));
  for (int n = 0; n < puzzle.nodes; ++n) {
    if (dice.chance(40)) pattern = Dice(dice.roll(0, 1 << 30));
    add_pool(puzzle, pattern, n, 1 << n, dice.roll(2, puzzle.nodes == 1 ? 4 : 3));
  }
  if (dice.chance(35)) {
    const int all = (1 << puzzle.nodes) - 1;
    add_pool(puzzle, Dice(dice.roll(0, 1 << 30)), puzzle.nodes,
             dice.chance(70) ? all : dice.roll(1, all), dice.roll(1, 2));
  }
  for (Device& device : puzzle.devices) {
    device.used = dice.chance(8) ? 1 : 0;
    if (!is_within_limits(puzzle, usage_at_start(puzzle))) device.used = 0;
  }
  const bool shares = members > 1 && dice.chance(25);
  if (shares) puzzle.claims.push_back(random_claim(dice, 1, true));
  const int most_requests = members == 1 ? 3 : 2;
  Claim claim = random_claim(dice, most_requests, false);
  for (int m = 0; m < members; ++m) {
    std::vector<int>& own = puzzle.members.emplace_back();
    if (shares && (m < 2 || dice.chance(50))) own.push_back(0);
    for (int c = dice.chance(members == 1 ? 35 : 8) ? 2 : 1; c > 0; --c) {
      if (dice.chance(40)) claim = random_claim(dice, most_requests, false);
      own.push_back(static_cast<int>(puzzle.claims.size()));
      puzzle.claims.push_back(claim);
    }
  }
  return puzzle;
}

Puzzle Puzzle::shuffled(Dice& dice) const {
  Puzzle other = *this;
  shuffle(other.devices, dice);
  shuffle(other.members, dice);
  for (std::vector<int>& own : other.members) shuffle(own, dice);
  for (Claim& claim : other.claims) {
    shuffle(claim.requests, dice);
    shuffle(claim.constraints, dice);
  }
  return other;
}

Json Puzzle::objects() const {
  Json all = Json::array({object("DeviceClass", "any", Json::object())});
  for (int n = 0; n <= nodes; ++n) all.push_back(slice_of(*this, n));
  for (int n = 0; n < nodes; ++n) {
    all.push_back(object("Node", fmt::format("n{}", n), Json::object()));
    all.back()["metadata"]["labels"]["number"] = std::to_string(n);
    all.back()["status"]["allocatable"]["pods"] = pods_per_node;
  }
  for (const Device& device : devices) {
    if (device.used > 0) all.push_back(claim_that_uses(device));
  }
  for (size_t c = 0; c < claims.size(); ++c)
    all.push_back(object("ResourceClaim", fmt::format("c{}", c), json_of(claims[c])));
  for (size_t m = 0; m < members.size(); ++m) {
    Json spec = {{"containers", Json::array({Json::object()})}};
    for (const int c : members[m]) {
      const std::string name = fmt::format("c{}", c);
      spec["resourceClaims"].push_back({{"name", name}, {"resourceClaimName", name}});
    }
    all.push_back(object("Pod", fmt::format("m{}", m), spec));
    all.back()["metadata"]["labels"]["platoon.sched/group"] = "g";
    all.back()["metadata"]["annotations"]["platoon.sched/min-members"] = members.size();
  }
  return all;
}

bool Puzzle::is_solvable() const {
  std::vector<int> seats(members.size());
  for (;;) {
    if (has_seats_for(*this, seats) && Trial(*this, seats).solve()) return true;
    size_t m = 0;
    for (; m < seats.size() && seats[m] == nodes - 1; ++m) seats[m] = 0;
    if (m == seats.size()) return false;
    ++seats[m];
  }
}

bool Puzzle::accepts(const std::vector<int>& seats, const Grants& grants) const {
  const Trial trial(*this, seats);
  Usage usage = usage_at_start(*this);
  for (size_t c = 0; c < claims.size(); ++c) {
    std::vector<Grant> so_far;
    for (size_t r = 0; r < claims[c].requests.size(); ++r) {
      const Choice& choice = claims[c].requests[r].choices[grants[c][r].choice];
      const std::vector<int> all = trial.candidates(c, choice);
      const std::set<int> got(grants[c][r].devices.begin(), grants[c][r].devices.end());
      so_far.push_back(grants[c][r]);
      if (got.empty() || got.size() != grants[c][r].devices.size() ||
          got.size() != (choice.count == 0 ? all.size() : choice.count) ||
          !std::ranges::includes(all, got) || !trial.add(c, so_far, usage))
        return false;
    }
  }
  return has_seats_for(*this, seats);
}

std::vector<int> Puzzle::first_choices(const std::vector<int>& seats) const {
  Puzzle narrowed = *this;
  std::vector<int> chosen;
  for (const int c : members[0]) {
    for (Request& request : narrowed.claims[c].requests) {
      const std::vector<Choice> all = request.choices;
      for (int i = 0; i < std::ssize(all); ++i) {
        // One that takes no kind of device keeps the others' numbers as they are.
        request.choices.assign(all.size(), {});
        request.choices[i] = all[i];
        if (!Trial(narrowed, seats).solve()) continue;
        chosen.push_back(i);
        break;
      }
    }
  }
  return chosen;
}

}  // namespace platoon::test
