// The engine's allocation of devices, against trying everything. PLATOON_SEEDS sets how many seeds
// run, and PLATOON_SEED the first.
#include "devices/puzzle.h"
#include "input/simulated.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

int number_in(const std::string& name) { return std::stoi(name.substr(name.rfind('/') + 2)); }

// Each user of a claim lists its devices, and all must list the same.
void read_grants(const Puzzle& puzzle, const nlohmann::json& devices, Puzzle::Grants& grants) {
  std::map<std::pair<int, size_t>, Puzzle::Grant> own;
  for (const nlohmann::json& device : devices) {
    const int claim = number_in(device["claim"]);
    const std::string name = device["request"];
    const auto& requests = puzzle.claims[claim].requests;
    const auto request = std::ranges::find(requests, name.substr(0, 2), &Puzzle::Request::name);
    Puzzle::Grant& grant = own[{claim, request - requests.begin()}];
    const int choice = name.size() > 2 ? number_in(name) : 0;
    EXPECT_TRUE(grant.devices.empty() || grant.choice == choice);
    grant.choice = choice;
    const auto found = std::ranges::find(puzzle.devices, device["device"].get<std::string>(),
                                         &Puzzle::Device::name);
    grant.devices.push_back(static_cast<int>(found - puzzle.devices.begin()));
  }
  for (const auto& [place, grant] : own) {
    Puzzle::Grant& known = grants[place.first][place.second];
    EXPECT_TRUE(known.devices.empty() || known.devices == grant.devices);
    known = grant;
  }
}

void check(const Puzzle& puzzle, bool is_solvable) {
  const std::string objects = puzzle.objects().dump();
  SCOPED_TRACE(setting("PLATOON_SEEDS", 0) == 1 ? objects : "");
  nlohmann::json result = nlohmann::json::parse(simulated(objects));
  ASSERT_EQ(result["placements"].size(), is_solvable ? puzzle.members.size() : 0)
      << result["pending"][0]["message"];
  if (!is_solvable) {
    EXPECT_THAT(result["pending"][0]["message"].get<std::string>(),
                Not(HasSubstr("search for devices gave up")));
    return;
  }
  std::vector<int> seats(puzzle.members.size());
  Puzzle::Grants grants;
  for (const Puzzle::Claim& claim : puzzle.claims) grants.emplace_back(claim.requests.size());
  for (nlohmann::json& placement : result["placements"]) {
    seats[number_in(placement["pod"])] = number_in(placement["node"]);
    read_grants(puzzle, placement["devices"], grants);
  }
  ASSERT_TRUE(puzzle.accepts(seats, grants)) << result["placements"];
  if (puzzle.members.size() > 1) return;
  std::vector<int> chosen;
  for (const int claim : puzzle.members[0]) {
    for (const Puzzle::Grant& grant : grants[claim]) chosen.push_back(grant.choice);
  }
  EXPECT_EQ(chosen, puzzle.first_choices(seats));
}

void check_seeds(int least_members, int most_members) {
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", 300);
  int solvable = 0;
  for (int seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE(testing::Message() << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed);
    Dice dice(seed);
    const Puzzle puzzle = Puzzle::random(dice, dice.roll(least_members, most_members));
    const bool is_solvable = puzzle.is_solvable();
    solvable += is_solvable ? 1 : 0;
    check(puzzle, is_solvable);
    check(puzzle.shuffled(dice), is_solvable);
  }
  testing::Test::RecordProperty("solvable", solvable);
  EXPECT_GE(solvable, seeds / 5 - 1);
  EXPECT_GE(seeds - solvable, seeds / 5 - 1);
}

TEST(DevicesByBruteForce, APodStartsExactlyIfItCanAndGetsItsFirstAlternatives) {
  check_seeds(1, 1);
}

TEST(DevicesByBruteForce, AGangStartsExactlyIfItCan) { check_seeds(2, 4); }

}  // namespace
}  // namespace platoon::test
