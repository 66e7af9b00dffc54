// PLATOON_SEEDS sets how many seeds run, and PLATOON_SEED the first. A single seed tells its story.
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <iostream>

#include "faults/lives.h"
#include "faults/trouble.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr int kSeeds = 400;
constexpr int kLives = 150;

TEST(Faults, NoNodeIsEverOverItsSizeNoLawIsBrokenAndAllSettlesWhole) {
  spdlog::set_level(setting("PLATOON_SEEDS", 0) == 1 ? spdlog::level::debug : spdlog::level::off);
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", kSeeds);
  int evictions = 0;
  Verdicts verdicts;
  for (int seed = first; seed < first + seeds; ++seed) {
    const TroubleResult result = run_into_trouble(seed);
    EXPECT_TRUE(result.wrong.empty())
        << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed << ' ' << result.wrong;
    evictions += result.evictions;
    for (const auto& [kind, count] : result.verdicts) verdicts[kind] += count;
  }
  EXPECT_GT(evictions, seeds - 2);
  for (const auto& [kind, count] : verdicts)
    std::cout << "Judged " << kind << ": " << count << '\n';
  EXPECT_GT(verdicts["evictions in full"], seeds / 2 - 2);
  EXPECT_LE(verdicts["evictions of more harm"], verdicts["evictions of the least harm"] / 100 + 1);
  for (const char* kind : {"evictions of the least harm", "eviction writes", "new reservations",
                           "starts in held room", "reservations at rest", "restarts at rest"})
    EXPECT_TRUE(verdicts[kind] > 0 || seeds < kSeeds) << "none was judged: " << kind;
}

TEST(Faults, TheLawsHoldOnFailingHardware) {
  spdlog::set_level(setting("PLATOON_SEEDS", 0) == 1 ? spdlog::level::debug : spdlog::level::off);
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", kLives);
  Verdicts verdicts;
  for (int seed = first; seed < first + seeds; ++seed) {
    const TroubleResult result = run_on_failing_hardware(seed);
    EXPECT_TRUE(result.wrong.empty())
        << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed << ' ' << result.wrong;
    for (const auto& [kind, count] : result.verdicts) verdicts[kind] += count;
  }
  for (const auto& [kind, count] : verdicts)
    std::cout << "Judged " << kind << ": " << count << '\n';
  for (const char* kind : {"evictions in full", "evacuations", "cycles with spares",
                           "cycles with standby", "cycles with seats"})
    EXPECT_TRUE(verdicts[kind] > 0 || seeds < kLives) << "none was judged: " << kind;
}

TEST(Faults, OnlyAGangThatHasLostMembersIsRolledBackAndNoneStartsShort) {
  spdlog::set_level(setting("PLATOON_SEEDS", 0) == 1 ? spdlog::level::debug : spdlog::level::off);
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", kLives);
  Verdicts verdicts;
  for (int seed = first; seed < first + seeds; ++seed) {
    const TroubleResult result = live_through_trouble(seed);
    EXPECT_EQ(result.wrong, "") << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed;
    for (const auto& [kind, count] : result.verdicts) verdicts[kind] += count;
  }
  for (const auto& [kind, count] : verdicts)
    std::cout << "Judged " << kind << ": " << count << '\n';
  for (const char* kind : {"rollbacks", "starts beside succeeded members",
                           "raised gangs left running", "broken gangs spared"})
    EXPECT_TRUE(verdicts[kind] > 0 || seeds < kLives) << "none was judged: " << kind;
}

// Each of these has shown a fault that few histories reach.
TEST(Faults, RareHistoriesStayLawful) {
  spdlog::set_level(spdlog::level::off);
  for (const int seed :
       {12476, 27066, 15332, 16615, 16668, 16722, 16929, 18002, 18787, 19230, 22273,
        25345, 27164, 39242, 41631, 43343, 56519, 62930, 72664, 93790, 98769})
    EXPECT_EQ(run_into_trouble(seed).wrong, "") << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed;
}

// Hash tables and the heap are laid out differently in the second run.
TEST(Faults, ASeedGivesTheSameDecisionsTwice) {
  spdlog::set_level(spdlog::level::off);
  const int first = setting("PLATOON_SEED", 0);
  for (int seed = first; seed <= first + setting("PLATOON_SEEDS", kSeeds) / 20; ++seed) {
    const size_t once = run_into_trouble(seed).decisions;
    EXPECT_EQ(run_into_trouble(seed).decisions, once) << "PLATOON_SEED=" << seed;
  }
}

TEST(Faults, RareLivesStayLawful) {
  spdlog::set_level(spdlog::level::off);
  for (const int seed : {2930, 4124, 4136, 4204, 4801})
    EXPECT_EQ(live_through_trouble(seed).wrong, "") << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed;
}

}  // namespace
}  // namespace platoon::test
