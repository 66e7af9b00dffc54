#pragma once

#include <optional>
#include <string>

#include "model/node.h"
#include "model/queue_spec.h"
#include "scheduler/state/group.h"

namespace platoon {

// The GPUs of resource claims count as nvidia.com/gpu, rounded up.
int64_t amount_in(const Quota& quota, std::string_view name);
// Saturates, so that absurd requests cannot wrap around.
void add_to(Quota& quota, std::string_view name, int64_t amount);
// With one of "pods".
void add_requests(Quota& quota, const Pod& pod, int sign = 1);
// What a group needs next: its minimum, or else one more pod.
Quota next_need(const Group& group);

}  // namespace platoon
