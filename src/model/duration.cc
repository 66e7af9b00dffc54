#include "model/duration.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <string>

namespace platoon {

std::optional<Duration> parse_duration(std::string_view text) {
  std::string rest(text);
  absl::Duration days;
  if (const size_t unit = rest.find_first_not_of("0123456789.");
      unit != std::string::npos && rest[unit] == 'd') {
    // The library knows no days, so their number is read as hours.
    if (!absl::ParseDuration(rest.substr(0, unit) + 'h', &days)) return std::nullopt;
    days *= 24;
    rest = unit + 1 == rest.size() ? "0" : rest.substr(unit + 1);
    if (!absl::ascii_isdigit(rest[0])) return std::nullopt;
  }
  absl::Duration time;
  if (!absl::ParseDuration(rest, &time) ||
      absl::AbsDuration(days + time) > absl::Hours(100'000'000))
    return std::nullopt;
  return absl::ToChronoMicroseconds(days + time);
}

}  // namespace platoon
