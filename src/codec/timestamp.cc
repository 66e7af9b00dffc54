#include "codec/timestamp.h"

#include <chrono>

namespace platoon {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether `text` starts like `pattern`, in which '0' stands for any digit.
bool starts_like(std::string_view text, std::string_view pattern) {
  if (text.size() < pattern.size()) return false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '0' ? !is_digit(text[i]) : text[i] != pattern[i]) return false;
  }
  return true;
}

int number_at(std::string_view text, size_t start, size_t digits) {
  int value = 0;
  for (const char c : text.substr(start, digits)) value = 10 * value + (c - '0');
  return value;
}

std::optional<std::chrono::minutes> parse_zone(std::string_view text) {
  if (text == "Z" || text == "z") return std::chrono::minutes(0);
  if (text.size() != 6 || !(starts_like(text, "+00:00") || starts_like(text, "-00:00"))) return {};
  const int hours = number_at(text, 1, 2);
  const int minutes = number_at(text, 4, 2);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return std::chrono::minutes((text[0] == '-' ? -1 : 1) * (60 * hours + minutes));
}

}  // namespace

std::optional<Time> parse_timestamp(std::string_view text) {
  // RFC 3339 allows the space, and YAML libraries write it.
  if (!starts_like(text, "0000-00-00T00:00:00") && !starts_like(text, "0000-00-00t00:00:00") &&
      !starts_like(text, "0000-00-00 00:00:00")) {
    return std::nullopt;
  }
  const auto date =
      std::chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2);
  const int hour = number_at(text, 11, 2);
  const int minute = number_at(text, 14, 2);
  const int second = number_at(text, 17, 2);
  if (!date.ok() || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  Time time =
      std::chrono::sys_days(date) + std::chrono::seconds(3600 * hour + 60 * minute + second);

  text.remove_prefix(19);
  if (starts_like(text, ".0")) {
    text.remove_prefix(1);
    for (Duration unit(100'000); starts_like(text, "0"); unit /= 10, text.remove_prefix(1)) {
      time += unit * (text[0] - '0');
    }
  }
  const std::optional<std::chrono::minutes> zone = parse_zone(text);
  if (!zone) return std::nullopt;
  return time - *zone;
}

}  // namespace platoon
