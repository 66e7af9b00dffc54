// A gang starts within the bounds of docs/sharing.md, however many short jobs come.
#include <map>

#include "scheduler/teams.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr int kStreamStep = 600;

// Keeps a cluster full of short jobs, with more always waiting. Victims are not made anew.
struct JobStream {
  void step() {
    now += kStreamStep;
    for (const std::string& name : world.evicted()) {
      if (ends.contains(name)) ends[name] = now;
    }
    for (const auto& [name, end] : ends) {
      if (end <= now) world.remove(name);
    }
    std::erase_if(ends, [&](const auto& job) { return job.second <= now; });
    for (const std::string& queue : queues) {
      for (auto waiting = count_waiting(queue); waiting < 3; ++waiting) submit(queue);
    }
    world.pass(kStreamStep);
    for (const auto& [name, pod] : world.pods()) {
      if (name.starts_with("short") && !pod.node_name.empty() && !ends.contains(name))
        ends[name] = now + dice.roll(1, longest / kStreamStep) * kStreamStep;
    }
  }

  int64_t count_waiting(const std::string& queue) const {
    return std::ranges::count_if(world.pods(), [&](const auto& entry) {
      return entry.first.starts_with("short") && entry.second.queue == queue &&
             entry.second.node_name.empty();
    });
  }

  void submit(const std::string& queue) {
    const std::vector<Pod> job =
        queued(queue, "short" + std::to_string(++submitted), 1, dice.pick(sizes));
    world.add(dice.chance(30) ? lasting(longest, job) : job);
  }

  World& world;
  Dice& dice;
  std::vector<std::string> queues;
  std::vector<int> sizes;
  int longest = 0;
  int now = 0;
  int submitted = 0;
  std::map<std::string, int> ends;
};

// How long the gang waits, or a week if that is less. Time after the first day in which the idle
// budget keeps it from reserving does not count, up to the day and the run that a refill can take.
int wait_of_gang(JobStream stream, int members) {
  for (int i = 0; i < 12; ++i) stream.step();
  stream.world.add(queued(stream.queues[0], "gang", members, 8));
  int waited = 0;
  int excused = 0;
  for (; stream.world.bound("gang") == 0 && waited < 7 * kDay; waited += kStreamStep) {
    stream.step();
    const bool is_spent = stream.world.scheduler().stats().idle_budget_gpu_seconds == 0;
    if (waited >= kDay && is_spent &&
        stream.world.message("gang-0").find("has reserved") == std::string::npos)
      excused += kStreamStep;
  }
  return waited - std::min(excused, kDay + stream.longest);
}

void for_each_stream_seed(void (*check)(Dice&)) {
  const int first = setting("PLATOON_SEED", 0);
  for (int seed = first; seed < first + setting("PLATOON_SEEDS", 16); ++seed) {
    SCOPED_TRACE("PLATOON_SEEDS=1 PLATOON_SEED=" + std::to_string(seed));
    Dice dice(seed);
    check(dice);
  }
}

TEST(Starvation, WithoutQueuesAGangWaitsForAFewRunsOfTheLongestJob) {
  for_each_stream_seed([](Dice& dice) {
    const int nodes = dice.roll(2, 4);
    const int members = dice.roll(2, nodes);
    const int longest = dice.roll(1, 4) * kHour;
    World world;
    world.add_nodes(nodes);
    EXPECT_LE(wait_of_gang({world, dice, {""}, {1, 1, 2, 4}, longest}, members),
              3 * longest + kHour);
  });
}

// The other queue may be guaranteed all that the gang leaves.
TEST(Starvation, AGangThatNoGuaranteeExcludesStartsAfterADay) {
  for_each_stream_seed([](Dice& dice) {
    const int nodes = dice.roll(2, 4);
    const int members = dice.roll(2, nodes);
    const int longest = dice.roll(1, 4) * kHour;
    const std::string limit =
        fmt::format("limit: {{nvidia.com/gpu: {}}}", 8 * dice.pick({members, 99}));
    const std::string own = team("own", dice.pick({0, 8, members * 8}), limit);
    const int guaranteed = dice.pick({0, (nodes - members) * 8});
    const std::string other =
        team("other", guaranteed, dice.pick({"weight: 9", "priority: 1", "reclaimable: false"}));
    const std::vector<int> sizes =
        dice.pick<std::vector<int>>({{1}, {2}, {4}, {1, 1, 2, 4}, {1, 2, 8}});
    World world(with_queues(own + other));
    world.add_nodes(nodes);
    const int waited = wait_of_gang({world, dice, {"own", "other"}, sizes, longest}, members);
    // A guaranteed job that fits into none of the gaps elsewhere takes reserved room.
    const bool may_be_excluded = guaranteed > 0 && sizes.size() > 1;
    EXPECT_LE(waited, may_be_excluded ? 6 * kDay : kDay + 3 * longest + kHour)
        << own << other << world.message("gang-0");
  });
}

}  // namespace
}  // namespace platoon::test
