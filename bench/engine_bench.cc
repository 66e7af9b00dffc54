// The engine's CPU time, from the events of the waiting pods to the plan.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <malloc.h>

#include <ctime>
#include <unordered_map>

#include "cluster/objects.h"
#include "cluster/relations.h"
#include "model/marks.h"
#include "scheduler/scheduler.h"
#include "scheduler/teams.h"
#include "scoreboard.h"
#include "support/dice.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

// In racks of 16 and blocks of 256.
std::vector<Event> racked_nodes(int64_t count) {
  std::vector<Event> nodes;
  nodes.reserve(count);
  for (int i = 0; i < count; ++i) {
    nodes.emplace_back(
        racked_node('n' + std::to_string(i), std::to_string(i / 256), std::to_string(i / 16)));
  }
  return nodes;
}

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

// Each pod is bound, or nominated once the victims are gone, and no node is over its 8 GPUs.
void check(const std::vector<Event>& cluster, const std::vector<Pod>& pods, const Plan& plan) {
  std::unordered_map<std::string, std::string> nodes;  // By uid.
  for (const Bind& bind : plan.binds) nodes[bind.pod.uid] = bind.node;
  for (const Wait& wait : plan.waits) nodes[wait.pod.uid] = wait.nominated_node;
  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) nodes[victim.pod.uid] = "";
  }
  std::unordered_map<std::string, int64_t> gpus;
  const auto count = [&](const Pod& pod) {
    const std::string& node = nodes.try_emplace(pod.uid, pod.node_name).first->second;
    require(node.empty() || (gpus[node] += amount_of(pod.demand.requests, kNvidiaGpu)) <= 8,
            "each node holds its pods");
    return !node.empty();
  };
  for (const Pod& pod : pods) require(count(pod), "each pod gets a node");
  for (const Event& event : cluster) {
    if (const auto* pod = std::get_if<Pod>(&event)) count(*pod);
  }
}

enum class Per { kPod, kPlan };

void measure(benchmark::State& state, const std::string& figure, Per per,
             const std::vector<Event>& cluster, const std::vector<Pod>& pods) {
  while (state.KeepRunning()) {
    const double heap_before = heap_bytes();
    Scheduler scheduler(unchecked(options_from()));
    for (const Event& event : cluster) scheduler.apply(event);
    Plan plan;
    {
      std::vector<Pod> fresh = pods;
      const std::clock_t start = std::clock();
      for (Pod& pod : fresh) scheduler.apply(std::move(pod));
      plan = scheduler.cycle({});
      const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      state.SetIterationTime(seconds);
      record(figure + ":s",
             per == Per::kPod ? seconds / static_cast<double>(pods.size()) : seconds);
    }
    if (per == Per::kPod) record(figure + ":B", heap_bytes() - heap_before);
    check(cluster, pods, plan);
  }
}

void timed(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(7)->UseManualTime()->Unit(benchmark::kMillisecond);
}

