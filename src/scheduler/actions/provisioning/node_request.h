#pragma once

#include <optional>

#include "model/hardware/provisioning.h"
#include "scheduler/state/cluster.h"
#include "scheduler/state/group.h"

namespace platoon {

// For the members that a gang needs to have its minimum. Nothing if no ProvisioningRequest could
// say that, or if another controller has made one for them.
std::optional<NodeRequest> node_request_for(const Cluster& cluster, const Group& gang);

}  // namespace platoon
