#include "replay/trace_scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "codec/input_limits.h"
#include "replay/traces/node_list.h"

namespace platoon {
namespace {

constexpr int64_t kMostPodsOfTrace = 5'000'000;

// Makes each kind of pod once: a long trace has a million members, and few kinds.
class PodPatterns {
 public:
  explicit PodPatterns(std::string gpu_resource) : gpu_resource_(std::move(gpu_resource)) {}

  std::shared_ptr<const Pod> get(const TraceJob& job, int gpus) {
    auto& pattern = made_[{gpus, job.cpu_millis, job.memory_bytes, job.priority, job.queue,
                           job.user, job.gpu_models}];
    if (!pattern) pattern = std::make_shared<const Pod>(make(job, gpus));
    return pattern;
  }

 private:
  Pod make(const TraceJob& job, int gpus) const {
    Pod pod{.ns = "trace", .priority = job.priority, .queue = job.queue, .user = job.user};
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

  using Key = std::tuple<int, int64_t, int64_t, int32_t, std::string, std::string,
                         std::vector<std::string>>;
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

int members_of(const TraceJob& job, int node_size) {
  return job.members > 0 ? job.members : std::max((job.gpus + node_size - 1) / node_size, 1);
}

// A job exists for its duration at least, and for good if the cluster is too small for it.
Result<int64_t> count_members(const Trace& trace, int node_size, int64_t all_gpus) {
  const auto refuse = [&](const TraceJob& job, int64_t limit, std::string_view when) {
    return fail(fmt::format("{}: row {}: with it, the trace has more than the limit of {} pods {}",
                            trace.file, job.row, limit, when));
  };
  int64_t members = 0;
  std::vector<std::tuple<Duration, bool, const TraceJob*>> edges;  // True for an end.
  for (const TraceJob& job : trace.jobs) {
    members += members_of(job, node_size);
    if (members > kMostPodsOfTrace)
      return refuse(job, kMostPodsOfTrace, "in all. --from and --until take a part of it");
    edges.emplace_back(job.submit, false, &job);
    if (int64_t{job.gpus} * std::max(job.members, 1) <= all_gpus &&
        (job.members == 0 || job.gpus <= node_size))
      edges.emplace_back(job.submit + job.duration, true, &job);
  }
  std::ranges::sort(edges);
  int64_t at_once = 0;
  for (const auto& [time, is_end, job] : edges) {
    at_once += (is_end ? -1 : 1) * int64_t{members_of(*job, node_size)};
    if (at_once > limits::kPods) return refuse(*job, limits::kPods, "at one time");
  }
  return members;
}

}  // namespace

void keep_window(Trace& trace, Duration from, Duration until) {
  const Duration first = std::ranges::min_element(trace.jobs, {}, &TraceJob::submit)->submit;
  std::erase_if(trace.jobs, [&](const TraceJob& job) {
    return job.submit - first < from || job.submit - first >= until;
  });
}

Result<Scenario> scenario_of(Trace trace, Snapshot cluster,
                             std::vector<std::string> gpu_resources) {
  Scenario scenario{.nodes = std::move(cluster.nodes),
                    .begin = Time::max(),
                    .gpu_resources = std::move(gpu_resources)};
  const std::vector<std::string> gpu = {commonest_gpu(scenario)};
  int node_size = 1;
  int64_t all_gpus = 0;
  for (const Node& node : scenario.nodes) {
    node_size = std::max(node_size, gpus_in(node.allocatable, gpu));
    all_gpus += gpus_in(node.allocatable, gpu);
  }
  const Result<int64_t> all_members = count_members(trace, node_size, all_gpus);
  if (!all_members) return fail(all_members.error());
  scenario.members.reserve(*all_members);

  PodPatterns patterns(gpu[0]);
  scenario.jobs.reserve(trace.jobs.size());
  for (TraceJob& job : trace.jobs) {
    const bool is_split = job.members == 0;
    const int members = members_of(job, node_size);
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
