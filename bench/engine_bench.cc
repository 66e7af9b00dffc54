// The engine's CPU time, from the events of the waiting pods to the plan.

#include <benchmark/benchmark.h>

#include "cluster/objects.h"
#include "model/marks.h"
#include "scheduler/scheduler.h"

namespace platoon::test {
namespace {

// In racks of 16 and blocks of 256.
std::vector<Event> racked_nodes(int64_t count) {
  std::vector<Event> nodes;
  for (int i = 0; i < count; ++i) {
    nodes.emplace_back(racked_node('n' + std::to_string(i), std::to_string(i / 256), std::to_string(i / 16)));
  }
  return nodes;
}

void measure(benchmark::State& state, const std::vector<Event>& cluster, const std::vector<Pod>& pods) {
  std::optional<Scheduler> scheduler;
  while (state.KeepRunning()) {
    state.PauseTiming();
    scheduler.emplace(options_from());
    for (const Event& event : cluster) scheduler->apply(event);
    std::vector<Pod> fresh = pods;
    state.ResumeTiming();

    for (Pod& pod : fresh) scheduler->apply(std::move(pod));
    if (scheduler->cycle({}).binds.size() != pods.size()) state.SkipWithError("not all pods were placed");
  }
  state.counters["cpu_per_pod"] = {static_cast<double>(pods.size()),
                                   benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void lone_pods(benchmark::State& state) {
  std::vector<Pod> pods;
  for (int i = 0; i < 2 * state.range(0); ++i) pods.push_back(make_pod('p' + std::to_string(i), 1, 4));
  measure(state, racked_nodes(state.range(0)), pods);
}
BENCHMARK(lone_pods)->ArgName("nodes")->Arg(5'000)->Arg(50'000)->Unit(benchmark::kMillisecond);

// 4,096 members on 10,000 nodes, of which every third is partly in use.
void large_gang(benchmark::State& state) {
  std::vector<Event> cluster = racked_nodes(10'000);
  for (int i = 0; i < 10'000; ++i) {
    if (i * 7919 % 100 < 33) cluster.emplace_back(bound_pod('b' + std::to_string(i), 'n' + std::to_string(i), 1 + i % 7));
  }
  const Labels slices = {{marks::kSliceSize, "8"}, {marks::kSliceRequiredTopology, kRack}};
  measure(state, cluster, make_gang("g", 4096, static_cast<int>(state.range(0)), state.range(1) != 0 ? slices : Labels()));
}
BENCHMARK(large_gang)->ArgNames({"gpus", "sliced"})->Args({8, 0})->Args({2, 0})->Args({8, 1})->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace platoon::test
