// The commands that ask a live cluster, against the scheduler that runs there.
#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "codec/timestamp.h"
#include "live/live_test.h"
#include "support/dice.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Inquiries : public LiveTest {
 protected:
  void TearDown() override {
    LiveTest::TearDown();
    platoon = nullptr;
  }

  void start(const std::string& queues) {
    const std::string config = fmt::format(
        "{{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, "
        "profiles: [{{schedulerName: platoon, pluginConfig: [{{name: Queues, args: "
        "{{queues: [{}]}}}}]}}]}}",
        queues);
    platoon = cluster->start_platoon({"--config=" + folder_.write("config.yaml", config)});
  }

  std::vector<std::string> command(std::vector<std::string> words) {
    words.insert(words.begin(), binary_path("platoon"));
    words.push_back("--kubeconfig=" + (user.empty() ? cluster->plane().kubeconfig() : user));
    return words;
  }
  std::map<std::string, Json> jobs(const std::string& selector = "") {
    std::map<std::string, Json> by_name;
    const Json answer = Json::parse(
        output_of(command({"jobs", "-n", cluster->ns(), "-l", selector, "-o", "json"})));
    for (const Json& job : answer["jobs"])
      by_name[job["name"].get<std::string>().substr(cluster->ns().size() + 1)] = job;
    return by_name;
  }

  struct Job {
    std::string name;
    int members = 1;
    int gpus = 8;
    std::string queue = "a";
    int hours = 1;
  };
  static void add_job(LiveCluster& where, const Job& job) {
    const Json marks = {
        {"labels", {{"platoon.sched/group", job.name}, {"platoon.sched/queue", job.queue}}},
        {"annotations",
         {{"platoon.sched/min-members", std::to_string(job.members)},
          {"platoon.sched/expected-runtime", fmt::format("{}h", job.hours)}}}};
    for (int i = 0; i < job.members; ++i) {
      where.add_pod(
          {fmt::format("{}-{}", job.name, i), job.gpus, Json{{"metadata", marks}}.dump()});
    }
  }

  // From then on the commands have only the rights of `kubectl get pods` in the namespace.
  void become_user() {
    cluster->apply(R"(
{apiVersion: v1, kind: ServiceAccount, metadata: {name: user}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: user},
 rules: [{apiGroups: [""], resources: [pods], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: user},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: user},
 subjects: [{kind: ServiceAccount, name: user}]})");
    user = cluster->plane().kubeconfig_for(cluster->ns(), "user");
  }

  std::string user;  // A kubeconfig.

 private:
  TempDir folder_;
};

double seconds_between(const Json& first, const Json& second) {
  const auto time = [](const Json& text) {
    return text.is_string() ? parse_timestamp(text.get<std::string>()).value() : Time();
  };
  return std::chrono::duration<double>(time(second) - time(first)).count();
}

// The user's answer is only what the scheduler has bound and written. The administrator's comes
// from another engine, which is given no configuration.
TEST_F(Inquiries, AgreeWithTheSchedulerOnRandomClusters) {
  cluster->add_nodes(3);
  become_user();
  const std::string limited = user;
  int waiting = 0;
  for (int seed = 0; seed < setting("PLATOON_LIVE_SEEDS", 2); ++seed) {
    Dice dice(seed);
    start(fmt::format(
        "{{name: a, guaranteed: {{nvidia.com/gpu: {}}}, reclaimable: false, order: {}}}, "
        "{{name: b, limit: {{nvidia.com/gpu: {}}}, reclaimable: false}}",
        dice.pick({0, 8}), dice.pick({"BestEffortFIFO", "StrictFIFO", "ShortestFirst"}),
        dice.pick({8, 16})));
    for (int job = 0; job < 10; ++job) {
      add_job(*cluster, {fmt::format("j{}", job), dice.roll(1, 3), dice.pick({2, 4, 8}),
                         dice.pick({"a", "a", "b", "b", "typo"}), dice.roll(1, 9)});
    }
    std::string difference;
    const bool agrees = eventually([&] {
      user = limited;
      std::map<std::string, Json> told = jobs();
      user.clear();
      const std::map<std::string, Json> computed = jobs();
      return computed.size() == 10 && std::ranges::all_of(computed, [&](const auto& entry) {
               const Json& job = entry.second;
               Json& other = told[entry.first];
               difference = job.dump() + '\n' + other.dump();
               const double left = seconds_between(job["created"], job["startsBy"]);
               return std::ranges::all_of(
                          std::array{"state", "queue", "gpus", "place", "reason"},
                          [&](const char* key) { return job[key] == other[key]; }) &&
                      std::abs(seconds_between(job["startsBy"], other["startsBy"])) <=
                          std::max(left / 9, 0.0);
             });
    });
    ASSERT_TRUE(agrees) << "seed " << seed << '\n' << difference;
    for (const auto& [name, job] : jobs()) waiting += job["startsBy"].is_null() ? 0 : 1;
    EXPECT_THAT(output_of(command({"queues", "-o", "json"})), HasSubstr(R"("name": "b")"));
    platoon = nullptr;
    cluster->call("DELETE", cluster->pods_path() + "?gracePeriodSeconds=0");
  }
  EXPECT_GT(waiting, 0);
}

