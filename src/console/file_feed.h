#pragma once

#include "console/feed.h"

namespace platoon::console {

// A snapshot or a recording. `now` is as for load_snapshot(). Every error is bad input.
[[nodiscard]] Result<std::unique_ptr<Feed>> open_files(const std::vector<std::string>& paths,
                                                       std::optional<Time> now,
                                                       const std::string& ns,
                                                       OptionsFactory options);

}  // namespace platoon::console
