#pragma once

#include "kubeclient/client.h"
#include "live/write.h"

namespace platoon {

kube::Request to_group_request(const GroupStatusWrite& write);

}  // namespace platoon