TEST_F(Inquiries, ANamespacesUserLearnsOfNoOtherJob) {
  LiveCluster other;
  cluster->add_nodes(2);
  start("{name: a, order: StrictFIFO}");
  add_job(other, {.name = "secret-running", .hours = 2});
  ASSERT_TRUE(eventually([&] { return other.bound() == 1; }));
  add_job(other, {.name = "secret-waiting", .members = 2, .hours = 3});
  ASSERT_TRUE(eventually([&] { return !other.pods()["secret-waiting-1"].reason.empty(); }));
  // A pod's age is in whole seconds.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  add_job(*cluster, {.name = "youngest"});
  become_user();
  ASSERT_TRUE(eventually([&] { return jobs()["youngest"]["place"] == 2; }));

  Json job = jobs()["youngest"];
  EXPECT_NEAR(seconds_between(job["created"], job["startsBy"]), 5 * 3600, 120);
  const std::string explained = output_of(command({"explain", "youngest", "-n", cluster->ns()}));
  EXPECT_THAT(explained, HasSubstr(job["startsBy"].get<std::string>()));
  const std::string described = cluster->plane().kubectl({"describe", "pod", "-n", cluster->ns()});
  EXPECT_THAT(described, HasSubstr("platoon.sched/place-in-line: 2"));
  EXPECT_THAT(job.dump() + explained + described, Not(HasSubstr("secret")));
  EXPECT_EQ(Process(command({"jobs", "-n", other.ns()})).wait(), 1);
}

TEST_F(Inquiries, WithoutASchedulerTheySayWhatTheyLack) {
  Process asker(command({"jobs", "-A"}));
  EXPECT_EQ(asker.wait(), 0);
  EXPECT_THAT(asker.errors(), HasSubstr("lacks the scheduler's configuration"));
}

TEST_F(Inquiries, TheySayWhenNobodyLeads) {
  start("{name: a}");
  const auto warnings = [&] {
    Process asker(command({"jobs", "-A"}));
    asker.wait();
    return asker.errors();
  };
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
  cluster->call("DELETE", leases);
  ASSERT_TRUE(eventually([&] { return warnings().find("warning") == std::string::npos; }));
  cluster->call("POST", leases, R"({"metadata": {"name": "platoon"}, "spec": {"holderIdentity": "x",
    "leaseDurationSeconds": 15, "renewTime": "2025-03-01T12:00:00.000000Z"}})");
  EXPECT_THAT(warnings(), HasSubstr("no scheduler holds the Lease kube-system/platoon"));
  cluster->call("DELETE", leases + "/platoon");
}

TEST_F(Inquiries, JobsSelectsWatchesAndCompletes) {
  cluster->add_nodes(1);
  start("{name: a}");
  add_job(*cluster, {.name = "first"});
  ASSERT_TRUE(binds("first", 1));
  Process watcher(command({"jobs", "-n", cluster->ns(), "-w"}));
  const auto shows = [&](const std::string& line) {
    return eventually(
        [&] { return testing::Value(watcher.output(), testing::ContainsRegex(line)); });
  };
  ASSERT_TRUE(shows("first +a +[a-z0-9-]+ +Running")) << watcher.errors();
  add_job(*cluster, {.name = "second"});
  EXPECT_TRUE(shows("second +a +[a-z0-9-]+ +Waiting +8 +1 "));
  EXPECT_THAT(jobs("platoon.sched/group in (second,third)"), ElementsAre(testing::Key("second")));
  EXPECT_EQ(output_of({binary_path("platoon"), "__complete", "explain", "--kubeconfig",
                       cluster->plane().kubeconfig(), "-n", cluster->ns(), "s"}),
            "second\n:4\n");
  cluster->delete_pod("first-0");
  EXPECT_TRUE(shows("first +a +[a-z0-9-]+ +Finished"));
  EXPECT_TRUE(shows("second +a +[a-z0-9-]+ +Running"));
  watcher.signal(SIGINT);
  EXPECT_EQ(watcher.wait(), 0);
}

}  // namespace
}  // namespace platoon::test
