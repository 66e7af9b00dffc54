// Reservations on a real API server.
#include <deque>

#include "live/live_test.h"

namespace platoon::test {
namespace {

using Reservations = LiveTest;

// Each turn ends the oldest job, and a new one always waits for its GPUs. So the gang can start
// only by reserving, and then does once the four jobs that were running have ended.
TEST_F(Reservations, AGangStartsUnderAnEndlessStreamOfShortJobs) {
  cluster->add_nodes(2);
  const TempDir folder;
  platoon = cluster->start_platoon(
      {"--config=" +
       folder.write(
           "c.yaml",
           "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, "
           "profiles: [{pluginConfig: [{name: Gang, args: {reserveAfterSeconds: 3}}]}]}")});
  std::deque<std::string> jobs;
  int submitted = 0;
  const auto submit = [&] {
    jobs.push_back("short-" + std::to_string(submitted++));
    cluster->add_pod({jobs.back(), 4});
  };
  const auto turn = [&] {
    submit();
    cluster->delete_pod(jobs.front());
    jobs.pop_front();
  };
  for (int i = 0; i < 4; ++i) submit();
  ASSERT_TRUE(binds("short", 4));
  cluster->add_gang("gang", 2);
  ASSERT_TRUE(eventually([&] {
    if (cluster->bound("short") == 4) turn();
    return cluster->pods()["gang-0"].message.find("It has reserved nodes") != std::string::npos;
  }));
  EXPECT_GT(submitted, 8);
  EXPECT_EQ(cluster->bound("gang"), 0);

  for (int i = 0; i < 4; ++i) turn();
  EXPECT_TRUE(binds("gang", 2));
  EXPECT_EQ(cluster->bound("short"), 0);
  EXPECT_TRUE(eventually([&] { return !cluster->events("gang-0", "Reserved").empty(); }));
}

}  // namespace
}  // namespace platoon::test
