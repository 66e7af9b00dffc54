#include "replay/replay.h"

#include "cluster/objects.h"
#include "config/config.h"
#include "replay/figures/output.h"
#include "replay/inputs.h"
#include "replay/recorded.h"
#include "sim/device_gpus.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

using std::chrono::seconds;

SchedulerOptions example_config(const std::string& name) {
  return load_config(source_path("examples/configs/" + name + ".yaml")).value().scheduler;
}

struct Played {
  Played(Scenario played, History history) : scenario(std::move(played)) {
    run = {std::move(history)};
    run.figures = figures_of(scenario, run.history);
  }

  // "name start-finish" for each job.
  std::vector<std::string> times() const {
    const auto text = [&](std::optional<Time> time) {
      return time ? std::to_string((*time - scenario.epoch) / seconds(1)) : "";
    };
    std::vector<std::string> lines;
    for (size_t i = 0; i < scenario.jobs.size(); ++i) {
      const JobOutcome& job = run.history.jobs[i];
      lines.push_back(scenario.jobs[i].name + ' ' + text(job.start) + '-' + text(job.finish));
    }
    return lines;
  }

  Scenario scenario;
  ReplayRun run;
};

Played play_trace(const std::string& csv, ReplayInputs inputs,
                  SchedulerOptions options = options_from()) {
  const TempDir folder;
  inputs.trace = folder.write("trace.csv", csv);
  const Scenario scenario = load_scenario(inputs, {&options, 1}).value().scenario;
  return {scenario, replay(scenario, std::move(options))};
}

const std::string kJobsHeader = "name,submit,duration,members,gpus,priority,queue\n";

TEST(TraceLimits, TooManyPodsAreRefusedBeforeOneIsMade) {
  const auto verdict = [](int jobs, int apart, const std::string& size, const std::string& nodes) {
    std::string csv = kJobsHeader;
    for (int i = 0; i < jobs; ++i) csv += "a," + std::to_string(i * apart) + ",10," + size + '\n';
    const TempDir folder;
    ReplayInputs inputs;
    inputs.trace = folder.write("t.csv", csv);
    inputs.nodes = nodes;
    const SchedulerOptions options = options_from();
    const Result<LoadedScenario> loaded = load_scenario(inputs, {&options, 1});
    return loaded ? "accepted" : loaded.error().message;
  };
  const std::string at_once =
      "t.csv: row 7: with it, the trace has more than the limit of 500000 pods at one time";
  EXPECT_THAT(verdict(6, 0, "100000,0", "2x8"), HasSubstr(at_once));
  EXPECT_EQ(verdict(6, 20, "100000,0", "2x8"), "accepted");
  // Jobs that can never start never leave.
  EXPECT_THAT(verdict(6, 20, "100000,1", "2x8"), HasSubstr(at_once));
  EXPECT_THAT(
      verdict(51, 20, "100000,0", "2x8"),
      HasSubstr("row 52: with it, the trace has more than the limit of 5000000 pods in all"));
}

std::string fault(const std::string& type, double day) {
  return R"({"node_id": "a", "event_type": "fault_)" + type + R"(", "event_time": )" +
         std::to_string(day) + '}';
}

// The only node is down from 8,640 s to 17,280 s. The job has then saved 7,200 s of its 10,000.
TEST(ReplayedFaults, MatchFiguresWorkedOutByHand) {
  const TempDir folder;
  ReplayInputs inputs{.nodes = "1x8", .checkpoint_every = "30m", .restart_takes = "5m"};
  inputs.faults = folder.write("f.json", '[' + fault("end", 0.2) + ',' + fault("start", 0.1) + ']');
  const Played played = play_trace(kJobsHeader + "a,0,10000,2,4\n", inputs);
  EXPECT_THAT(played.times(), ElementsAre("a 0-20380"));
  EXPECT_EQ(played.run.figures.interruptions, 1);
  EXPECT_NEAR(played.run.figures.goodput, 10'000 / 20'380.0, 1e-9);

  inputs.checkpoint_every = inputs.restart_takes = "";
  EXPECT_THAT(play_trace(kJobsHeader + "a,0,10000,2,4\n", inputs).times(),
              ElementsAre("a 0-27280"));
}

