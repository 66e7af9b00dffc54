// Who goes first: queues by their past use, users by theirs, and short jobs before long ones.
#include <fmt/format.h>

#include <algorithm>

#include "replay/made_trace.h"
#include "scheduler/teams.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

struct Job {
  std::string name;
  int submit = 0;
  int duration = kHour;
  int members = 1;
  int gpus = 8;
  std::string queue = "a";
  int declared = 0;
  std::string user = "u";
};

class Played {
 public:
  Played(const std::string& queues, std::vector<Job> jobs, int nodes) : jobs_(std::move(jobs)) {
    MadeTrace trace{queues, "", nodes};
    for (const Job& job : jobs_) {
      trace.rows += fmt::format("{},{},{},{},{},0,{},{},{}\n", job.name, job.submit, job.duration,
                                job.members, job.gpus, job.queue,
                                job.declared > 0 ? std::to_string(job.declared) : "", job.user);
    }
    const Scenario scenario = trace.scenario();
    const History history = replay(scenario, trace.options());
    epoch_ = scenario.epoch;
    for (size_t i = 0; i < history.jobs.size(); ++i)
      outcomes_[scenario.jobs[i].name] = history.jobs[i];
  }

  int64_t start(const std::string& name) const { return seconds(outcomes_.at(name).start); }
  int64_t finish(const std::string& name) const { return seconds(outcomes_.at(name).finish); }
  int restarts() const {
    int sum = 0;
    for (const auto& [name, outcome] : outcomes_) sum += outcome.restarts;
    return sum;
  }
  double gpu_hours(const std::string& queue, int64_t from, int64_t until) const {
    int64_t sum = 0;
    for (const Job& job : jobs_) {
      const int64_t span = std::min(finish(job.name), until) - std::max(start(job.name), from);
      if (job.queue == queue && span > 0) sum += span * job.members * job.gpus;
    }
    return static_cast<double>(sum) / kHour;
  }

 private:
  int64_t seconds(std::optional<Time> time) const {
    return (time.value_or(Time::max()) - epoch_) / std::chrono::seconds(1);
  }

  std::vector<Job> jobs_;
  std::map<std::string, JobOutcome> outcomes_;
  Time epoch_;
};

// `count` of them, named NAME0 and so on, and `gap` seconds apart.
void add_many(std::vector<Job>& jobs, int count, const Job& first, int gap = 0) {
  for (int i = 0; i < count; ++i) {
    Job& job = jobs.emplace_back(first);
    job.name += std::to_string(i);
    job.submit += i * gap;
  }
}

constexpr int kMonth = 30 * kDay;

TEST(PastUse, EqualQueuesGetEqualTimeThoughEachJobNeedsTheWholeCluster) {
  for (const auto& [own, other] : {std::pair(2, 2), {10, 2}, {7, 3}, {24, 2}, {72, 3}}) {
    for (const bool is_paced : {false, true}) {
      std::vector<Job> jobs;
      for (const auto& [queue, hours] : {std::pair("a", own), {"b", other}}) {
        add_many(jobs, kMonth / (hours * kHour) + 1,
                 {.name = queue, .duration = hours * kHour, .members = 2, .queue = queue},
                 is_paced ? hours * kHour : 0);
      }
      const Played played("{name: a}, {name: b}", jobs, 2);
      EXPECT_NEAR(played.gpu_hours("a", 0, kMonth) / played.gpu_hours("b", 0, kMonth), 1, 0.05)
          << own << " h against " << other << (is_paced ? ", paced" : "");
      EXPECT_EQ(played.restarts(), 0);
    }
  }
}

// The queue a has had all four nodes for a week, and then both want them.
Played after_a_heavy_week(const std::string& queues) {
  std::vector<Job> jobs;
  add_many(jobs, 4, {.name = "old", .duration = 7 * kDay});
  for (const char* queue : {"a", "b"})
    add_many(jobs, 100, {.name = queue, .submit = 7 * kDay, .gpus = 4, .queue = queue}, 1);
  return {queues, jobs, 4};
}

