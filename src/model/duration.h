#pragma once

#include <optional>
#include <string_view>

#include "model/time.h"

namespace platoon {

// As Go writes it, and with days of 24 hours in front: "15s", "1m30s", "7d", "1d12h". Nothing if
// `text` is no duration, or one too long to count with. It may be negative.
std::optional<Duration> parse_duration(std::string_view text);

// The longest duration that a setting or a mark may state, about 30 years.
inline constexpr Duration kLongestSetting = std::chrono::seconds(1'000'000'000);

}  // namespace platoon