// After b's end half of each node is free. At its checkpoint a move costs c only its restart.
TEST(ReplayedMoves, StartALargeJobAndAreNoWaitForTheMovedOne) {
  const std::string csv =
      kJobsHeader + "a,0,90000,1,4\nb,0,100,1,4\nc,0,90000,1,4\nbig,3000,100,2,8\n";
  const ReplayInputs inputs{.nodes = "3x8", .checkpoint_every = "1h", .restart_takes = "5m"};
  SchedulerOptions options = options_from();
  options.policy.is_all_movable = true;
  const Played moved = play_trace(csv + "last,9000,1,1,1\n", inputs, std::move(options));
  EXPECT_THAT(moved.times(), AllOf(Contains("big 3600-3700"), Contains(EndsWith(" 0-90300"))));
  EXPECT_EQ(moved.run.figures.moves, 1);
  EXPECT_NEAR(moved.run.figures.gpu_hours_moved, 4 * 300 / 3600.0, 1e-9);
  EXPECT_NEAR(moved.run.figures.hours_beside_free_gpus, 600 / 3600.0, 1e-9);
  EXPECT_THAT(play_trace(csv, inputs).times(), Contains("big 90000-90100"));
}

TEST(ReplayedFaults, AMalformedFileNamesThePlaceAndTheCause) {
  const std::string first = "[\n" + fault("start", 1) + ",\n";
  for (const auto& [text, error] : std::map<std::string, std::string>{
           {"", "f.json: the file is empty"},
           {first + "3]", "f.json:3:1: expected an event"},
           {first + "{}]", "f.json:3:1: the event has no node_id"},
           {first + fault("over", 2) + ']', "not fault_start or fault_end"},
           {first + fault("end", -2) + ']', "not a number of days"},
           {first + fault("end", 0.5) + ']',
            "f.json:3:1: a fault of \"a\" ends that has not started"}}) {
    const TempDir folder;
    ReplayInputs inputs{.nodes = "1x8"};
    inputs.trace = folder.write("t.csv", kJobsHeader + "a,0,1,1,1\n");
    inputs.faults = folder.write("f.json", text);
    const SchedulerOptions options = options_from();
    EXPECT_THAT(load_scenario(inputs, {&options, 1}).error().message, HasSubstr(error));
  }
}

std::string small_trace() { return read_file(source_path("examples/traces/small.csv")); }

// On two nodes of 8. `pretrain` needs both, so it waits for `notebook`, while `eval` passes it.
// At 1500 `hotfix` evicts it, and at 1800 it starts over.
TEST(Replay, MatchesTimesWorkedOutByHand) {
  const Played played = play_trace(small_trace(), {.nodes = "2x8"});
  EXPECT_THAT(played.times(), ElementsAre("notebook 0-1200", "finetune 0-600", "pretrain 1800-2700",
                                          "eval 200-500", "hotfix 1500-1800"));
  const Figures& figures = played.run.figures;
  const double gpu_seconds = 4 * 1200 + 8 * 600 + 2 * 300;
  EXPECT_NEAR(figures.utilization, (gpu_seconds + 16 * 300) / (16 * 1500), 1e-9);
  EXPECT_NEAR(figures.useful_utilization, gpu_seconds / (16 * 1500), 1e-9);
  EXPECT_NEAR(figures.fragmentation, (300 * 4 / 16.0 + 300 * 2 / 16.0 + 600 * 4 / 8.0) / 1500,
              1e-9);
  EXPECT_NEAR(figures.gpu_hours_preempted, 16 * 300 / 3600.0, 1e-9);
  EXPECT_EQ(figures.gpu_hours_half_started, 0);
  EXPECT_EQ(figures.all.median, seconds(0));
  EXPECT_EQ(figures.all.p95, seconds(1700));
  EXPECT_EQ(figures.large.jobs, 1);
  EXPECT_EQ(figures.by_queue.at(1).waits.name, "vision");
  EXPECT_NEAR(figures.by_queue.at(1).gpu_hours, gpu_seconds / 3600, 1e-9);
  EXPECT_THAT(
      to_json(played.scenario, {&played.run, 1}),
      HasSubstr(R"({"name":"eval","submit":200,"start":200,"finish":500,"nodes":["gpu-1"])"));
}

