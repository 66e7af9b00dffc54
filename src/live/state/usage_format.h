#pragma once

// Usage as it is stored: the days that are still open in one text, and one for each month.

#include <string>
#include <string_view>

#include "model/result.h"
#include "scheduler/usage.h"

namespace platoon {

// Below the 1 MiB of a ConfigMap.
inline constexpr size_t kMostUsageBytes = size_t{960} << 10;
// Stands for the smallest users, and then namespaces, of a text that would be larger.
inline constexpr std::string_view kOthers = "(others)";

// GPU time is rounded to seconds.
std::string write_usage(const UsageReport& usage);
[[nodiscard]] Result<UsageReport> read_usage(std::string_view text);

std::string day_text(Day day);  // As 2025-03-01.

}  // namespace platoon
