#include "stage.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <nlohmann/json.hpp>

#include "scoreboard.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr std::string_view kPodsPath = "/api/v1/namespaces/default/pods";
// Enough to saturate the server.
constexpr int kConnections = 32;

void in_parallel(int count, const std::function<void(int)>& work) {
  std::atomic<int> next = 0;
  std::vector<std::future<void>> threads(kConnections);
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = next++; i < count; i = next++) work(i);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

int sized(int count) { return count * setting("PLATOON_BENCH_SIZE", 100) / 100; }
int runs() { return setting("PLATOON_BENCH_RUNS", 3); }

bool add_live_benchmark(const std::string& name, const std::function<void()>& work) {
  const auto once = [work](benchmark::State& state) {
    while (state.KeepRunning()) work();
  };
  benchmark::RegisterBenchmark(name.c_str(), once)->Iterations(1)->Unit(benchmark::kSecond);
  return true;
}

std::string Stage::call(const std::string& method, const std::string& path,
                        const std::string& body) {
  kube::Response response = plane_.client().send({method, path, body, kube::kJson, true});
  require(response.ok(), fmt::format("{} {} succeeds ({})", method, path, response.describe()));
  return std::move(response.body);
}

void Stage::add_nodes(int first, int count, const std::string& pool) {
  in_parallel(count,
              [&](int i) { call("POST", "/api/v1/nodes", node_json(first + i, detail_, pool)); });
}

void Stage::add_pod(const PodManifest& pod) {
  call("POST", std::string(kPodsPath), pod_json(pod, detail_));
}

void Stage::add_pods(int count, const std::function<PodManifest(int)>& make) {
  in_parallel(count, [&](int i) { add_pod(make(i)); });
}

void Stage::delete_pod(const std::string& name) {
  call("DELETE", fmt::format("{}/{}?gracePeriodSeconds=0", kPodsPath, name));
}

void Stage::restore() {
  plane_.restore();
  for (const char* kind : {"pods", "nodes"}) {
    // A watch is refused until the cache is filled.
    const kube::Request watch{
        .path = fmt::format(
            "/api/v1/{}?watch=true&resourceVersion=0&timeoutSeconds=1&labelSelector=none", kind)};
    require(eventually([&] { return plane_.client().send(watch).ok(); }), "the server can watch");
  }
}

void Stage::bind(int count, const std::function<PodManifest(int)>& make) {
  in_parallel(count, [&](int i) {
    const PodManifest pod = make(i);
    call("POST", fmt::format("{}/{}/binding", kPodsPath, pod.name),
         fmt::format(R"({{"metadata": {{"name": "{}"}}, "target": {{"name": "{}"}}}})", pod.name,
                     pod.node));
  });
}

int64_t Stage::events() {
  const kube::Response answer =
      plane_.client().send({.path = "/api/v1/namespaces/default/events?limit=1"});
  require(answer.ok(), "events can be listed");
  const nlohmann::json list = nlohmann::json::parse(answer.body);
  return std::ssize(list["items"]) + list["metadata"].value("remainingItemCount", 0);
}

void Stage::await_events(int64_t count) {
  for (int seconds = 0; events() < count; ++seconds) {
    require(seconds < 600, fmt::format("{} events are written", count));
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

std::unique_ptr<Process> Stage::start_platoon(int qps) {
  const std::string config = folder_.write("platoon.yaml", fmt::format(R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {{qps: {}, burst: 50}})",
                                                                       qps));
  return std::make_unique<Process>(std::vector<std::string>{
      binary_path("platoon"), "run", "--listen=127.0.0.1:0", "--leader-elect=false",
      "--kubeconfig=" + plane_.kubeconfig(), "--config=" + config});
}

std::unique_ptr<Process> Stage::start_kube_scheduler(int percent_of_nodes) {
  return plane_.start_kube_scheduler(fmt::format("percentageOfNodesToScore: {}", percent_of_nodes) +
                                     R"(
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources: [{name: nvidia.com/gpu, weight: 10}, {name: cpu}, {name: memory}])");
}

void await_ready(const Process& platoon) {
  require(platoon.logs("ready: "), "platoon gets ready: " + platoon.errors());
}

}  // namespace platoon::test
