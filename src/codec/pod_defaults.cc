#include "codec/pod_defaults.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/requests.h"

namespace platoon {
namespace {

void set_quantity(Repeated<api::QuantityEntry>& entries, const std::string& name, Millis quantity) {
  api::QuantityEntry& entry = *entries.Add();
  entry.set_key(name);
  entry.mutable_value()->set_text(fmt::format("{}m", quantity));
}

// The API server fills in pod-level requests only for a pod that has pod-level limits.
void default_pod_level_requests(api::PodSpec& spec) {
  if (spec.resources().limits().empty()) return;
  const Quantities present = to_quantities(spec.resources().requests());
  Quantities wanted = container_total(spec, /*of_limits=*/false);
  std::erase_if(wanted, [](const auto& entry) { return entry.first.starts_with("hugepages-"); });
  wanted.merge(to_quantities(spec.resources().limits()));
  for (const auto& [name, quantity] : wanted) {
    if (is_pod_level_resource(name) && !present.contains(name)) {
      set_quantity(*spec.mutable_resources()->mutable_requests(), name, quantity);
    }
  }
}

}  // namespace

void add_missing(Repeated<api::QuantityEntry>& entries, const Repeated<api::QuantityEntry>& more) {
  for (const api::QuantityEntry& entry : more) {
    if (std::ranges::count(entries, entry.key(), &api::QuantityEntry::key) == 0)
      *entries.Add() = entry;
  }
}

void apply_plain_defaults(api::Pod& pod) {
  api::PodSpec& spec = *pod.mutable_spec();
  if (spec.scheduler_name().empty()) spec.set_scheduler_name("default-scheduler");
  for (auto* containers : {spec.mutable_init_containers(), spec.mutable_containers()}) {
    for (api::Container& container : *containers) {
      api::ResourceRequirements& resources = *container.mutable_resources();
      add_missing(*resources.mutable_requests(), resources.limits());
      for (api::Container::Port& port : *container.mutable_ports()) {
        if (spec.host_network() && port.host_port() == 0) port.set_host_port(port.container_port());
      }
    }
  }
  default_pod_level_requests(spec);
}

}  // namespace platoon
