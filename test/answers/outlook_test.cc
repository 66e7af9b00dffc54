// What the scheduler publishes for others to read: its view, and its notes on waiting pods.
#include <fmt/format.h>

#include "cluster/world.h"
#include "live/outlook/discretion.h"
#include "live/outlook/outlook_writer.h"
#include "live/state/view_format.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

using namespace std::chrono_literals;

std::string view_fixture() { return read_file(source_path("test/answers/view-v1.json")); }

TEST(StoredView, Version1OpensWhole) {
  const SchedulerView view = read_view(view_fixture()).value();
  const EngineMemory memory{.holds = {{"reservation",
                                       true,
                                       "ml/gang",
                                       "ml/gang",
                                       "Job:ml/gang",
                                       "research",
                                       5,
                                       Time(3s),
                                       Time::max(),
                                       {{"uid-d", "n1", {{"nvidia.com/gpu", 8}}}}}},
                            .reservations = {{"ml/gang",
                                              Time(4s),
                                              true,
                                              {"uid-e"},
                                              {{"uid-f", Time(5s), true}},
                                              {"uid-g"},
                                              {{{"other/a"}, {"ml/b"}}},
                                              Time(3500ms),
                                              Time(9s),
                                              Time(8s),
                                              Time(7s),
                                              Time(6s)}},
                            .like_jobs = {{"research", 8, {60s}}},
                            .displaced = {{"uid-a", Time(1s), "uid-b"}},
                            .endless = {"uid-c"},
                            .entitled_since = {{"research", Time(2s)}},
                            .idle_gpu_seconds = 12};
  EXPECT_TRUE(view.memory == memory);
  EXPECT_FALSE(view.config.may_evict);
  EXPECT_TRUE(parse_config(view.config.at_start));
  EXPECT_TRUE(read_view(write_view(view)).value() == view);
}

TEST(StoredView, DamageIsRefused) {
  for (const auto& [good, bad] :
       std::map<std::string, std::string>{{R"("version":1)", R"("version":2)"},
                                          {R"(gpu":8)", R"(gpu":-8)"},
                                          {R"("seats")", R"("stools")"},
                                          {"8000000", R"("soon")"}}) {
    std::string text = view_fixture();
    EXPECT_FALSE(read_view(text.replace(text.find(good), good.size(), bad))) << bad;
  }
}

TEST(StoredView, AHugeMemoryGivesWayToTheConfiguration) {
  SchedulerView view = read_view(view_fixture()).value();
  view.memory.endless.resize(40'000, std::string(36, 'x'));
  const std::string text = write_view(view);
  EXPECT_LT(text.size(), 1 << 20);
  EXPECT_TRUE(read_view(text).value().config == view.config);
}

TEST(Discretion, AMessageNamesOnlyJobsOfItsOwnNamespace) {
  for (const std::string ns : {"ml", "other"}) {
    World world;
    world.add_nodes(2);
    Pod running = make_pod("running", 8);
    running.runtime = 1h;
    world.add(running);
    world.run();
    for (Pod& pod : make_gang("secret", 2, 8)) {
      pod.ns = ns;
      world.add(pod);
    }
    world.pass(900);
    world.add(make_pod("asker", 8));
    world.run();
    std::vector<Wait> waits = world.scheduler().waiting();
    std::erase_if(waits, [](const Wait& wait) { return wait.pod.name != "asker"; });
    ASSERT_THAT(waits, SizeIs(1));
    ASSERT_THAT(waits[0].status.message, HasSubstr(ns + "/secret"));
    hide_other_namespaces(waits[0]);
    EXPECT_EQ(waits[0].status.message.find("secret") != std::string::npos, ns == "ml")
        << waits[0].status.message;
  }
  EXPECT_EQ(
      without_other_namespaces("Evicted for other/job, beside ml/own on nvidia.com/gpu", "ml"),
      "Evicted for a job of another namespace, beside ml/own on nvidia.com/gpu");
}

TEST(Outlooks, EachJobsFirstPodGoesFirstAndSmallChangesAreNotWritten) {
  Snapshot snapshot{.nodes = {make_node("n1")}, .pods = {bound_pod("running", "n1", 8)}};
  for (int job = 0; job < 30; ++job) {
    for (Pod& pod : make_gang(fmt::format("g{:02}", job), 2, 4)) snapshot.pods.push_back(pod);
  }
  const auto writes = [&](const OutlooksByUid& written) {
    return outlook_writes(snapshot, survey_jobs(snapshot, options_from()), written);
  };
  OutlooksByUid written;
  for (const OutlookWrite& write : writes({})) {
    EXPECT_EQ(write.outlook.place, written.size() % 30 + 1);
    written[write.pod->uid] = write.outlook;
  }
  EXPECT_THAT(written, SizeIs(60));
  EXPECT_THAT(writes(written), IsEmpty());

  // All move up by one, which matters only near the front.
  snapshot.pods.erase(snapshot.pods.begin() + 1, snapshot.pods.begin() + 3);
  EXPECT_THAT(writes(written), SizeIs(2 * 9));

  snapshot.pods[1].node_name = snapshot.pods[2].node_name = "n1";
  EXPECT_EQ(std::ranges::count_if(writes(written),
                                  [](const OutlookWrite& one) { return one.outlook.empty(); }),
            2);
}

}  // namespace
}  // namespace platoon::test
