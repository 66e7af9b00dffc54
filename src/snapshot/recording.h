#pragma once

#include <string>
#include <vector>

#include "scheduler/event.h"
#include "snapshot/snapshot.h"

namespace platoon {

struct TimedEvent {
  Time time;
  Event event;  // A Node, NodeDeleted, Pod, PodDeleted or ObjectChange.
};

// A cluster, and what happened in it afterwards.
struct Recording {
  Snapshot start;
  std::vector<TimedEvent> events;  // In the order of time.
  Time end;
};

// As load_snapshot(). Files that hold no recording give no events.
[[nodiscard]] Result<Recording> load_recording(const std::vector<std::string>& paths);

}  // namespace platoon
