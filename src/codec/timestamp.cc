#include "codec/timestamp.h"

#include <absl/time/time.h>

#include <string>

namespace platoon {

std::optional<Time> parse_timestamp(std::string_view text) {
  // RFC 3339 allows a space for the T, and YAML libraries write one.
  const char* format = text.find(' ') == std::string_view::npos ? "%E4Y-%m-%d%ET%H:%M:%E*S%Ez"
                                                                : "%E4Y-%m-%d %H:%M:%E*S%Ez";
  absl::Time time;
  if (!absl::ParseTime(format, std::string(text), &time, nullptr)) return std::nullopt;
  // Abseil reads its own words for these two in any format.
  if (time == absl::InfiniteFuture() || time == absl::InfinitePast()) return std::nullopt;
  return Time(Duration(absl::ToUnixMicros(time)));
}

}  // namespace platoon
