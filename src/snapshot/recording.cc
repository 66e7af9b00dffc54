#include "snapshot/recording.h"

#include <algorithm>

#include "snapshot/snapshot_reader.h"

namespace platoon {

Result<Recording> load_recording(const std::vector<std::string>& paths) {
  Result<SnapshotFiles> files = read_snapshot_files(paths, Events::kKeep);
  return files ? complete_recording(*files) : fail(files.error());
}

Result<Recording> complete_recording(SnapshotFiles& files, std::optional<Time> now) {
  return complete_snapshot(files, now).map([&](Snapshot start) {
    for (TimedEvent& event : files.events) event.time = std::max(event.time, start.now);
    std::ranges::stable_sort(files.events, {}, &TimedEvent::time);
    const Time end = std::max(start.now, files.end);
    return Recording{std::move(start), std::move(files.events), end};
  });
}

}  // namespace platoon
