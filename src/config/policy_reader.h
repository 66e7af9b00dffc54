#pragma once

#include "config/fields.h"
#include "model/queue_spec.h"

namespace platoon {

// The arguments of the plugin Queues.
void read_queues(const Field& args, Policy& policy);
// The top-level field `evictions`.
void read_evictions(const Field& field, Policy& policy);

}  // namespace platoon
