// PLATOON_SEEDS sets how many seeds run, and PLATOON_SEED the first.
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "faults/trouble.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

TEST(Faults, NoNodeIsEverOverItsSizeAndAllSettlesWhole) {
  spdlog::set_level(setting("PLATOON_SEEDS", 0) == 1 ? spdlog::level::debug : spdlog::level::off);
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", 200);
  int evictions = 0;
  for (int seed = first; seed < first + seeds; ++seed) {
    const TroubleResult result = run_into_trouble(seed);
    EXPECT_EQ(result.wrong, "") << "PLATOON_SEED=" << seed;
    evictions += result.evictions;
  }
  EXPECT_GT(evictions, seeds - 2);
}

}  // namespace
}  // namespace platoon::test
