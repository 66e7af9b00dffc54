#include "sim/recording.h"

namespace platoon {

Result<Recording> load_recording(const std::vector<std::string>& paths) {
  return load_snapshot(paths).map([](Snapshot start) {
    const Time end = start.now;
    return Recording{std::move(start), {}, end};
  });
}

}  // namespace platoon
