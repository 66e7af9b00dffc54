#include "plugins/binpack/gpu_yield.h"

#include <gtest/gtest.h>

#include "support/dice.h"

namespace platoon::test {
namespace {

constexpr int64_t kGibibyte = int64_t{1} << 30;

GpuYield::Part shares_of(int millis, int pods) { return {{1, millis}, pods}; }

// Each pod that is awaited comes with the chance 100 / 101 if all of the mix fit.
TEST(GpuYield, IsWhatPodsFromTheMixWouldUse) {
  const std::vector<GpuYield::Part> hungry = {{{1, 1000, 8000, 32 * kGibibyte}, 1}};
  const std::vector<GpuYield::Part> ones_and_fours = {{{1}, 4}, {{4}, 1}};
  const struct {
    std::string_view story;
    std::vector<GpuYield::Part> mix;
    Leftovers left;
    int64_t usable;
  } examples[] = {
      {"no mix uses nothing", {}, {8}, 0},
      {"one share of 810 fits a GPU", {shares_of(810, 1)}, {1}, 801},
      {"slivers do not add up", {shares_of(810, 1)}, {0, {500, 500}}, 0},
      {"two halves fit a GPU: (500 + 495) * 100 / 101", {shares_of(500, 1)}, {1}, 985},
      {"a share of one in a hundred comes half the time",
       {shares_of(810, 99), shares_of(100, 1)},
       {0, {190}},
       50},
      {"four GPUs with cpu and memory for four", hungry, {4, {}, 32'000, 128 * kGibibyte}, 3960},
      {"cpu for two", hungry, {4, {}, 16'000, 128 * kGibibyte}, 2000},
      {"memory for one and a half", hungry, {4, {}, 32'000, 48 * kGibibyte}, 1500},
      {"cpu for none", hungry, {4, {}, 7'999, 128 * kGibibyte}, 0},
      {"an overfull node", hungry, {4, {}, -1, 128 * kGibibyte}, 0},
      {"four GPUs serve both sizes", ones_and_fours, {4}, 3960},
      {"three fail half of the demand: 2970 * (1 - 1/32)", ones_and_fours, {3}, 2878},
  };
  for (const auto& example : examples)
    EXPECT_EQ(GpuYield(example.mix).of(example.left), example.usable) << example.story;
}

TEST(GpuYield, NeverExceedsWhatIsFreeOrFallsWithMore) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    std::vector<GpuYield::Part> mix;
    for (int kinds = dice.roll(1, 5); kinds > 0; --kinds) {
      mix.push_back({{dice.pick({1, 1, 2, 8}), dice.chance(50) ? 1000 : dice.roll(1, 999),
                      dice.roll(0, 20'000), dice.pick<int64_t>({0, kGibibyte, INT64_MAX})},
                     dice.pick({1, 10, 1'000'000})});
    }
    const GpuYield yield(mix);
    const Leftovers left{dice.roll(0, 8),
                         {dice.roll(1, 900)},
                         dice.roll(0, 99'000),
                         dice.pick<int64_t>({kGibibyte, INT64_MAX - kGibibyte})};
    const int64_t usable = yield.of(left);
    EXPECT_GE(usable, 0);
    EXPECT_LE(usable, left.whole_gpus * 1000 + left.gpu_parts[0]);
    std::vector<Leftovers> larger(4, left);
    ++larger[0].whole_gpus;
    larger[1].gpu_parts[0] += dice.roll(1, 99);
    larger[2].cpu_millis += 1000;
    larger[3].memory_bytes += kGibibyte;
    for (const Leftovers& more : larger) EXPECT_GE(yield.of(more), usable);
  }
}

}  // namespace
}  // namespace platoon::test