TEST(PastUse, LastWeeksHeavyQueueYieldsAndNothingIsEvictedForThat) {
  const Played played = after_a_heavy_week("{name: a}, {name: b}");
  const int from = 7 * kDay + kHour;
  EXPECT_GE(played.gpu_hours("b", from, from + 10 * kHour),
            2.5 * played.gpu_hours("a", from, from + 10 * kHour));
  EXPECT_GT(played.gpu_hours("a", from, from + 10 * kHour), 0);
  EXPECT_EQ(played.restarts(), 0);
}

TEST(PastUse, AGuaranteeStands) {
  const Played played =
      after_a_heavy_week("{name: a, guaranteed: {nvidia.com/gpu: 24}}, {name: b}");
  const int from = 7 * kDay + kHour;
  EXPECT_GE(played.gpu_hours("a", from, from + 10 * kHour), 24 * 10);
}

TEST(Users, AThousandJobsDelayAnotherUsersByOneEnd) {
  for (const char* queues : {"", "{name: a}", "{name: a, order: ShortestFirst}"}) {
    const std::string queue = *queues == '\0' ? "" : "a";
    std::vector<Job> jobs;
    add_many(jobs, 1000, {.name = "flood", .queue = queue, .user = "busy"});
    jobs.push_back({.name = "one", .submit = 100, .queue = queue, .user = "calm"});
    EXPECT_EQ(Played(queues, jobs, 4).start("one"), kHour) << queues;
  }
}

TEST(Users, WhoHasUsedLessLatelyGoesFirst) {
  const Played played("{name: a}",
                      {{.name = "old", .duration = kDay, .user = "heavy"},
                       {.name = "between", .submit = kDay, .user = "third"},
                       {.name = "earlier", .submit = kDay + 10, .user = "heavy"},
                       {.name = "later", .submit = kDay + 20, .user = "light"}},
                      1);
  EXPECT_LT(played.start("later"), played.start("earlier"));
}

TEST(Users, AStrictQueueGoesByAgeAlone) {
  std::vector<Job> jobs;
  add_many(jobs, 3, {.name = "flood", .user = "busy"});
  jobs.push_back({.name = "one", .submit = 100, .user = "calm"});
  EXPECT_EQ(Played("{name: a, order: StrictFIFO}", jobs, 1).start("one"), 3 * kHour);
}

Pod of_user(const std::string& name, int gpus, const std::string& user,
            const std::string& ns = "ml") {
  Pod pod = make_pod(name, gpus);
  pod.ns = ns;
  pod.user = user;
  return pod;
}

TEST(Users, MadeUpNamesGainNothingAgainstAnotherNamespace) {
  World world;
  world.add_nodes(1);
  for (int i = 0; i < 8; ++i) world.add(of_user(fmt::format("sly{}", i), 1, std::to_string(i)));
  for (int i = 0; i < 8; ++i) world.add(of_user(fmt::format("honest{}", i), 1, "one", "other"));
  world.run();
  EXPECT_EQ(world.bound("sly"), 4);
  EXPECT_EQ(world.bound("honest"), 4);
}

TEST(Users, ALimitCapsEachUserAndSaysSo) {
  World world(with_queues("{name: default, userLimit: {nvidia.com/gpu: 6, jobs: 2}}"));
  world.add_nodes(4);
  for (int i = 0; i < 3; ++i) {
    world.add(of_user(fmt::format("wide{}", i), 4, "wide"));
    world.add(of_user(fmt::format("many{}", i), 1, "many"));
  }
  world.run();
  EXPECT_EQ(world.bound("wide"), 1);
  EXPECT_EQ(world.bound("many"), 2);
  EXPECT_EQ(world.reason("wide1"), "WaitingForQuota");
  EXPECT_THAT(world.message("wide1"), HasSubstr("limits each user to 6 nvidia.com/gpu"));
  EXPECT_THAT(world.message("many2"), HasSubstr("limits each user to 2 jobs"));

  world.remove("wide0");
  world.remove("many0");
  world.run();
  EXPECT_EQ(world.bound("wide"), 1);
  EXPECT_EQ(world.bound("many"), 2);
}

