// platoon and kube-scheduler on a real API server.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <ctime>

#include "bind_watch.h"

namespace platoon::test {
namespace {

using Seconds = std::chrono::duration<double>;

double cpu_seconds(const Process& process) {
  clockid_t clock = 0;
  timespec used{};
  clock_getcpuclockid(process.pid(), &clock);
  clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

// From the request that deletes the pod in its way to the last bind of a gang of 8.
void gang_latency(benchmark::State& state) {
  LiveCluster cluster;
  cluster.add_nodes(8);
  BindWatch watch(cluster);
  const auto platoon = cluster.start_platoon();
  size_t binds = 0;
  double worst = 0;
  while (state.KeepRunning()) {
    cluster.add_pod({"blocker", 8, R"({"spec": {"nodeName": "n1"}})"});
    cluster.add_gang("g", 8);
    if (!eventually([&] { return cluster.pods()["g-7"].reason == "Unschedulable"; }))
      state.SkipWithError("the gang does not wait");
    const auto start = BindWatch::Clock::now();
    cluster.delete_pod("blocker");
    const double seconds = Seconds(watch.await(binds += 9) - start).count();
    state.SetIterationTime(seconds);
    worst = std::max(worst, seconds);
    cluster.call("DELETE", cluster.pods_path() + "?gracePeriodSeconds=0");
  }
  state.counters["worst_ms"] = worst * 1000;
}
BENCHMARK(gang_latency)->Iterations(30)->UseManualTime()->Unit(benchmark::kMillisecond);

// The yardstick for the engine's figures. Start-up is left out.
void kube_scheduler_on_all_of_5000_nodes(benchmark::State& state) {
  constexpr int kWarmUp = 100;
  constexpr int kPods = 1000;
  LiveCluster cluster;
  cluster.add_nodes(5000);
  for (int i = 0; i < kWarmUp + kPods; ++i) {
    cluster.add_pod(
        {'p' + std::to_string(i), 1, R"({"spec": {"schedulerName": "default-scheduler"}})"});
  }
  BindWatch watch(cluster);
  while (state.KeepRunning()) {
    const auto scheduler = cluster.plane().start_kube_scheduler(R"(percentageOfNodesToScore: 100
profiles:
  - pluginConfig:
      - name: NodeResourcesFit
        args: {scoringStrategy: {type: MostAllocated, resources: [{name: nvidia.com/gpu, weight: 10}, {name: cpu}, {name: memory}]}})");
    watch.await(kWarmUp);
    const double before = cpu_seconds(*scheduler);
    watch.await(kWarmUp + kPods);
    state.counters["cpu_per_pod"] = (cpu_seconds(*scheduler) - before) / kPods;
  }
}
BENCHMARK(kube_scheduler_on_all_of_5000_nodes)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace platoon::test
