#pragma once

#include <map>
#include <string>

#include "model/queue_spec.h"

namespace platoon {

// One queue and what it uses.
struct Queue {
  QueueSpec spec;
  bool exists = false;
  Queue* parent = nullptr;
  Quota used;  // With the queues below it.
  Quota own;
  // Its share of the cluster: what it is guaranteed, and by weight a part of the rest.
  std::map<std::string, double, std::less<>> deserved;
  double past_use = 0;  // Of its dominant share, decaying.
  double gpu_seconds = 0;
  // As of the end of the last cycle.
  double last_share = 0;
  int64_t last_gpus = 0;
};

}  // namespace platoon
