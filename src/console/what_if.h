#pragma once

#include "console/feed.h"

namespace platoon::console {

inline constexpr size_t kMostManifestBytes = size_t{1} << 20;
inline constexpr int64_t kMostNewPods = 10'000;

// A cluster just after a manifest was applied.
struct Trial {
  Moment moment;         // Its warnings are only those about the manifest.
  size_t first_pod = 0;  // The new pods are those from this index on.
};

// `files` is from Feed::admission(), and `ns` is for the objects that name no namespace. Every
// error is a fault of the manifest.
[[nodiscard]] Result<Trial> submit_manifest(std::string_view manifest, const std::string& ns,
                                            const Moment& moment, SnapshotFiles files);

}  // namespace platoon::console
