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
};

// What filters and scores see of a pod. All pods of one shape share their results, so a shape
// holds nothing that names a single pod.
struct Shape {
  Demand demand;
  // Only the keys that a plugin of the profile asked for.
  Labels labels;
  Labels annotations;

  std::vector<Request> requests;  // Those of `demand`, with their ids.
  int64_t gpus = 0;
};

}  // namespace platoon
