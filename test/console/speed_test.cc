// Prints the figures of docs/console.md. It takes minutes and judges no time, so it is off.

#include <fmt/core.h>

#include <thread>

#include "console/browser.h"
#include "harness/live_cluster.h"
#include "harness/usage.h"

namespace platoon::test {
namespace {

constexpr int kNodes = 5'000;
constexpr int kWriters = 8;

// 7,000 jobs take all GPUs, and 3,000 wait, a sixth of them gangs of four.
void fill_part(LiveCluster& cluster, int first) {
  const auto add = [&](const std::string& name, int job, int gpus, const std::string& node,
                       const std::string& gang = "") {
    nlohmann::json patch;
    patch["spec"]["nodeName"] = node;
    nlohmann::json& marks = patch["metadata"];
    marks["labels"]["platoon.sched/queue"] = fmt::format("q{}", job / 7 % 6);
    marks["annotations"]["platoon.sched/expected-runtime"] = fmt::format("{}m", 60 + job % 1400);
    if (!gang.empty()) {
      marks["labels"]["platoon.sched/group"] = gang;
      marks["annotations"]["platoon.sched/min-members"] = "4";
    }
    cluster.add_pod({name, gpus, patch.dump()});
  };
  for (int i = first; i < kNodes; i += kWriters) {
    const std::string node = fmt::format("n{}", i);
    cluster.add_node(node, 8,
                     fmt::format(R"({{"metadata": {{"labels": {{
      "network.topology.nvidia.com/leaf": "rack-{}",
      "network.topology.nvidia.com/spine": "block-{}"}}}}}})",
                                 i / 16, i / 256));
    const int shares = i % 5 < 2 ? 2 : 1;
    for (int k = 0; k < shares; ++k) add(fmt::format("run-{}-{}", i, k), i + k, 8 / shares, node);
    if (i >= 3'000) continue;
    const std::string job = fmt::format("wait-{}", i);
    for (int k = 0; k < (i % 6 == 0 ? 4 : 1); ++k)
      add(fmt::format("{}-{}", job, k), i, 8 >> (i % 3), "", i % 6 == 0 ? job : "");
  }
}

using ConsoleSpeed = ConsoleTest;

TEST_F(ConsoleSpeed, DISABLED_FiveThousandNodes) {
  REQUIRE_CONTROL_PLANE();
  Browser& page = browser();
  ControlPlane& plane = ControlPlane::shared();
  // It is never deleted: ending its control plane is far quicker.
  static auto* const cluster = new LiveCluster(plane);
  {
    std::array<std::jthread, kWriters> writers;
    for (int i = 0; i < kWriters; ++i) writers[i] = std::jthread(fill_part, std::ref(*cluster), i);
  }
  const std::string config = folder.write("config.yaml", R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: Queues
        args: {queues: [{name: q0}, {name: q1}, {name: q2}, {name: q3}, {name: q4}, {name: q5}]})");
  auto since = std::chrono::steady_clock::now();
  double used = 0;
  const auto report = [&](const char* what) {
    const auto start = std::exchange(since, std::chrono::steady_clock::now());
    const double before = std::exchange(used, cpu_seconds(console->process));
    fmt::print("{}: {:.2f} s, with {:.2f} s of the console's CPU\n", what,
               std::chrono::duration<double>(since - start).count(), used - before);
  };
  console.emplace(std::vector{"--kubeconfig=" + plane.kubeconfig(), "--config=" + config});
  report("Listing the cluster");
  page.open(console->url());
  ASSERT_TRUE(page.shows(".totals", "40,000 of 40,000"));
  page.run("return new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  report("The first view");
  fmt::print("The page's CPU by then: {:.2f} s\n", page.cpu_seconds());
  ASSERT_TRUE(page.shows("aside", " · in "));
  report("The forecast");

  // Reading a pixel waits until the canvas is drawn.
  const std::string frames = R"(return (async () => {
    const times = [];
    for (let i = 1; i <= 100; ++i) {
      await new Promise(requestAnimationFrame);
      const start = performance.now();
      history.replaceState(null, "", `/map?${arguments[0]}&job=${NAMESPACE}/run-${i * 49}-0`);
      dispatchEvent(new Event("popstate"));
      await null;
      document.querySelector("canvas").getContext("2d").getImageData(0, 0, 1, 1);
      times.push(performance.now() - start);
    }
    times.sort((a, b) => a - b);
    return `median ${times[50].toFixed(1)} ms, p95 ${times[95].toFixed(1)} ms`;
  })())";
  page.run("window.NAMESPACE = arguments[0]", cluster->ns());
  for (const char* view : {"colour=queue", "colour=job", "zoom=3"}) {
    const double before = page.cpu_seconds();
    const std::string times = page.run(frames, view);
    fmt::print("A frame with {}: {}, with {:.1f} ms of the page's CPU\n", view, times,
               (page.cpu_seconds() - before) * 1000 / 100);
  }
  report("The frames");

  page.click("nav [href='/queues']");
  ASSERT_TRUE(page.shows("tbody", "q5"));
  report("The queues");
  page.open(console->origin + "/job?name=" + cluster->ns() + "/wait-600");
  ASSERT_TRUE(page.shows("main", "Trying changes"));
  report("A job's page");
  ASSERT_TRUE(
      eventually([&] { return page.text(".cards").find("Members that fit") != std::string::npos; },
                 std::chrono::minutes(5)));
  report("Its remedies");
  page.click("nav [href='/what-if']");
  page.paste("#manifest", job_manifest("new", 4));
  page.click("[type=submit]");
  ASSERT_TRUE(page.shows("#outcome", "When it starts"));
  report("What if");
}

}  // namespace
}  // namespace platoon::test
