#pragma once

#include <vector>

#include "config/registry.h"

namespace platoon {

// The plugins that stand for those of kube-scheduler with the same names, in its order.
std::vector<PluginKind> upstream_plugins();

}  // namespace platoon
