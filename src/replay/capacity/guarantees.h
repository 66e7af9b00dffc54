#pragma once

// Guarantees that are worth a replay, and their form in a configuration.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/queue_spec.h"
#include "model/result.h"
#include "replay/history.h"
#include "replay/scenario.h"

namespace platoon {

using GpusByQueue = std::map<std::string, int64_t>;

enum class GuaranteeRule {
  kAsConfigured,
  kQueuesAlone,   // A queue for each name that the jobs have, with no guarantee.
  kSmallFirst,    // Each queue gets its need, up to a cap that is the same for all.
  kProportional,  // Each gets the same part of its need.
};

// The 95th percentile by nearest rank, or 0 of none.
Duration p95_of(std::vector<Duration> waits);

// An estimate of the GPUs with which each queue would meet the target by itself, if it served its
// jobs in order and nodes did not matter. It counts the jobs that start in `history`.
GpusByQueue needs_alone(const Scenario& scenario, const History& history, Duration target);

// Together they are at most `gpus`.
GpusByQueue guarantees_by(GuaranteeRule rule, const GpusByQueue& needs, int64_t gpus);

// `queues` with these guarantees of `resource` in place of their own, and with those that they
// lack. A parent also gets what its children have, and no queue gets more than a limit allows.
std::vector<QueueSpec> with_guarantees(std::vector<QueueSpec> queues, const GpusByQueue& guarantees,
                                       const std::string& resource);

// The entry `Queues` of `pluginConfig` in the file at `config_path`, if any, with the guarantees of
// `resource` that `queues` have. All its other settings stay.
[[nodiscard]] Result<std::string> queues_snippet(const std::string& config_path,
                                                 std::span<const QueueSpec> queues,
                                                 const std::string& resource);

}  // namespace platoon
