#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "deploy/deploy_test.h"
#include "deploy/lagging_proxy.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using std::chrono::seconds;

constexpr const char* kShortLease =
    "leaderElection: {leaseDuration: 5s, renewDeadline: 4s, retryPeriod: 500ms}\n";

class Failover : public DeployTest {
 protected:
  // Cheaper than a list of all pods, which takes as long as many binds.
  bool is_bound(const std::string& pod) {
    return cluster->call("GET", cluster->pods_path() + '/' + pod).find("\"nodeName\"") !=
           std::string::npos;
  }

  bool are_all_bound() {
    const std::string query = "?limit=1&fieldSelector=spec.nodeName=";
    return cluster->call("GET", cluster->pods_path() + query).find("\"items\":[]") !=
           std::string::npos;
  }

  std::unique_ptr<LaggingProxy> proxy;
};

TEST_F(Failover, AGangEndsWholeWhenTheLeaderIsKilledWhileItBinds) {
  constexpr int kMembers = 500;
  // The rate limit makes the binds last long enough to aim at.
  install(std::string(kShortLease) + "clientConnection: {qps: 200, burst: 50}");
  cluster->add_nodes(63);
  start_both();
  const int kills = setting("PLATOON_KILLS", 1);
  int mid_bind = 0;
  for (int round = 0; round < kills; ++round) {
    if (round > 0) {
      cluster->call("DELETE", cluster->pods_path() + "?gracePeriodSeconds=0");
      platoon = std::exchange(standby, release->start());
    }
    const std::string gang = fmt::format("g{}", round);
    cluster->add_gang(gang, kMembers, 1);
    ASSERT_TRUE(eventually([&] { return is_bound(fmt::format("{}-{}", gang, round * 97 % 300)); }));
    platoon->signal(SIGKILL);
    ASSERT_EQ(platoon->wait(), 128 + SIGKILL);
    const int at_kill = cluster->bound();
    mid_bind += at_kill < kMembers ? 1 : 0;
    fmt::print("kill {}: {} of {} were bound\n", round + 1, at_kill, kMembers);

    ASSERT_TRUE(standby->logs("leading as"));
    ASSERT_TRUE(eventually([&] { return are_all_bound(); }));
    const std::map<std::string, LivePod> pods = cluster->pods();
    ASSERT_EQ(pods.size(), kMembers);
    std::map<std::string, int> gpus;
    for (const auto& [name, pod] : pods) {
      EXPECT_FALSE(pod.terminating) << name;
      EXPECT_LE(++gpus[pod.node], 8) << pod.node;
    }
  }
  EXPECT_GT(mid_bind, 0);
}

TEST_F(Failover, AStoppedLeaderHandsOverWithoutWaitingForTheLease) {
  install("leaderElection: {leaseDuration: 1h, renewDeadline: 30m}");
  start_both();
  platoon->signal(SIGTERM);
  EXPECT_EQ(platoon->wait(), 0);
  cluster->add_nodes(2);
  cluster->add_gang("g", 2);
  EXPECT_TRUE(binds("g-", 2));
}

TEST_F(Failover, ALaggingStandbyCatchesUpBeforeItDecides) {
  install();
  cluster->add_nodes(1);
  cluster->add_pod({"waits"});
  proxy = std::make_unique<LaggingProxy>(client_for(release->kubeconfig()));
  standby = release->start(folder.write(
      "kubeconfig",
      kubeconfig_text(fmt::format("server: 'http://127.0.0.1:{}'", proxy->port()), "")));

  // The standby goes on seeing a free node.
  cluster->add_pod({"wins", 8, R"({"spec": {"priorityClassName": "system-cluster-critical"}})"});
  platoon = release->start();
  ASSERT_TRUE(binds("wins", 1));
  platoon->signal(SIGTERM);
  ASSERT_EQ(platoon->wait(), 0);
  proxy->open_leases();
  EXPECT_TRUE(exports(*standby, R"(platoon_pending_gangs{reason="Unschedulable"} 1)"));
  EXPECT_EQ(cluster->bound("waits"), 0);
}

TEST_F(Failover, ALeaderFrozenPastItsLeaseSendsNoneOfItsQueuedBinds) {
  constexpr int kMembers = 80;
  install(std::string(kShortLease) + "clientConnection: {qps: 40, burst: 20}");
  cluster->add_nodes(10);
  platoon = release->start();
  cluster->add_gang("g", kMembers, 1);
  ASSERT_TRUE(eventually([&] { return is_bound("g-0"); }));
  platoon->signal(SIGSTOP);
  std::this_thread::sleep_for(seconds(5));
  const int before = cluster->bound();
  ASSERT_LT(before, kMembers - 1);

  platoon->signal(SIGCONT);
  EXPECT_EQ(platoon->wait(), 1);
  EXPECT_THAT(platoon->errors(), HasSubstr("the Lease was lost"));
  // The signal may catch a thread between its last look at the Lease and its write.
  EXPECT_LE(cluster->bound(), before + 1);
}

// A measurement, not a test: run it with --gtest_also_run_disabled_tests.
TEST_F(Failover, DISABLED_MeasuresTheFirstBindAfterAnOutage) {
  install();
  cluster->add_nodes(5);
  platoon = cluster->start_platoon({"--kubeconfig=" + release->kubeconfig()});
  ASSERT_TRUE(platoon->logs("ready"));
  for (const int outage : {0, 2, 5, 15, 30}) {
    cluster->plane().stop_server();
    std::this_thread::sleep_for(seconds(outage));
    cluster->plane().start_server();
    const auto back = std::chrono::steady_clock::now();
    const std::string name = fmt::format("p{}", outage);
    cluster->add_pod({name});
    ASSERT_TRUE(eventually([&] { return is_bound(name); }));
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - back;
    fmt::print("down for {} s: bound {:.2f} s after the server was ready\n", outage, taken.count());
  }
}

}  // namespace
}  // namespace platoon::test
