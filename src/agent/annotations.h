#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/inventory.h"
#include "agent/kubelet.h"

namespace platoon::agent {

// By key. No value stands for an annotation that should be absent; a key that is left out is not
// touched.
using Annotations = std::map<std::string, std::optional<std::string>>;

Annotations link_annotations(const Inventory& inventory);

// Fails on a GPU that the inventory does not know: a partial report would make it look free.
Result<Annotations> use_annotations(const Inventory& inventory, const DeviceUse& use);

// The Topology Manager's policy and scope, from the kubelet's configuration file.
Result<Annotations> numa_annotations(const std::string& path);

// Removes the annotation of GPUs in use, so that the scheduler treats their use as unknown.
Annotations unknown_use();

}  // namespace platoon::agent