TEST(Replay, CountsTheIdleGpusOfHalfStartedGangs) {
  const Played played =
      play_trace(small_trace(), {.nodes = "2x8"}, example_config("like-default-scheduler"));
  // One member holds a node from 600 to 1200, and one again while `hotfix` runs.
  EXPECT_NEAR(played.run.figures.gpu_hours_half_started, 8 * (600 + 300) / 3600.0, 1e-9);
  EXPECT_THAT(played.times(), Contains("pretrain 1800-2700"));
}

TEST(Replay, TheDefaultLikeConfigSpreads) {
  const std::string csv = kJobsHeader + "a,0,9,1,1\nb,0,9,1,1\n";
  EXPECT_NEAR(play_trace(csv, {.nodes = "2x8"}).run.figures.fragmentation, 6 / 8.0, 1e-9);
  EXPECT_NEAR(play_trace(csv, {.nodes = "2x8"}, example_config("like-default-scheduler"))
                  .run.figures.fragmentation,
              14 / 16.0, 1e-9);
}

TEST(Replay, ReportsJobsThatCannotRunAndDeadlocks) {
  const std::string csv = kJobsHeader + "huge,0,10,3,8\nsmall,5,10,1,1\n";
  const Played gangs = play_trace(csv, {.nodes = "2x8"});
  EXPECT_THAT(gangs.times(), ElementsAre("huge -", "small 5-15"));
  EXPECT_EQ(gangs.run.history.ending, History::Ending::kDone);
  EXPECT_THAT(to_table(gangs.scenario, {&gangs.run, 1}), HasSubstr("huge (24 GPUs): 2 of 3"));
  EXPECT_THAT(to_json(gangs.scenario, {&gangs.run, 1}),
              HasSubstr(R"("start":null,"finish":null,"nodes":null)"));

  const Played pods = play_trace(csv, {.nodes = "2x8"}, example_config("like-default-scheduler"));
  EXPECT_THAT(pods.times(), ElementsAre("huge -", "small -"));
  EXPECT_THAT(to_table(pods.scenario, {&pods.run, 1}), HasSubstr("ends in a deadlock"));
}

TEST(Replay, ReservesOnTheEnginesAlarmAndBackfillsOnlyDeclaredJobs) {
  const std::string csv = kJobsHeader + "long,0,5000,1,8\nbig,1,100,2,8\nshort,4000,200,1,8\n";
  EXPECT_THAT(play_trace(csv, {.nodes = "2x8"}).times(), Contains("short 5100-5300"));
  EXPECT_THAT(play_trace(csv, {.nodes = "2x8", .runtime_factor = 2}).times(),
              Contains("short 4000-4200"));
  EXPECT_THAT(play_trace(csv, {.nodes = "2x8"}, example_config("no-reservations")).times(),
              Contains("short 4000-4200"));
}

