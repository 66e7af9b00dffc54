#pragma once

#include <string>
#include <string_view>

namespace platoon {

// The reason in a waiting pod's PodScheduled condition.
enum class WaitReason {
  kUnschedulable,  // Complete, and does not fit the present nodes. Autoscalers act on this one.
  kWaitingForMembers,
  kWaitingForQuota,
  kWaitingForTurn,
  kWaitingForPermit,
  kWaitingForNodes,  // They have been requested, so no autoscaler is to act on the pods as well.
  kSchedulingGated,
  kUnsupported,
  kSchedulerError,
};

// "Unschedulable", "WaitingForMembers" and so on.
std::string_view to_string(WaitReason reason);

struct WaitStatus {
  WaitReason reason = WaitReason::kUnschedulable;
  std::string message;

  bool operator==(const WaitStatus&) const = default;
};

}  // namespace platoon
