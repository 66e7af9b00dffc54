#include "cluster/objects.h"

#include <stdexcept>

#include "codec/gpu_annotations.h"
#include "config/config.h"
#include "model/marks.h"

namespace platoon::test {

Node make_node(const std::string& name, int gpus, int cpus) {
  Node node{.name = name, .labels = {{"kubernetes.io/hostname", name}}};
  set_amount(node.allocatable, kCpu, cpus * int64_t{1000});
  set_amount(node.allocatable, kMemory, int64_t{512} << 30);
  set_amount(node.allocatable, kPods, 110);
  if (gpus > 0) set_amount(node.allocatable, kNvidiaGpu, gpus);
  return node;
}

Node labelled(Node node, std::string_view key, std::string_view value) {
  node.labels = node.labels.with(key, value);
  return node;
}

Node racked_node(const std::string& name, const std::string& block, const std::string& rack) {
  return labelled(labelled(make_node(name), kBlock, block), kRack, rack);
}

Node with_links(Node node, const std::string& printout, const std::string& in_use) {
  GpuAnnotations annotations{.topology = printout};
  if (!in_use.empty()) annotations.in_use = in_use;
  GpuReading reading = read_gpu_report(annotations);
  if (!reading.warnings.empty()) throw std::runtime_error(reading.warnings[0]);
  node.gpus = std::move(reading.report);
  return node;
}

Pod make_pod(const std::string& name, int gpus, int cpus) {
  Pod pod{.uid = name, .ns = "ml", .name = name, .scheduler_name = "platoon"};
  Demand& demand = pod.demand;
  demand.scored_cpu_millis = cpus > 0 ? cpus * 1000 : 100;
  demand.scored_memory_bytes = int64_t{200} << 20;
  if (cpus > 0) set_amount(demand.requests, kCpu, demand.scored_cpu_millis);
  if (gpus > 0) {
    set_amount(demand.requests, kNvidiaGpu, gpus);
    demand.container_gpus = {gpus};
  }
  return pod;
}

Pod bound_pod(const std::string& name, const std::string& node, int gpus, int cpus) {
  Pod pod = make_pod(name, gpus, cpus);
  pod.scheduler_name = "default-scheduler";
  pod.node_name = node;
  return pod;
}

Pod labelled(Pod pod, std::string_view key, std::string_view value) {
  pod.labels = pod.labels.with(key, value);
  return pod;
}

Pod annotated(Pod pod, std::string_view key, std::string_view value) {
  pod.annotations = pod.annotations.with(key, value);
  return pod;
}

Pod in_gang(Pod pod, const std::string& gang, int minimum) {
  pod.controller = {"Job", gang, "job-" + gang};
  return annotated(std::move(pod), marks::kMinMembers, std::to_string(minimum));
}

std::vector<Pod> make_gang(const std::string& name, int members, int gpus, const Labels& marks) {
  std::vector<Pod> pods;
  for (int rank = 0; rank < members; ++rank) {
    Pod pod = make_pod(name + '-' + std::to_string(rank), gpus);
    pod.annotations = marks;
    pod.labels = {{"batch.kubernetes.io/job-completion-index", std::to_string(rank)},
                  {"job", name}};
    pods.push_back(in_gang(std::move(pod), name, members));
  }
  return pods;
}

SchedulerOptions options_from(const std::string& body) {
  Result<Config> config = parse_config(
      "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" + body);
  if (!config) throw std::runtime_error(config.error().message);
  config->scheduler.checks_invariants = true;
  return std::move(config->scheduler);
}

}  // namespace platoon::test
