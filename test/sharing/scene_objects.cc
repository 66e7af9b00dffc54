#include "sharing/scene_objects.h"

#include <fmt/format.h>

#include "cluster/objects.h"
#include "model/marks.h"
#include "model/workload.h"

namespace platoon::test {
namespace {

constexpr const char* kPool = "pool";
// Half of a GPU.
constexpr const char* kSliceResource = "nvidia.com/mig-2g.12gb";
constexpr std::array<const char*, kMeasures> kResources = {
    "nvidia.com/gpu", "nvidia.com/gpu@A100", "nvidia.com/gpu@H100", kSliceResource, "cpu"};

std::string budget_name(int index) { return "budget-" + std::to_string(index); }

std::optional<Duration> duration_of(std::optional<int64_t> seconds) {
  return seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : std::nullopt;
}

Quota quota_of(const StatedAmounts& amounts) {
  constexpr Amounts kMillisOfOne = {kUnit, kUnit, kUnit, kSliceMillis, 1};
  Quota quota;
  for (int measure = 0; measure < kMeasures; ++measure) {
    if (amounts[measure]) quota[kResources[measure]] = *amounts[measure] / kMillisOfOne[measure];
  }
  return quota;
}

QueueSpec spec_of(const Scene::Queue& queue, const Scene& scene) {
  QueueSpec spec{.name = queue.name,
                 .parent = queue.parent > 0 ? scene.queues[queue.parent].name : "",
                 .weight = static_cast<double>(queue.weight),
                 .guaranteed = quota_of(queue.guaranteed),
                 .limit = quota_of(queue.limit),
                 .is_reclaimable = queue.is_reclaimable,
                 .priority = queue.priority,
                 .min_runtime = duration_of(queue.min_runtime),
                 .min_runtime_before_reclaim = duration_of(queue.min_runtime_before_reclaim),
                 .default_runtime = duration_of(queue.default_runtime),
                 .max_runtime = duration_of(queue.max_runtime)};
  if (queue.has_namespace) spec.namespaces = {queue.name};
  if (queue.pool) {
    const Requirement in_pool{kPool, "In", {std::to_string(*queue.pool)}};
    spec.nodes = NodeSelector{{NodeSelectorTerm{.labels = {in_pool}}}};
  }
  return spec;
}

}  // namespace

Node node_object(const Scene::Node& node) {
  Node object = make_node(node.name, node.has_claims ? 0 : node.size.gpus, node.size.cpus);
  object.labels = object.labels.with(kBlock, "b")
                      .with(kRack, 'r' + std::to_string(node.rack))
                      .with(kPool, std::to_string(node.pool));
  if (node.model) {
    object.labels =
        object.labels.with("nvidia.com/gpu.product", node.model == kA100 ? "A100" : "H100");
  }
  if (node.size.slices > 0) set_amount(object.allocatable, kSliceResource, node.size.slices);
  if (node.is_spot) object.labels = object.labels.with("karpenter.sh/capacity-type", "spot");
  object.unschedulable = node.is_cordoned;
  return object;
}

Pod pod_object(const Scene& scene, int index) {
  const Scene::Pod& member = scene.pods[index];
  const Scene::Job& job = scene.jobs[member.job];
  Pod pod = make_pod(member.name, job.uses_claims ? 0 : member.size.gpus, member.size.cpus);
  if (member.size.slices > 0) set_amount(pod.demand.requests, kSliceResource, member.size.slices);
  if (job.asks_for_capacity) {
    pod = annotated(pod, marks::kCapacity, job.pool == 1 ? "spot" : "on-demand");
  } else if (job.pool) {
    pod.demand.node_selector = {{kPool, std::to_string(*job.pool)}};
  }
  if (job.spares > 0) pod = annotated(pod, marks::kSpares, std::to_string(job.spares));
  pod.ns = job.ns;
  pod.created = time_at(member.created);
  pod.controller = {job.is_service ? "ReplicaSet" : "Job", job.name, "job-" + job.name};
  pod.queue = scene.queues[job.queue].name;
  pod.priority = job.priority;
  pod.never_preempts = job.never_preempts;
  pod.accepts_eviction = job.accepts_eviction;
  pod.runtime = duration_of(job.runtime);
  if (member.name != job.name) {
    pod = labelled(in_gang(pod, job.name, job.minimum), "training.kubeflow.org/replica-type",
                   member.is_leader ? "master" : "worker");
  }
  if (job.needs_rack) pod = annotated(pod, marks::kRequiredTopology, kRack);
  if (job.mixes_models) pod = annotated(pod, marks::kMixedModels, "true");
  if (job.is_protected) pod = annotated(pod, marks::kDoNotPreempt, "true");
  for (const int budget : member.budgets) pod = labelled(pod, budget_name(budget), "true");
  if (member.stage == Scene::Stage::kRunning) {
    pod.node_name = scene.nodes[member.node].name;
    pod.started = time_at(member.started);
    pod.health = member.health;
  }
  return pod;
}

ObjectChange budget_object(const Scene& scene, int index) {
  const Scene::Budget& budget = scene.budgets[index];
  const std::string name = budget_name(index);
  return ObjectChange::of("ml/" + name, DisruptionBudget{LabelSelector{{{name, "true"}}},
                                                         budget.allowed, budget.lets_unready_go});
}

SchedulerOptions options_for(const Scene& scene, int reserve_after_seconds) {
  SchedulerOptions options = options_from(
      fmt::format("profiles: [{{pluginConfig: [{{name: Gang, args: {{reserveAfterSeconds: {}}}}}, "
                  "{{name: DefaultPreemption, args: {{minRuntimeSeconds: {}}}}}]}}]",
                  reserve_after_seconds, scene.min_runtime));
  for (const Scene::Queue& queue : scene.queues) {
    if (queue.parent >= 0 && !queue.is_direct && queue.name != QueueSpec::kDefault)
      options.policy.queues.push_back(spec_of(queue, scene));
  }
  options.policy.reclaim_patience = std::chrono::seconds(scene.patience);
  return options;
}

}  // namespace platoon::test
