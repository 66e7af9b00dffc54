#include "room/moving_world.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

class Checkpoints : public MovingWorld {
 protected:
  struct Candidate {
    int age;
    std::optional<int> saved;  // How long ago. Negative for a time in the future.
  };

  // Each has a node of its own. Returns the index of the one that an urgent pod evicts.
  int victim_among(const std::vector<Candidate>& candidates) {
    world = World();
    world.add_nodes(static_cast<int>(candidates.size()));
    for (size_t i = 0; i < candidates.size(); ++i) {
      Pod pod = running(std::to_string(i), 'n' + std::to_string(i + 1), 8, candidates[i].age);
      if (const std::optional<int> saved = candidates[i].saved) pod.checkpoint = in(-*saved);
      world.add(pod);
    }
    world.add(urgent(make_pod("urgent", 8)));
    world.run();
    return std::stoi(world.evicted().at(0));
  }
};

TEST_F(Checkpoints, AmongJobsThatReportTheLatestCheckpointGoes) {
  for (int seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    // The larger clusters go by a shortlist.
    std::vector<Candidate> candidates(seed % 10 == 0 ? 200 : dice.roll(2, 8));
    for (Candidate& one : candidates) {
      one.age = dice.roll(100, 20 * kHour);
      one.saved = dice.roll(0, one.age);
    }
    EXPECT_EQ(candidates[victim_among(candidates)].saved,
              std::ranges::min(candidates, {}, &Candidate::saved).saved)
        << "seed " << seed;
  }
}

TEST_F(Checkpoints, ASilentJobIsCreditedWithATypicalOneButAtMostItsRunTime) {
  EXPECT_EQ(victim_among({{10 * kHour, 60}, {10 * kHour}}), 0);
  EXPECT_EQ(victim_among({{10 * kHour, 25 * 60}, {20 * kHour}}), 1);
  EXPECT_EQ(victim_among({{10 * kHour, 5 * kHour}, {20 * kHour}, {15 * kHour}}), 2);
  EXPECT_EQ(victim_among({{10 * kHour, 120}, {30}}), 1);
}

TEST_F(Checkpoints, ATimeInTheFutureOrBeforeTheStartBuysNothing) {
  EXPECT_EQ(victim_among({{10 * kHour, -kHour}, {kHour}}), 1);
  EXPECT_EQ(victim_among({{kHour, 20 * kHour}, {2 * kHour}}), 0);
}

TEST_F(Checkpoints, AJobThatCannotBeAVictimChangesNothingForTheOthers) {
  world.add_nodes(3);
  world.add(running("old", "n1", 8, 10 * kHour));
  world.add(running("young-a", "n2", 4, kHour));
  world.add(running("young-b", "n2", 4, kHour));
  world.add(urgent(running("honest", "n3", 8, 10 * kHour)));
  report("honest", in(-10));
  Pod taker = urgent(make_pod("urgent", 8));
  world.add(taker);
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("young-a", "young-b"));
}

TEST_F(Checkpoints, OneMemberReportsForItsGang) {
  world.add_nodes(4);
  for (const Pod& pod : on({1, 2}, make_gang("a", 2, 8))) world.add(aged(pod, 10 * kHour));
  for (const Pod& pod : on({3, 4}, make_gang("b", 2, 8))) world.add(aged(pod, 10 * kHour));
  report("a-0", in(-600));
  report("a-1", in(-600));
  report("b-1", in(-500));
  world.add(urgent(make_pod("urgent", 8)));
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("b-0", "b-1"));
}

TEST_F(Checkpoints, AreReadOnlyFromPodsThatRunAndOnlyIfTheyAreTimes) {
  const auto read = [&](const std::string& text, const std::string& node) {
    world.add_yaml(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: p, annotations: {{{}: '{}'}}}}, spec: "
        "{{nodeName: '{}', containers: [{{name: c}}]}}}}",
        marks::kLastCheckpoint, text, node));
    return world.pod("p").checkpoint;
  };
  EXPECT_EQ(read("1970-01-01T02:00:00+01:00", "n1"), Time(std::chrono::hours(1)));
  EXPECT_EQ(read("1970-01-01T01:00:00Z", ""), Time::min());
  EXPECT_EQ(read("just now", "n1"), Time::min());
}

}  // namespace
}  // namespace platoon::test
