#include <algorithm>

#include "codec/convert.h"
#include "codec/convert_devices.h"
#include "codec/convert_storage.h"
#include "codec/pod_outlook.h"
#include "codec/requests.h"
#include "codec/timestamp.h"
#include "model/duration.h"
#include "model/integer.h"
#include "model/marks.h"
#include "model/marks/reading.h"
#include "model/text.h"

namespace platoon {
namespace {

PodPhase phase_of(const api::PodStatus& status) {
  if (status.phase() == "Succeeded") return PodPhase::kSucceeded;
  return status.phase() == "Failed" ? PodPhase::kFailed : PodPhase::kActive;
}

void add_host_ports(const api::Container& container, std::vector<HostPort>& ports) {
  for (const api::Container::Port& port : container.ports()) {
    if (port.host_port() <= 0) continue;
    HostPort& added = ports.emplace_back(HostPort{port.host_port()});
    if (!port.protocol().empty()) added.protocol = port.protocol();
    if (!port.host_ip().empty()) added.ip = port.host_ip();
  }
}

void read_node_rules(const api::PodSpec& spec, Demand& demand) {
  demand.node_selector = to_model(spec.node_selector());
  const api::NodeAffinity& affinity = spec.affinity().node_affinity();
  if (affinity.has_hard()) demand.required_node_affinity = to_model(affinity.hard());
  std::vector<Toleration> tolerations;
  tolerations.reserve(spec.tolerations().size());
  for (const api::Toleration& t : spec.tolerations())
    tolerations.push_back({t.key(), t.op(), t.value(), t.effect()});
  demand.tolerations = std::move(tolerations);
  std::vector<HostPort> ports;
  for (const api::Container& container : spec.init_containers()) {
    if (is_sidecar(container)) add_host_ports(container, ports);
  }
  for (const api::Container& container : spec.containers()) add_host_ports(container, ports);
  demand.host_ports = std::move(ports);
}

PodAffinityTerm term_of(const api::PodAffinityTerm& term, const std::string& ns) {
  PodAffinityTerm result{.namespaces = {term.namespaces().begin(), term.namespaces().end()},
                         .topology_key = term.topology_key()};
  if (term.has_label_selector()) result.selector = to_model(term.label_selector());
  if (term.has_namespace_selector()) {
    result.namespace_selector = to_model(term.namespace_selector());
  } else if (result.namespaces.empty()) {
    result.namespaces = {ns};
  }
  return result;
}

void read_relations(const api::PodSpec& spec, Pod& pod) {
  const api::Affinity& affinity = spec.affinity();
  pod.preferred_nodes = preferred_nodes_of(affinity.node_affinity());
  std::vector<WeightedTerm> preferred;
  for (const auto& [kind, hard, sign] : {std::tuple(&affinity.pod_affinity(), &pod.affinity, 1),
                                         {&affinity.pod_anti_affinity(), &pod.anti_affinity, -1}}) {
    std::vector<PodAffinityTerm> terms;
    for (const api::PodAffinityTerm& term : kind->hard()) terms.push_back(term_of(term, pod.ns));
    *hard = std::move(terms);
    for (const auto& soft : kind->soft()) {
      preferred.push_back(
          {term_of(soft.pod_affinity_term(), pod.ns), sign * std::clamp(soft.weight(), 0, 100)});
    }
  }
  pod.preferred_pods = std::move(preferred);
  std::vector<SpreadConstraint> spread;
  for (const auto& constraint : spec.topology_spread_constraints())
    spread.push_back(to_model(constraint, pod.labels));
  pod.spread = std::move(spread);
}

void read_needed_features(const api::PodSpec& spec, Pod& pod) {
  const auto any_container = [&](const auto& holds) {
    return std::ranges::any_of(spec.init_containers(), holds) ||
           std::ranges::any_of(spec.containers(), holds);
  };
  const auto restarts_all = [](const api::Container& container) {
    return std::ranges::count(container.restart_policy_rules(), "RestartAllContainers",
                              &api::Container::RestartRule::action) > 0;
  };
  const auto has_mount_options = [](const api::Container& container) {
    return std::ranges::any_of(container.volume_mounts(), [](const api::Container::Mount& mount) {
      return !mount.bind_mount_options().empty();
    });
  };
  std::vector<std::string> needed;
  if (any_container(restarts_all)) needed.emplace_back("RestartAllContainersOnContainerExits");
  if (spec.security_context().supplemental_groups_policy() == "Strict")
    needed.emplace_back(kStrictGroupsFeature);
  if (spec.host_network() && !spec.host_users())
    needed.emplace_back("UserNamespacesHostNetworkSupport");
  if (any_container(has_mount_options)) needed.emplace_back("VolumeBindMountOptions");
  pod.demand.node_features = std::move(needed);
  pod.demand.os =
      spec.has_os() ? spec.os().name() : std::string(pod.labels.find(kOsLabel).value_or(""));
}

// The reasons grow with each release, and a pod also gets "Evicted" long after it was admitted, so
// the message decides. Those that can mean nothing else count in a file that has no message.
bool is_rejection(const api::PodStatus& status) {
  const std::string& reason = status.reason();
  return status.message().starts_with(kRejectionMessage) || reason.starts_with("OutOf") ||
         reason == "UnexpectedAdmissionError" || reason == "TopologyAffinityError" ||
         reason == "NodeAffinity" || reason == "NodePorts" || reason == "SMTAlignmentError";
}

bool has_unhealthy_device(const api::ContainerStatus& container) {
  return std::ranges::any_of(container.allocated_resources_status(), [](const auto& devices) {
    return std::ranges::count(devices.resources(), "Unhealthy",
                              &api::ContainerStatus::Device::health) > 0;
  });
}

void read_status(const api::Pod& message, Pod& pod) {
  const api::PodStatus& status = message.status();
  if (pod.terminating) pod.leaves_by = to_model(message.metadata().deletion_timestamp());
  if (pod.node_name.empty()) pod.nominated_node = status.nominated_node_name();
  if (pod.phase == PodPhase::kFailed && is_rejection(status))
    pod.rejection = status.reason().empty() ? "UnknownReason" : status.reason();
  pod.health = health_of(status, PodHealth::kReady);
  pod.started = to_model(status.start_time());
  for (const api::Condition& condition : status.conditions()) {
    if (condition.type() == "PodScheduled" && condition.status() == "True" &&
        condition.has_last_transition_time())
      pod.started = to_model(condition.last_transition_time());
    if (condition.type() == "DisruptionTarget" && condition.status() == "True")
      pod.was_disrupted = true;
  }
  pod.has_unhealthy_device = std::ranges::any_of(status.container_statuses(), has_unhealthy_device);
  if (pod.phase == PodPhase::kActive) return;
  for (const auto* containers : {&status.init_container_statuses(), &status.container_statuses()}) {
    for (const api::ContainerStatus& container : *containers) {
      if (container.state().terminated().has_finished_at())
        pod.finished =
            std::max(pod.finished, to_model(container.state().terminated().finished_at()));
    }
  }
}

void read_native_group(const api::PodSpec& spec, Pod& pod) {
  if (!spec.scheduling_group().pod_group_name().empty())
    pod.annotations =
        pod.annotations.with(marks::kNativeGroup, spec.scheduling_group().pod_group_name());
  if (const api::WorkloadRef& ref = spec.workload_ref(); !ref.name().empty()) {
    const std::string& replica = ref.pod_group_replica_key();
    pod.annotations =
        pod.annotations.with(marks::kNativeWorkload, ref.name() + '/' + ref.pod_group() +
                                                         (replica.empty() ? "" : '/' + replica));
  }
}

// Kept apart from the annotations, so that the engine need not look at the pod's job again when one
// of them changes.
void read_notes(Pod& pod) {
  const auto note = pod.annotations.find(marks::kStartedWith);
  const auto checkpoint = pod.annotations.find(marks::kLastCheckpoint);
  const auto deadline = pod.annotations.find(marks::kEvictAt);
  if (!note && !checkpoint && !deadline && !pod.annotations.contains(PodOutlook::kQueue)) return;
  // On a pod that is not bound, they were copied from another.
  if (!pod.node_name.empty()) {
    pod.started_with = static_cast<int>(std::clamp<int64_t>(
        parse_integer(note.value_or("")).value_or(0), 0, std::numeric_limits<int>::max()));
    if (checkpoint) pod.checkpoint = parse_timestamp(*checkpoint).value_or(Time::min());
    if (deadline) pod.evict_at = parse_timestamp(*deadline).value_or(Time::min());
  }
  std::vector<Labels::Entry> rest = pod.annotations.entries();
  std::erase_if(rest, [](const Labels::Entry& entry) {
    return entry.first == marks::kStartedWith || entry.first == marks::kLastCheckpoint ||
           entry.first == marks::kEvictAt || entry.first == PodOutlook::kPlace ||
           entry.first == PodOutlook::kStartsBy || entry.first == PodOutlook::kQueue;
  });
  pod.annotations = Labels(std::move(rest));
}

std::optional<Duration> deadline_of(const api::PodSpec& spec) {
  constexpr int64_t kMostSeconds = kLongestSetting / std::chrono::seconds(1);
  if (spec.active_deadline_seconds() <= 0) return std::nullopt;
  return std::chrono::seconds(std::min(spec.active_deadline_seconds(), kMostSeconds));
}

ImageId id_of_image(const std::string& name) {
  const bool has_tag = name.find(':', name.rfind('/') + 1) != std::string::npos;
  return has_tag ? image_id(name) : image_id(name + ":latest");
}

void read_images(const api::PodSpec& spec, Pod& pod) {
  std::vector<ImageId> images;
  std::vector<ImageId> volume_images;
  for (const auto* containers : {&spec.init_containers(), &spec.containers()}) {
    for (const api::Container& container : *containers)
      images.push_back(id_of_image(container.image()));
  }
  for (const api::PodSpec::Volume& volume : spec.volumes()) {
    if (volume.inlined().has_image())
      volume_images.push_back(id_of_image(volume.inlined().image().reference()));
  }
  pod.images = std::move(images);
  pod.volume_images = std::move(volume_images);
}

// No node offers these, so they must not stay among the requests.
void move_class_requests(Pod& pod) {
  const auto names_class = [](const Resource& r) { return r.name.starts_with(kDeviceClassPrefix); };
  Resources by_class;
  for (const Resource& request : pod.demand.requests) {
    if (names_class(request))
      by_class.push_back({request.name.substr(kDeviceClassPrefix.size()), request.amount});
  }
  pod.class_requests = std::move(by_class);
  pod.demand.requests.erase_if(names_class);
}

// Their device plugin serves only the pods on which Volcano has written its choice of GPU.
void refuse_shared_gpus(Pod& pod) {
  for (const char* name :
       {"volcano.sh/vgpu-number", "volcano.sh/gpu-number", "volcano.sh/gpu-memory"}) {
    if (amount_of(pod.demand.requests, name) > 0)
      pod.unsupported =
          std::string("platoon cannot share GPUs through ") + name + "; use a resource claim";
  }
}

}  // namespace

PodHealth health_of(const api::PodStatus& status, PodHealth if_unstated) {
  if (status.phase() == "Pending") return PodHealth::kPending;
  for (const api::Condition& condition : status.conditions()) {
    if (condition.type() == "Ready")
      return condition.status() == "True" ? PodHealth::kReady : PodHealth::kUnready;
  }
  return if_unstated;
}

std::vector<PreferredNodes> preferred_nodes_of(const api::NodeAffinity& affinity) {
  std::vector<PreferredNodes> terms;
  for (const auto& soft : affinity.soft())
    terms.push_back({to_model(soft.preference()), soft.weight()});
  return terms;
}

SpreadConstraint to_model(const api::SpreadConstraint& constraint, const Labels& pod_labels) {
  SpreadConstraint result{.topology_key = constraint.topology_key(),
                          .max_skew = std::max(constraint.max_skew(), 1),
                          .min_domains = std::max(constraint.min_domains(), 1),
                          .is_hard = constraint.when_unsatisfiable() != "ScheduleAnyway",
                          .honors_affinity = constraint.node_affinity_policy() != "Ignore",
                          .honors_taints = constraint.node_taints_policy() == "Honor"};
  if (!constraint.has_label_selector()) return result;
  result.selector = to_model(constraint.label_selector());
  for (const std::string& key : constraint.match_label_keys()) {
    if (const auto value = pod_labels.find(key))
      result.selector->requirements.push_back({key, "In", {std::string(*value)}});
  }
  return result;
}

Decoded<Pod> to_model(const api::Pod& pod) {
  const api::ObjectMeta& metadata = pod.metadata();
  const api::PodSpec& spec = pod.spec();
  Pod result{.uid = metadata.uid(),
             .ns = metadata.ns(),
             .name = metadata.name(),
             .created = to_model(metadata.creation_timestamp()),
             .labels = to_model(metadata.labels()),
             .annotations = short_annotations(metadata),
             .controller = controller_of(metadata),
             .scheduler_name = spec.scheduler_name(),
             .node_name = spec.node_name(),
             .phase = phase_of(pod.status()),
             .terminating = metadata.has_deletion_timestamp(),
             .priority = spec.priority(),
             .priority_class = spec.priority_class_name(),
             .never_preempts = spec.preemption_policy() == "Never",
             .runtime = deadline_of(spec)};
  std::vector<std::string> gates;
  for (const api::Named& gate : spec.scheduling_gates()) gates.push_back(gate.name());
  result.gates = std::move(gates);
  read_node_rules(spec, result.demand);
  read_needed_features(spec, result);
  read_relations(spec, result);
  read_images(spec, result);
  read_status(pod, result);
  read_native_group(spec, result);
  read_notes(result);
  read_marks(result);
  read_volumes(spec, result);
  read_device_claims(pod, result);
  std::vector<std::string> warnings;
  if (const std::string problem = add_up_requests(pod, result.demand); !problem.empty()) {
    result.unsupported = "The pod's requests cannot be read: " + problem;
    warnings.push_back(printable("pod " + result.key()) + ": " + problem);
  }
  move_class_requests(result);
  refuse_shared_gpus(result);
  return {std::move(result), std::move(warnings)};
}

}  // namespace platoon
