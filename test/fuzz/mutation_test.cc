// Runs the fuzz targets without libFuzzer, so that every build keeps them working.

#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

void mutate(std::string& input, const std::string& donor, Dice& dice) {
  const auto place_in = [&](const std::string& text) {
    return dice.roll(0, static_cast<int>(text.size()));
  };
  const int at = place_in(input);
  const int erased = dice.pick({0, 1, 1, 8});
  const int from = place_in(donor);
  const std::string inserted =
      dice.pick<std::string>({"", std::string(1, static_cast<char>(dice.roll(0, 255))),
                              donor.substr(from, dice.roll(1, 16)), "99999999999999999999"});
  input.replace(at, erased, inserted);
}

class Fuzz : public testing::TestWithParam<FuzzTarget> {};

TEST_P(Fuzz, AcceptsItsSeedsAndSurvivesTheirMutations) {
  const FuzzTarget& target = GetParam();
  for (const std::string& seed : target.seeds) EXPECT_TRUE(target.accepts(seed)) << seed;
  Dice dice(1);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    std::string input = dice.pick(target.seeds);
    for (int left = dice.roll(1, 4); left > 0; --left) mutate(input, dice.pick(target.seeds), dice);
    EXPECT_NO_THROW(refused += !target.accepts(input)) << testing::PrintToString(input);
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzz, testing::ValuesIn(fuzz_targets()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace platoon::test
