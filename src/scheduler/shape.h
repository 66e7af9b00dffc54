#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/demand.h"
#include "model/labels.h"
#include "scheduler/node_state.h"

namespace platoon {

struct Request {
  ResourceId id;
  std::string name;
  int64_t amount;

  // It stands for the GPUs of the pod's resource claims, and for no resource that the pod names.
  bool is_for_claimed_gpus() const { return id == ResourceId::kDeviceGpus; }
};

// What filters and scores see of a pod. All pods of one shape share their results, so a shape
// holds nothing that names a single pod.
struct Shape {
  Demand demand;
  // Only the keys that a plugin of the profile asked for.
  Labels labels;
  Labels annotations;

  std::vector<Request> requests;  // Those of `demand`, with their ids.
  GpuAmount gpu_amount;           // From device plugins and from claims.
  int64_t gpus = 0;               // The same, rounded up.
};

}  // namespace platoon