TEST(Users, NobodyIsEverAboveTheLimitAndEveryJobRuns) {
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 40); ++seed) {
    Dice dice(seed);
    std::vector<Job> jobs(30);
    for (size_t i = 0; i < jobs.size(); ++i) {
      jobs[i] = {std::to_string(i),
                 dice.roll(0, 9000),
                 dice.roll(100, 9000),
                 dice.roll(1, 2),
                 dice.pick({1, 2, 4, 6}),
                 dice.pick({"a", "b"}),
                 0,
                 dice.pick({"u", "v"})};
    }
    const Played played(fmt::format("{{name: p, userLimit: {{nvidia.com/gpu: 12, jobs: 3}}}}, "
                                    "{{name: a, parent: p, order: {}}}, {{name: b, parent: p}}",
                                    dice.pick({"BestEffortFIFO", "StrictFIFO", "ShortestFirst"})),
                        jobs, 3);
    for (const Job& job : jobs) {
      const int64_t now = played.start(job.name);
      ASSERT_LT(now, kMonth) << "seed " << seed << ", job " << job.name;
      int gpus = 0;
      int count = 0;
      for (const Job& other : jobs) {
        if (other.user != job.user || played.start(other.name) > now ||
            played.finish(other.name) <= now)
          continue;
        gpus += other.members * other.gpus;
        ++count;
      }
      ASSERT_LE(gpus, 12) << "seed " << seed;
      ASSERT_LE(count, 3) << "seed " << seed;
    }
  }
}

TEST(Users, AHeavyUsersGangStartsAmidOtherUsersShortJobs) {
  std::vector<Job> jobs = {{.name = "old", .duration = kDay, .members = 2, .user = "heavy"},
                           {.name = "gang", .submit = kDay + 900, .members = 2, .user = "heavy"}};
  for (int i = 0; i < 600; ++i) {
    jobs.push_back({.name = std::to_string(i),
                    .submit = kDay + i * 600,
                    .gpus = 4,
                    .user = fmt::format("new{}", i)});
  }
  EXPECT_LE(Played("{name: a}", jobs, 2).start("gang"), 2 * kDay + 5 * kHour);
}

TEST(Users, AUsersSmallJobsLeaveRoomUnderTheLimitForTheirLargeOne) {
  std::vector<Job> jobs = {{.name = "large", .submit = 10}};
  add_many(jobs, 200, {.name = "small", .gpus = 1}, kHour / 2);
  const Played played("{name: a, userLimit: {nvidia.com/gpu: 8}}", jobs, 4);
  EXPECT_LE(played.start("large"), kDay + 2 * kHour);
  EXPECT_EQ(played.start("small1"), kHour / 2);
}

// Each job that ends leaves room for the next of the queue that is owed it.
TEST(Turns, QueuesOfEqualJobsNeitherEvictNorIdle) {
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 60); ++seed) {
    Dice dice(seed);
    std::vector<Job> jobs;
    jobs.reserve(16);
    for (int i = 0; i < 16; ++i) {
      jobs.push_back({.name = std::to_string(i),
                      .duration = dice.roll(1, 12) * kHour + i,
                      .gpus = 4,
                      .queue = i % 2 == 0 ? "a" : "b"});
    }
    const Played played(seed % 2 == 0 ? "{name: a}, {name: b}" : team("a", 8) + team("b", 8), jobs,
                        2);
    ASSERT_EQ(played.restarts(), 0) << "seed " << seed;
    int64_t last_start = 0;
    for (const Job& job : jobs) last_start = std::max(last_start, played.start(job.name));
    ASSERT_NEAR(played.gpu_hours("a", 0, last_start) + played.gpu_hours("b", 0, last_start),
                16.0 * static_cast<double>(last_start) / kHour, 0.01)
        << "seed " << seed;
  }
}