void lone_pods(benchmark::State& state) {
  std::vector<Pod> pods;
  pods.reserve(2 * state.range(0));
  for (int i = 0; i < 2 * state.range(0); ++i)
    pods.push_back(make_pod('p' + std::to_string(i), 1, 4));
  measure(state, fmt::format("lone pods on {} nodes", state.range(0)), Per::kPod,
          racked_nodes(state.range(0)), pods);
}
BENCHMARK(lone_pods)->ArgName("nodes")->Arg(5'000)->Arg(10'000)->Arg(100'000)->Apply(timed);

// 10,000 pods of 500 shapes in random order, on 5,000 nodes that report a cube mesh. A third of the
// jobs are gangs, half of those have a launcher, and a third require a block.
void many_shapes(benchmark::State& state) {
  std::vector<Event> cluster = racked_nodes(5'000);
  const GpuReport links = with_links(make_node(""), cube_mesh_printout()).gpus;
  for (Event& node : cluster) std::get<Node>(node).gpus = links;
  const auto reshape = [](Pod& pod, int shape) {
    pod.demand = make_pod("", shape < 20 ? 0 : 1 << shape % 4, 1 + shape / 4 % 5).demand;
    pod.demand.scored_memory_bytes = int64_t{1 + shape} << 26;
    set_amount(pod.demand.requests, kMemory, pod.demand.scored_memory_bytes);
  };
  Dice dice(1);
  std::vector<Pod> pods;
  for (int job = 0; pods.size() < 10'000; ++job) {
    const int members = dice.chance(67) ? 1 : dice.pick({2, 4, 4, 8, 16});
    const Labels block = {{marks::kRequiredTopology, kBlock}};
    std::vector<Pod> gang =
        make_gang('j' + std::to_string(job), members, 1, dice.chance(33) ? block : Labels());
    if (members == 1) gang = {make_pod(gang[0].name, 1)};
    const int shape = dice.roll(20, 499);
    for (Pod& pod : gang) reshape(pod, shape);
    if (members > 1 && dice.chance(50)) reshape(gang[0], dice.roll(0, 19));
    for (Pod& pod : gang) {
      pod.created = Time(std::chrono::seconds(job - 100'000));
      pods.push_back(std::move(pod));
    }
  }
  measure(state, "500 shapes", Per::kPod, cluster, pods);
}
BENCHMARK(many_shapes)->Apply(timed);

// 4,096 members on 10,000 nodes, of which every third is partly in use.
void large_gang(benchmark::State& state) {
  std::vector<Event> cluster = racked_nodes(10'000);
  for (int i = 0; i < 10'000; ++i) {
    if (i * 7919 % 100 < 33)
      cluster.emplace_back(bound_pod('b' + std::to_string(i), 'n' + std::to_string(i), 1 + i % 7));
  }
  const bool is_sliced = state.range(1) != 0;
  const Labels slices = {{marks::kSliceSize, "8"}, {marks::kSliceRequiredTopology, kRack}};
  measure(state, fmt::format("gang of 4096 x {}{}", state.range(0), is_sliced ? " in slices" : ""),
          Per::kPlan, cluster,
          make_gang("g", 4096, static_cast<int>(state.range(0)), is_sliced ? slices : Labels()));
}
BENCHMARK(large_gang)
    ->ArgNames({"gpus", "sliced"})
    ->Args({8, 0})
    ->Args({2, 0})
    ->Args({8, 1})
    ->Apply(timed);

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
  const bool spreads = state.range(0) != 0;
  measure(state, spreads ? "gang of 1000 with spread" : "gang of 1000 with anti-affinity",
          Per::kPlan, cluster,
          spreads ? with(gang, &Pod::spread, spread("g", kZone))
                  : with(gang, &Pod::anti_affinity, term("g", kHost)));
}
BENCHMARK(gang_with_rules)->ArgName("spread")->Arg(0)->Arg(1)->Apply(timed);

// 256 members of 8 GPUs, on 5,000 nodes that are empty, or full of pods of 1 to 8 GPUs and of
// every age.
void preemption(benchmark::State& state) {
  const bool is_full = state.range(0) != 0;
  std::vector<Event> cluster = racked_nodes(5'000);
  Dice dice(1);
  for (int node = 0; is_full && node < 5'000; ++node) {
    const int gpus = dice.pick({1, 2, 4, 8});
    for (int i = 0; i < 8 / gpus; ++i) {
      Pod pod = bound_pod(fmt::format("b{}-{}", node, i), 'n' + std::to_string(node), gpus);
      pod.scheduler_name = "platoon";
      pod.created = pod.started = Time(std::chrono::seconds(-dice.roll(0, 86'400)));
      cluster.emplace_back(std::move(pod));
    }
  }
  std::vector<Pod> gang = make_gang("g", 256, 8);
  for (Pod& pod : gang) pod.priority = 100;
  measure(state, is_full ? "preempting" : "not preempting", Per::kPlan, cluster, gang);
}
BENCHMARK(preemption)->ArgName("full")->Arg(0)->Arg(1)->Apply(timed);

// Ten queues fill the cluster, and twenty want it: two jobs wait for each node, half of them gangs.
// One cycle plans all the evictions that even out the shares.
void contended_backlog(benchmark::State& state) {
  const auto nodes = static_cast<int>(state.range(0));
  std::string queues = "{name: p0}, {name: p1}, {name: p2}, {name: p3}, ";
  for (int i = 0; i < 20; ++i)
    queues += team(fmt::format("q{}", i), nodes / 3, fmt::format("parent: p{}", i % 4));
  std::vector<Event> events = racked_nodes(nodes);
  Dice dice(1);
  const auto add = [&](std::vector<Pod> job, int last_queue) {
    const std::string queue = fmt::format("q{}", dice.roll(0, last_queue));
    const int priority = dice.pick({0, 5});
    const Time created(std::chrono::seconds(-dice.roll(0, 100'000)));
    for (Pod& pod : job) {
      pod.scheduler_name = "platoon";
      pod.queue = queue;
      pod.priority = priority;
      pod.created = pod.started = created;
      events.emplace_back(std::move(pod));
    }
  };
  for (int node = 0; node < nodes; ++node) {
    const int gpus = dice.pick({1, 2, 4, 8});
    for (int i = 0; i < 8 / gpus; ++i)
      add({bound_pod(fmt::format("b{}-{}", node, i), fmt::format("n{}", node), gpus)}, 9);
  }
  for (int job = 0; job < 2 * nodes; ++job) {
    const int members = dice.pick({1, 1, 1, 2, 4, 16});
    add(make_gang(fmt::format("j{}", job), members, members > 1 ? 8 : dice.pick({1, 2, 4, 8})), 19);
  }
  while (state.KeepRunning()) {
    Scheduler scheduler(unchecked(options_from(with_queues(queues))));
    for (const Event& event : events) scheduler.apply(event);
    const std::clock_t start = std::clock();
    const Plan plan = scheduler.cycle({});
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    require(std::ssize(plan.evictions) > nodes / 20, "the idle queues reclaim");
    state.SetIterationTime(seconds);
    state.counters["evictions"] = static_cast<double>(plan.evictions.size());
  }
}
BENCHMARK(contended_backlog)
    ->ArgName("nodes")
    ->Arg(250)
    ->Arg(1'000)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace platoon::test
