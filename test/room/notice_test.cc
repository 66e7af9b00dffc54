#include "room/moving_world.h"
#include "support/dice.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

class Notices : public MovingWorld {
 protected:
  void preempt(const Pod& victim) {
    world.add_nodes(1);
    world.add(victim);
    world.add(urgent(make_pod("urgent", 8)));
    world.run();
  }
  // Until the first eviction, at most an hour.
  int seconds_left() {
    int seconds = 0;
    for (; world.evicted().empty() && seconds < kHour; ++seconds) world.pass(1);
    return seconds;
  }
};

TEST_F(Notices, AJobHasTheTimeThatItAsksForUpToItsQueuesCap) {
  for (const auto& [config, asked, seconds] :
       {std::tuple(std::string(), "90s", 90),
        {"", "7d", 300},
        {with_queues("", "", "maxEvictionNotice: 10s"), "90s", 10},
        {with_queues("{name: top, maxEvictionNotice: 20m}, {name: default, parent: top}"), "1h",
         1200},
        {with_queues("{name: default, maxEvictionNotice: 0s}"), "1h", 0}}) {
    world = World(config);
    preempt(asking(running("low", "n1", 8), asked));
    const Time promised = world.pod("low").evict_at;
    EXPECT_NEAR(seconds_left(), seconds, 1) << config;
    EXPECT_EQ(promised == Time::min(), seconds == 0);
    EXPECT_LE(promised, in(0));
    EXPECT_EQ(world.notices(Notice::Kind::kEvictionNotice), seconds > 0 ? 1 : 0);
  }
}

TEST_F(Notices, ANewerCheckpointEndsItEarlyAndNoOtherDoes) {
  Pod low = asking(running("low", "n1", 8, kHour), "5m");
  low.checkpoint = in(30);
  preempt(low);
  world.pass(40);
  for (const int offset : {-100, kHour}) {
    report("low", in(offset));
    world.pass(5);
  }
  EXPECT_THAT(world.evicted(), IsEmpty());
  report("low", in(0));
  EXPECT_EQ(seconds_left(), 1);
}

TEST_F(Notices, AGangGoesOnceEachMemberThatReportsHasSaved) {
  world.add_nodes(3);
  for (const Pod& pod : on({1, 2, 3}, make_gang("g", 3, 8)))
    world.add(asking(aged(pod, kHour), "5m"));
  report("g-0", in(-60));
  report("g-1", in(-60));
  world.add(urgent(make_pod("urgent", 8)));
  world.pass(10);
  EXPECT_TRUE(has_notice("g-2"));
  report("g-0", in(0));
  world.pass(10);
  EXPECT_THAT(world.evicted(), IsEmpty());
  report("g-1", in(0));
  world.run();
  EXPECT_THAT(world.evicted(), SizeIs(3));
}

TEST_F(Notices, AWithdrawnPlanTakesItsNoticeBack) {
  for (const int how : {0, 1, 2}) {
    world = World();
    preempt(asking(running("low", "n1", 8), "2m"));
    ASSERT_TRUE(has_notice("low"));
    if (how == 0) world.remove("urgent");
    if (how == 1) world.add(make_node("n2"));
    if (how == 2) world.apply(Policy{.evicts = false});
    world.pass(kHour);
    EXPECT_FALSE(has_notice("low")) << how;
    EXPECT_THAT(world.evicted(), IsEmpty());
    EXPECT_EQ(world.notices(Notice::Kind::kNoticeWithdrawn), 1);
  }
}

TEST_F(Notices, ANewLeaderHonoursOneWhoseGroundStandsAndTakesBackAnyOther) {
  world.add_nodes(2);
  world.add(asking(running("a", "n1", 8, 100), "2m"));
  world.add(asking(running("b", "n2", 8, kHour), "2m"));
  world.add(urgent(make_pod("urgent", 8)));
  world.pass(50);
  report("b", in(0));
  world.restart();
  EXPECT_NEAR(seconds_left(), 70, 1);
  EXPECT_THAT(world.evicted(), ElementsAre("a"));
  EXPECT_FALSE(has_notice("b"));

  world = World();
  preempt(asking(running("low", "n1", 8), "2m"));
  world.remove("urgent");
  world.restart();
  world.run();
  EXPECT_FALSE(has_notice("low"));
}

