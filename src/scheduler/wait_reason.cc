#include "scheduler/wait_reason.h"

namespace platoon {

std::string_view to_string(WaitReason reason) {
  switch (reason) {
    case WaitReason::kUnschedulable:
      return "Unschedulable";
    case WaitReason::kWaitingForMembers:
      return "WaitingForMembers";
    case WaitReason::kWaitingForQuota:
      return "WaitingForQuota";
    case WaitReason::kWaitingForTurn:
      return "WaitingForTurn";
    case WaitReason::kWaitingForPermit:
      return "WaitingForPermit";
    case WaitReason::kWaitingForNodes:
      return "WaitingForNodes";
    case WaitReason::kSchedulingGated:
      return "SchedulingGated";
    case WaitReason::kUnsupported:
      return "Unsupported";
    case WaitReason::kSchedulerError:
      break;
  }
  return "SchedulerError";
}

}  // namespace platoon
