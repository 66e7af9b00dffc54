#pragma once

#include <string>

#include "codec/convert.h"

namespace platoon {

bool is_sidecar(const api::Container& init_container);
// Whether a pod-level request for this resource replaces the sum over the containers.
bool is_pod_level_resource(std::string_view name);

// The most that the pod's containers hold at any one time, by their requests or their limits.
Quantities container_total(const api::PodSpec& spec, bool of_limits);

// Sets the amounts in `demand` as the kubelet adds them up. Returns what cannot be read, if
// anything.
std::string add_up_requests(const api::Pod& pod, Demand& demand);

}  // namespace platoon
