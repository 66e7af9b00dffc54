#pragma once

// Finds a size among few tries, although one more node does not always shorten the waits.

#include <map>
#include <optional>

namespace platoon {

// So many sizes right above an answer must meet the target too, so that it is no lucky one.
inline constexpr int kSizesConfirmed = 2;

// By size, whether it met the target.
using TriedSizes = std::map<int, bool>;

// The smallest size that met the target, with no miss above it.
std::optional<int> safe_size(const TriedSizes& tried);

// The next size from `least` to `most` that is worth a try. Nothing if there is no safe size, or
// once the one below it has missed and those above it are confirmed.
std::optional<int> next_size(const TriedSizes& tried, int least, int most);

}  // namespace platoon
