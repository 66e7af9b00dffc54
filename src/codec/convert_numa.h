#pragma once

#include "model/hardware/numa.h"
#include "proto/numa.pb.h"

namespace platoon {

NumaTopology to_numa_topology(const api::NodeResourceTopology& report);

}  // namespace platoon
