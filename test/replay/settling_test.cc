// Law 10 over time. A victim's work starts over, so jobs that took turns would never end.
// PLATOON_SEEDS sets how many traces run, and PLATOON_SEED the first.
#include <fmt/format.h>

#include "replay/made_trace.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

// The jobs that never end, by their place in the trace.
std::vector<size_t> unfinished(const std::string& queues, const std::string& rows, int nodes) {
  const History history = MadeTrace{queues, rows, nodes}.play();
  std::vector<size_t> jobs;
  for (size_t i = 0; i < history.jobs.size(); ++i) {
    if (!history.jobs[i].finish) jobs.push_back(i);
  }
  return jobs;
}

// `late` evicts `owner` as overdue, which reclaims from `early`, which must not do the same.
TEST(Settling, JobsDoNotTakeTurnsToEvictAnOverdueOne) {
  EXPECT_THAT(unfinished("{name: a}, {name: b, maxRuntime: 2h, guaranteed: {nvidia.com/gpu: 12}}",
                         "owner,0,20000,1,8,0,b,\nearly,700,300000,1,8,0,a,\n"
                         "late,2600,300000,1,2,0,a,\n",
                         2),
              testing::IsEmpty());
}

// Only its parent's guarantee covers `pair`. As the guest of `small` it would be evicted, and
// reclaim.
TEST(Settling, AJobWithinItsParentsGuaranteeIsNoGuest) {
  EXPECT_THAT(unfinished("{name: p}, {name: a, parent: p, guaranteed: {nvidia.com/gpu: 8}}, "
                         "{name: b, parent: p, guaranteed: {nvidia.com/gpu: 4}}, "
                         "{name: c, guaranteed: {nvidia.com/gpu: 4}}",
                         "old,0,300000,1,2,0,c,\nwhole,3000,100000,1,8,0,a,\n"
                         "urgent,6500,100000,1,1,5,c,600\nsmall,9800,20000,1,2,0,c,600\n"
                         "pair,15000,100000,2,2,0,a,\n",
                         2),
              testing::IsEmpty());
}

// `long` comes back ahead of `short` in the line, which must not cost that the room it has cleared.
TEST(Settling, AStrictQueueLetsAJobStartOnceItHasEvicted) {
  EXPECT_THAT(unfinished("{name: a, maxRuntime: 2h, order: StrictFIFO}",
                         "long,0,20000,1,8,5,a,\nshort,700,500,1,1,0,a,\n", 1),
              testing::IsEmpty());
}

// j9 has lost its place to j12, and j12 then reserves the room that j9 has cleared elsewhere. Each
// would displace the other within one cycle.
TEST(Settling, AReservationYieldsOnClearedRoomEvenToTheJobThatItReplaced) {
  EXPECT_THAT(unfinished("{name: a, maxRuntime: 2h, minRuntime: 10m}, {name: b}, "
                         "{name: c, minRuntime: 10m}",
                         "j12,18660,20000,1,4,5,a,\n"
                         "j11,6681,300000,1,4,5,b,\n"
                         "j9,4035,100000,1,2,9,a,600\n"
                         "j7,14817,20000,1,4,0,c,600\n"
                         "j4,3662,300000,2,8,9,c,\n"
                         "j2,1099,20000,1,1,9,a,20000\n"
                         "j1,5769,300000,1,8,0,a,600\n",
                         3),
              testing::IsEmpty());
}

TEST(Settling, EveryJobOfARandomTraceEnds) {
  const int first = setting("PLATOON_SEED", 0);
  for (int seed = first; seed < first + setting("PLATOON_SEEDS", 100); ++seed) {
    Dice dice(seed);
    const MadeTrace trace = random_trace(dice, /*is_truthful=*/false);
    EXPECT_THAT(unfinished(trace.queues, trace.rows, trace.nodes), testing::IsEmpty())
        << "PLATOON_SEEDS=1 PLATOON_SEED=" << seed << '\n'
        << trace.text();
  }
}

}  // namespace
}  // namespace platoon::test
