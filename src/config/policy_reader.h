#pragma once

#include "config/fields.h"
#include "model/queue_spec.h"
#include "scheduler/plugin.h"

namespace platoon {

// The plugin Queues. Its arguments are valid only while the file is being read.
struct QueueSettings final : Plugin {
  std::optional<Field> args;
};

void read_queues(const Field& args, Policy& policy);
// The top-level field `evictions`.
void read_evictions(const Field& field, Policy& policy);

}  // namespace platoon
