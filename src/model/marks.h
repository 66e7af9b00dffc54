#pragma once

// platoon's own labels and annotations. Users script against these keys: never rename one.

#include <string_view>

namespace platoon::marks {

// Pod labels.
inline constexpr std::string_view kGroup = "platoon.sched/group";
inline constexpr std::string_view kQueue = "platoon.sched/queue";
inline constexpr std::string_view kUser = "platoon.sched/user";

// Pod annotations.
inline constexpr std::string_view kMinMembers = "platoon.sched/min-members";
inline constexpr std::string_view kAutoGroup = "platoon.sched/auto-group";
inline constexpr std::string_view kMixedModels = "platoon.sched/mixed-models";
inline constexpr std::string_view kRequiredLink = "platoon.sched/required-link";
inline constexpr std::string_view kRequiredTopology = "platoon.sched/required-topology";
inline constexpr std::string_view kPreferredTopology = "platoon.sched/preferred-topology";
inline constexpr std::string_view kSliceSize = "platoon.sched/slice-size";
inline constexpr std::string_view kSliceRequiredTopology = "platoon.sched/slice-required-topology";
inline constexpr std::string_view kSlicePreferredTopology =
    "platoon.sched/slice-preferred-topology";

inline constexpr std::string_view kExpectedRuntime = "platoon.sched/expected-runtime";
inline constexpr std::string_view kAcceptsEviction = "platoon.sched/accepts-eviction";
inline constexpr std::string_view kDoNotPreempt = "platoon.sched/do-not-preempt";
inline constexpr std::string_view kRollback = "platoon.sched/rollback";
inline constexpr std::string_view kCapacity = "platoon.sched/capacity";
inline constexpr std::string_view kSpares = "platoon.sched/spares";
inline constexpr std::string_view kMovable = "platoon.sched/movable";
inline constexpr std::string_view kLastCheckpoint = "platoon.sched/last-checkpoint";
inline constexpr std::string_view kEvictionNotice = "platoon.sched/eviction-notice";

// The key of a toleration that lets a pod onto the nodes that are excluded for their health.
inline constexpr std::string_view kUnhealthy = "platoon.sched/unhealthy";

// Written by platoon with each bind of a gang: the minimum that the gang started with.
inline constexpr std::string_view kStartedWith = "platoon.sched/started-with";
// Written by platoon: the end of a pod's notice.
inline constexpr std::string_view kEvictAt = "platoon.sched/evict-at";
// A label on what platoon makes for an autoscaler, and on the nodes that it protects from one.
inline constexpr std::string_view kManagedBy = "platoon.sched/managed-by";

// Not for users: the codec puts a pod's native workloadRef or schedulingGroup here, as
// "workload/group/replica" or as the PodGroup's name.
inline constexpr std::string_view kNativeGroup = "spec.schedulingGroup";
inline constexpr std::string_view kNativeWorkload = "spec.workloadRef";
// Likewise the kind of a PodGroup's controller.
inline constexpr std::string_view kGroupOwner = "metadata.ownerReferences";

// Node annotations.
inline constexpr std::string_view kGpuTopology = "platoon.sched/gpu-topology";
inline constexpr std::string_view kGpuPcieTopology = "platoon.sched/gpu-pcie-topology";
inline constexpr std::string_view kGpusInUse = "platoon.sched/gpus-in-use";
inline constexpr std::string_view kGpusUnhealthy = "platoon.sched/gpus-unhealthy";
inline constexpr std::string_view kGpuNumaPolicy = "platoon.sched/gpu-numa-policy";
inline constexpr std::string_view kMaintenanceStart = "platoon.sched/maintenance-start";
inline constexpr std::string_view kMaintenanceEnd = "platoon.sched/maintenance-end";

}  // namespace platoon::marks
