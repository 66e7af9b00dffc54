#pragma once

#include <string>

#include "kubeclient/client.h"
#include "live/write.h"

namespace platoon {

// `instance` names this process in events.
kube::Request to_request(const Write& write, const std::string& instance);

}  // namespace platoon
