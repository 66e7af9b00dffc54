// Grows each dimension of a cluster tenfold, alone, with the nodes and in pairs, and reports how
// the engine's CPU time grows. Ten times the work is what the larger job needs.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <malloc.h>

#include <ctime>

#include "cluster/objects.h"
#include "loads.h"
#include "scoreboard.h"
#include "sim/virtual_cluster.h"

namespace platoon::test {
namespace {

constexpr int kFewNodes = 500;
// Below this a figure is mostly noise.
constexpr double kLeastSeconds = 0.002;

double cpu_now() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double heap_now() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

struct Cost {
  double seconds = 0;
  double longest_step = 0;
  double bytes = 0;  // At the peak.
  int64_t binds = 0;
  int64_t victims = 0;
};

class Run {
 public:
  explicit Run(const Load& load)
      : heap_before_(heap_now()),
        cluster_(options_for(load), {.start = kLoadTime,
                                     .grace_period = std::chrono::seconds(30),
                                     .has_node_agents = false,
                                     .takes_steps = true}) {
    for (const Event& event : load.objects) cluster_.apply(event);
    for (const Pod& pod : load.running) cluster_.apply(pod);
    settle();
    cost_ = {};
    const double start = cpu_now();
    for (const Pod& pod : load.waiting) cluster_.apply(pod);
    settle();
    for (const Event& event : load.later) {
      cluster_.advance_to(cluster_.now() + std::chrono::seconds(1));
      cluster_.apply(event);
      settle();
    }
    cost_.seconds = cpu_now() - start;
    require(cost_.binds >= 2, "a gang that fits starts");
  }

  const Cost& cost() const { return cost_; }

 private:
  static SchedulerOptions options_for(const Load& load) {
    SchedulerOptions options = unchecked(options_from());
    options.policy.queues = load.queues;
    options.policy.reclaim_patience = {};
    return options;
  }

  // Victims stay until the engine has nothing more to do.
  void settle() {
    std::vector<std::string> victims;
    do {
      for (const std::string& uid : std::exchange(victims, {})) cluster_.apply(PodDeleted{uid});
      do {
        const double start = cpu_now();
        const Plan plan = cluster_.decide();
        cost_.longest_step = std::max(cost_.longest_step, cpu_now() - start);
        if (steps_++ % 16 == 0) cost_.bytes = std::max(cost_.bytes, heap_now() - heap_before_);
        cost_.binds += std::ssize(plan.binds);
        for (const Eviction& eviction : plan.evictions) {
          for (const Victim& victim : eviction.victims) victims.push_back(victim.pod.uid);
        }
        cluster_.carry_out(plan);
      } while (!cluster_.is_settled());
      cost_.victims += std::ssize(victims);
    } while (!victims.empty());
    if (cost_.bytes == 0) cost_.bytes = heap_now() - heap_before_;
  }

  double heap_before_;
  VirtualCluster cluster_;
  Cost cost_;
  int64_t steps_ = 0;
};

// With each dimension at `tenths` of its size.
Cost cost_of(int nodes, std::initializer_list<const Dimension*> some, int tenths) {
  Load load(nodes);
  for (const Dimension* dimension : some) dimension->grow(load, dimension->size * tenths / 10);
  return Run(load).cost();
}

double growth(const Cost& small, const Cost& large) {
  return std::max(large.seconds, kLeastSeconds) / std::max(small.seconds, kLeastSeconds);
}

void grow_one(benchmark::State& state, const Dimension& dimension) {
  while (state.KeepRunning()) {
    const Cost small = cost_of(kFewNodes, {&dimension}, 1);
    const Cost middle = cost_of(kFewNodes, {&dimension}, 10);
    const Cost large = cost_of(10 * kFewNodes, {&dimension}, 100);
    state.SetIterationTime(large.seconds);
    state.SetLabel(fmt::format(
        "| {} | {} | x{:.0f} | x{:.0f} | {:.2f} s | {:.0f} ms | {:.0f} MiB | {} binds, {} victims",
        dimension.name, 10 * dimension.size, growth(small, middle), growth(middle, large),
        large.seconds, 1000 * large.longest_step, large.bytes / (1 << 20), large.binds,
        large.victims));
  }
}

// Prints the pairs that grow by more than twice what they need, and cost more together than apart.
void grow_pairs(benchmark::State& state) {
  const std::vector<Dimension>& all = dimensions();
  while (state.KeepRunning()) {
    std::vector<double> alone;
    alone.reserve(all.size());
    for (const Dimension& one : all) alone.push_back(cost_of(kFewNodes, {&one}, 10).seconds);
    for (size_t a = 0; a < all.size(); ++a) {
      for (size_t b = a + 1; b < all.size(); ++b) {
        const Cost large = cost_of(kFewNodes, {&all[a], &all[b]}, 10);
        ++state.counters["pairs"];
        if (large.seconds < 3 * (alone[a] + alone[b])) continue;
        const double times = growth(cost_of(kFewNodes, {&all[a], &all[b]}, 1), large);
        if (times <= 20) continue;
        ++state.counters["steep"];
        fmt::print("| {} and {} | x{:.0f} | {:.2f} s | {:.0f} ms |\n", all[a].name, all[b].name,
                   times, large.seconds, 1000 * large.longest_step);
      }
    }
  }
}

// A month of jobs, one every five minutes, of which no two have a name, label or shape in common.
void ever_new_names(benchmark::State& state) {
  constexpr int kJobs = 30 * 24 * 12;
  while (state.KeepRunning()) {
    SchedulerOptions options = unchecked(options_from());
    options.policy.queues = {{.name = "team"}};
    const double before = heap_now();
    VirtualCluster cluster(std::move(options), {.start = kLoadTime, .has_node_agents = false});
    for (int i = 0; i < 100; ++i) cluster.apply(make_node('n' + std::to_string(i)));
    double peak = 0;
    for (int job = 0; job < kJobs; ++job) {
      const std::string name = 'j' + std::to_string(job);
      const std::string key = "example.com/" + name;
      Node node = labelled(make_node(name), key, name);
      set_amount(node.allocatable, key, 1);
      Pod pod = labelled(make_pod(name, 1), key, name);
      set_amount(pod.demand.requests, key, 1);
      pod.created = cluster.now();
      pod.demand.node_selector = {{key, name}};
      pod.anti_affinity = {{LabelSelector{{{key, "other"}}}, {"ml"}, {}, key}};
      cluster.apply(std::move(node));
      cluster.apply(std::move(pod));
      require(cluster.cycle().binds.size() == 1, "each job starts");
      cluster.apply(PodDeleted{'j' + std::to_string(job - 10)});
      cluster.apply(NodeDeleted{'j' + std::to_string(job - 10)});
      cluster.advance_to(cluster.now() + std::chrono::minutes(5));
      peak = std::max(peak, heap_now() - before);
      if (job == kJobs / 4) record("new names, first week:B", peak);
    }
    record("new names, month:B", peak);
  }
}

const bool kHasGrowth = [] {
  for (const Dimension& dimension : dimensions()) {
    benchmark::RegisterBenchmark(("growth/" + dimension.name).c_str(), grow_one, dimension)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  return true;
}();
BENCHMARK(grow_pairs)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK(ever_new_names)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace platoon::test
