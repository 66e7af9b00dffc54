#include "replay/fill.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/text.h"
#include "replay/arrivals.h"
#include "replay/traces/node_list.h"
#include "sim/virtual_cluster.h"

namespace platoon {
namespace {

constexpr int64_t kMostGpusOfFilledNode = 1024;
constexpr int64_t kMostFilledGpus = 250'000;  // Each becomes a device.
constexpr int64_t kMostOfferedPods = 1'000'000;
constexpr const char* kFillClass = "gpu.nvidia.com";  // The driver's name too.
constexpr const char* kFillCapacity = "compute";
constexpr const char* kFillNamespace = "fill";

// A cluster, and the objects that it gets from the rows of the lists.
class Filler {
 public:
  explicit Filler(SchedulerOptions options) : cluster_(std::move(options), {}) {
    cluster_.apply(ObjectChange::of(kFillClass, DeviceClass()));
  }

  void add_node(Node node, size_t index, size_t rank) {
    // The engine breaks ties by name.
    node.name = fmt::format("node-{:07}", rank);
    node_indexes_[node.name] = index;
    DeviceSlice slice{.driver = kFillClass, .pool = node.name};
    for (int64_t i = 0; i < amount_of(node.allocatable, kNvidiaGpu); ++i) {
      slice.devices.push_back({.name = std::to_string(i),
                               .capacity = {{kFillCapacity, {.value = 1000}}},
                               .node = node.name,
                               .is_shareable = true});
    }
    node.allocatable.erase_if([](const Resource& own) { return own.name == kNvidiaGpu; });
    if (!slice.devices.empty()) cluster_.apply(ObjectChange::of(node.name, std::move(slice)));
    cluster_.apply(std::move(node));
  }

  FillStep offer(const OpenbPod& listed, size_t index) {
    const std::string uid = fmt::format("pod-{}", ++offered_);
    cluster_.apply(pod_of(listed, uid));
    Plan plan = cluster_.cycle();
    while (plan.binds.empty() && !cluster_.is_settled()) plan = cluster_.cycle();
    FillStep step{index};
    if (plan.binds.empty()) {
      cluster_.apply(PodDeleted{uid});
      return step;
    }
    step.node = node_indexes_.at(plan.binds[0].node);
    for (const ClaimedDevice& device : cluster_.claims().devices_of(uid))
      step.gpus.push_back(std::stoi(device.grant.device));
    return step;
  }

 private:
  Pod pod_of(const OpenbPod& listed, const std::string& name) {
    Pod pod{.uid = name, .ns = kFillNamespace, .name = name};
    Demand& demand = pod.demand;
    demand.scored_cpu_millis = listed.cpu_milli;
    demand.scored_memory_bytes = listed.memory_mib << 20;
    if (listed.cpu_milli > 0) set_amount(demand.requests, kCpu, listed.cpu_milli);
    if (listed.memory_mib > 0) set_amount(demand.requests, kMemory, listed.memory_mib << 20);
    if (!listed.gpu_spec.empty()) {
      demand.required_node_affinity =
          NodeSelector{{{.labels = {{std::string(kGpuModelLabel), "In", listed.gpu_spec}}}}};
    }
    if (gpu_millis_of(listed) > 0) pod.device_claims = {{"gpus", "", template_for(listed)}};
    return pod;
  }

  std::string template_for(const OpenbPod& listed) {
    std::string name = fmt::format("{}x{}", listed.num_gpu, listed.gpu_milli);
    if (!templates_.insert(name).second) return name;
    DeviceClaimTemplate pattern;
    pattern.wish.requests = {{{.name = "gpus",
                               .device_class = kFillClass,
                               .count = listed.num_gpu,
                               .capacity = {{kFillCapacity, listed.gpu_milli}}}}};
    cluster_.apply(
        ObjectChange::of(fmt::format("{}/{}", kFillNamespace, name), std::move(pattern)));
    return name;
  }

  VirtualCluster cluster_;
  std::map<std::string, size_t> node_indexes_;
  std::set<std::string> templates_;
  int64_t offered_ = 0;
};

Result<void> check_fill(const FillSetup& setup, const std::string& file) {
  for (const Node& node : setup.nodes) {
    if (amount_of(node.allocatable, kNvidiaGpu) <= kMostGpusOfFilledNode) continue;
    return fail(fmt::format("the node {} is over the limit of {} GPUs", quote_text(node.name),
                            kMostGpusOfFilledNode));
  }
  if (setup.gpus() > kMostFilledGpus) {
    return fail(fmt::format("--load: the nodes have {} GPUs, which is over the limit of {}",
                            setup.gpus(), kMostFilledGpus));
  }
  if (setup.gpus() == 0) return fail("--load: no node has any nvidia.com/gpu to fill");
  int64_t listed_millis = 0;
  for (const OpenbPod& pod : setup.pods) listed_millis += gpu_millis_of(pod);
  if (listed_millis == 0) return fail(file + ": no pod asks for a GPU, so no load is ever reached");
  const __int128_t offered =
      __int128_t{setup.gpus()} * 10 * setup.load_percent * std::ssize(setup.pods) / listed_millis;
  if (offered <= kMostOfferedPods) return {};
  return fail(fmt::format("{}: a load of {}% takes about {} pods, which is over the limit of {}",
                          file, setup.load_percent, offered, kMostOfferedPods));
}

}  // namespace

int64_t FillSetup::gpus() const {
  int64_t sum = 0;
  for (const Node& node : nodes) sum += amount_of(node.allocatable, kNvidiaGpu);
  return sum;
}

Result<FillSetup> load_fill(const ReplayInputs& inputs, int load_percent) {
  const CsvFormat formats[] = {openb_pod_format()};
  const Result<CsvTable> table = CsvTable::read(inputs.trace, formats);
  Result<std::vector<OpenbPod>> pods = table.and_then(read_openb_pods);
  if (!pods) return fail(pods.error());
  Result<Snapshot> cluster = load_trace_cluster(inputs);
  if (!cluster) return fail(cluster.error());
  FillSetup setup{std::move(cluster->nodes), *std::move(pods), load_percent,
                  std::move(cluster->warnings)};
  return check_fill(setup, table->file()).map([&] { return std::move(setup); });
}

std::vector<FillStep> run_fill(const FillSetup& setup, uint64_t seed, SchedulerOptions options) {
  const Arrivals arrivals =
      draw_arrivals(setup.pods, setup.nodes.size(), setup.gpus() * 10 * setup.load_percent, seed);
  options.adopt_all_pods = true;
  options.tells_waits = false;
  Filler filler(std::move(options));
  for (size_t i = 0; i < setup.nodes.size(); ++i)
    filler.add_node(setup.nodes[i], i, arrivals.node_ranks[i]);
  std::vector<FillStep> steps;
  steps.reserve(arrivals.pods.size());
  for (const size_t pod : arrivals.pods) steps.push_back(filler.offer(setup.pods[pod], pod));
  return steps;
}

}  // namespace platoon
