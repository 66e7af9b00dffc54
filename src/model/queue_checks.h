#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/node.h"
#include "model/queue_spec.h"

namespace platoon {

// The settings that cannot work, each as a sentence without the full stop that names its queue. Of
// two queues with one name the first counts, so the configuration's go before the objects'.
std::vector<std::string> queue_faults(std::span<const QueueSpec> queues);

// The same for GPU models that no label of these nodes has as its value.
std::vector<std::string> unknown_models(std::span<const QueueSpec> queues,
                                        std::span<const Node> nodes);

}  // namespace platoon
