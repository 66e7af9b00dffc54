// The engine's CPU time, from the events of the waiting pods to the plan.

#include <benchmark/benchmark.h>

#include "cluster/objects.h"
#include "cluster/relations.h"
#include "model/marks.h"
#include "scheduler/scheduler.h"

namespace platoon::test {
namespace {

// In racks of 16 and blocks of 256.
std::vector<Event> racked_nodes(int64_t count) {
  std::vector<Event> nodes;
  for (int i = 0; i < count; ++i) {
    nodes.emplace_back(
        racked_node('n' + std::to_string(i), std::to_string(i / 256), std::to_string(i / 16)));
  }
  return nodes;
}

void measure(benchmark::State& state, const std::vector<Event>& cluster,
             const std::vector<Pod>& pods) {
  std::optional<Scheduler> scheduler;
  while (state.KeepRunning()) {
    state.PauseTiming();
    scheduler.emplace(options_from());
    for (const Event& event : cluster) scheduler->apply(event);
    std::vector<Pod> fresh = pods;
    state.ResumeTiming();

    for (Pod& pod : fresh) scheduler->apply(std::move(pod));
    if (scheduler->cycle({}).binds.size() != pods.size())
      state.SkipWithError("not all pods were placed");
  }
  state.counters["cpu_per_pod"] = {
      static_cast<double>(pods.size()),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void lone_pods(benchmark::State& state) {
  std::vector<Pod> pods;
  for (int i = 0; i < 2 * state.range(0); ++i)
    pods.push_back(make_pod('p' + std::to_string(i), 1, 4));
  measure(state, racked_nodes(state.range(0)), pods);
}
BENCHMARK(lone_pods)->ArgName("nodes")->Arg(5'000)->Arg(50'000)->Unit(benchmark::kMillisecond);

// 4,096 members on 10,000 nodes, of which every third is partly in use.
void large_gang(benchmark::State& state) {
  std::vector<Event> cluster = racked_nodes(10'000);
  for (int i = 0; i < 10'000; ++i) {
    if (i * 7919 % 100 < 33)
      cluster.emplace_back(bound_pod('b' + std::to_string(i), 'n' + std::to_string(i), 1 + i % 7));
  }
  const Labels slices = {{marks::kSliceSize, "8"}, {marks::kSliceRequiredTopology, kRack}};
  measure(state, cluster,
          make_gang("g", 4096, static_cast<int>(state.range(0)),
                    state.range(1) != 0 ? slices : Labels()));
}
BENCHMARK(large_gang)
    ->ArgNames({"gpus", "sliced"})
    ->Args({8, 0})
    ->Args({2, 0})
    ->Args({8, 1})
    ->Unit(benchmark::kMillisecond);

// 1,000 members that shun each other's nodes, or spread over zones, among 50,000 running pods.
void gang_with_rules(benchmark::State& state) {
  std::vector<Event> cluster = racked_nodes(5'000);
  for (int i = 0; i < 5'000; ++i)
    cluster[i] = labelled(std::get<Node>(cluster[i]), kZone, std::to_string(i / 1280));
  for (int i = 0; i < 50'000; ++i) {
    const std::string job = 'j' + std::to_string(i / 100);
    Pod pod = labelled(bound_pod('b' + std::to_string(i), 'n' + std::to_string(i % 5'000), 0, 1),
                       "job", job);
    if (i % 1000 < 100) pod.anti_affinity = {term(job, kHost)};
    cluster.emplace_back(std::move(pod));
  }
  const std::vector<Pod> gang = make_gang("g", 1000, 1);
  measure(state, cluster,
          state.range(0) == 0 ? with(gang, &Pod::anti_affinity, term("g", kHost))
                              : with(gang, &Pod::spread, spread("g", kZone)));
}
BENCHMARK(gang_with_rules)
    ->ArgName("spread")
    ->Arg(0)
    ->Arg(1)
    ->Iterations(5)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace platoon::test
