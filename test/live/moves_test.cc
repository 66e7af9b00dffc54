// A move and its notice, with the real Job and ReplicaSet controllers. The test plays the kubelet.
#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "codec/timestamp.h"
#include "live/live_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kStored =
    "/api/v1/namespaces/kube-system/configmaps?labelSelector=platoon.sched/state%3Dmoves";

class LiveMove : public LiveTest {
 protected:
  void TearDown() override {
    LiveTest::TearDown();
    controllers_ = nullptr;
    platoon = nullptr;
    if (!cluster) return;
    cluster->call("DELETE", "/apis/apps/v1/namespaces/" + cluster->ns() + "/replicasets");
    cluster->call("DELETE", kStored);
  }

  // The job has half of n1, and another half of n2. Both state that they run for a day.
  void start_job(const std::string& workload, const std::string& notice) {
    controllers_ = cluster->plane().start_controllers("job,replicaset");
    cluster->add_node("n1");
    platoon = cluster->start_platoon();
    cluster->apply(fmt::format(R"({{metadata: {{name: small}}, {}, template: {{
  metadata: {{labels: {{app: small}}, annotations: {{platoon.sched/movable: "true",
    platoon.sched/eviction-notice: {}, platoon.sched/expected-runtime: 1d}}}},
  spec: {{schedulerName: platoon, restartPolicy: {},
    containers: [{{name: main, image: train, resources: {{limits: {{nvidia.com/gpu: 4}}}}}}]}}}}}}}})",
                               workload, notice, workload == kJob ? "Never" : "Always"));
    ASSERT_TRUE(binds("small-", 1));
    old = cluster->pods().begin()->first;
    cluster->add_node("n2");
    cluster->add_pod({"fixed", 4, R"({"spec": {"nodeName": "n2"},
      "metadata": {"annotations": {"platoon.sched/expected-runtime": "1d"}}})"});
    // Or the job would be left to settle for a minute.
    kill_leader();
  }

  void kill_leader() {
    platoon->signal(SIGKILL);
    platoon->wait();
    platoon = cluster->start_platoon();
    ASSERT_TRUE(platoon->logs("ready"));
  }

  std::string notice() {
    return Json::parse(cluster->call("GET", cluster->pods_path() + '/' + old))["metadata"]
        .value("annotations", Json::object())
        .value("platoon.sched/evict-at", "");
  }
  [[nodiscard]] bool is_evicted() {
    return eventually([&] { return cluster->pods()[old].terminating; });
  }
  [[nodiscard]] bool is_done() {
    return eventually([&] {
      std::map<std::string, LivePod> pods = cluster->pods();
      return pods["big"].node == "n1" && std::ranges::any_of(pods, [](const auto& pod) {
               return pod.first.starts_with("small-") && pod.second.node == "n2";
             });
    });
  }

  static constexpr std::string_view kJob =
      "apiVersion: batch/v1, kind: Job, spec: {backoffLimit: 1";
  static constexpr std::string_view kReplicaSet =
      "apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {app: small}}";
  std::string old;

 private:
  std::unique_ptr<Process> controllers_;
};

TEST_F(LiveMove, TheExampleJobSavesOnNoticeAndItsSuccessorGetsItsSeat) {
  start_job(std::string(kJob), "5m");
  cluster->plane().kubectl({"create", "--dry-run=server", "-n", cluster->ns(), "-f",
                            source_path("examples/checkpoint/job.yaml")});
  cluster->add_pod({"big"});
  ASSERT_TRUE(eventually([&] { return !notice().empty(); }));
  EXPECT_TRUE(eventually([&] { return !cluster->events(old, "EvictionNotice").empty(); }));
  cluster->add_pod({"rival", 1});
  EXPECT_TRUE(says("rival", "The room is"));
  EXPECT_FALSE(cluster->pods()[old].terminating);

  const TempDir folder;
  const std::string tools =
      std::getenv("KUBEBUILDER_ASSETS") != nullptr ? std::getenv("KUBEBUILDER_ASSETS") : "";
  const std::string state = folder.write("step", "41");
  output_of({"/bin/sh", "-c",
             fmt::format(
                 "PATH={}:$PATH; kubectl() {{ command kubectl --kubeconfig={} -n {} \"$@\"; }}; "
                 "POD={} STATE={} NOTICE={} STEPS=42; . {}",
                 tools, cluster->plane().kubeconfig(), cluster->ns(), old, state,
                 folder.write("evict-at", notice()), source_path("examples/checkpoint/train.sh"))});
  EXPECT_EQ(read_file(state), "42\n");
  ASSERT_TRUE(is_evicted());
  EXPECT_TRUE(eventually([&] { return !cluster->events(old, "Moved").empty(); }));
  cluster->delete_pod(old);
  EXPECT_TRUE(is_done());
  EXPECT_EQ(cluster->bound("rival"), 0);
}

TEST_F(LiveMove, EndsWellWithTheLeaderKilledAtEachStep) {
  start_job(std::string(kReplicaSet), "8s");
  cluster->add_pod({"big"});
  ASSERT_TRUE(eventually([&] { return !notice().empty(); }));
  const std::string promised = notice();
  kill_leader();
  ASSERT_TRUE(is_evicted());
  EXPECT_GE(std::chrono::system_clock::now(), parse_timestamp(promised).value());
  EXPECT_EQ(notice(), promised);
  kill_leader();
  EXPECT_TRUE(says("big", "being vacated"));
  platoon->signal(SIGKILL);
  cluster->delete_pod(old);
  kill_leader();
  EXPECT_TRUE(is_done());
  EXPECT_THAT(cluster->pods(), SizeIs(3));
}

// The Job controller makes the successor only once the old pod has gone, and after a pause.
TEST_F(LiveMove, TheSeatOutlastsALeaderThatIsKilledBeforeTheSuccessorComes) {
  start_job(std::string(kJob), "1s");
  cluster->add_pod({"big"});
  ASSERT_TRUE(is_evicted());
  platoon->signal(SIGKILL);
  cluster->add_pod({"rival", 1});
  cluster->delete_pod(old);
  kill_leader();
  EXPECT_TRUE(is_done());
  EXPECT_EQ(cluster->bound("rival"), 0);
  EXPECT_TRUE(eventually(
      [&] { return cluster->call("GET", kStored).find(R"(\"seats\":[])") != std::string::npos; }));
}

TEST_F(LiveMove, ANoticeIsTakenBackAlsoByTheNextLeader) {
  start_job(std::string(kReplicaSet), "5m");
  for (const bool crashes : {false, true}) {
    cluster->add_pod({"big"});
    ASSERT_TRUE(eventually([&] { return !notice().empty(); }));
    if (crashes) platoon->signal(SIGKILL);
    cluster->delete_pod("big");
    if (crashes) kill_leader();
    EXPECT_TRUE(eventually([&] { return notice().empty(); }));
  }
  EXPECT_FALSE(cluster->pods()[old].terminating);
}

}  // namespace
}  // namespace platoon::test
