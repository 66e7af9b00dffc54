// What topology gains and costs over a long stream of jobs that keeps 128 nodes busy.

#include <benchmark/benchmark.h>

#include <bit>
#include <map>
#include <set>

#include "cluster/world.h"
#include "model/gpu_links.h"
#include "plugins/topology/predictor.h"
#include "plugins/topology/quality.h"
#include "support/dice.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

constexpr int kNodes = 128;
constexpr int kSteps = 20'000;

// Plays the jobs' owners, the kubelets and the agents. The device plugin's ties fall at random.
class JobStream {
 public:
  JobStream(const std::string& printout, bool with_topology)
      : world_(unchecked(options_from(
            with_topology
                ? ""
                : "profiles: [{plugins: {multiPoint: {disabled: [{name: Topology}]}}}]"))),
        machine_(with_links(make_node(""), printout).gpus),
        predictor_(*machine_.links) {
    // Names say nothing of racks.
    for (int i = 0; i < kNodes; ++i) {
      const int place = i * 37 % kNodes;
      Node node = racked_node('n' + std::to_string(i), std::to_string(place / 32),
                              std::to_string(place / 8));
      node.gpus = machine_;
      world_.add(nodes_[node.name] = node);
    }
  }

  void run(benchmark::UserCounters& counters) {
    double utilization = 0;
    for (step_ = 0; step_ < kSteps; ++step_) {
      for (auto due = ends_.begin(); due != ends_.end() && due->first == step_;
           due = ends_.erase(due))
        end(due->second);
      if (arrivals_.chance(88)) submit();
      std::set<std::string> started;
      for (const Bind& bind : world_.decide().binds) {
        start(bind);
        started.insert(bind.pod.name.substr(0, bind.pod.name.find('-') + 1));
      }
      for (const std::string& job : started) count(job);
      utilization += world_.scheduler().gpu_usage().utilization();
      world_.advance(1);
    }
    counters["utilization%"] = 100 * utilization / kSteps;
    counters["racks_per_gang"] = racks_ / gangs_;
    counters["on_nvlink%"] = 100 * on_nvlink_ / partial_;
    counters["in_one_socket%"] = 100 * in_one_socket_ / partial_;
  }

 private:
  void submit() {
    const std::string name = 'j' + std::to_string(step_);
    const int members = arrivals_.chance(75) ? 1 : arrivals_.pick({2, 2, 4, 4, 8, 16});
    world_.add(make_gang(name, members, members > 1 ? 8 : arrivals_.pick({1, 1, 2, 2, 4, 8})));
    durations_[name + '-'] = arrivals_.roll(10, 140);
  }

  void start(const Bind& bind) {
    world_.confirm(bind);
    Node& node = nodes_[bind.node];
    GpuSet free = machine_.links->all();
    for (const auto& [pod, held] : *node.gpus.in_use) free &= ~held;
    const int gpus = world_.pod(bind.pod.name).demand.container_gpus[0];
    const GpuSet set = ties_.pick(predictor_.possible_sets(free, gpus));
    (*node.gpus.in_use)[bind.pod.key()] = set;
    world_.add(node);
    if (gpus == 1 || gpus == 8) return;
    const Link weakest = quality_of(*machine_.links, set).weakest;
    ++partial_;
    on_nvlink_ += weakest.lanes > 0 ? 1 : 0;
    in_one_socket_ += (set & 0xf) == set || (set & 0xf0) == set ? 1 : 0;
  }

  void count(const std::string& job) {
    ends_.emplace(step_ + durations_.extract(job).mapped(), job);
    if (world_.bound(job) == 1) return;
    ++gangs_;
    racks_ += static_cast<double>(world_.domains_of(job, kRack).size());
  }

  void end(const std::string& job) {
    for (const std::string& name : world_.nodes_of(job)) {
      Node& node = nodes_[name];
      std::erase_if(*node.gpus.in_use,
                    [&](const auto& entry) { return entry.first.starts_with("ml/" + job); });
      world_.add(node);
    }
    world_.remove(job);
  }

  World world_;
  GpuReport machine_;
  Predictor predictor_;
  Dice arrivals_{1};
  Dice ties_{2};
  int step_ = 0;
  std::map<std::string, Node> nodes_;
  std::map<std::string, int> durations_;
  std::multimap<int, std::string> ends_;
  double gangs_ = 0;
  double racks_ = 0;
  double partial_ = 0;  // Pods of 2 or 4 GPUs; those of 8 have no choice.
  double on_nvlink_ = 0;
  double in_one_socket_ = 0;
};

void job_stream(benchmark::State& state, const std::string& printout) {
  while (state.KeepRunning()) JobStream(printout, state.range(0) != 0).run(state.counters);
}

void on_and_off(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("topology")->Arg(0)->Arg(1)->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(job_stream, cube_mesh, cube_mesh_printout())->Apply(on_and_off);
BENCHMARK_CAPTURE(job_stream, bridged_pairs, bridged_printout())->Apply(on_and_off);
BENCHMARK_CAPTURE(job_stream, pcie, pcie_printout())->Apply(on_and_off);

}  // namespace
}  // namespace platoon::test
