#pragma once

// Bounds on input, so that a hostile or mistaken file fails quickly and in little memory.

#include <cstdint>

namespace platoon::limits {

// After unzipping. The dump of 5,000 nodes and 150,000 pods is about 2 GiB.
inline constexpr uint64_t kFileBytes = uint64_t{8} << 30;
// For one document, or one item of a list. The API server stores no object above 1.5 MiB.
inline constexpr uint64_t kObjectBytes = uint64_t{16} << 20;
inline constexpr int64_t kObjectValues = 500'000;
inline constexpr size_t kDepth = 100;
// Aliases may add this many values to a document, and so many more for each that it spells out.
inline constexpr int64_t kAliasValues = 200'000;
inline constexpr int64_t kAliasValuesPerValue = 100;

// What all workloads expand to, and what exists at one time in the replay of a trace.
inline constexpr int64_t kPods = 500'000;
inline constexpr int64_t kClaims = 1'000'000;

}  // namespace platoon::limits