TEST_F(Notices, AJobCannotPutItsEvictionOff) {
  preempt(asking(running("low", "n1", 8), "1m"));
  int seconds = 0;
  for (; world.evicted().empty() && seconds < kHour; ++seconds) {
    world.cluster().server().write(NoticeWrite{{.uid = "low"}, in(kDay)});
    world.pass(1);
  }
  EXPECT_NEAR(seconds, 120, 1);
}

TEST_F(Notices, AWholeGangIsWarnedOfAWindowOnOneNodeUntilThatIsCalledOff) {
  world.add_nodes(2);
  for (const Pod& pod : on({1, 2}, make_gang("g", 2, 8))) world.add(asking(pod, "2m"));
  Node closing = node("n2");
  const Time start = std::chrono::floor<std::chrono::seconds>(in(kHour));
  closing.windows = {MaintenanceWindow{start, in(2 * kHour)}};
  world.add(closing);
  world.pass(kHour - 125);
  EXPECT_FALSE(has_notice("g-0"));
  world.pass(10);
  EXPECT_EQ(world.pod("g-0").evict_at, start);
  world.pass(600);
  EXPECT_EQ(world.pod("g-1").evict_at, start);
  closing.windows = {};
  world.add(closing);
  world.pass(2);
  EXPECT_FALSE(has_notice("g-0"));
  EXPECT_THAT(world.evicted(), IsEmpty());
}

TEST_F(Notices, ASpotInterruptionIsPassedOnAtOnce) {
  world.add_nodes(1);
  world.add(asking(running("asks", "n1", 4), "10s"));
  world.add(running("silent", "n1", 4));
  world.run();
  taint("n1", "aws-node-termination-handler/spot-itn");
  world.run();
  EXPECT_TRUE(has_notice("asks"));
  EXPECT_FALSE(has_notice("silent"));
}

// Jobs come, go, report and are made again, and leaders change.
TEST_F(Notices, NoJobIsEverEvictedBeforeItsTimeAndNothingIsLeftOver) {
  int evictions = 0;
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 60); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    world = World();
    world.add_nodes(4);
    size_t seen = 0;
    const auto tick = [&] {
      world.pass(5);
      const std::vector<std::string> evicted = world.evicted();
      for (; seen < evicted.size(); ++seen, ++evictions) {
        const Pod& pod = world.pod(evicted[seen]);
        ASSERT_TRUE(has_notice(pod.name));
        const Time since = pod.evict_at - std::chrono::seconds(63);
        const auto has_saved = [&](const auto& one) {
          return one.first.starts_with(pod.name.substr(0, 4)) && one.second.checkpoint >= since;
        };
        EXPECT_TRUE(pod.evict_at <= in(0) || std::ranges::any_of(world.pods(), has_saved));
      }
      for (const auto& [name, pod] : std::map(world.pods())) {
        if (!pod.terminating || dice.chance(50)) continue;
        Pod next = tear_down(name).at(0);
        next.checkpoint = next.evict_at = Time::min();
        world.add(next);
      }
    };
    for (int step = 0; step < 150; ++step, tick()) {
      const std::string name = fmt::format("j{:03}", dice.roll(0, 11));
      const int roll = dice.roll(0, 99);
      if (!world.pods().contains(name + "-0")) {
        const int priority = dice.roll(0, 2);
        for (const Pod& pod : queued("", name, dice.roll(1, 2), dice.pick({1, 2, 4, 8}), priority))
          world.add(asking(movable(aged(pod, 9 * kHour)), "1m"));
      } else if (roll < 30) {
        world.remove(name);
      } else if (roll < 60 && !world.node_of(name + "-0").empty()) {
        report(name + "-0", in(0));
      } else if (roll < 65) {
        world.restart();
      }
    }
    for (int step = 0; step < 400; ++step) tick();
    for (const auto& [name, pod] : world.pods()) EXPECT_FALSE(has_notice(name)) << name;
    EXPECT_EQ(holds("moved") + holds("victims"), 0);
  }
  EXPECT_GT(evictions, 30);
}

}  // namespace
}  // namespace platoon::test
