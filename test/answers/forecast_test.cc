// What `jobs` says of the line and of the future. PLATOON_SEEDS sets how many traces run, and
// PLATOON_SEED the first.
#include <fmt/format.h>

#include "answers/forecast_check.h"
#include "explain/forecast.h"
#include "explain/jobs.h"
#include "model/text.h"
#include "replay/made_trace.h"
#include "scheduler/teams.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

TEST(Forecast, WithTrueRunTimesAndNoArrivalsItIsWhatThenHappens) {
  const int first = setting("PLATOON_SEED", 0);
  int checked = 0;
  for (int seed = first; seed < first + setting("PLATOON_SEEDS", 100); ++seed) {
    Dice dice(seed);
    const MadeTrace trace = random_trace(dice, /*is_truthful=*/true);
    const Scenario scenario = trace.scenario();
    const Time last = scenario.end;
    for (const CheckedStart& start :
         check_forecasts(scenario, [&] { return trace.options(); },
                         {last, last + std::chrono::hours(3), last + std::chrono::days(2)})) {
      ++checked;
      const auto text = [&](std::optional<Time> time) {
        return time ? std::to_string((*time - scenario.epoch) / std::chrono::seconds(1)) : "never";
      };
      // The virtual cluster takes a second over a timer that is due at once.
      if (std::chrono::abs(start.told.value_or(Time()) - start.real.value_or(Time())) <
          std::chrono::seconds(3))
        continue;
      ADD_FAILURE() << fmt::format("PLATOON_SEED={}: at {}, {} was told {} and starts {}\n{}", seed,
                                   text(start.asked), start.job, text(start.told), text(start.real),
                                   trace.text());
      break;
    }
  }
  RecordProperty("checked", checked);
  EXPECT_GT(checked, 0);
}

JobSurvey survey_of(World& world, const std::string& config) {
  world.run();
  return survey_jobs(snapshot_of(world.scheduler(), world.cluster().now()), options_from(config));
}

std::vector<std::string> rows_of(const JobSurvey& survey) {
  std::vector<std::string> rows;
  for (const std::vector<std::string>& cells : to_cells(survey, {.has_namespace = false})) {
    rows.push_back(fmt::format("{} {} {} {} {}", cells[0], cells[3], cells[4], cells[5], cells[7]));
  }
  rows.erase(rows.begin());
  return rows;
}

TEST(Jobs, ListsWhatRunsAndThenTheLine) {
  const std::string config = with_queues("{name: a}, {name: b}");
  World world(config);
  world.add_nodes(2);
  world.add(lasting(3 * kHour, queued("a", "running", 2, 8)));
  world.run();
  world.advance(kHour);
  world.add(lasting(kHour, queued("a", "second", 2, 8)));
  world.add(queued("a", "third", 2, 8));
  world.add(queued("a", "last", 2, 8));
  world.add(lasting(2 * kHour, queued("b", "first", 2, 8)));
  const JobSurvey survey = survey_of(world, config);
  EXPECT_THAT(rows_of(survey),
              ElementsAre("running Running 16 - 60m ago", "first Waiting 16 1 in 119m",
                          "second Waiting 16 2 in 3h59m", "third Waiting 16 3 in 4h59m",
                          "last Waiting 16 4 unknown"));
  EXPECT_THAT(survey.assumptions, Contains(HasSubstr("No end is known for 2 pods")));
}

TEST(Jobs, AGangThatHasItsMinimumRunsWithTheGpusThatItHolds) {
  World world;
  world.add_nodes(2);
  for (const Pod& pod : make_gang("elastic", 3, 8)) world.add(in_gang(pod, "elastic", 2));
  EXPECT_THAT(rows_of(survey_of(world, "")), ElementsAre("elastic Running 16 - 0s ago"));
}

TEST(Jobs, AVictimThatIsLateToLeaveIsExpectedToGoAtOnce) {
  Pod victim = bound_pod("victim", "n1", 8);
  victim.terminating = true;
  victim.leaves_by = Time();
  const Snapshot snapshot{{make_node("n1")}, {victim, make_pod("next", 8)}, {}, Time(Duration(9))};
  const JobSurvey survey = survey_jobs(snapshot, options_from());
  EXPECT_EQ(survey.jobs.front().queue, "(none)");
  EXPECT_EQ(survey.jobs.back().starts_by, snapshot.now);
}

TEST(Jobs, TheForecastWaitsOutAMinimumRunTimeAndNamesTheVictims) {
  const std::string config = with_queues(team("a", 8) + "{name: b, minRuntime: 2h}");
  World world(config);
  world.add_nodes(1);
  world.add(queued("b", "guest", 1, 8));
  world.run();
  const Time bound = world.cluster().now();
  world.advance(600);
  world.add(queued("a", "owner", 1, 8));
  const JobRow owner = survey_of(world, config).jobs.back();
  EXPECT_EQ(time_text(owner.starts_by.value_or(Time())), time_text(bound + std::chrono::hours(2)));
  EXPECT_THAT(owner.victims, ElementsAre("ml/guest-0"));
}

}  // namespace
}  // namespace platoon::test