TEST(Replay, SplitsTotalsIntoGangsWithinAWindowAndOnRacks) {
  const Played played = play_trace(
      "job_id,submission_time,duration,num_gpu\na,100,9,1\nb,160,9,13\nc,160,0,32\nd,220,9,1\n",
      {.nodes = "6x8", .nodes_per_rack = 2, .from = "1m", .until = "120"});
  EXPECT_THAT(played.times(), ElementsAre("b 160-169", "c 160-160"));
  EXPECT_EQ(played.scenario.members[0].gpus, 7);
  EXPECT_EQ(played.scenario.members[1].gpus, 6);
  EXPECT_EQ(played.run.figures.locality.mean_racks, 1.5);
  EXPECT_EQ(played.run.figures.locality.in_fewest_racks, 1);
}

TEST(Replay, SetsAQueuesUseAgainstItsShare) {
  const Played played =
      play_trace(kJobsHeader + "x,0,1800,1,8,0,a\ny,3600,1,1,1,0,b\nz,0,1,1,1,0,typo\n",
                 {.nodes = "1x8"}, options_from(R"(
profiles:
  - pluginConfig: [{name: Queues, args: {queues: [{name: a}, {name: b, weight: 3}]}}]
    schedulerName: platoon)"));
  const QueueFigures& a = played.run.figures.by_queue.at(0);
  EXPECT_EQ(a.gpu_hours, 4);
  EXPECT_EQ(a.share_gpu_hours, 2);
  EXPECT_EQ(a.owed_gpu_hours, 1);
  EXPECT_THAT(played.run.history.jobs[2].why_waiting, HasSubstr("\"typo\" does not exist"));
}

class RecordingReplay : public testing::Test {
 protected:
  static Time at(int second) { return Time(std::chrono::hours(480'000)) + seconds(second); }

  // A negative time is an event that the recording does not have.
  void add(Pod pod, int created, int bound, int ended, const std::string& node) {
    pod.created = at(created);
    recording_.events.push_back({at(created), pod});
    pod.node_name = node;
    if (bound >= 0) recording_.events.push_back({at(bound), pod});
    if (ended >= 0) recording_.events.push_back({at(ended), PodDeleted{pod.uid}});
  }

  // What happened, and what platoon would have done.
  std::pair<Played, Played> play() {
    std::ranges::stable_sort(recording_.events, {}, &TimedEvent::time);
    state_device_gpus(recording_, options_from());
    auto [scenario, baseline] = scenario_of(recording_, default_gpu_resources(), "");
    return {{scenario, baseline}, {scenario, replay(scenario, options_from())}};
  }

  Recording recording_{.start = {.nodes = {make_node("n1"), make_node("n2")}, .now = at(0)},
                       .end = at(500)};
};

TEST_F(RecordingReplay, ShowsWhatHappenedAndWhatWouldHave) {
  recording_.start.pods = {bound_pod("old", "n1", 4)};
  recording_.events = {{at(300), PodDeleted{"old"}}};
  const std::vector<Pod> gang = make_gang("train", 2, 8);
  add(gang[0], 10, 10, 400, "n2");
  add(gang[1], 11, 300, 390, "n1");
  add(make_pod("short", 8), 20, 400, 450, "n1");
  add(make_pod("withdrawn", 16), 30, -1, 40, "");
  add(make_pod("endless", 1), 460, 470, -1, "n1");
  const auto [real, ours] = play();
  EXPECT_THAT(real.times(), ElementsAre("ml/old 0-300", "ml/train 300-400", "ml/short 400-450",
                                        "ml/withdrawn -", "ml/endless 470-"));
  EXPECT_NEAR(real.run.figures.gpu_hours_half_started, 8 * 290 / 3600.0, 1e-9);
  EXPECT_THAT(ours.times(), ElementsAre("ml/old 0-300", "ml/train 300-400", "ml/short 20-70",
                                        "ml/withdrawn -", "ml/endless 460-"));
  EXPECT_EQ(ours.run.figures.gpu_hours_half_started, 0);
  EXPECT_EQ(ours.run.figures.all.jobs, 4);
  EXPECT_EQ(ours.run.figures.left_waiting, 0);
}

TEST_F(RecordingReplay, AJobOnANodeThatGoesStartsOver) {
  recording_.start.nodes = {make_node("n1")};
  recording_.events = {{at(50), make_node("n2")}, {at(60), NodeDeleted{"n1"}}};
  add(make_pod("job", 8), 10, 50, 150, "n2");
  const auto [real, ours] = play();
  EXPECT_THAT(ours.times(), ElementsAre("ml/job 60-160"));
  EXPECT_NEAR(ours.run.figures.gpu_hours_preempted, 8 * 50 / 3600.0, 1e-9);
  EXPECT_NEAR(real.run.figures.utilization, (10 * 0.5 + 90) / 500, 1e-9);
}

TEST_F(RecordingReplay, AGangKeepsItsObjectAndARerunIsAnotherJob) {
  const std::string key = std::string(key_prefix(Dialect::kCoscheduling)) + "ml/g";
  recording_.start.objects = {
      ObjectChange::of(key, PodGroup{.min_members = 2, .dialect = Dialect::kCoscheduling})};
  recording_.events = {{at(100), ObjectChange{PodGroup::kKind, key}}};
  for (const auto& [name, created, ended] :
       {std::tuple("a", 10, 50), {"b", 20, 50}, {"c", 200, 260}, {"d", 200, 260}}) {
    add(labelled(make_pod(name, 4), "scheduling.x-k8s.io/pod-group", "g"), created, created, ended,
        "n1");
  }
  EXPECT_THAT(play().second.times(), ElementsAre("ml/g 20-50", "ml/g 200-260"));
}

// The recorded scheduler kept `late` waiting, and then gave it the GPUs of n1.
TEST_F(RecordingReplay, ClaimsAreAllocatedAnew) {
  recording_.start = load_snapshot({source_path("test/lab/claims.yaml")}, at(0)).value();
  recording_.start.pods.resize(1);
  DeviceClaim claim{.uid = "c", .controller_uid = "late"};
  claim.wish.requests = {{{.name = "g", .device_class = "gpu", .count = 2}}};
  recording_.events = {{at(10), ObjectChange::of("ml/c", claim)}, {at(100), PodDeleted{"old"}}};
  claim.allocation = {{{"g", "gpu.nvidia.com", "n1", "a"}, {"g", "gpu.nvidia.com", "n1", "b"}}};
  recording_.events.push_back({at(200), ObjectChange::of("ml/c", claim)});
  Pod late = make_pod("late", 0);
  late.device_claims = {{"c", "c", "two"}};
  add(late, 10, 200, 450, "n1");
  const auto [real, ours] = play();
  EXPECT_THAT(ours.times(), ElementsAre("ml/old 0-100", "ml/late 10-260"));
  for (const Played* played : {&real, &ours})
    EXPECT_NEAR(played->run.figures.utilization, (100 + 2 * 250) / (4 * 500.0), 1e-9);
}

// Two pairs, each joined by NVLink. Unless the report follows, the third pod finds no sure pair.
TEST_F(RecordingReplay, NodesReportTheHoldersOfTheReplay) {
  recording_.start.nodes = {with_links(make_node("n1", 4),
                                       "\tGPU0\tGPU1\tGPU2\tGPU3\n"
                                       "GPU0\tX\tNV2\tSYS\tSYS\nGPU1\tNV2\tX\tSYS\tSYS\n"
                                       "GPU2\tSYS\tSYS\tX\tNV2\nGPU3\tSYS\tSYS\tNV2\tX\n")};
  add(make_pod("a", 2), 10, 10, 50, "n1");
  add(make_pod("b", 1), 20, 20, -1, "n1");
  Pod linked = make_pod("c", 2);
  linked.demand.required_link = RequiredLink::kNvlink;
  add(linked, 30, 90, 100, "n1");
  EXPECT_THAT(play().second.times(), Contains("ml/c 50-60"));
}

}  // namespace
}  // namespace platoon::test
