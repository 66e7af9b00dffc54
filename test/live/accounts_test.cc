// Usage that outlasts its leaders, on a real API server.
#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "codec/timestamp.h"
#include "live/live_test.h"
#include "live/state/config_maps.h"
#include "live/state/usage_format.h"
#include "model/text.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

Time real_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

class Accounts : public LiveTest {
 protected:
  void TearDown() override {
    LiveTest::TearDown();
    platoon = nullptr;
  }

  std::vector<std::string> usage_command(const std::string& by) {
    return {binary_path("platoon"),
            "usage",
            "--by=" + by,
            "-o",
            "json",
            "--kubeconfig=" + cluster->plane().kubeconfig()};
  }
  std::map<std::string, double> gpu_seconds(const std::string& by) {
    std::map<std::string, double> found;
    const Json answer = Json::parse(output_of(usage_command(by)));
    for (const Json& row : answer["usage"]) found[row[by]] = 3600 * row["gpuHours"].get<double>();
    return found;
  }
  StateMap stored(const std::string& topic = "usage") {
    return {cluster->plane().client(), {"kube-system", "platoon"}, topic};
  }
  void store(const std::string& text) {
    ASSERT_TRUE(stored().write({text, ""}, [] { return true; }));
  }
  void stop(int signal) {
    platoon->signal(signal);
    platoon->wait();
    log += platoon->errors();
  }

  Time bound_at(const std::string& name) {
    Json pod = Json::parse(cluster->call("GET", cluster->pods_path() + '/' + name));
    return parse_timestamp(pod["status"]["conditions"][0].value("lastTransitionTime", "")).value();
  }
  // As its kubelet would.
  Time finish(const std::string& name) {
    const Time now = std::chrono::floor<std::chrono::seconds>(real_time());
    const Json container = {
        {"name", "main"},
        {"state", {{"terminated", {{"exitCode", 0}, {"finishedAt", time_text(now)}}}}}};
    const Json status = {{"phase", "Succeeded"}, {"containerStatuses", Json::array({container})}};
    cluster->call("PATCH", cluster->pods_path() + '/' + name + "/status",
                  Json{{"status", status}}.dump());
    return now;
  }

  std::string log;
};

// Each leader starts a pod, which ends six leaders later: under a leader, or while there is none.
TEST_F(Accounts, AgreeWithThePodsThroughTwentyKills) {
  constexpr int kKills = 20;
  constexpr int kLife = 6;
  cluster->add_nodes(1);
  std::map<std::string, Duration> truth;
  const auto name_of = [](int round) { return fmt::format("p{:02}", round); };
  const auto end = [&](int round) {
    if (round >= 0) truth[name_of(round)] = finish(name_of(round)) - bound_at(name_of(round));
  };
  for (int round = 0; round < kKills; ++round) {
    platoon = cluster->start_platoon();
    const Json labels = {{"platoon.sched/user", name_of(round)}};
    cluster->add_pod({name_of(round), 1, Json{{"metadata", {{"labels", labels}}}}.dump()});
    ASSERT_TRUE(binds(name_of(round), 1));
    if (round % 2 == 0) end(round - kLife);
    // The kills fall before, during and after a leader's first write.
    std::this_thread::sleep_for(std::chrono::milliseconds(round % 4 * 400));
    stop(SIGKILL);
    if (round % 2 == 1) end(round - kLife);
  }
  for (int round = kKills - kLife; round < kKills; ++round) end(round);
  platoon = cluster->start_platoon();
  ASSERT_TRUE(platoon->logs(name_of(kKills - 1)));
  stop(SIGTERM);

  std::map<std::string, double> counted = gpu_seconds("user");
  double error = 0;
  for (const auto& [name, span] : truth) {
    const double seconds = std::chrono::duration<double>(span).count();
    // A pod's own times are whole seconds, and each leader rounds what it stores.
    EXPECT_NEAR(counted[name], seconds, 3) << name;
    error = std::max(error, std::abs(counted[name] - seconds));
  }
  RecordProperty("largest_error_seconds", std::to_string(error));
}

TEST_F(Accounts, AFinishedJobIsLoggedOnce) {
  cluster->add_nodes(2);
  platoon = cluster->start_platoon();
  cluster->add_gang("train", 2);
  ASSERT_TRUE(binds("train-", 2));
  finish("train-0");
  finish("train-1");
  const std::string record = fmt::format(R"(finished {{"job":"{}/train")", cluster->ns());
  ASSERT_TRUE(platoon->logs(record));
  stop(SIGTERM);
  platoon = cluster->start_platoon();
  cluster->add_pod({"next"});
  ASSERT_TRUE(binds("next", 1));
  stop(SIGTERM);
  EXPECT_EQ(log.find(record), log.rfind(record));
  EXPECT_THAT(log, HasSubstr(R"("outcome":"Succeeded","pods":2)"));
}

TEST_F(Accounts, DaysThatAreOverMoveToTheirMonthsAndThirteenAreKept) {
  using std::chrono::days;
  const Day today = std::chrono::floor<days>(real_time());
  UsageReport usage{real_time()};
  std::map<std::string, double> by_month;
  for (int ago = 3; ago < 396; ago += 7) {
    usage.days[today - days(ago)][{"q", "old", "u"}].used = 3600;
    by_month[day_text(today - days(ago)).substr(0, 7)] += 3600;
  }
  store(write_usage(usage));
  cluster->add_nodes(1);
  cluster->add_pod({"now"});
  platoon = cluster->start_platoon();
  ASSERT_TRUE(eventually([&] { return read_usage(stored().read()->text)->days.size() <= 2; }));
  EXPECT_EQ(gpu_seconds("namespace")["old"], 3600.0 * usage.days.size());
  std::map<std::string, double> counted = gpu_seconds("month");
  by_month.erase(day_text(today).substr(0, 7));
  for (const auto& [month, seconds] : by_month) EXPECT_EQ(counted[month], seconds) << month;
}

TEST_F(Accounts, DamagedOrNewerStateIsLeftAsItIsAndSchedulingGoesOn) {
  cluster->add_nodes(2);
  int pods = 0;
  for (const std::string text : {R"({"version": 1, "da)", R"({"version": 99})"}) {
    store(text);
    platoon = cluster->start_platoon();
    cluster->add_pod({fmt::format("p{}", ++pods)});
    ASSERT_TRUE(binds("p", pods));
    EXPECT_TRUE(platoon->logs("ConfigMap kube-system/platoon-usage: "));
    EXPECT_THAT(http_get(port_of(*platoon), "/metrics").body,
                HasSubstr("platoon_stored_state_failing{topic=\"usage\"} 1"));
    stop(SIGTERM);
    EXPECT_EQ(stored().read()->text, text);
    Process reader(usage_command("queue"));
    EXPECT_EQ(reader.wait(), 1);
    EXPECT_THAT(reader.errors(), HasSubstr("kube-system/platoon-usage"));
    cluster->call("DELETE", "/api/v1/namespaces/kube-system/configmaps/platoon-usage");
  }
}

}  // namespace
}  // namespace platoon::test