TEST(Turns, AGangStartsThoughItsQueuesSmallJobsUseUpTheShare) {
  for (const int rival : {4, 8}) {
    std::vector<Job> jobs = {{.name = "gang", .submit = 20'000}};
    add_many(jobs, 1000, {.name = "a", .duration = 2 * kHour + 7, .gpus = 1}, 400);
    add_many(jobs, 300, {.name = "b", .duration = 2 * kHour, .gpus = rival, .queue = "b"}, 1300);
    EXPECT_LE(Played("{name: a}, {name: b}", jobs, 4).start("gang"), 20'000 + kDay + 8 * kHour);
  }
}

constexpr const char* kShortestFirst = "{name: a, order: ShortestFirst}";

TEST(ShortestFirst, GoesByTheDeclaredTime) {
  const Played played(kShortestFirst,
                      {{.name = "first", .declared = kHour},
                       {.name = "long", .submit = 10, .declared = 9 * kHour},
                       {.name = "middle", .submit = 20, .declared = 3 * kHour},
                       {.name = "short", .submit = 30, .declared = kHour}},
                      1);
  EXPECT_EQ(played.start("short"), kHour);
  EXPECT_EQ(played.start("middle"), 2 * kHour);
  EXPECT_EQ(played.start("long"), 3 * kHour);
}

TEST(ShortestFirst, WithoutADeclarationItGoesByLikeJobs) {
  const Played played(kShortestFirst,
                      {{.name = "was-long", .duration = 9 * kHour, .gpus = 8},
                       {.name = "was-short", .submit = 9 * kHour, .gpus = 7},
                       {.name = "between", .submit = 10 * kHour, .gpus = 6},
                       {.name = "long", .submit = 10 * kHour + 10, .gpus = 8},
                       {.name = "short", .submit = 10 * kHour + 20, .gpus = 7}},
                      1);
  EXPECT_LT(played.start("short"), played.start("long"));
}

TEST(ShortestFirst, NoJobThatComesTwoDaysLaterPassesALongOne) {
  std::vector<Job> jobs = {{.name = "long", .submit = 10, .declared = kMonth}};
  add_many(jobs, 200, {.name = "short", .declared = kHour}, kHour);
  const Played played(kShortestFirst, jobs, 1);
  EXPECT_GT(played.start("long"), kHour);
  EXPECT_LE(played.start("long"), 2 * kDay + kHour);
}

TEST(ShortestFirst, AFalseDeclarationDoesNotPay) {
  for (const int hours : {5, 12, 30}) {
    const auto play = [&](int declared) {
      std::vector<Job> jobs = {
          {.name = "first", .declared = kHour},
          {.name = "subject", .submit = 10, .duration = hours * kHour, .declared = declared}};
      add_many(jobs, 4,
               {.name = "true", .submit = 5, .duration = 2 * kHour, .declared = 2 * kHour});
      return Played(kShortestFirst, jobs, 1);
    };
    const Played honest = play(hours * kHour);
    const Played lying = play(60);
    EXPECT_GE(lying.finish("subject"), honest.finish("subject")) << hours;
    // It costs the others about what an honest job of their own length would.
    EXPECT_LE(lying.finish("true3") - honest.finish("true3"), 2 * kHour + 60) << hours;
  }
}

TEST(ShortestFirst, AFalseDeclarationDoesNotPayAgainstLaterJobsEither) {
  const auto finish = [](int declared) {
    std::vector<Job> jobs = {
        {.name = "subject", .submit = 10, .duration = 30 * kHour, .declared = declared}};
    add_many(jobs, 60, {.name = "true", .duration = 2 * kHour, .declared = 2 * kHour}, kHour);
    jobs.push_back({.name = "first", .declared = kHour});
    return Played(kShortestFirst, jobs, 2).finish("subject");
  };
  EXPECT_GE(finish(60), finish(30 * kHour));
}

TEST(ShortestFirst, TheDeclarationAtTheStartCounts) {
  World world(with_queues(kShortestFirst));
  world.add_nodes(1);
  world.add(lasting(kHour, queued("a", "honest", 1, 8)));
  world.add(lasting(60, queued("a", "sly", 1, 8)));
  world.run();
  Pod sly = world.pod("sly-0");
  ASSERT_EQ(sly.node_name, "n1");
  sly.runtime = std::chrono::hours(100);
  world.add(sly);
  world.pass(kHour + 120);
  EXPECT_THAT(world.evicted(), ElementsAre("sly-0"));
}

TEST(ShortestFirst, AJobThatOverrunsAndHasPassedNobodyIsLeftAlone) {
  const Played played(kShortestFirst,
                      {{.name = "late", .duration = 9 * kHour, .declared = kHour},
                       {.name = "next", .submit = 100, .declared = kHour}},
                      1);
  EXPECT_EQ(played.restarts(), 0);
}

}  // namespace
}  // namespace platoon::test
