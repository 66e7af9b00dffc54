#pragma once

#include <string>

#include "codec/pod_outlook.h"
#include "scheduler/event.h"

namespace platoon {

// What a watch has seen: an event for the engine, and what writers need to know of the object.
struct Observation {
  Event event;
  std::string version;

  // The reason and message of a pod's PodScheduled condition, if that is false.
  std::string wait_reason;
  std::string wait_message;
  bool is_running = false;

  std::string group_json;  // A PodGroup of any dialect, whole.
  PodOutlook outlook;
};

}  // namespace platoon
