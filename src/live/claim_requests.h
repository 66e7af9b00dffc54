#pragma once

#include "kubeclient/client.h"
#include "scheduler/plan.h"

namespace platoon {

kube::Request to_claim_request(const ClaimWrite& write);

}  // namespace platoon
