// The count of GPU time, against the pods' own times.
#include <fmt/format.h>

#include <algorithm>

#include "cluster/world.h"
#include "live/state/usage_format.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

SchedulerOptions metering() {
  SchedulerOptions options = options_from();
  options.keeps_usage = true;
  return options;
}

// Plays the leaders' store: a new one knows what the last has saved, and the pods.
class Metered {
 public:
  Metered() : world(metering()) { world.add_nodes(3); }

  Time now() { return world.cluster().now(); }
  void run() {
    const Plan plan = world.cluster().cycle();
    finished.insert(finished.end(), plan.finished.begin(), plan.finished.end());
  }
  void save() {
    run();
    UsageReport news = world.scheduler().take_usage();
    add_usage(news.days, stored.days);
    stored = read_usage(write_usage(news)).value();
    ++saves;
  }
  void take_over() {
    world.cluster().restart_scheduler(metering());
    world.apply(ObjectChange::of("", UsageReport{stored.until, {}, stored.past}));
  }
  void end(const std::string& name, bool is_disrupted = false) {
    Pod pod = world.pod(name);
    pod.phase = is_disrupted ? PodPhase::kFailed : PodPhase::kSucceeded;
    pod.was_disrupted = is_disrupted;
    pod.finished = now();
    world.add(std::move(pod));
  }
  GpuSeconds total() const {
    GpuSeconds sum;
    for (const auto& [day, accounts] : stored.days) {
      for (const auto& [account, seconds] : accounts) sum += seconds;
    }
    return sum;
  }

  World world;
  UsageReport stored;
  std::vector<FinishedJob> finished;
  int saves = 0;
};

using ByDayAndUser = std::map<std::pair<std::string, std::string>, double>;

// Minute by minute, which is how the story moves.
void count_minute(Metered& story, ByDayAndUser& truth) {
  for (const auto& [name, pod] : story.world.pods()) {
    if (pod.node_name.empty() || pod.phase != PodPhase::kActive) continue;
    const std::string day = day_text(std::chrono::floor<std::chrono::days>(story.now()));
    truth[{day, pod.user_name()}] += 60.0 * pod.demand.container_gpus.front();
  }
  story.world.advance(60);
}

TEST(Meter, AgreesWithThePodsThroughCrashes) {
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 30); ++seed) {
    Dice dice(seed);
    Metered story;
    story.world.advance(22 * 3600);
    ByDayAndUser truth;
    bool is_down = false;
    for (int step = 0; step < 60; ++step) {
      if (dice.chance(50)) {
        Pod pod = make_pod(std::to_string(step), dice.pick({1, 2, 8}));
        pod.user = dice.pick({"u", "v"});
        story.world.add(pod);
      }
      std::vector<std::string> running;
      for (const auto& [name, pod] : story.world.pods()) {
        if (!pod.node_name.empty() && pod.phase == PodPhase::kActive) running.push_back(name);
      }
      if (!running.empty() && dice.chance(40)) story.end(dice.pick(running));
      if (dice.chance(is_down ? 50 : 15)) {
        is_down = !is_down;
        if (!is_down) story.take_over();
      }
      if (!is_down) story.run();
      if (!is_down && dice.chance(30)) story.save();
      for (int minutes = dice.roll(1, 7); minutes > 0; --minutes) count_minute(story, truth);
    }
    story.take_over();
    story.save();

    ByDayAndUser counted;
    for (const auto& [day, accounts] : story.stored.days) {
      for (const auto& [account, seconds] : accounts)
        counted[{day_text(day), account.user}] += seconds.used;
    }
    ASSERT_GE(truth.size(), 2);
    for (const auto& [key, seconds] : counted) truth.try_emplace(key);
    for (const auto& [key, seconds] : truth)
      ASSERT_NEAR(counted[key], seconds, story.saves) << "seed " << seed << ", " << key.first;
  }
}

TEST(Meter, CountsFromTheBindAndLogsAGangOnce) {
  Metered story;
  story.world.add(make_gang("first", 3, 8));
  story.world.add(make_gang("second", 2, 8));
  story.run();
  for (const char* gang : {"first", "second"}) {
    story.world.advance(1000);
    for (int rank = 0; rank < story.world.bound(gang); ++rank)
      story.end(fmt::format("{}-{}", gang, rank));
    story.run();
  }
  story.save();
  EXPECT_EQ(story.total(), (GpuSeconds{40'000, 0}));
  ASSERT_THAT(story.finished, SizeIs(2));
  const FinishedJob& job = story.finished[1];
  EXPECT_EQ(job.name, "ml/second");
  EXPECT_EQ(job.pods, 2);
  EXPECT_EQ(job.outcome, FinishedJob::Outcome::kSucceeded);
  EXPECT_NEAR(job.seconds.used, 16'000, 1);
}

TEST(Meter, AnEvictionLosesTheWorkSinceTheLastCheckpoint) {
  Metered story;
  story.world.add(make_pod("silent", 2));
  story.world.add(make_pod("saving", 8));
  story.run();
  story.world.advance(900);
  story.world.cluster().server().report_checkpoint("saving", story.now());
  story.run();
  story.world.advance(100);
  story.end("silent", true);
  story.end("saving", true);
  story.save();
  EXPECT_EQ(story.total(), (GpuSeconds{10'000, 2 * 1000 + 8 * 100}));
}

TEST(Meter, ANewLeaderKnowsWhoHasUsedMost) {
  Metered story;
  const auto add = [&](const std::string& name, const std::string& user) {
    for (Pod& pod : make_gang(name, 3, 8)) {
      pod.user = user;
      story.world.add(pod);
    }
  };
  add("old", "heavy");
  story.run();
  story.world.advance(24 * 3600);
  story.world.remove("old");
  story.save();
  story.take_over();
  add("earlier", "heavy");
  add("later", "light");
  story.run();
  EXPECT_EQ(story.world.bound("later"), 3);
}

}  // namespace
}  // namespace platoon::test
