#include "replay/trace_scenario.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "replay/traces/node_list.h"

namespace platoon {
namespace {

// Makes each kind of pod once: a long trace has a million members, and few kinds.
class PodPatterns {
 public:
  explicit PodPatterns(std::string gpu_resource) : gpu_resource_(std::move(gpu_resource)) {}

  std::shared_ptr<const Pod> get(const TraceJob& job, int gpus) {
    auto& pattern =
        made_[{gpus, job.cpu_millis, job.memory_bytes, job.priority, job.queue, job.gpu_models}];
    if (!pattern) pattern = std::make_shared<const Pod>(make(job, gpus));
    return pattern;
  }

 private:
  Pod make(const TraceJob& job, int gpus) const {
    Pod pod{.ns = "trace", .priority = job.priority, .queue = job.queue};
    Demand& demand = pod.demand;
    demand.scored_cpu_millis = job.cpu_millis > 0 ? job.cpu_millis : 100;
    demand.scored_memory_bytes = job.memory_bytes > 0 ? job.memory_bytes : int64_t{200} << 20;
    if (job.cpu_millis > 0) set_amount(demand.requests, kCpu, job.cpu_millis);
    if (job.memory_bytes > 0) set_amount(demand.requests, kMemory, job.memory_bytes);
    if (gpus > 0) {
      set_amount(demand.requests, gpu_resource_, gpus);
      demand.container_gpus = {gpus};
      // GPU nodes often have a taint with the resource's name, which admission has pods tolerate.
      demand.tolerations = {{.key = gpu_resource_, .op = "Exists"}};
    }
    if (!job.gpu_models.empty()) {
      const Requirement model{std::string(kGpuModelLabel), "In", job.gpu_models};
      demand.required_node_affinity = NodeSelector{{NodeSelectorTerm{.labels = {model}}}};
    }
    return pod;
  }

  using Key = std::tuple<int, int64_t, int64_t, int32_t, std::string, std::vector<std::string>>;
  std::string gpu_resource_;
  std::map<Key, std::shared_ptr<const Pod>> made_;
};

std::string commonest_gpu(const Scenario& scenario) {
  std::string commonest(kNvidiaGpu);
  int64_t most = 0;
  for (const std::string& name : scenario.gpu_resources) {
    int64_t total = 0;
    for (const Node& node : scenario.nodes)
      total += std::min<int64_t>(amount_of(node.allocatable, name), 1'000'000);
    if (total > most) std::tie(commonest, most) = std::tie(name, total);
  }
  return commonest;
}

}  // namespace

void keep_window(Trace& trace, Duration from, Duration until) {
  const Duration first = std::ranges::min_element(trace.jobs, {}, &TraceJob::submit)->submit;
  std::erase_if(trace.jobs, [&](const TraceJob& job) {
    return job.submit - first < from || job.submit - first >= until;
  });
}

Scenario scenario_of(Trace trace, Snapshot cluster, std::vector<std::string> gpu_resources) {
  Scenario scenario{.nodes = std::move(cluster.nodes),
                    .begin = Time::max(),
                    .gpu_resources = std::move(gpu_resources)};
  const std::vector<std::string> gpu = {commonest_gpu(scenario)};
  int node_size = 1;
  for (const Node& node : scenario.nodes)
    node_size = std::max(node_size, gpus_in(node.allocatable, gpu));

  PodPatterns patterns(gpu[0]);
  scenario.jobs.reserve(trace.jobs.size());
  for (TraceJob& job : trace.jobs) {
    const bool is_split = job.members == 0;
    const int members =
        is_split ? std::max((job.gpus + node_size - 1) / node_size, 1) : job.members;
    const Time submit(job.submit);
    scenario.jobs.push_back({std::move(job.name), job.queue, submit,
                             static_cast<int>(scenario.members.size()), members, members,
                             int64_t{job.gpus} * (is_split ? 1 : members), job.expected_runtime});
    for (int rank = 0; rank < members; ++rank) {
      const int gpus = is_split ? (job.gpus + members - 1 - rank) / members : job.gpus;
      scenario.members.push_back({static_cast<int>(scenario.jobs.size()) - 1, gpus,
                                  patterns.get(job, gpus), submit, job.duration});
    }
    scenario.begin = std::min(scenario.begin, submit);
    scenario.end = std::max(scenario.end, submit);
  }
  for (ObjectChange& object : cluster.objects)
    scenario.changes.push_back({scenario.begin, std::move(object)});
  return scenario;
}

}  // namespace platoon
