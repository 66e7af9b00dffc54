#include <algorithm>

#include "codec/convert.h"
#include "codec/requests.h"
#include "model/marks.h"
#include "model/text.h"

namespace platoon {
namespace {

PodPhase phase_of(const api::PodStatus& status) {
  if (status.phase() == "Succeeded") return PodPhase::kSucceeded;
  return status.phase() == "Failed" ? PodPhase::kFailed : PodPhase::kActive;
}

void add_host_ports(const api::Container& container, Demand& demand) {
  for (const api::Container::Port& port : container.ports()) {
    if (port.host_port() <= 0) continue;
    HostPort& added = demand.host_ports.emplace_back(HostPort{port.host_port()});
    if (!port.protocol().empty()) added.protocol = port.protocol();
    if (!port.host_ip().empty()) added.ip = port.host_ip();
  }
}

void read_node_rules(const api::PodSpec& spec, Demand& demand) {
  demand.node_selector = to_model(spec.node_selector());
  const api::NodeAffinity& affinity = spec.affinity().node_affinity();
  if (affinity.has_hard()) demand.required_node_affinity = to_model(affinity.hard());
  for (const api::Toleration& t : spec.tolerations()) {
    demand.tolerations.push_back({t.key(), t.op(), t.value(), t.effect()});
  }
  for (const api::Container& container : spec.init_containers()) {
    if (is_sidecar(container)) add_host_ports(container, demand);
  }
  for (const api::Container& container : spec.containers()) add_host_ports(container, demand);
}

void read_required_link(Pod& pod) {
  const auto link = pod.annotations.find(marks::kRequiredLink);
  if (link == "nvlink") {
    pod.demand.required_link = RequiredLink::kNvlink;
  } else if (link == "pcie-switch") {
    pod.demand.required_link = RequiredLink::kPcieSwitch;
  } else if (link) {
    pod.unsupported = "The annotation " + std::string(marks::kRequiredLink) + " is " +
                      quote_text(*link) + ", not nvlink or pcie-switch";
  }
}

std::string unbuilt_constraint(const api::PodSpec& spec) {
  if (!spec.resource_claims().empty()) return "resource claims";
  if (!spec.affinity().pod_affinity().hard().empty()) return "pod affinity";
  if (!spec.affinity().pod_anti_affinity().hard().empty()) return "pod anti-affinity";
  for (const api::SpreadConstraint& constraint : spec.topology_spread_constraints()) {
    if (constraint.when_unsatisfiable() != "ScheduleAnyway") return "topology spread constraints";
  }
  for (const api::PodSpec::Volume& volume : spec.volumes()) {
    if (volume.inlined().ByteSizeLong() > 0) return "volume claims or disks";
  }
  return "";
}

}  // namespace

Decoded<Pod> to_model(const api::Pod& pod) {
  const api::ObjectMeta& metadata = pod.metadata();
  const api::PodSpec& spec = pod.spec();
  Pod result{.uid = metadata.uid(),
             .ns = metadata.ns(),
             .name = metadata.name(),
             .created = to_model(metadata.creation_timestamp()),
             .labels = to_model(metadata.labels()),
             .annotations = short_annotations(metadata),
             .scheduler_name = spec.scheduler_name(),
             .node_name = spec.node_name(),
             .phase = phase_of(pod.status()),
             .terminating = metadata.has_deletion_timestamp(),
             .priority = spec.priority()};
  for (const api::OwnerReference& owner : metadata.owner_references()) {
    if (owner.controller()) result.controller = {owner.kind(), owner.name(), owner.uid()};
  }
  for (const api::Named& gate : spec.scheduling_gates()) result.gates.push_back(gate.name());
  read_node_rules(spec, result.demand);
  read_required_link(result);
  if (const std::string what = unbuilt_constraint(spec); !what.empty()) {
    result.unsupported = "The pod has " + what + ", which platoon does not support";
  }

  std::vector<std::string> warnings;
  if (const std::string problem = add_up_requests(pod, result.demand); !problem.empty()) {
    result.unsupported = "The pod's requests cannot be read: " + problem;
    warnings.push_back(printable("pod " + result.key()) + ": " + problem);
  }
  return {std::move(result), std::move(warnings)};
}

}  // namespace platoon
